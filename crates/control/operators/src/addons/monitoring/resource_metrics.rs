//! `metrics.k8s.io`, for `oc adm top` and autoscalers, from what Prometheus has of the kubelets.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Path, Query, State};
use axum::routing::get;
use axum::{Json, Router};
use garboard_cluster::promptly;
use http::HeaderMap;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::Api;
use kube::api::{ListParams, ObjectMeta};
use serde::Deserialize;
use serde_json::{Value, json};

use super::objects::{ORIGIN, PLATFORM};
use super::stack::{Sample, Stack};
use crate::serving::aggregated::{Kind, Options, discovery};
use crate::serving::{Answer, Failure};

const NODE: Kind = Kind {
    api_version: "metrics.k8s.io/v1beta1",
    name: "NodeMetrics",
    plural: "nodes",
    is_namespaced: false,
    verbs: &["get", "list"],
    columns: &[("Name", "/metadata/name"), ("CPU", "/usage/cpu"), ("Memory", "/usage/memory")],
};
const POD: Kind = Kind {
    name: "PodMetrics",
    plural: "pods",
    is_namespaced: true,
    columns: &[("Name", "/metadata/name"), ("Window", "/window")],
    ..NODE
};
/// Between two scrapes of a kubelet.
const WINDOW: &str = "30s";

#[derive(Deserialize)]
struct Place {
    namespace: Option<String>,
    name: Option<String>,
}

/// By the values of some labels.
type Usage = BTreeMap<Vec<String>, Value>;

pub fn routes(stack: Arc<Stack>) -> Router {
    discovery(&[NODE, POD])
        .route("/apis/metrics.k8s.io/v1beta1/nodes", get(nodes))
        .route("/apis/metrics.k8s.io/v1beta1/nodes/{name}", get(nodes))
        .route("/apis/metrics.k8s.io/v1beta1/pods", get(pods))
        .route("/apis/metrics.k8s.io/v1beta1/namespaces/{namespace}/pods", get(pods))
        .route("/apis/metrics.k8s.io/v1beta1/namespaces/{namespace}/pods/{name}", get(pods))
        .with_state(stack)
}

async fn nodes(
    State(stack): State<Arc<Stack>>,
    Path(place): Path<Place>,
    Query(options): Query<Options>,
    headers: HeaderMap,
) -> Answer<Json<Value>> {
    let nodes = promptly(
        Api::<Node>::all(stack.client.clone()).list_metadata(&selection(&place, &options)?),
    )
    .await?;
    let usage = usage(&stack, "node", &["instance"], None).await?;
    let item = |metadata: ObjectMeta| {
        Some(object(&NODE, &metadata, "usage", usage.get(&vec![metadata.name.clone()?])?.clone()))
    };
    answer(
        &NODE,
        &place,
        &headers,
        nodes.into_iter().filter_map(|node| item(node.metadata)).collect(),
    )
}

async fn pods(
    State(stack): State<Arc<Stack>>,
    Path(place): Path<Place>,
    Query(options): Query<Options>,
    headers: HeaderMap,
) -> Answer<Json<Value>> {
    let client = stack.client.clone();
    let api = place
        .namespace
        .as_ref()
        .map_or(Api::<Pod>::all(client.clone()), |namespace| Api::namespaced(client, namespace));
    let pods = promptly(api.list_metadata(&selection(&place, &options)?)).await?;
    let usage =
        usage(&stack, "container", &["namespace", "pod", "container"], place.namespace.as_deref())
            .await?;
    let item = |metadata: ObjectMeta| {
        let pod = vec![metadata.namespace.clone()?, metadata.name.clone()?];
        let own = usage.range(pod.clone()..).take_while(|(key, _)| key.starts_with(&pod));
        let containers: Vec<_> =
            own.map(|(key, usage)| json!({"name": key[2], "usage": usage})).collect();
        (!containers.is_empty()).then(|| object(&POD, &metadata, "containers", containers.into()))
    };
    answer(&POD, &place, &headers, pods.into_iter().filter_map(|pod| item(pod.metadata)).collect())
}

fn selection(place: &Place, options: &Options) -> Answer<ListParams> {
    if options.is_watch() {
        return Err(Failure::new(
            http::StatusCode::METHOD_NOT_ALLOWED,
            "metrics cannot be watched",
        ));
    }
    let fields = place
        .name
        .as_ref()
        .map_or(options.field_selector.clone(), |name| format!("metadata.name={name}"));
    Ok(ListParams::default().labels(&options.label_selector).fields(&fields).match_any())
}

async fn usage(
    stack: &Stack,
    subject: &str,
    labels: &[&str],
    namespace: Option<&str>,
) -> Result<Usage> {
    let scope =
        namespace.map(|namespace| format!(",namespace={}", json!(namespace))).unwrap_or_default();
    let series =
        |name: &str| format!("{subject}_{name}{{job=\"kubelet\",{ORIGIN}=\"{PLATFORM}\"{scope}}}");
    let by_key = async |query: String| {
        let entry = |sample: Sample| {
            let key: Option<Vec<_>> =
                labels.iter().map(|label| sample.metric.get(*label).cloned()).collect();
            key.zip(sample.value.1.parse::<f64>().ok())
        };
        anyhow::Ok(
            stack.query(&query).await?.into_iter().filter_map(entry).collect::<BTreeMap<_, _>>(),
        )
    };
    let cores = by_key(format!("irate({}[2m])", series("cpu_usage_seconds_total"))).await?;
    let bytes = by_key(series("memory_working_set_bytes")).await?;
    let both = |(key, cores): (Vec<String>, f64)| {
        let usage = json!({"cpu": format!("{:.0}n", cores * 1e9), "memory": format!("{:.0}Ki", bytes.get(&key)? / 1024.0)});
        Some((key, usage))
    };
    Ok(cores.into_iter().filter_map(both).collect())
}

fn object(kind: &Kind, of: &ObjectMeta, field: &str, usage: Value) -> Value {
    let metadata = ObjectMeta {
        name: of.name.clone(),
        namespace: of.namespace.clone(),
        labels: of.labels.clone(),
        ..ObjectMeta::default()
    };
    kind.object(json!({"metadata": metadata, "timestamp": format!("{:.0}", Timestamp::now()), "window": WINDOW, field: usage}))
}

fn answer(
    kind: &Kind,
    place: &Place,
    headers: &HeaderMap,
    mut objects: Vec<Value>,
) -> Answer<Json<Value>> {
    let Some(name) = &place.name else { return Ok(kind.list(headers, objects)) };
    Ok(kind.one(
        headers,
        objects.pop().ok_or_else(|| Failure::not_found(format!("metrics of {name:?}")))?,
    ))
}
