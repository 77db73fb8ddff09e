//! What a kubelet may not set for itself: its roles, its pool's labels and taints, and its share of the pod network.

use std::collections::BTreeMap;

use garboard_api::{ClusterSpec, MASTER_ROLE, Member};
use garboard_config::NetworkType;
use k8s_openapi::api::core::v1::{Node, Taint};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::framework::api_taint;

const WORKER_ROLE: &str = "node-role.kubernetes.io/worker";
const CONTROL_PLANE_ROLE: &str = "node-role.kubernetes.io/control-plane";
/// What the node was last given by its pool, so that no label or taint of the user's own is taken away.
const FROM_POOL: &str = "garboard.io/from-pool";

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct FromPool {
    labels: BTreeMap<String, String>,
    taints: Vec<Taint>,
}

impl FromPool {
    fn wanted(cluster: &ClusterSpec, member: &Member) -> Self {
        let Some(pool) = cluster.pool_of(member) else { return Self::default() };
        let mut labels = pool.labels.clone();
        labels.insert(format!("node-role.kubernetes.io/{}", pool.name), String::new());
        Self { labels, taints: pool.taints.iter().map(api_taint).collect() }
    }

    fn noted_on(node: &Node) -> Self {
        let note = node.annotations().get(FROM_POOL);
        note.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

/// A merge patch, unless the node is as it should be.
pub fn node_patch(cluster: &ClusterSpec, member: &Member, node: &Node) -> Option<Value> {
    let (before, wanted) = (FromPool::noted_on(node), FromPool::wanted(cluster, member));
    let is_worker = !member.is_master() || cluster.control_plane_is_schedulable();
    let spec = node.spec.clone().unwrap_or_default();
    let mut patch = json!({});

    let mut labels: BTreeMap<_, _> = before.labels.keys().map(|key| (key.as_str(), None)).collect();
    labels.extend(wanted.labels.iter().map(|(key, value)| (key.as_str(), Some(value.as_str()))));
    let roles = [
        (MASTER_ROLE, member.is_master()),
        (CONTROL_PLANE_ROLE, member.is_master()),
        (WORKER_ROLE, is_worker),
    ];
    labels.extend(roles.map(|(role, holds)| (role, holds.then_some(""))));
    for (key, value) in labels {
        if node.labels().get(key).map(String::as_str) != value {
            patch["metadata"]["labels"][key] = json!(value);
        }
    }

    let present = spec.taints.unwrap_or_default();
    let mut taints = with_taints(&present, &before.taints, &wanted.taints);
    // This taint follows the role only when that changes, so that a user may remove it.
    if node.labels().contains_key(MASTER_ROLE)
        && node.labels().contains_key(WORKER_ROLE) != is_worker
    {
        taints.retain(|taint| taint.key != MASTER_ROLE);
        taints.extend(cluster.taints_of(member).iter().map(api_taint));
    }
    if taints != present {
        patch["spec"]["taints"] = json!(taints);
        patch["metadata"]["resourceVersion"] = json!(node.resource_version());
    }
    if before != wanted {
        patch["metadata"]["annotations"][FROM_POOL] = json!(wanted).to_string().into();
    }
    if cluster.networking.network_type == NetworkType::BuiltIn && spec.pod_cidr.is_none() {
        patch["spec"]["podCIDR"] = json!(member.pod_subnet);
        patch["spec"]["podCIDRs"] = json!([member.pod_subnet]);
    }
    (patch != json!({})).then_some(patch)
}

/// Those that stay keep their order and their times, so that a node that is right needs no write.
fn with_taints(present: &[Taint], before: &[Taint], wanted: &[Taint]) -> Vec<Taint> {
    let is_same = |a: &Taint, b: &Taint| (&a.key, &a.effect) == (&b.key, &b.effect);
    let is_among = |list: &[Taint], one: &Taint| {
        list.iter().any(|it| is_same(it, one) && it.value == one.value)
    };
    let mut taints = present.to_vec();
    taints.retain(|taint| {
        is_among(wanted, taint) || !before.iter().chain(wanted).any(|it| is_same(it, taint))
    });
    taints.extend(wanted.iter().filter(|taint| !is_among(present, taint)).cloned());
    taints
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taints(list: &[(&str, &str)]) -> Vec<Taint> {
        let taint = |(key, value): &(&str, &str)| Taint {
            key: (*key).into(),
            value: Some((*value).into()),
            ..Taint::default()
        };
        list.iter().map(taint).collect()
    }

    #[test]
    fn only_the_pools_own_taints_come_and_go() {
        let present = taints(&[("old", "1"), ("users", "1"), ("changed", "1")]);
        let (before, wanted) =
            (taints(&[("old", "1"), ("changed", "1")]), taints(&[("changed", "2")]));
        let after = with_taints(&present, &before, &wanted);
        assert_eq!(after, taints(&[("users", "1"), ("changed", "2")]));
        assert_eq!(with_taints(&after, &wanted, &wanted), after);
    }
}
