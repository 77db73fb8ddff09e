//! What the routes share.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use garboard_diagnose::{Analyzer, FileSummary, Input};

use super::objects::Objects;

/// Its methods read all of the input the first time, so they belong in [`blocking`].
pub struct Evidence {
    pub inputs: Vec<Input>,
    analyzer: Arc<Analyzer>,
    objects: OnceLock<Objects>,
    files: OnceLock<Vec<FileSummary>>,
}

impl Evidence {
    pub fn new(inputs: Vec<Input>, analyzer: Arc<Analyzer>) -> Self {
        Self { inputs, analyzer, objects: OnceLock::new(), files: OnceLock::new() }
    }

    pub fn objects(&self) -> &Objects {
        self.objects.get_or_init(|| Objects::read(&self.inputs))
    }

    pub fn files(&self) -> &[FileSummary] {
        self.files.get_or_init(|| self.analyzer.files(&self.inputs).0)
    }
}

pub type Answer<T> = Result<T, Refusal>;

pub struct Refusal(StatusCode, String);

impl Refusal {
    pub fn bad_request(why: impl Display) -> Self {
        Self(StatusCode::BAD_REQUEST, why.to_string())
    }

    pub fn not_found(why: impl Display) -> Self {
        Self(StatusCode::NOT_FOUND, why.to_string())
    }

    pub fn failed(why: impl Display) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, why.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Answer<T> + Send + 'static,
) -> Answer<T> {
    tokio::task::spawn_blocking(work).await.map_err(Refusal::failed)?
}
