//! Tells each Node which instance it is, and gives it its Machine's labels and taints.

use anyhow::Result;
use garboard_cluster::promptly;
use garboard_provider::Instance;
use k8s_openapi::api::core::v1::Node;
use kube::api::Patch;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::objects::{Machine, NAMESPACE};
use super::pass::Pass;

const MACHINE: &str = "machine.openshift.io/machine";

pub async fn link(pass: &Pass<'_>, instance: &Instance) -> Result<()> {
    let name = &instance.member.name;
    let Some(node) = pass.context.nodes.get(name) else { return Ok(()) };
    let machine = pass.machines.iter().find(|machine| machine.name_any() == *name);
    let Some(patch) = patch(&node, instance, machine) else { return Ok(()) };
    if patch["spec"]["providerID"].is_string() {
        pass.provider.seal(instance).await?;
    }
    let nodes = Api::<Node>::all(pass.client.clone());
    promptly(nodes.patch(name, &Default::default(), &Patch::Merge(patch))).await.map(drop)
}

/// Nothing is ever taken away, as in OpenShift.
fn patch(node: &Node, instance: &Instance, machine: Option<&Machine>) -> Option<Value> {
    let (spec, mut patch) = (node.spec.clone().unwrap_or_default(), json!({}));
    if spec.provider_id.is_none() {
        patch["spec"]["providerID"] = json!(instance.id);
    }
    let of_machine = machine.iter().flat_map(|machine| &machine.spec.metadata.labels);
    for (key, value) in
        of_machine.filter(|(key, _)| !instance.labels.contains_key(*key)).chain(&instance.labels)
    {
        if node.labels().get(key) != Some(value) {
            patch["metadata"]["labels"][key] = json!(value);
        }
    }
    if let Some(machine) = machine {
        if !node.annotations().contains_key(MACHINE) {
            patch["metadata"]["annotations"][MACHINE] =
                format!("{NAMESPACE}/{}", machine.name_any()).into();
        }
        let present = spec.taints.unwrap_or_default();
        let mut lacking = machine.spec.taints.clone();
        lacking.retain(|new| {
            present.iter().all(|it| (&it.key, &it.effect) != (&new.key, &new.effect))
        });
        if !lacking.is_empty() {
            patch["spec"]["taints"] = json!([present, lacking].concat());
            patch["metadata"]["resourceVersion"] = json!(node.resource_version());
        }
    }
    (patch != json!({})).then_some(patch)
}
