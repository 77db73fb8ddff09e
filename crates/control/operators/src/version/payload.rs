//! The manifests' objects, in the order in which they are applied.

use garboard_api::{ManifestFile, ManifestOrigin};
use garboard_sys::files;
use kube::core::GroupVersionKind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Marks the objects whose drift is repaired.
pub const RELEASE_LABEL: &str = "garboard.io/release";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Namespaces and resource definitions, which other objects need.
    Definitions,
    ReleaseSettings,
    User,
    /// After the user's other objects, which may be their own backends.
    UserHooks,
    ReleaseWorkloads,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl Reference {
    fn of(object: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        Self {
            api_version: text(&object["apiVersion"]),
            kind: text(&object["kind"]),
            namespace: object["metadata"]["namespace"].as_str().map(String::from),
            name: text(&object["metadata"]["name"]),
        }
    }

    pub fn gvk(&self) -> GroupVersionKind {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", &self.api_version));
        GroupVersionKind::gvk(group, version, &self.kind)
    }
}

impl std::fmt::Display for Reference {
    /// As OpenShift's messages name an object.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let namespace =
            self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        write!(f, "{} \"{namespace}{}\"", self.kind.to_lowercase(), self.name)
    }
}

#[derive(Clone, Debug)]
pub struct Item {
    pub reference: Reference,
    pub file: String,
    pub origin: ManifestOrigin,
    pub stage: Stage,
    pub object: Value,
}

impl Item {
    pub fn digest(&self) -> String {
        files::digest_of(&self.object)
    }

    /// It is the definition of `other`'s kind.
    pub fn defines(&self, other: &Reference) -> bool {
        let (spec, gvk) = (&self.object["spec"], other.gvk());
        self.reference.kind == "CustomResourceDefinition"
            && spec["group"] == gvk.group
            && spec["names"]["kind"] == gvk.kind
    }
}

/// An object that two files name is merged, the user's fields over the release's. Otherwise
/// repairing the release's would undo the user's.
pub fn items(manifests: &[ManifestFile]) -> Vec<Item> {
    let mut files: Vec<_> = manifests.iter().collect();
    files.sort_by_key(|file| (file.origin == ManifestOrigin::User, &file.name));
    let mut items = Vec::<Item>::new();
    for (file, object) in
        files.into_iter().flat_map(|file| file.objects.iter().map(move |object| (file, object)))
    {
        let reference = Reference::of(object);
        if let Some(earlier) = items.iter_mut().find(|item| item.reference == reference) {
            merge(&mut earlier.object, object);
            earlier.file = file.name.clone();
            continue;
        }
        let mut object = object.clone();
        if file.origin == ManifestOrigin::Release {
            merge(
                &mut object,
                &serde_json::json!({"metadata": {"labels": {RELEASE_LABEL: "true"}}}),
            );
        }
        let stage = stage(&reference.kind, file.origin);
        items.push(Item { reference, file: file.name.clone(), origin: file.origin, stage, object });
    }
    items.sort_by_key(|item| item.stage);
    items
}

fn stage(kind: &str, origin: ManifestOrigin) -> Stage {
    let is_hook = kind.ends_with("WebhookConfiguration") || kind == "APIService";
    let is_workload = matches!(kind, "DaemonSet" | "Deployment" | "StatefulSet" | "Job" | "Pod");
    match origin {
        _ if matches!(kind, "Namespace" | "CustomResourceDefinition") => Stage::Definitions,
        ManifestOrigin::Release if is_workload => Stage::ReleaseWorkloads,
        ManifestOrigin::Release => Stage::ReleaseSettings,
        ManifestOrigin::User if is_hook => Stage::UserHooks,
        ManifestOrigin::User => Stage::User,
    }
}

fn merge(base: &mut Value, overlay: &Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, overlay) => *base = overlay.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn file(name: &str, origin: ManifestOrigin, objects: &[(&str, Value)]) -> ManifestFile {
        let object = |(kind, data): &(&str, Value)| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "x"}, "data": data});
        ManifestFile { name: name.into(), origin, objects: objects.iter().map(object).collect() }
    }

    #[test]
    fn the_users_objects_come_before_the_releases_workloads() {
        let null = Value::Null;
        let release = file(
            "0",
            ManifestOrigin::Release,
            &[("DaemonSet", null.clone()), ("Role", null.clone())],
        );
        let user = ["MutatingWebhookConfiguration", "Widget", "CustomResourceDefinition"]
            .map(|kind| (kind, null.clone()));
        let items = items(&[release, file("z", ManifestOrigin::User, &user)]);
        let kinds: Vec<_> = items.iter().map(|item| item.reference.kind.as_str()).collect();
        assert_eq!(
            kinds,
            [
                "CustomResourceDefinition",
                "Role",
                "Widget",
                "MutatingWebhookConfiguration",
                "DaemonSet"
            ]
        );
    }

    #[test]
    fn the_users_version_of_a_release_object_is_the_one_kept() {
        let release =
            file("z", ManifestOrigin::Release, &[("ConfigMap", json!({"a": "1", "b": "1"}))]);
        let items =
            items(&[release, file("a", ManifestOrigin::User, &[("ConfigMap", json!({"b": "2"}))])]);
        assert_eq!(items.len(), 1);
        assert_eq!(items[0].object["data"], json!({"a": "1", "b": "2"}));
        assert_eq!(items[0].origin, ManifestOrigin::Release);
    }
}
