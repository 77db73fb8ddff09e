//! Volumes on a cloud's disks, which follow their pods between the nodes of a zone.
//!
//! Such a volume is a `local` one whose path is the disk's device. The kubelet waits for that, formats it if it is
//! empty, and mounts it. So all that is left to do here is to attach each disk where its pod is.

use anyhow::{Context as _, Result};
use garboard_cluster::{Cache, Watch, node_problem};
use garboard_provider::{Disk, DiskOrder, Disks};
use k8s_openapi::api::core::v1::{Node, PersistentVolume, PersistentVolumeClaim as Claim, Pod};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use super::claim::{self, PROVISIONED_BY};
use super::reclaim::reclaim;
use super::{SELECTED_NODE, Storage, label, unless_overtaken};
use crate::framework::{Account, Context, Problem, Warning, quantity};

pub const PROVISIONER: &str = "garboard.io/cloud-disk";
const DISK: &str = "garboard.io/disk";
const ZONE: &str = "topology.kubernetes.io/zone";

/// Where the pods are that use claims.
pub struct Pods(Cache<Pod>);

impl Pods {
    pub fn watch_all(context: &Context) -> Self {
        Self(Cache::trimmed(Api::all(context.accounts.client(Account::OBSERVER)), |pod| {
            let phase = pod.status.take().and_then(|status| status.phase);
            let has_ended = matches!(phase.as_deref(), Some("Succeeded" | "Failed"));
            let spec = pod.spec.take().filter(|_| !has_ended);
            pod.spec = spec.map(|spec| k8s_openapi::api::core::v1::PodSpec {
                node_name: spec.node_name,
                volumes: spec.volumes,
                ..Default::default()
            });
        }))
    }

    pub fn watch(&self) -> Watch {
        self.0.watch()
    }

    fn nodes_that_use(&self, volume: &PersistentVolume) -> Vec<String> {
        let claim =
            volume.spec.as_ref().and_then(|spec| spec.claim_ref.clone()).unwrap_or_default();
        let node = |pod: &Pod| {
            let spec = pod.spec.as_ref().filter(|_| pod.metadata.namespace == claim.namespace)?;
            let mut claims = spec.volumes.iter().flatten().filter_map(|it| match &it.ephemeral {
                Some(_) => Some(format!("{}-{}", pod.name_any(), it.name)),
                None => Some(it.persistent_volume_claim.as_ref()?.claim_name.clone()),
            });
            claims.any(|name| Some(name) == claim.name).then(|| spec.node_name.clone())?
        };
        self.0.list().iter().filter_map(|pod| node(pod)).collect()
    }
}

pub struct Look<'a> {
    pub context: &'a Context,
    pub storage: &'a Storage,
    pub pods: &'a Pods,
    pub disks: &'a dyn Disks,
}

