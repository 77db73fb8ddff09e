//! OpenShift's machine API, as far as Garboard honours it. The definitions refuse any other field.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Taint;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::{CustomResource, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const NAMESPACE: &str = "openshift-machine-api";
pub const FINALIZER: &str = "machine.machine.openshift.io";
/// The label that names a Machine's pool.
pub const POOL: &str = "machine.openshift.io/cluster-api-machine-role";
pub const SET: &str = "machine.openshift.io/cluster-api-machineset";
/// On a Machine that is to go first when its set shrinks.
pub const DELETE_FIRST: &str = "machine.openshift.io/delete-machine";
/// On a Machine whose volumes may go with it.
pub const DELETE_VOLUMES: &str = "garboard.io/delete-volumes";
pub const SKIP_DRAIN: &str = "machine.openshift.io/exclude-node-draining";
/// On a Machine whose instance has been given its bundle, and so gets no other. It says by whom.
pub const ADMITTED: &str = "garboard.io/admitted-by";

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, CustomResource)]
#[kube(group = "machine.openshift.io", version = "v1beta1", kind = "Machine", namespaced)]
#[kube(status = "MachineStatus", schema = "disabled")]
#[serde(rename_all = "camelCase", default)]
pub struct MachineSpec {
    #[serde(rename = "providerID", skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    /// For its Node.
    pub metadata: Metadata,
    pub provider_spec: ProviderSpec,
    pub taints: Vec<Taint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub labels: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProviderSpec {
    #[serde(skip_serializing_if = "Value::is_null")]
    pub value: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MachineStatus {
    pub phase: Phase,
    pub error_message: Option<String>,
    pub addresses: Vec<Value>,
    pub node_ref: Option<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Provisioning,
    Provisioned,
    Running,
    Failed,
    Deleting,
}

impl Machine {
    pub fn phase(&self) -> Phase {
        self.status.as_ref().map_or_else(Phase::default, |status| status.phase)
    }

    pub fn is_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn is_marked(&self, annotation: &str) -> bool {
        self.annotations().contains_key(annotation)
    }

    pub fn set_name(&self) -> Option<&str> {
        let owner = self.owner_references().iter().find(|owner| owner.kind == "MachineSet")?;
        Some(&owner.name)
    }

    /// It had an instance, and has none now.
    pub fn is_lost(&self) -> bool {
        self.phase() == Phase::Failed && self.is_marked(ADMITTED)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, CustomResource)]
#[kube(group = "machine.openshift.io", version = "v1beta1", kind = "MachineSet", namespaced)]
#[kube(status = "MachineSetStatus", schema = "disabled")]
#[serde(rename_all = "camelCase", default)]
pub struct MachineSetSpec {
    pub replicas: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_policy: Option<DeletePolicy>,
    pub selector: Selector,
    pub template: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DeletePolicy {
    Random,
    Newest,
    Oldest,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Selector {
    pub match_labels: Labels,
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Template {
    pub metadata: Metadata,
    pub spec: MachineSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MachineSetStatus {
    pub replicas: usize,
    pub ready_replicas: usize,
    pub available_replicas: usize,
    pub observed_generation: Option<i64>,
    pub error_message: Option<String>,
}

impl MachineSet {
    pub fn pool(&self) -> &str {
        let named = self.spec.template.metadata.labels.get(POOL);
        named.map_or(garboard_config::WorkerPool::DEFAULT, String::as_str)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, CustomResource)]
#[kube(
    group = "machine.openshift.io",
    version = "v1beta1",
    kind = "MachineHealthCheck",
    namespaced
)]
#[kube(status = "HealthCheckStatus", schema = "disabled")]
#[serde(rename_all = "camelCase", default)]
pub struct MachineHealthCheckSpec {
    pub selector: Selector,
    pub max_unhealthy: IntOrString,
    pub node_startup_timeout: Span,
    pub unhealthy_conditions: Vec<UnhealthyCondition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnhealthyCondition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub timeout: Span,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct HealthCheckStatus {
    pub expected_machines: usize,
    pub current_healthy: usize,
    pub remediations_allowed: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, CustomResource)]
#[kube(group = "autoscaling.openshift.io", version = "v1beta1", kind = "MachineAutoscaler")]
#[kube(namespaced, schema = "disabled")]
#[serde(rename_all = "camelCase", default)]
pub struct MachineAutoscalerSpec {
    pub min_replicas: usize,
    pub max_replicas: usize,
    pub unneeded_time: Span,
    pub scale_target_ref: Target,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub name: String,
}

/// Such as `1m30s`, or `0`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span(pub String);

impl Span {
    pub fn duration(&self) -> Duration {
        self.0.parse::<SignedDuration>().unwrap_or_default().unsigned_abs()
    }
}
