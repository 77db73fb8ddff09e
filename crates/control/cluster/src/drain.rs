//! Emptying a node by eviction, which respects disruption budgets.

use anyhow::{Result, anyhow};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::{EvictParams, ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use crate::{describe, names};

pub struct StayingPod {
    name: String,
    /// Why it cannot be evicted. With none, it is on its way.
    pub refusal: Option<String>,
}

impl std::fmt::Display for StayingPod {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.refusal {
            Some(why) => write!(f, "pod {} cannot be evicted: {why}", self.name),
            None => write!(f, "pod {} is stopping", self.name),
        }
    }
}

pub async fn set_schedulable(client: &Client, node: &str, schedulable: bool) -> Result<()> {
    let patch = Patch::Merge(json!({"spec": {"unschedulable": (!schedulable).then_some(true)}}));
    let patched =
        Api::<Node>::all(client.clone()).patch(node, &PatchParams::default(), &patch).await;
    patched.map(drop).map_err(|error| anyhow!("cannot change node {node}: {}", describe(&error)))
}

/// Asks each pod to leave, and says why each is still there. The node is drained when none is.
pub async fn evict_pods(client: &Client, node: &str) -> Result<Vec<StayingPod>> {
    let on_node = ListParams::default().fields(&format!("spec.nodeName={node}"));
    let pods = Api::<Pod>::all(client.clone()).list(&on_node).await;
    let pods =
        pods.map_err(|error| anyhow!("cannot list the pods on {node}: {}", describe(&error)))?;
    let mut staying = Vec::new();
    for pod in pods.into_iter().filter(must_leave) {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
        let refusal = match pod.metadata.deletion_timestamp {
            Some(_) => None,
            None => match Api::<Pod>::namespaced(client.clone(), &namespace)
                .evict(&name, &EvictParams::default())
                .await
            {
                Ok(_) => None,
                Err(kube::Error::Api(status)) if status.is_not_found() => continue,
                Err(kube::Error::Api(status)) => Some(refusal(&status)),
                Err(error) => Some(describe(&error)),
            },
        };
        staying.push(StayingPod { name: format!("{namespace}/{name}"), refusal });
    }
    Ok(staying)
}

/// Only the causes name the disruption budget.
fn refusal(status: &kube::core::Status) -> String {
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    let budget = causes.find(|cause| cause.reason == "DisruptionBudget");
    budget.map_or(&status.message, |cause| &cause.message).clone()
}

fn must_leave(pod: &Pod) -> bool {
    let belongs_to_node =
        pod.owner_references().iter().any(|owner| matches!(&*owner.kind, "DaemonSet" | "Node"));
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    !belongs_to_node
        && !pod.annotations().contains_key(names::STAYS_ON_DRAIN)
        && !matches!(phase, Some("Succeeded" | "Failed"))
}
