//! As much of the Kubernetes API as the pages read. A kind's resource has the kind's own name, since files do not
//! tell its plural.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::objects::{Kind, KindName, Objects, Place};
use super::shared::{Answer, Evidence, Refusal, blocking};

type Shared = State<Arc<Evidence>>;

pub fn routes() -> Router<Arc<Evidence>> {
    let mut routes = Router::new()
        .route("/api", get(async |evidence| discover(evidence, str::is_empty).await))
        .route("/apis", get(async |evidence| discover(evidence, |group| !group.is_empty()).await));
    for root in ["/api/{version}", "/apis/{group}/{version}"] {
        for scope in ["", "/namespaces/{namespace}"] {
            for rest in ["/{kind}", "/{kind}/{name}"] {
                routes = routes.route(&format!("{root}{scope}{rest}"), get(read));
            }
        }
    }
    routes
}

async fn discover(State(evidence): Shared, is_wanted: fn(&str) -> bool) -> Answer<Json<Value>> {
    blocking(move || {
        let mut groups = BTreeMap::<&str, Vec<Value>>::new();
        for (name, kind) in evidence.objects().0.iter().filter(|(name, _)| is_wanted(&name.group)) {
            groups.entry(&name.group).or_default().push(discovered(name, kind));
        }
        let group = |(name, versions)| json!({"metadata": {"name": name}, "versions": versions});
        Ok(Json(json!({"items": Vec::from_iter(groups.into_iter().map(group))})))
    })
    .await
}

fn discovered(name: &KindName, kind: &Kind) -> Value {
    let is_namespaced = kind.objects.keys().any(|place| place.namespace.is_some());
    json!({"version": kind.version, "resources": [{
        "resource": name.kind,
        "responseKind": {"kind": name.kind},
        "scope": if is_namespaced { "Namespaced" } else { "Cluster" },
        "verbs": ["get", "list"],
    }]})
}

#[derive(Deserialize)]
struct Target {
    #[serde(default)]
    group: String,
    namespace: Option<String>,
    kind: String,
    name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selection {
    field_selector: String,
    limit: Option<usize>,
    /// How many objects the earlier pages had.
    #[serde(rename = "continue")]
    skipped: usize,
}

async fn read(
    State(evidence): Shared,
    Path(target): Path<Target>,
    Query(selection): Query<Selection>,
) -> Answer<impl IntoResponse> {
    let json = blocking(move || find(evidence.objects(), target, &selection)).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json))
}

fn find(objects: &Objects, target: Target, selection: &Selection) -> Answer<String> {
    let Target { group, namespace, kind, name } = target;
    let absent = |name: &str| Refusal::not_found(format!("The files hold no {kind}{name}."));
    let known = objects.0.get(&KindName { group, kind: kind.clone() }).ok_or_else(|| absent(""))?;
    if let Some(name) = name {
        let stored = known.objects.get(&Place { namespace, name: name.clone() });
        return stored.map(|it| it.json.clone()).ok_or_else(|| absent(&format!(" {name}")));
    }
    let mut chosen = (known.objects.iter())
        .filter(|(place, _)| namespace.is_none() || place.namespace == namespace)
        .map(|(_, stored)| stored.json.as_str())
        .filter(|json| has_fields(json, &selection.field_selector))
        .skip(selection.skipped);
    let page: Vec<_> = chosen.by_ref().take(selection.limit.unwrap_or(usize::MAX)).collect();
    let next = chosen.next().map(|_| (selection.skipped + page.len()).to_string());
    Ok(format!(r#"{{"metadata":{},"items":[{}]}}"#, json!({"continue": next}), page.join(",")))
}

/// `selector` is as `spec.nodeName=a,metadata.name=b`.
fn has_fields(json: &str, selector: &str) -> bool {
    selector.split(',').filter_map(|term| term.split_once('=')).all(|(field, wanted)| {
        let pointer = format!("/{}", field.replace('.', "/"));
        let object = json.contains(wanted).then(|| serde_json::from_str::<Value>(json).ok());
        object.flatten().is_some_and(|it| it.pointer(&pointer).is_some_and(|found| found == wanted))
    })
}
