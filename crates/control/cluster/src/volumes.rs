//! Which volumes a node holds, and which of them only `--delete-volumes` may delete.

use std::fmt;

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeSpec};
use kube::api::Patch;
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use crate::{absent_is_fine, promptly};

#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    pub name: String,
    /// As `namespace/name`.
    claim: Option<String>,
    /// Nothing for a `hostPath` volume, which is on whichever nodes its pods ran on.
    node: Option<String>,
    policy: Policy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Policy {
    Delete,
    Retain,
    /// It is a directory with no object, or the API does not answer.
    Unknown,
}

#[derive(Debug, Default)]
pub struct Inventory {
    pub volumes: Vec<Volume>,
    /// The nodes about which neither they nor the API could be asked.
    pub unknown_nodes: Vec<String>,
}

impl Inventory {
    /// `objects` is nothing if the API does not answer, and so is the listing of such a node.
    pub fn of(
        objects: Option<&[PersistentVolume]>,
        listings: &[(String, Option<Vec<String>>)],
        whole_cluster: bool,
        erases: impl Fn(&str) -> bool,
    ) -> Self {
        let mut inventory = Self::default();
        for object in objects.unwrap_or_default() {
            let Some(spec) = object.spec.as_ref().filter(|it| path_of(it).is_some_and(&erases))
            else {
                continue;
            };
            let tied_to = nodes_of(spec);
            let node = listings.iter().map(|(node, _)| node).find(|node| tied_to.contains(node));
            if node.is_some() || (whole_cluster && tied_to.is_empty()) {
                inventory.volumes.push(Volume::of(object.name_any(), spec, node.cloned()));
            }
        }
        for (node, listing) in listings {
            if listing.is_none() && objects.is_none() {
                inventory.unknown_nodes.push(node.clone());
            }
            for name in listing.iter().flatten() {
                if inventory.volumes.iter().all(|volume| volume.name != *name) {
                    let (name, node) = (name.clone(), Some(node.clone()));
                    let volume = Volume { name, claim: None, node, policy: Policy::Unknown };
                    inventory.volumes.push(volume);
                }
            }
        }
        inventory
    }

    /// Fails if a volume is, or may be, meant to outlive its claim.
    pub fn ensure_none_is_retained(&self) -> Result<()> {
        let retained = self.volumes.iter().filter(|volume| volume.policy != Policy::Delete);
        let retained: Vec<_> = retained.map(ToString::to_string).collect();
        ensure!(
            retained.is_empty(),
            "this would delete {}. Copy what you need, and then pass --delete-volumes",
            retained.join("; ")
        );
        Ok(())
    }
}

impl Volume {
    /// Deletes the object of a volume whose data is gone. Its claim then shows as `Lost`.
    pub async fn forget(&self, client: &Client) -> Result<()> {
        let api = Api::<PersistentVolume>::all(client.clone());
        promptly(absent_is_fine(api.delete(&self.name, &Default::default()))).await?;
        // They would keep it `Bound` for as long as its claim exists.
        let patch = Patch::Merge(json!({"metadata": {"finalizers": null}}));
        promptly(absent_is_fine(api.patch(&self.name, &Default::default(), &patch))).await
    }

    fn of(name: String, spec: &PersistentVolumeSpec, node: Option<String>) -> Self {
        let claim = spec.claim_ref.as_ref().and_then(|claim| {
            Some(format!("{}/{}", claim.namespace.as_ref()?, claim.name.as_ref()?))
        });
        let policy = match spec.persistent_volume_reclaim_policy.as_deref() {
            Some("Delete") => Policy::Delete,
            _ => Policy::Retain,
        };
        Self { name, claim, node, policy }
    }
}

impl fmt::Display for Volume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.claim {
            Some(claim) => write!(f, "the data of claim {claim} (volume {}, ", self.name)?,
            None => write!(f, "the data of volume {} (", self.name)?,
        }
        f.write_str(match self.policy {
            Policy::Delete => "policy Delete)",
            Policy::Retain => "policy Retain)",
            Policy::Unknown => "policy unknown, so perhaps Retain)",
        })?;
        match &self.node {
            Some(node) => write!(f, " on {node}"),
            None => Ok(()),
        }
    }
}

/// Nothing for a volume that is not on a node's own disk.
fn path_of(spec: &PersistentVolumeSpec) -> Option<&str> {
    let local = spec.local.as_ref().map(|local| local.path.as_str());
    local.or(spec.host_path.as_ref().map(|host| host.path.as_str()))
}

/// The names in its node affinity.
fn nodes_of(spec: &PersistentVolumeSpec) -> Vec<&String> {
    let required = spec.node_affinity.iter().filter_map(|affinity| affinity.required.as_ref());
    let mut names = Vec::new();
    for term in required.flat_map(|selector| &selector.node_selector_terms) {
        for rule in term.match_expressions.iter().chain(&term.match_fields).flatten() {
            let is_name = matches!(rule.key.as_str(), "kubernetes.io/hostname" | "metadata.name");
            if is_name && rule.operator == "In" {
                names.extend(rule.values.iter().flatten());
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn object(name: &str, policy: &str, node: Option<&str>, mut spec: Value) -> PersistentVolume {
        spec["persistentVolumeReclaimPolicy"] = policy.into();
        spec["claimRef"] = json!({"namespace": "shop", "name": name});
        if let Some(node) = node {
            let rule = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node]});
            spec["nodeAffinity"] =
                json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}});
        }
        serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap()
    }

    fn on_w1(
        objects: Option<&[PersistentVolume]>,
        listing: Option<&[&str]>,
        whole: bool,
    ) -> Inventory {
        let listing = listing.map(|names| names.iter().map(ToString::to_string).collect());
        Inventory::of(objects, &[("w1".into(), listing)], whole, |path| path != "/kept")
    }

    #[test]
    fn only_what_goes_with_the_node_is_listed() {
        let local = |path: &str| json!({"local": {"path": path}});
        let objects = [
            object("cache", "Delete", Some("w1"), local("/a")),
            object("elsewhere", "Retain", Some("w2"), local("/a")),
            object("outside", "Retain", Some("w1"), local("/kept")),
            object("shared", "Retain", Some("w1"), json!({"nfs": {"server": "a", "path": "/"}})),
            object("anywhere", "Retain", None, json!({"hostPath": {"path": "/a"}})),
        ];
        let inventory = on_w1(Some(&objects), Some(&["cache"]), false);
        let lines: Vec<_> = inventory.volumes.iter().map(ToString::to_string).collect();
        assert_eq!(lines, ["the data of claim shop/cache (volume cache, policy Delete) on w1"]);
        assert!(inventory.ensure_none_is_retained().is_ok());
        let refusal = on_w1(Some(&objects), None, true).ensure_none_is_retained().unwrap_err();
        assert!(refusal.to_string().contains("claim shop/anywhere"));
    }

    #[test]
    fn data_whose_policy_is_unknown_is_kept() {
        for objects in [None, Some(&[][..])] {
            assert!(on_w1(objects, Some(&["pvc-1"]), false).ensure_none_is_retained().is_err());
        }
        assert_eq!(on_w1(None, None, false).unknown_nodes, ["w1"]);
        assert!(on_w1(None, Some(&[]), false).unknown_nodes.is_empty());
    }
}
