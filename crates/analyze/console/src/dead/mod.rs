//! The console of a cluster that is known only from files. Nothing in it changes anything.

mod api;
mod history;
mod logs;
mod objects;
mod session;
mod shared;
#[cfg(test)]
mod tests;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::State;
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use garboard_diagnose::{Analyzer, Diagnosis, Input};
use serde_json::Value;
use tokio::net::TcpListener;

use self::session::Session;
use self::shared::{Evidence, Refusal};
use crate::{About, Mode, ROOT, Report, protect, to_yaml};

pub struct Console {
    evidence: Arc<Evidence>,
    session: Arc<Session>,
}

impl Console {
    /// Begins to read the objects, beside whatever the caller does next. No input may be a pipe.
    pub fn open(inputs: Vec<Input>, analyzer: Arc<Analyzer>) -> io::Result<Self> {
        let evidence = Arc::new(Evidence::new(inputs, analyzer));
        let early = evidence.clone();
        std::thread::spawn(move || {
            early.objects();
        });
        Ok(Self { evidence, session: Arc::new(Session::new()?) })
    }

    /// What follows the server's address in the link that opens it, once.
    pub fn link(&self) -> String {
        format!("{ROOT}#token={}", self.session.link_token)
    }

    pub async fn serve(
        self,
        listener: TcpListener,
        source: String,
        diagnosis: Diagnosis,
        history: Option<PathBuf>,
    ) -> io::Result<()> {
        axum::serve(listener, self.routes(source, diagnosis, history)).await
    }

    fn routes(self, source: String, diagnosis: Diagnosis, history: Option<PathBuf>) -> Router {
        let about = About { source, has_history: history.is_some(), ..About::default() };
        let report = Arc::new(Report::from(diagnosis));
        let diagnosis = async |State(report): State<Arc<Report>>| Json(serde_json::json!(*report));
        let yaml = async |Json(object): Json<Value>| to_yaml(&object).map_err(Refusal::bad_request);
        Router::new()
            .route("/console/api/about", get(Json(about)))
            .route("/console/api/diagnosis", get(diagnosis).with_state(report))
            .route("/console/api/yaml", post(yaml))
            .merge(api::routes().merge(logs::routes()).with_state(self.evidence))
            .merge(history::routes(history))
            .route_layer(middleware::from_fn_with_state(self.session.clone(), session::require))
            .route("/console/api/session", post(session::redeem).with_state(self.session))
            .route("/", get(async || Redirect::to(ROOT)))
            .merge(crate::routes(Mode::Dead))
            .layer(middleware::map_response(protect))
    }
}
