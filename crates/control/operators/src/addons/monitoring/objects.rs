//! The Prometheus Operator's kinds.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// On every series and alert: `platform` or `project`. A project can set neither it nor `namespace`.
pub const ORIGIN: &str = "origin";
pub const PLATFORM: &str = "platform";
pub const PROJECT: &str = "project";

#[derive(Clone, Debug, Serialize, Deserialize, CustomResource)]
#[kube(
    group = "monitoring.coreos.com",
    version = "v1",
    kind = "ServiceMonitor",
    namespaced,
    schema = "disabled"
)]
#[serde(transparent)]
pub struct ServiceMonitorSpec(pub Monitor);

#[derive(Clone, Debug, Serialize, Deserialize, CustomResource)]
#[kube(
    group = "monitoring.coreos.com",
    version = "v1",
    kind = "PodMonitor",
    namespaced,
    schema = "disabled"
)]
#[serde(transparent)]
pub struct PodMonitorSpec(pub Monitor);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Monitor {
    pub job_label: String,
    #[serde(alias = "podTargetLabels")]
    pub target_labels: Vec<String>,
    pub selector: LabelSelector,
    pub namespace_selector: NamespaceSelector,
    #[serde(alias = "podMetricsEndpoints")]
    pub endpoints: Vec<Endpoint>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamespaceSelector {
    pub any: bool,
    pub match_names: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Endpoint {
    pub port: Option<String>,
    /// A number or a name.
    pub target_port: Value,
    pub path: Option<String>,
    pub scheme: Option<String>,
    pub params: BTreeMap<String, Vec<String>>,
    pub interval: Option<String>,
    pub scrape_timeout: Option<String>,
    pub honor_labels: bool,
    pub tls_config: TlsConfig,
    pub relabelings: Vec<Map<String, Value>>,
    pub metric_relabelings: Vec<Map<String, Value>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all(deserialize = "camelCase"))]
pub struct TlsConfig {
    insecure_skip_verify: bool,
    server_name: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, CustomResource)]
#[kube(
    group = "monitoring.coreos.com",
    version = "v1",
    kind = "PrometheusRule",
    namespaced,
    schema = "disabled"
)]
#[serde(default)]
pub struct PrometheusRuleSpec {
    /// As in Prometheus's own rule files.
    pub groups: Vec<Value>,
}

/// Changes whenever the object does, or another takes its name.
pub type Version = (Option<String>, Option<String>);

pub fn version_of(object: &impl kube::ResourceExt) -> Version {
    (object.uid(), object.resource_version())
}
