//! What every API group behind the API servers must do, beyond its own objects.

use axum::routing::get;
use axum::{Json, Router};
use http::{HeaderMap, header};
use serde::Deserialize;
use serde_json::{Value, json};

use super::failure::{Answer, Failure};

pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub is_namespaced: bool,
    pub verbs: &'static [&'static str],
    /// For `oc get`: each column's name, and a JSON pointer to its value.
    pub columns: &'static [(&'static str, &'static str)],
}

/// The parts of a request's query that these groups act on.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    pub label_selector: String,
    pub field_selector: String,
    pub resource_version: String,
    pub dry_run: Option<String>,
    pub watch: Option<String>,
    pub send_initial_events: Option<String>,
    pub timeout_seconds: Option<u64>,
}

impl Options {
    pub fn is_watch(&self) -> bool {
        matches!(self.watch.as_deref(), Some("true" | "1"))
    }

    /// A deletion has its options in the body.
    pub fn is_dry_run(&self, body: &[u8]) -> bool {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        self.dry_run.is_some() || body["dryRun"].as_array().is_some_and(|it| !it.is_empty())
    }

    /// The value that the selector asks of `field`. It may ask for nothing else.
    pub fn only_field(&self, field: &str) -> Answer<Option<&str>> {
        match self.field_selector.split_once('=') {
            _ if self.field_selector.is_empty() => Ok(None),
            Some((name, value)) if name == field && !value.contains(',') => {
                Ok(Some(value.trim_start_matches('=')))
            }
            _ => Err(Failure::bad_request(format!("the only field selector is {field}=VALUE"))),
        }
    }
}

impl Kind {
    pub fn object(&self, mut fields: Value) -> Value {
        (fields["apiVersion"], fields["kind"]) = (self.api_version.into(), self.name.into());
        fields
    }

    pub fn one(&self, headers: &HeaderMap, object: Value) -> Json<Value> {
        Json(if wants_table(headers) { self.table(vec![object]) } else { object })
    }

    pub fn list(&self, headers: &HeaderMap, objects: Vec<Value>) -> Json<Value> {
        if wants_table(headers) {
            return Json(self.table(objects));
        }
        let kind = format!("{}List", self.name);
        Json(
            json!({"apiVersion": self.api_version, "kind": kind, "metadata": {"resourceVersion": "1"}, "items": objects}),
        )
    }

    fn table(&self, objects: Vec<Value>) -> Value {
        let column = |(name, _): &(&str, &str)| json!({"name": name, "type": "string", "format": if *name == "Name" { "name" } else { "" }});
        let row = |object: Value| {
            let cells = self
                .columns
                .iter()
                .map(|(_, pointer)| object.pointer(pointer).cloned().unwrap_or("".into()));
            let object = json!({"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": object["metadata"]});
            json!({"cells": Vec::from_iter(cells), "object": object})
        };
        json!({"apiVersion": "meta.k8s.io/v1", "kind": "Table", "metadata": {"resourceVersion": "1"},
            "columnDefinitions": Vec::from_iter(self.columns.iter().map(column)),
            "rows": Vec::from_iter(objects.into_iter().map(row))})
    }
}

/// `kinds` are all of one group and version.
pub fn discovery<S: Clone + Send + Sync + 'static>(kinds: &[Kind]) -> Router<S> {
    let resource = |kind: &Kind| {
        json!({"name": kind.plural, "singularName": kind.name.to_lowercase(), "kind": kind.name,
            "namespaced": kind.is_namespaced, "verbs": kind.verbs})
    };
    let version = kinds[0].api_version;
    let list = json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": version,
        "resources": Vec::from_iter(kinds.iter().map(resource))});
    Router::new().route(&format!("/apis/{version}"), get(Json(list)))
}

pub fn success() -> Json<Value> {
    Json(json!({"apiVersion": "v1", "kind": "Status", "status": "Success"}))
}

fn wants_table(headers: &HeaderMap) -> bool {
    headers
        .get(header::ACCEPT)
        .and_then(|it| it.to_str().ok())
        .is_some_and(|it| it.contains("as=Table"))
}