impl Look<'_> {
    pub async fn reconcile(&self) -> (Vec<Problem>, Vec<Warning>) {
        self.pods.0.filled().await;
        let (mut problems, mut warnings) = (Vec::new(), Vec::new());
        for claim in self.storage.claims.list() {
            let Some(class) = self.class_of_unserved(&claim) else { continue };
            if let Some(refusal) = claim::refusal(&claim, &class) {
                warnings.push(Warning::new(
                    &*claim,
                    refusal.reason,
                    format!("The claim {}", refusal.detail),
                ));
            } else if let Err(error) = self.provision(&claim, &class).await {
                warnings.push(Warning::new(&*claim, "ProvisioningFailed", format!("{error:#}")));
                problems.push(Problem::of_error(
                    "ProvisioningFailed",
                    label(&claim),
                    "has no disk",
                    &error,
                ));
            }
        }
        let mut volumes = self.storage.volumes.list();
        volumes.retain(|volume| volume.annotations().contains_key(DISK));
        if volumes.is_empty() {
            return (problems, warnings);
        }
        let disks = match self.disks.list().await {
            Ok(disks) => disks,
            Err(error) => {
                return (
                    vec![Problem::of_error("CloudFailed", "The disks", "cannot be listed", &error)],
                    warnings,
                );
            }
        };
        for volume in volumes {
            let object = format!("PersistentVolume {}", volume.name_any());
            let disk = disks.iter().find(|disk| disk.id == volume.annotations()[DISK]);
            match self.follow(&volume, disk).await {
                Ok(state) => {
                    problems.extend(state.map(|detail| Problem::new("DiskMoving", object, detail)))
                }
                Err(error) => problems.push(Problem::of_error(
                    "CloudFailed",
                    object,
                    "cannot be served",
                    &error,
                )),
            }
        }
        (problems, warnings)
    }

    fn client(&self) -> Client {
        self.storage.client.clone()
    }

    fn class_of_unserved(&self, claim: &Claim) -> Option<std::sync::Arc<StorageClass>> {
        let spec = claim.spec.as_ref().filter(|_| claim.metadata.deletion_timestamp.is_none())?;
        let is_served = spec.volume_name.as_ref().is_some_and(|name| !name.is_empty())
            || self.storage.volumes.get(&claim::volume_name(claim)).is_some();
        let class = self.storage.classes.get(spec.storage_class_name.as_ref()?)?;
        (class.provisioner == PROVISIONER && !is_served).then_some(class)
    }

    async fn provision(&self, claim: &Claim, class: &StorageClass) -> Result<()> {
        let Some(node) = claim.annotations().get(SELECTED_NODE) else { return Ok(()) };
        let Some(node) = self.context.nodes.get(node) else {
            return self.storage.reschedule(claim).await;
        };
        let zone = node.labels().get(ZONE).context("its node has no zone yet")?;
        let requests =
            claim.spec.as_ref().and_then(|spec| spec.resources.as_ref()?.requests.as_ref());
        let bytes = requests.and_then(|it| it.get("storage")).map_or(1.0, quantity::value);
        let size_gib = (bytes / f64::from(1 << 30)).ceil() as u64;
        let disk = self
            .disks
            .create(&DiskOrder { name: &claim::volume_name(claim), zone, size_gib })
            .await?;

        let mut volume = claim::volume(claim, class, &node.name_any(), &disk.device);
        volume["metadata"]["annotations"] = json!({PROVISIONED_BY: PROVISIONER, DISK: disk.id});
        volume["spec"]["capacity"]["storage"] = format!("{size_gib}Gi").into();
        volume["spec"]["local"]["fsType"] = "ext4".into();
        volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"] =
            json!([{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [disk.zone]}]}]);
        let api = Api::<PersistentVolume>::all(self.client());
        unless_overtaken(api.create(&Default::default(), &serde_json::from_value(volume)?).await)
            .map(drop)
    }

    /// Says what it is waiting for, if anything.
    async fn follow(
        &self,
        volume: &PersistentVolume,
        disk: Option<&Disk>,
    ) -> Result<Option<String>> {
        let users = self.pods.nodes_that_use(volume);
        let Some(disk) = disk else {
            let is_reclaimed = self.reclaim(volume).await?;
            return Ok(
                (!is_reclaimed).then(|| format!("has no disk {}", volume.annotations()[DISK]))
            );
        };
        if disk.is_busy {
            return Ok(Some("has a disk that is on its way".into()));
        }
        let Some(instance) = &disk.attached_to else {
            let Some(node) = users.iter().find_map(|name| self.context.nodes.get(name)) else {
                return self.reclaim(volume).await.map(|_| None);
            };
            self.disks
                .attach(disk, provider_id(&node).context("its node has no providerID yet")?)
                .await?;
            return Ok(Some(format!("is being attached to {}", node.name_any())));
        };
        let nodes = self.context.nodes.list();
        let holder =
            nodes.iter().find(|node| provider_id(node).is_some_and(|id| id.ends_with(instance)));
        // Somebody else has attached it, or its instance is on its way out and takes the attachment along.
        let Some(holder) = holder else {
            return Ok(Some(format!("is attached to {instance}, which is no node")));
        };
        if users.contains(&holder.name_any()) {
            return Ok(None);
        }
        // A node that cannot say that it has unmounted the disk may still be writing to it.
        let host = self
            .context
            .hosts
            .get(&holder.name_any())
            .filter(|_| node_problem(Some(holder)).is_none());
        let host =
            host.with_context(|| format!("{} has its disk, and is not Ready", holder.name_any()))?;
        if !self.context.agents.on(&host.member()).disk_is_in_use(&disk.device).await? {
            self.disks.detach(disk).await?;
        }
        Ok(Some(format!("is being detached from {}", holder.name_any())))
    }

    /// For a disk that is attached nowhere. Returns whether the volume is on its way out.
    async fn reclaim(&self, volume: &PersistentVolume) -> Result<bool> {
        reclaim(&self.client(), volume, self.disks.delete(&volume.annotations()[DISK])).await
    }
}

fn provider_id(node: &Node) -> Option<&str> {
    node.spec.as_ref()?.provider_id.as_deref()
}
