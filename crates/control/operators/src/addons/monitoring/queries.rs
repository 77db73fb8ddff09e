//! Prometheus's and Alertmanager's APIs, for people: a project's series for its members, and all for administrators.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Path, RawQuery, Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use garboard_api::ports;
use http::{HeaderMap, Method, header};
use serde_json::{Value, json};
use url::form_urlencoded;

use super::promql::confine;
use super::stack::Stack;
use crate::serving::access::{Right, bearer_token};
use crate::serving::http::{forward, local_url};
use crate::serving::{Answer, Failure};

const GROUP: &str = "monitoring.coreos.com";
/// None of them changes anything, or shows the configuration.
const FOR_ADMINISTRATORS: [&str; 5] =
    ["alerts", "metadata", "rules", "status/buildinfo", "targets"];

type Shared = State<Arc<Stack>>;
type Parameters = Vec<(String, String)>;

pub fn routes(stack: Arc<Stack>) -> Router {
    Router::new()
        .route("/prometheus/api/v1/{*endpoint}", get(prometheus).post(prometheus))
        .route("/alertmanager/api/v2/{*endpoint}", any(alertmanager))
        .with_state(stack)
}

async fn require(stack: &Stack, headers: &HeaderMap, right: Right<'_>) -> Answer<()> {
    let user = stack.server.access.user_of_token(bearer_token(headers).unwrap_or_default()).await?;
    stack.server.access.require(&user, right).await
}

async fn prometheus(
    State(stack): Shared,
    Path(endpoint): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    form: Bytes,
) -> Answer<Response> {
    let query = query.unwrap_or_default();
    let mut parameters: Parameters = [query.as_bytes(), &form]
        .into_iter()
        .flat_map(|text| form_urlencoded::parse(text).into_owned())
        .collect();
    let project = parameters
        .iter()
        .find(|(name, _)| name == "namespace")
        .map(|(_, value)| value.clone())
        .filter(|it| !it.is_empty());
    let selector = selector_parameter(&endpoint);
    match (project, selector) {
        (Some(project), Some(selector)) => {
            require(
                &stack,
                &headers,
                Right {
                    verb: "get",
                    group: "metrics.k8s.io",
                    resource: "pods",
                    namespace: Some(&project),
                },
            )
            .await?;
            stack.forget_predecessor(&project).await?;
            parameters =
                tokio::task::spawn_blocking(move || confined(parameters, selector, &project))
                    .await?
                    .map_err(Failure::bad_request)?;
            if selector != "query" {
                return Ok(
                    Json(present_series(&stack, &endpoint, &parameters).await?).into_response()
                );
            }
        }
        (None, _) if selector.is_some() || FOR_ADMINISTRATORS.contains(&endpoint.as_str()) => {
            let allowed = require(
                &stack,
                &headers,
                Right { verb: "get", group: GROUP, resource: "prometheuses/api", namespace: None },
            )
            .await;
            allowed.map_err(|failure| Failure {
                message: format!(
                    "{}. For one project's series, add namespace=PROJECT",
                    failure.message
                ),
                ..failure
            })?;
        }
        _ => return Err(Failure::not_found(endpoint)),
    }
    let url = local_url(ports::PROMETHEUS, &format!("api/v1/{endpoint}"));
    Ok(http::Response::from(stack.http.get(url).query(&parameters).send().await?).map(Body::new))
}

/// Prometheus's own answer would list the series of a deleted project of the same name, though their samples are gone.
async fn present_series(stack: &Stack, endpoint: &str, parameters: &Parameters) -> Answer<Value> {
    let mut series = BTreeSet::new();
    for (_, selector) in parameters.iter().filter(|(name, _)| name == "match[]") {
        let samples = stack.query(selector).await.map_err(Failure::bad_request)?;
        series.extend(samples.into_iter().map(|sample| sample.metric));
    }
    let data = match endpoint.split('/').collect::<Vec<_>>()[..] {
        ["labels"] => json!(BTreeSet::from_iter(series.iter().flat_map(|labels| labels.keys()))),
        ["label", name, _] => {
            json!(BTreeSet::from_iter(series.iter().filter_map(|labels| labels.get(name))))
        }
        _ => json!(series),
    };
    Ok(json!({"status": "success", "data": data}))
}

/// The parameter that chooses an endpoint's series.
fn selector_parameter(endpoint: &str) -> Option<&'static str> {
    let is_label = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match endpoint.split('/').collect::<Vec<_>>()[..] {
        ["query" | "query_range"] => Some("query"),
        ["series" | "labels"] => Some("match[]"),
        ["label", name, "values"] if is_label(name) => Some("match[]"),
        _ => None,
    }
}

fn confined(
    mut parameters: Parameters,
    selector: &str,
    project: &str,
) -> anyhow::Result<Parameters> {
    anyhow::ensure!(parameters.len() <= 50, "a request has at most 50 parameters");
    if selector != "query" && parameters.iter().all(|(name, _)| name != selector) {
        parameters.push((selector.into(), r#"{__name__!=""}"#.into()));
    }
    for (_, value) in parameters.iter_mut().filter(|(name, _)| name == selector) {
        *value = confine(value, "namespace", project)?;
    }
    Ok(parameters)
}

async fn alertmanager(
    State(stack): Shared,
    Path(endpoint): Path<String>,
    mut request: Request,
) -> Answer<Response> {
    let verb = if request.method() == Method::GET { "get" } else { "update" };
    require(
        &stack,
        request.headers(),
        Right { verb, group: GROUP, resource: "alertmanagers/api", namespace: None },
    )
    .await?;
    let is_known = ["alerts", "alerts/groups", "silences"].contains(&endpoint.as_str())
        || endpoint
            .strip_prefix("silence/")
            .is_some_and(|id| id.chars().all(|c| c.is_ascii_hexdigit() || c == '-'));
    if !is_known {
        return Err(Failure::not_found(endpoint));
    }
    request.headers_mut().remove(header::AUTHORIZATION);
    let url = local_url(
        ports::ALERTMANAGER,
        &format!("api/v2/{endpoint}?{}", request.uri().query().unwrap_or_default()),
    );
    forward(&stack.http, &url, request).await
}
