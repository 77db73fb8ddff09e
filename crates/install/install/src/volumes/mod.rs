//! The volumes whose data would go with a node.

mod volume;

use std::time::Duration;

use anyhow::Result;
use garboard_api::{Layout, Member};
use garboard_cluster::promptly;
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use crate::cluster::{Cluster, absent_is_fine, on_each};

pub use volume::{Inventory, Volume};

const LISTING_TIMEOUT: Duration = Duration::from_secs(20);

/// Asks the API, and also the nodes: a `Retain` volume's directory outlives its object.
/// `whole_cluster` adds the volumes that are tied to no node in particular.
pub async fn on(cluster: &Cluster, hosts: &[Member], whole_cluster: bool) -> Inventory {
    let nodes: Vec<_> = hosts.iter().filter(|host| host.is_node).collect();
    // No claim can have been made before the API was first up.
    if nodes.is_empty() || !cluster.record.has_etcd {
        return Inventory::default();
    }
    let (objects, listings) =
        tokio::join!(objects(cluster), on_each(&nodes, |node| directories(cluster, node)));
    let names = nodes.iter().map(|node| node.name.clone());
    let listings: Vec<_> = names.zip(listings).collect();
    let erases = |path: &str| cluster.platform.erases(path.as_ref());
    Inventory::of(objects.ok().as_deref(), &listings, whole_cluster, erases)
}

/// Deletes the object of a volume whose data is gone. Its claim then shows as `Lost`.
pub async fn forget(cluster: &Cluster, volume: &Volume) -> Result<()> {
    let api = Api::<PersistentVolume>::all(cluster.api.clone());
    promptly(absent_is_fine(api.delete(&volume.name, &Default::default()))).await?;
    // They would keep it `Bound` for as long as its claim exists.
    let patch = Patch::Merge(json!({"metadata": {"finalizers": null}}));
    promptly(absent_is_fine(api.patch(&volume.name, &PatchParams::default(), &patch))).await
}

async fn objects(cluster: &Cluster) -> Result<Vec<PersistentVolume>> {
    Ok(promptly(Api::all(cluster.reader.clone()).list(&Default::default())).await?.items)
}

/// The names of the node's volume directories that hold any file, if it answers.
pub async fn directories(cluster: &Cluster, node: &Member) -> Option<Vec<String>> {
    let script = format!(
        r#"for dir in {}/pvc-*; do [ -z "$(find "$dir/" ! -type d 2>/dev/null | head -n 1)" ] || echo "${{dir##*/}}"; done"#,
        Layout::standard().volumes().display()
    );
    let listing = tokio::time::timeout(LISTING_TIMEOUT, cluster.platform.run(node, &script)).await;
    Some(listing.ok()?.ok()?.lines().map(String::from).collect())
}
