//! Grows a set for pods that fit nowhere, and shrinks it by the nodes that are empty.

use std::collections::BTreeMap;

use anyhow::Result;
use garboard_cluster::names::STAYS_ON_DRAIN;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::ResourceExt;
use serde_json::json;
use tokio::time::Instant;

use super::fit::{Resources, Shape, requests, take};
use super::objects::{DELETE_FIRST, Labels, Machine, MachineAutoscalerSpec, MachineSet, Phase};
use super::pass::Pass;
use crate::framework::quantity;

/// On a Node, as upstream's autoscaler has it.
const STAYS: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

pub struct Load<'a> {
    pub nodes: &'a [Node],
    pub pods: &'a [Pod],
}

/// Since when each machine has been empty.
pub type Unneeded = BTreeMap<String, Instant>;

/// Returns whether the set is growing for the pods that wait, so that no other set need do so.
pub async fn scale(
    pass: &Pass<'_>,
    limits: &MachineAutoscalerSpec,
    set: &MachineSet,
    load: &Load<'_>,
    may_grow: bool,
    unneeded: &mut Unneeded,
) -> Result<bool> {
    let (machines, size) = (pass.machines_of(set), set.spec.replicas);
    let waiting: Vec<_> = load.pods.iter().filter(|pod| is_unschedulable(pod)).collect();
    let needed = shape(pass, set, &machines, load).nodes_for(&waiting);
    let is_empty = |machine: &Machine| load.on(&machine.name_any()).all(|pod| !holds_its_node(pod));
    for machine in &machines {
        // One that is booting has had no chance to get a pod.
        let has_settled = matches!(machine.phase(), Phase::Running | Phase::Failed);
        if needed == 0 && has_settled && is_empty(machine) {
            unneeded.entry(machine.name_any()).or_insert_with(Instant::now);
        } else {
            unneeded.remove(&machine.name_any());
        }
    }
    let is_starting = machines.len() < size
        || machines.iter().any(|it| it.phase() != Phase::Running && !it.is_lost());
    // If the pods shun a node that is there and empty, they have a reason that is not weighed here.
    let has_spare =
        machines.iter().any(|machine| is_empty(machine) && load.may_take_pods(&machine.name_any()));
    let growth = if may_grow && !is_starting && !has_spare { needed } else { 0 };
    let mut wanted = (size + growth).max(limits.min_replicas).min(limits.max_replicas);
    if wanted == size && size > limits.min_replicas && machines.len() == size {
        let is_due = |since: &Instant| since.elapsed() >= limits.unneeded_time.duration();
        for machine in
            machines.iter().rev().filter(|it| unneeded.get(&it.name_any()).is_some_and(is_due))
        {
            let must_stay = load
                .node(&machine.name_any())
                .is_some_and(|it| it.annotations().contains_key(STAYS));
            if !must_stay && pass.volumes_on(machine).await?.is_empty() {
                pass.patch(
                    *machine,
                    json!({"metadata": {"annotations": {DELETE_FIRST: "unneeded"}}}),
                )
                .await?;
                wanted -= 1;
                break;
            }
        }
    }
    if wanted != size {
        tracing::info!("The autoscaler takes the set {} from {size} to {wanted}", set.name_any());
        pass.patch_unchanged(set, json!({"spec": {"replicas": wanted}})).await?;
    }
    let is_failing =
        machines.iter().any(|machine| machine.phase() == Phase::Failed && !machine.is_lost());
    Ok(needed > 0 && (wanted > size || (is_starting && !is_failing)))
}

impl Load<'_> {
    fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.name_any() == name)
    }

    /// A new node counts too, though it is not Ready yet. One that has gone silent or is cordoned does not.
    fn may_take_pods(&self, name: &str) -> bool {
        let barring = ["node.kubernetes.io/unreachable", "node.kubernetes.io/unschedulable"];
        let spec = self.node(name).and_then(|node| node.spec.as_ref());
        spec.is_some_and(|spec| {
            spec.taints.iter().flatten().all(|it| !barring.contains(&it.key.as_str()))
        })
    }

    /// Those that have not ended.
    fn on(&self, node: &str) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(move |pod| {
            let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
            pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()) == Some(node)
                && !matches!(phase, Some("Succeeded" | "Failed"))
        })
    }
}

fn is_unschedulable(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none()
        && conditions
            .any(|it| it.type_ == "PodScheduled" && it.reason.as_deref() == Some("Unschedulable"))
}

fn is_on_every_node(pod: &Pod) -> bool {
    pod.annotations().contains_key(STAYS_ON_DRAIN)
        || pod.owner_references().iter().any(|owner| matches!(&*owner.kind, "DaemonSet" | "Node"))
}

/// Any pod of a user's does, and so does a router, which needs a node to itself.
fn holds_its_node(pod: &Pod) -> bool {
    let namespace = pod.namespace().unwrap_or_default();
    let can_move = namespace.starts_with("openshift-")
        && namespace != garboard_cluster::names::INGRESS_NAMESPACE
        && !pod.owner_references().is_empty();
    !is_on_every_node(pod) && !can_move
}

fn shape(pass: &Pass, set: &MachineSet, machines: &[&Machine], load: &Load) -> Shape {
    let pool = pass.context.cluster().worker_pools.iter().find(|pool| pool.name == set.pool());
    let sample =
        machines.iter().filter(|it| pass.is_ready(it)).find_map(|it| load.node(&it.name_any()));
    let roles = ["worker", set.pool()]
        .map(|role| (format!("node-role.kubernetes.io/{role}"), String::new()));
    let mut labels = Labels::from(roles);
    labels.extend(
        [("kubernetes.io/os", "linux"), ("kubernetes.io/arch", "amd64")]
            .map(|(key, it)| (key.into(), it.into())),
    );
    labels.extend(sample.iter().flat_map(|node| node.labels().clone()));
    labels.extend(pool.iter().flat_map(|pool| pool.labels.clone()));
    labels.extend(set.spec.template.spec.metadata.labels.clone());
    labels.remove("kubernetes.io/hostname");
    let of_pool = pool.iter().flat_map(|pool| &pool.taints).map(crate::framework::api_taint);
    let room = |node: &Node| {
        let allocatable = node.status.as_ref()?.allocatable.iter().flatten();
        let mut room =
            Resources::from_iter(allocatable.map(|(name, it)| (name.clone(), quantity::value(it))));
        let name = node.name_any();
        for spec in
            load.on(&name).filter(|pod| is_on_every_node(pod)).filter_map(|pod| pod.spec.as_ref())
        {
            take(&mut room, &requests(spec));
        }
        Some(room)
    };
    Shape {
        labels,
        taints: of_pool.chain(set.spec.template.spec.taints.clone()).collect(),
        room: sample.and_then(room),
    }
}
