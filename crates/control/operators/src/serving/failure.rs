//! A refusal, as the Kubernetes API words one.

use std::fmt::Display;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::json;

pub type Answer<T> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub code: StatusCode,
    pub message: String,
}

impl Failure {
    pub fn new(code: StatusCode, message: impl Display) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub fn not_found(what: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("{what} not found"))
    }

    pub fn unauthorized() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "Unauthorized")
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("{:#}", error.into()))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let reason = match self.code {
            StatusCode::CONFLICT => "AlreadyExists".into(),
            StatusCode::INTERNAL_SERVER_ERROR => "InternalError".into(),
            code => code.canonical_reason().unwrap_or_default().replace(' ', ""),
        };
        let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure",
            "code": self.code.as_u16(), "reason": reason, "message": self.message});
        (self.code, Json(status)).into_response()
    }
}
