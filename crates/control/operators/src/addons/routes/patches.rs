//! `oc patch` and `oc set` send a Route a strategic patch, which no custom resource takes. A Route has no list that
//! is merged, so the same text is also a plain merge patch.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::any;
use http::{HeaderValue, header};

use crate::serving::{Answer, Server};

pub fn routes(server: Arc<Server>) -> Router {
    Router::new()
        .route("/apis/route.openshift.io/v1/namespaces/{namespace}/routes/{name}", any(pass_on))
        .with_state(server)
}

async fn pass_on(State(server): State<Arc<Server>>, mut request: Request) -> Answer<Response> {
    let kind = request.headers_mut().get_mut(header::CONTENT_TYPE);
    if let Some(kind) = kind.filter(|kind| *kind == "application/strategic-merge-patch+json") {
        *kind = HeaderValue::from_static("application/merge-patch+json");
    }
    server.pass_to_api(request).await
}
