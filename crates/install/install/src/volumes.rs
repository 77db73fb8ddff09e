//! The volumes whose data would go with a node.

use std::time::Duration;

use anyhow::Result;
use garboard_api::{Layout, Member};
use garboard_cluster::promptly;
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::Api;

use crate::cluster::{Cluster, on_each};

pub use garboard_cluster::volumes::{Inventory, Volume};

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
    let mut listings: Vec<_> = names.zip(listings).collect();
    if whole_cluster && let Ok(disks @ Some(_)) = cluster.platform.disks().await {
        listings.push(("the cloud's disks".into(), disks));
    }
    let erases = |path: &str| cluster.platform.erases(path.as_ref());
    Inventory::of(objects.ok().as_deref(), &listings, whole_cluster, erases)
}

async fn objects(cluster: &Cluster) -> Result<Vec<PersistentVolume>> {
    Ok(promptly(Api::all(cluster.reader.clone()).list(&Default::default())).await?.items)
}

/// The names of the node's volume directories that hold any file, if it answers.
pub async fn directories(cluster: &Cluster, node: &Member) -> Option<Vec<String>> {
    if let Ok(names) = cluster.agents.on(node).volumes().await {
        return Some(names);
    }
    let script = format!(
        r#"for dir in {}/pvc-*; do [ -z "$(find "$dir/" ! -type d 2>/dev/null | head -n 1)" ] || echo "${{dir##*/}}"; done"#,
        Layout::standard().volumes().display()
    );
    let listing = tokio::time::timeout(LISTING_TIMEOUT, cluster.platform.run(node, &script)).await;
    Some(listing.ok()?.ok()?.lines().map(String::from).collect())
}
