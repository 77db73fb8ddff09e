//! What an attachment reads from the API, and writes to it.

use anyhow::{Context, Result, ensure};
use garboard_api::{HostBundle, Layout};
use garboard_cluster::{client_by_name, promptly};
use garboard_config::Secret;
use garboard_pki::KeyPair;
use garboard_secondary_network::{STATUS_ANNOTATION, Selection, Status};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use crate::programs::node::{api_server, kubelet_identity};

/// It asks for a device plugin's hardware.
const RESOURCE_ANNOTATION: &str = "k8s.v1.cni.cncf.io/resourceName";

pub struct PodName {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

/// Its `spec.config`, read as kube-proxy's user.
pub async fn definition(bundle: &HostBundle, selection: &Selection) -> Result<String> {
    let node = bundle.node.as_ref().context("this host is no node")?;
    let kind = GroupVersionKind::gvk("k8s.cni.cncf.io", "v1", "NetworkAttachmentDefinition");
    let resource = ApiResource::from_gvk_with_plural(&kind, "network-attachment-definitions");
    let client = client(bundle, &node.kube_proxy)?;
    let api = Api::<DynamicObject>::namespaced_with(client, &selection.namespace, &resource);
    let Selection { name, namespace, .. } = selection;
    let definition = promptly(api.get_opt(name)).await?.with_context(|| {
        format!("cannot find a network-attachment-definition ({name}) in namespace ({namespace})")
    })?;
    let wants_device = definition.annotations().contains_key(RESOURCE_ANNOTATION);
    ensure!(!wants_device, "the annotation {RESOURCE_ANNOTATION} is not supported");
    Ok(definition.data["spec"]["config"].as_str().unwrap_or_default().into())
}

/// As the kubelet, which the API lets write the status of its own node's pods and no others.
pub async fn publish(
    layout: &Layout,
    bundle: &HostBundle,
    pod: &PodName,
    statuses: &[Status],
) -> Result<()> {
    let path = kubelet_identity(layout);
    let pem = std::fs::read_to_string(&path)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let (certificate, key) = pem.split_at(pem.rfind("-----BEGIN").unwrap_or_default());
    let identity = KeyPair { certificate: certificate.into(), key: Secret(key.into()) };
    let api = Api::<Pod>::namespaced(client(bundle, &identity)?, &pod.namespace);
    // With the uid, the API refuses it for a later pod of the same name.
    let patch = Patch::Merge(json!({"metadata": {
        "uid": pod.uid,
        "annotations": {STATUS_ANNOTATION: serde_json::to_string_pretty(statuses)?},
    }}));
    promptly(api.patch_status(&pod.name, &Default::default(), &patch)).await?;
    Ok(())
}

fn client(bundle: &HostBundle, identity: &KeyPair) -> Result<Client> {
    client_by_name(&api_server(&bundle.config.cluster), &bundle.cluster_ca, identity)
}
