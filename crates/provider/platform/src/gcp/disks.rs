//! Persistent disks for claims.

use anyhow::{Context, Result};
use async_trait::async_trait;
use garboard_provider::{Disk, DiskOrder, Disks};
use garboard_sys::files;
use serde_json::{Value, json};

use super::api::{Tolerate, link, text};
use super::project::{DISK, Project, compute, name_of};
use super::resources::instances::link_of;

const VOLUME_LABEL: &str = "garboard-volume";

/// The guest sees it as the disk's serial number, which is short.
fn device_name(volume: &str) -> String {
    format!("pv-{:.16}", files::digest(volume))
}

fn read(found: &Value) -> Disk {
    let (name, zone) = (text(&found["labels"][VOLUME_LABEL]), name_of(text(&found["zone"])));
    Disk {
        name: name.into(),
        id: link(&found["selfLink"]).into(),
        zone: zone.into(),
        device: format!("/dev/disk/by-id/google-{}", device_name(name)).into(),
        attached_to: found["users"][0]
            .as_str()
            .map(|instance| format!("/{zone}/{}", name_of(instance))),
        is_busy: found["status"] != "READY",
    }
}

/// A boot disk has no mark: it goes with its instance.
pub async fn list(project: &Project) -> Result<Vec<Disk>> {
    Ok(project.owned(DISK).await?.iter().map(read).collect())
}

#[async_trait]
impl Disks for Project {
    async fn list(&self) -> Result<Vec<Disk>> {
        list(self).await
    }

    async fn create(&self, order: &DiskOrder<'_>) -> Result<Disk> {
        // An earlier attempt may have chosen another zone.
        if let Some(made) = list(self).await?.into_iter().find(|disk| disk.name == order.name) {
            return Ok(made);
        }
        let body = json!({"sizeGb": order.size_gib.to_string(), "type": self.zonal_link(order.zone, "diskTypes", "pd-balanced"),
            "labels": self.labels(&[(VOLUME_LABEL, order.name)])});
        Ok(read(
            &self
                .ensure(&self.zonal_link(order.zone, "disks", &self.name(order.name)), body)
                .await?,
        ))
    }

    async fn attach(&self, disk: &Disk, instance: &str) -> Result<()> {
        let body =
            json!({"source": disk.id, "deviceName": device_name(&disk.name), "autoDelete": false});
        self.change(compute("attachDisk", &link_of(self, instance)).json(&body))
            .await
            .tolerate(&["inUseByAnotherResource"])
            .map(drop)
    }

    async fn detach(&self, disk: &Disk) -> Result<()> {
        let instance =
            link_of(self, disk.attached_to.as_deref().context("the disk is not attached")?);
        self.change(compute("detachDisk", &instance).query("deviceName", device_name(&disk.name)))
            .await
    }

    async fn delete(&self, id: &str) -> Result<()> {
        // The id comes from a PersistentVolume, which may name any disk of the project.
        match list(self).await?.iter().any(|disk| disk.id == id) {
            true => Project::delete(self, id).await,
            false => Ok(()),
        }
    }
}
