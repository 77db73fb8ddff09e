//! The one question of OpenShift's own authorization API that `oc login` asks: may this user make a project?

use std::sync::Arc;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use http::HeaderMap;
use serde_json::{Value, json};

use crate::serving::access::{Right, bearer_token};
use crate::serving::{Answer, Failure, Server};

pub fn routes(server: Arc<Server>) -> Router {
    Router::new()
        .route("/apis/authorization.openshift.io/v1/subjectaccessreviews", post(review))
        .with_state(server)
}

async fn review(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    Json(question): Json<Value>,
) -> Answer<Json<Value>> {
    let user = server.access.user_of_token(bearer_token(&headers).unwrap_or_default()).await?;
    let is_of_another = question["user"].as_str().is_some_and(|it| !it.is_empty())
        || question["groups"].get(0).is_some();
    if is_of_another || question["resource"] != "projectrequests" {
        return Err(Failure::bad_request(
            "authorization.openshift.io is not supported: use `oc auth can-i`",
        ));
    }
    let verb = question["verb"].as_str().unwrap_or_default();
    let right =
        Right { verb, group: "project.openshift.io", resource: "projectrequests", namespace: None };
    let allowed = server.access.allows(&user, right).await?;
    Ok(Json(
        json!({"apiVersion": "authorization.openshift.io/v1", "kind": "SubjectAccessReviewResponse", "allowed": allowed}),
    ))
}
