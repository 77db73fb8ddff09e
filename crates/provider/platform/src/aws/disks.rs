//! EBS volumes for claims.

use anyhow::{Context, Result};
use async_trait::async_trait;
use garboard_provider::{Disk, DiskOrder, Disks};
use serde_json::json;

use super::account::{Account, VOLUME, client_token};
use super::api::{Tolerate, Xml};
use super::resources::instances::id_of;

/// Upstream's driver's. A root disk does not have it.
const VOLUME_TAG: &str = "kubernetes.io/created-for/pv/name";

fn disk(name: &str, id: &str, zone: &str) -> Disk {
    // Nitro gives the id as the disk's serial number, by which udev links it.
    let device =
        format!("/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_{}", id.replace('-', "")).into();
    Disk {
        name: name.into(),
        id: id.into(),
        zone: zone.into(),
        device,
        attached_to: None,
        is_busy: true,
    }
}

fn attachment(volume: &Xml) -> Option<&Xml> {
    volume.items("attachmentSet").iter().find(|it| it.text("status") != "detached")
}

pub async fn list(account: &Account) -> Result<Vec<Disk>> {
    let read = |volume: &Xml| Disk {
        attached_to: attachment(volume).map(|it| it.text("instanceId").into()),
        is_busy: attachment(volume)
            .map_or(volume.text("status") != "available", |it| it.text("status") != "attached"),
        ..disk(volume.tag(VOLUME_TAG), volume.text(VOLUME.id), volume.text("availabilityZone"))
    };
    Ok(account
        .owned(&VOLUME)
        .await?
        .iter()
        .filter(|it| !it.tag(VOLUME_TAG).is_empty())
        .map(read)
        .collect())
}

#[async_trait]
impl Disks for Account {
    async fn list(&self) -> Result<Vec<Disk>> {
        list(self).await
    }

    async fn create(&self, order: &DiskOrder<'_>) -> Result<Disk> {
        // An earlier attempt may have chosen another zone.
        if let Some(made) = list(self).await?.into_iter().find(|disk| disk.name == order.name) {
            return Ok(made);
        }
        let parameters = json!({"AvailabilityZone": order.zone, "Size": order.size_gib, "VolumeType": "gp3", "Encrypted": true,
            "ClientToken": client_token()?});
        let id = self
            .ensure(&VOLUME, order.name, parameters, &[(VOLUME_TAG, order.name.into())])
            .await?;
        Ok(disk(order.name, &id, order.zone))
    }

    async fn attach(&self, disk: &Disk, instance: &str) -> Result<()> {
        let (instance, volumes) = (id_of(instance), self.owned(&VOLUME).await?);
        let there =
            volumes.iter().filter_map(attachment).filter(|it| it.text("instanceId") == instance);
        let taken: Vec<_> = there.map(|it| it.text("device")).collect();
        // EC2 wants a name that is free, though Nitro ignores it.
        let device = ('a'..='z')
            .map(|letter| format!("/dev/xvdb{letter}"))
            .find(|it| !taken.contains(&it.as_str()));
        let device = device.with_context(|| format!("{instance} takes no more disks"))?;
        let attached = self
            .ec2(
                "AttachVolume",
                json!({"VolumeId": disk.id, "InstanceId": instance, "Device": device}),
            )
            .await;
        attached.tolerate(&["VolumeInUse"]).map(drop)
    }

    async fn detach(&self, disk: &Disk) -> Result<()> {
        let detached = self
            .ec2("DetachVolume", json!({"VolumeId": disk.id, "InstanceId": disk.attached_to}))
            .await;
        detached.tolerate(&["IncorrectState", "InvalidAttachment.NotFound"]).map(drop)
    }

    async fn delete(&self, id: &str) -> Result<()> {
        // The role may not so much as ask to delete one that is gone, for that has no tag.
        if list(self).await?.iter().any(|disk| disk.id == id) {
            self.ec2(VOLUME.delete, json!({VOLUME.parameter: id})).await.unless_absent()?;
        }
        Ok(())
    }
}
