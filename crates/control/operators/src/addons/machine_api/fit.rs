//! Whether another node of a set would take a pod that fits nowhere now.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Container, NodeSelectorRequirement, Pod, PodSpec, Taint, Toleration,
};

use super::objects::Labels;
use crate::framework::quantity;

pub type Resources = BTreeMap<String, f64>;

/// A new, empty node.
pub struct Shape {
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// Unknown while the set has no node.
    pub room: Option<Resources>,
}

impl Shape {
    /// How many such nodes those of the pods need that fit on one.
    pub fn nodes_for(&self, pods: &[&Pod]) -> usize {
        let specs =
            pods.iter().filter_map(|pod| pod.spec.as_ref()).filter(|spec| self.admits(spec));
        let Some(empty) = &self.room else { return specs.take(1).count() };
        let mut nodes: Vec<Resources> = Vec::new();
        for wanted in specs.map(requests).filter(|wanted| holds(empty, wanted)) {
            let index = nodes.iter().position(|room| holds(room, &wanted)).unwrap_or_else(|| {
                nodes.push(empty.clone());
                nodes.len() - 1
            });
            take(&mut nodes[index], &wanted);
        }
        nodes.len()
    }

    fn admits(&self, spec: &PodSpec) -> bool {
        let is_selected =
            spec.node_selector.iter().flatten().all(|(key, it)| self.labels.get(key) == Some(it));
        let affinity = spec.affinity.as_ref().and_then(|it| it.node_affinity.as_ref());
        let required =
            affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
        let has_affinity = required.is_none_or(|required| {
            required.node_selector_terms.iter().any(|term| {
                term.match_fields.is_none()
                    && term.match_expressions.iter().flatten().all(|it| self.meets(it))
            })
        });
        let is_tolerated = |taint: &Taint| {
            taint.effect == "PreferNoSchedule"
                || spec.tolerations.iter().flatten().any(|it| tolerates(it, taint))
        };
        is_selected && has_affinity && self.taints.iter().all(is_tolerated)
    }

    fn meets(&self, rule: &NodeSelectorRequirement) -> bool {
        let (label, values) =
            (self.labels.get(&rule.key), rule.values.as_deref().unwrap_or_default());
        let numbers = || Some((label?.parse::<i64>().ok()?, values.first()?.parse::<i64>().ok()?));
        match rule.operator.as_str() {
            "In" => label.is_some_and(|it| values.contains(it)),
            "NotIn" => label.is_none_or(|it| !values.contains(it)),
            "Exists" => label.is_some(),
            "Gt" => numbers().is_some_and(|(own, bound)| own > bound),
            "Lt" => numbers().is_some_and(|(own, bound)| own < bound),
            _ => label.is_none(),
        }
    }
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let agrees = |own: &Option<String>, other: &str| {
        own.as_deref().is_none_or(|it| it.is_empty() || it == other)
    };
    let value = |it: &Option<String>| it.clone().unwrap_or_default();
    agrees(&toleration.key, &taint.key)
        && agrees(&toleration.effect, &taint.effect)
        && (toleration.operator.as_deref() == Some("Exists")
            || value(&toleration.value) == value(&taint.value))
}

/// Init containers run one at a time, but for those that stay beside the others.
pub fn requests(spec: &PodSpec) -> Resources {
    let of = |container: &Container| {
        let requests = container.resources.iter().flat_map(|it| it.requests.iter().flatten());
        Resources::from_iter(requests.map(|(name, amount)| (name.clone(), quantity::value(amount))))
    };
    let (sidecars, early): (Vec<_>, Vec<_>) =
        spec.init_containers.iter().flatten().partition(|it| it.restart_policy.is_some());
    let mut total = Resources::from([("pods".into(), 1.0)]);
    for (name, amount) in spec.containers.iter().chain(sidecars).flat_map(of) {
        *total.entry(name).or_default() += amount;
    }
    for (name, amount) in early.into_iter().flat_map(of) {
        let most = total.entry(name).or_default();
        *most = most.max(amount);
    }
    total
}

fn holds(room: &Resources, wanted: &Resources) -> bool {
    wanted.iter().all(|(name, amount)| *amount <= room.get(name).copied().unwrap_or_default())
}

pub fn take(room: &mut Resources, wanted: &Resources) {
    for (name, amount) in wanted {
        *room.entry(name.clone()).or_default() -= amount;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn nodes_for(count: usize, requests: Value, mut spec: Value) -> usize {
        let shape = Shape {
            labels: [("tier".into(), "gold".into())].into(),
            taints: from_value(json!([{"key": "gpu", "effect": "NoSchedule"}])).unwrap(),
            room: Some(
                [("cpu", 2.0), ("memory", 4e9), ("pods", 110.0)]
                    .map(|(name, it)| (name.into(), it))
                    .into(),
            ),
        };
        spec["containers"] = json!([{"name": "main", "resources": {"requests": requests}}]);
        let pod: Pod = from_value(json!({"spec": spec})).unwrap();
        shape.nodes_for(&vec![&pod; count])
    }

    fn tolerant() -> Value {
        json!({"tolerations": [{"key": "gpu", "operator": "Exists"}]})
    }

    #[test]
    fn pods_share_a_node_until_it_is_full() {
        assert_eq!(nodes_for(4, json!({"cpu": "500m"}), tolerant()), 1);
        assert_eq!(nodes_for(5, json!({"cpu": "500m"}), tolerant()), 2);
        assert_eq!(nodes_for(3, json!({"memory": "2Gi"}), tolerant()), 3);
    }

    #[test]
    fn no_node_is_made_for_a_pod_that_it_would_not_take() {
        assert_eq!(nodes_for(1, json!({"cpu": "3"}), tolerant()), 0);
        assert_eq!(nodes_for(1, json!({"example.test/card": "1"}), tolerant()), 0);
        assert_eq!(nodes_for(1, json!({}), json!({})), 0);
        let mut elsewhere = tolerant();
        elsewhere["nodeSelector"] = json!({"tier": "iron"});
        assert_eq!(nodes_for(1, json!({}), elsewhere), 0);
    }
}
