//! Which claims a directory on a node can serve, and the volume that serves one.

use std::path::Path;

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use k8s_openapi::api::storage::v1::StorageClass;
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

pub const PROVISIONER: &str = "garboard.io/local-path";
pub const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
pub const NODE: &str = "garboard.io/node";
/// Keeps a volume's object until its directory is gone.
pub const FINALIZER: &str = "garboard.io/local-path";

/// What a claim's owner is told, in an event.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub reason: &'static str,
    /// The rest of a sentence about the claim.
    pub detail: String,
}

pub fn refusal(claim: &PersistentVolumeClaim, class: &StorageClass) -> Option<Warning> {
    let spec = claim.spec.as_ref()?;
    let class_name = class.name_any();
    let shared = spec.access_modes.iter().flatten().find(|mode| !mode.starts_with("ReadWriteOnce"));
    let (reason, detail) = if let Some(mode) = shared {
        let detail = format!("asks for {mode}, but a volume is on one node: use ReadWriteOnce");
        ("UnsupportedAccessMode", detail)
    } else if spec.volume_mode.as_deref() == Some("Block") {
        ("UnsupportedVolumeMode", "asks for volumeMode Block, but a volume is a file system".into())
    } else if spec.data_source.is_some() || spec.data_source_ref.is_some() {
        ("UnsupportedDataSource", "has a dataSource, but a new volume is always empty".into())
    } else if spec.selector.is_some() {
        ("UnsupportedSelector", "has a selector, so only an existing volume can serve it".into())
    } else if spec.volume_attributes_class_name.as_ref().is_some_and(|name| !name.is_empty()) {
        ("UnsupportedAttributes", "has a volumeAttributesClassName, but there are none".into())
    } else if class.volume_binding_mode.as_deref() != Some("WaitForFirstConsumer") {
        let detail = format!(
            "uses StorageClass {class_name}, which needs volumeBindingMode WaitForFirstConsumer"
        );
        ("UnsupportedBindingMode", detail)
    } else {
        let (parameter, _) = class.parameters.as_ref()?.first_key_value()?;
        let detail =
            format!("uses StorageClass {class_name}, whose parameter {parameter} is unknown");
        ("UnsupportedParameter", detail)
    };
    Some(Warning { reason, detail })
}

/// It follows from the claim, so that a second attempt makes no second volume.
pub fn volume_name(claim: &PersistentVolumeClaim) -> String {
    format!("pvc-{}", claim.uid().unwrap_or_default())
}

pub fn volume(
    claim: &PersistentVolumeClaim,
    class: &StorageClass,
    node: &str,
    path: &Path,
) -> Value {
    let spec = json!(claim.spec);
    let on_node = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node]});
    json!({
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {
            "name": volume_name(claim),
            "annotations": {PROVISIONED_BY: PROVISIONER, NODE: node},
            "finalizers": [FINALIZER],
        },
        "spec": {
            "accessModes": spec["accessModes"],
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "claimRef": claim.object_ref(&()),
            "local": {"path": path},
            "mountOptions": class.mount_options,
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
            "persistentVolumeReclaimPolicy": class.reclaim_policy.as_deref().unwrap_or("Delete"),
            "storageClassName": class.name_any(),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_claim_that_cannot_be_served_has_its_reason() {
        let reason = |spec: Value, class: &StorageClass| {
            let claim = serde_json::from_value(json!({"spec": spec})).unwrap();
            refusal(&claim, class).map(|warning| warning.reason)
        };
        let class = StorageClass {
            volume_binding_mode: Some("WaitForFirstConsumer".into()),
            ..StorageClass::default()
        };
        for (spec, expected) in [
            (json!({"accessModes": ["ReadWriteOncePod"], "volumeMode": "Filesystem"}), None),
            (
                json!({"accessModes": ["ReadWriteOnce", "ReadOnlyMany"]}),
                Some("UnsupportedAccessMode"),
            ),
            (json!({"volumeMode": "Block"}), Some("UnsupportedVolumeMode")),
            (json!({"dataSource": {"kind": "A", "name": "a"}}), Some("UnsupportedDataSource")),
            (json!({"selector": {}}), Some("UnsupportedSelector")),
        ] {
            assert_eq!(reason(spec, &class), expected);
        }
        assert_eq!(reason(json!({}), &StorageClass::default()), Some("UnsupportedBindingMode"));
        let class = StorageClass { parameters: Some([("a".into(), "b".into())].into()), ..class };
        assert_eq!(reason(json!({}), &class), Some("UnsupportedParameter"));
    }
}
