//! What all routes share: answers, who may call, and uploads.

use std::sync::Arc;

use anyhow::Result;
use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use garboard_api::AgentCaller;
use http::StatusCode;
use tempfile::TempPath;
use tokio::io::AsyncWriteExt;

use crate::refused::Refused;
use crate::state::Host;

pub type Shared = State<Arc<Host>>;

pub type Answer<T> = Result<Json<T>, Failure>;

pub struct Failure(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = if self.0.is::<Refused>() {
            StatusCode::CONFLICT
        } else {
            StatusCode::INTERNAL_SERVER_ERROR
        };
        (status, format!("{:#}", self.0)).into_response()
    }
}

pub async fn installer_only(request: Request, next: Next) -> Response {
    only(&[AgentCaller::Installer], request, next).await
}

pub async fn installer_or_operators(request: Request, next: Next) -> Response {
    only(&[AgentCaller::Installer, AgentCaller::Operators], request, next).await
}

pub async fn installer_or_console(request: Request, next: Next) -> Response {
    only(&[AgentCaller::Installer, AgentCaller::Console], request, next).await
}

async fn only(callers: &[AgentCaller], request: Request, next: Next) -> Response {
    if request.extensions().get().is_some_and(|caller| callers.contains(caller)) {
        return next.run(request).await;
    }
    (StatusCode::FORBIDDEN, format!("this is only for {callers:?}")).into_response()
}

pub async fn receive(host: &Host, body: Body) -> Result<TempPath> {
    let (file, path) = tempfile::NamedTempFile::new_in(host.layout.scratch())?.into_parts();
    let mut file = tokio::fs::File::from_std(file);
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.try_next().await? {
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok(path)
}
