//! Cinder volumes for claims.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use garboard_provider::{Disk, DiskOrder, Disks};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::api::Service;
use super::project::Project;
use super::resources::servers::{self, id_of, label};

/// Cinder has metadata in place of tags.
const CLUSTER: &str = "garboard-cluster";
const VOLUME: &str = "garboard-volume";
/// That of its first node. Cinder's zones need not be Nova's.
const ZONE: &str = "garboard-zone";

#[derive(Deserialize)]
struct Volume {
    id: String,
    status: String,
    #[serde(default)]
    metadata: BTreeMap<String, String>,
    #[serde(default)]
    attachments: Vec<Attachment>,
}

#[derive(Deserialize)]
struct Attachment {
    server_id: Option<String>,
}

impl Volume {
    fn note(&self, key: &str) -> String {
        self.metadata.get(key).cloned().unwrap_or_default()
    }

    fn disk(&self) -> Disk {
        Disk {
            name: self.note(VOLUME),
            id: self.id.clone(),
            zone: self.note(ZONE),
            // The id is the disk's serial number, of which virtio keeps 20 characters.
            device: format!("/dev/disk/by-id/virtio-{:.20}", self.id).into(),
            attached_to: self.attachments.iter().find_map(|it| it.server_id.clone()),
            is_busy: !["available", "in-use"].contains(&self.status.as_str())
                && !self.status.starts_with("error"),
        }
    }
}

async fn owned(project: &Project) -> Result<Vec<Volume>> {
    if !project.api.session().await?.has(Service::Volume)? {
        return Ok(Vec::new());
    }
    let all: Vec<Volume> =
        project.api.list(Service::Volume.get("/volumes/detail"), "volumes").await?;
    Ok(all.into_iter().filter(|it| it.note(CLUSTER) == project.cluster_id).collect())
}

#[async_trait]
impl Disks for Project {
    async fn list(&self) -> Result<Vec<Disk>> {
        Ok(owned(self).await?.iter().map(Volume::disk).collect())
    }

    async fn create(&self, order: &DiskOrder<'_>) -> Result<Disk> {
        ensure!(
            self.api.session().await?.has(Service::Volume)?,
            "the cloud has no Cinder: give the claim the class local-path"
        );
        let mut fields = json!({"name": self.name(order.name), "size": order.size_gib,
            "metadata": {CLUSTER: self.cluster_id, VOLUME: order.name, ZONE: order.zone}});
        if let Some(zone) =
            servers::zones(self, Service::Volume).await?.iter().find(|it| label(it) == order.zone)
        {
            fields["availability_zone"] = json!(zone);
        }
        let find = || async {
            Ok(owned(self).await?.into_iter().find(|it| it.note(VOLUME) == order.name))
        };
        let create =
            || self.api.read(Service::Volume.post("/volumes", json!({"volume": fields})), "volume");
        Ok(self.attempts.once(order.name, find, create).await?.disk())
    }

    async fn attach(&self, disk: &Disk, instance: &str) -> Result<()> {
        let volume = owned(self)
            .await?
            .into_iter()
            .find(|it| it.id == disk.id)
            .context("its Cinder volume is gone")?;
        match volume.status.as_str() {
            "available" => {
                let path = format!("/servers/{}/os-volume_attachments", id_of(instance));
                self.api
                    .call(
                        Service::Compute
                            .post(path, json!({"volumeAttachment": {"volumeId": disk.id}})),
                    )
                    .await?;
                Ok(())
            }
            status if status.starts_with("error") => bail!(
                "Cinder has the volume {} as {status}: see `openstack volume message list`",
                disk.id
            ),
            _ => Ok(()),
        }
    }

    async fn detach(&self, disk: &Disk) -> Result<()> {
        let volume =
            owned(self).await?.into_iter().find(|it| it.id == disk.id && it.status == "in-use");
        match volume.and_then(|it| it.disk().attached_to) {
            Some(server) => {
                self.api
                    .delete(
                        Service::Compute,
                        format!("/servers/{server}/os-volume_attachments/{}", disk.id),
                    )
                    .await
            }
            None => Ok(()),
        }
    }

    async fn delete(&self, id: &str) -> Result<()> {
        if owned(self).await?.iter().any(|it| it.id == id && it.status != "deleting") {
            self.api
                .attempt(Service::Volume.delete(format!("/volumes/{id}")), &[StatusCode::NOT_FOUND])
                .await?;
        }
        Ok(())
    }
}
