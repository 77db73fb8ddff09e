//! The console's own routes. All else that its pages ask for goes to the API, Prometheus or Alertmanager.

use std::sync::Arc;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, Request, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use garboard_api::manifest_file;
use garboard_config::Capability;
use garboard_console::{About, Mode, ROOT, Report};
use http::request::Parts;
use kube::Client;
use serde_json::Value;

use super::diagnosis::Diagnostician;
use crate::serving::access::{Right, User, bearer_token};
use crate::serving::{Answer, Failure, Server};

/// A diagnosis cites the hosts' logs.
const TO_DIAGNOSE: Right = Right { verb: "get", group: "", resource: "nodes/log", namespace: None };

struct Console {
    server: Arc<Server>,
    diagnostician: Diagnostician,
}

type Shared = State<Arc<Console>>;

pub fn routes(server: Arc<Server>, client: Client) -> Result<Router> {
    let console =
        Arc::new(Console { diagnostician: Diagnostician::new(&server.config, client)?, server });
    Ok(Router::new()
        .route("/console/api/about", get(about))
        .route("/console/api/diagnosis", get(diagnosis))
        .route("/console/api/objects", post(objects))
        .route("/console/api/yaml", post(yaml))
        .route("/", get(front_door))
        .with_state(console)
        .merge(garboard_console::routes(Mode::Live))
        .layer(middleware::map_response(garboard_console::protect)))
}

struct SignedIn {
    user: User,
    token: String,
}

impl FromRequestParts<Arc<Console>> for SignedIn {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, console: &Arc<Console>) -> Answer<Self> {
        let token = bearer_token(&parts.headers).unwrap_or_default().to_owned();
        Ok(Self { user: console.server.access.user_of_token(&token).await?, token })
    }
}

/// A browser is sent to the console. A program still gets the API's list of paths.
async fn front_door(State(console): Shared, request: Request) -> Answer<Response> {
    match bearer_token(request.headers()) {
        Some(_) => console.server.pass_to_api(request).await,
        None => Ok(Redirect::to(ROOT).into_response()),
    }
}

async fn about(State(console): Shared, SignedIn { user, .. }: SignedIn) -> Json<About> {
    Json(About {
        source: console.server.config.domain.clone(),
        user: user.name,
        has_monitoring: console.server.has(Capability::Monitoring),
        has_history: false,
    })
}

async fn diagnosis(State(console): Shared, caller: SignedIn) -> Answer<Json<Report>> {
    console.server.access.require(&caller.user, TO_DIAGNOSE).await?;
    Ok(Json(console.diagnostician.diagnose(&caller.token).await?.into()))
}

async fn objects(_: SignedIn, text: Bytes) -> Answer<Json<Vec<Value>>> {
    let objects = tokio::task::spawn_blocking(move || manifest_file::objects_within_limits(&text));
    Ok(Json(objects.await?.map_err(Failure::bad_request)?))
}

async fn yaml(_: SignedIn, Json(object): Json<Value>) -> Answer<String> {
    let text = tokio::task::spawn_blocking(move || garboard_console::to_yaml(&object));
    text.await?.map_err(Failure::bad_request)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn text() -> impl Strategy<Value = String> {
        let lookalikes = [
            "0644",
            "1e3",
            "0x1f",
            "yes",
            "on",
            "True",
            "null",
            "~",
            "",
            "<<",
            "1_0",
            ".inf",
            "2031-03-04",
        ];
        prop_oneof![
            proptest::sample::select(lookalikes.to_vec()).prop_map(String::from),
            r#"[a \n\t\r:#'"|>\-é\x00\x85]{0,12}"#,
            r"([a-z]{1,30}[ \n]{1,3}){1,12}",
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_object_comes_out_of_the_editor_as_it_went_in(key in text(), value in text(), number: i64) {
            let object = json!({"apiVersion": "v1", "kind": "K", "metadata": {"name": "n"},
                "data": {key: value}, "list": [value, number, 0.5, null, {}, [], {"a": value}]});
            let yaml = garboard_console::to_yaml(&object).unwrap();
            prop_assert_eq!(manifest_file::objects_within_limits(yaml.as_bytes()).unwrap(), [object], "{}", yaml);
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert!(manifest_file::objects_within_limits("- ".repeat(100_000).as_bytes()).is_err());
    }
}
