//! Deleting a volume that is released, and its data if its policy says so.

use anyhow::Result;
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use super::claim::FINALIZER;
use super::unless_overtaken;

/// Returns whether the volume is on its way out.
pub async fn reclaim(
    client: &Client,
    volume: &PersistentVolume,
    delete_data: impl Future<Output = Result<()>>,
) -> Result<bool> {
    let (api, name) = (Api::<PersistentVolume>::all(client.clone()), volume.name_any());
    let phase = volume.status.as_ref().and_then(|status| status.phase.as_deref());
    let policy = volume.spec.as_ref().and_then(|it| it.persistent_volume_reclaim_policy.as_deref());
    let deletes_data = policy == Some("Delete");
    if volume.metadata.deletion_timestamp.is_none() {
        let is_due = deletes_data && phase == Some("Released");
        if is_due {
            // No data is touched on the word of a copy that is out of date.
            let unchanged =
                Preconditions { resource_version: volume.resource_version(), uid: None };
            let parameters = DeleteParams::default().preconditions(unchanged);
            unless_overtaken(api.delete(&name, &parameters).await)?;
        }
        return Ok(is_due);
    }
    let (ours, others): (Vec<_>, Vec<_>) =
        volume.finalizers().iter().partition(|finalizer| *finalizer == FINALIZER);
    if ours.is_empty() || phase == Some("Bound") {
        return Ok(true);
    }
    if deletes_data {
        delete_data.await?;
    }
    let patch = Patch::Merge(json!({"metadata": {
        "resourceVersion": volume.resource_version(), "finalizers": others}}));
    if unless_overtaken(api.patch(&name, &PatchParams::default(), &patch).await)? {
        let data = if deletes_data { "with" } else { "but not" };
        tracing::info!("Deleted the volume {name}, {data} its data");
    }
    Ok(true)
}
