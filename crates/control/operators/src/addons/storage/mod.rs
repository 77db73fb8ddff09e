//! `storage`: gives each claim a directory on the node that its first pod is scheduled to, and
//! deletes the directory when the volume is released.

mod claim;
mod disks;
mod reclaim;

use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use garboard_agent_client::Agent;
use garboard_api::Member;
use garboard_cluster::{Cache, Watch};
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim as Claim};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use self::claim::{NODE, PROVISIONED_BY, PROVISIONER, Warning};
use crate::framework::{
    self, Account, AddOn, Context, FAN_OUT, Observation, Operator, Presence, Problem, Warnings,
    manifest, problems_of,
};

const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const PROVISIONING_FAILED: &str = "ProvisioningFailed";

pub const ADD_ON: AddOn = AddOn {
    account: Account("storage"),
    presence: Presence::Always,
    manifests: &[manifest!("0000_50_storage.yaml")],
    values: |cluster| {
        let class = cluster.provider().and_then(|provider| provider.disk_class());
        let manifest =
            class.map(|name| include_str!("disk-class.yaml").replace("CLASS_NAME", name));
        vec![
            ("IS_DEFAULT", class.is_none().to_string()),
            ("DISK_CLASS", manifest.unwrap_or_default()),
        ]
    },
    start: |starter| starter.start(Storage::new(starter.context)),
    serve: |_, _| Ok(()),
};

struct Storage {
    client: Client,
    classes: Cache<StorageClass>,
    claims: Cache<Claim>,
    volumes: Cache<PersistentVolume>,
    /// Only on a cloud.
    pods: Option<disks::Pods>,
    warnings: Warnings,
}

impl Operator for Storage {
    fn name(&self) -> &'static str {
        "storage"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        let own = [
            self.classes.watch(),
            self.claims.watch(),
            self.volumes.watch(),
            context.fleet.watch(),
        ];
        own.into_iter().chain(self.pods.iter().map(disks::Pods::watch)).collect()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        tokio::join!(self.classes.filled(), self.claims.filled(), self.volumes.filled());
        let nodes = context.node_members();
        let (claims, volumes) = (self.claims.list(), self.volumes.list());
        let looks: Vec<_> = claims.iter().map(|claim| self.serve(context, &nodes, claim)).collect();
        let outcomes: Vec<_> = futures::stream::iter(looks).buffered(FAN_OUT).collect().await;
        let warnings: Vec<_> = (claims.iter().cloned().zip(outcomes))
            .filter_map(|(claim, outcome)| Some((claim, outcome.err()?)))
            .collect();
        let reclaims = volumes.iter().map(|volume| self.reclaim(context, &nodes, volume)).collect();
        let mut problems = problems_of(reclaims).await;
        let event = |(claim, warning): &(Arc<Claim>, Warning)| {
            framework::Warning::new(
                &**claim,
                warning.reason,
                format!("The claim {}", warning.detail),
            )
        };
        let mut events = Vec::from_iter(warnings.iter().map(event));
        if let Some((disks, pods)) = cloud_disks(context).zip(self.pods.as_ref()) {
            let (more_problems, more_events) =
                disks::Look { context, storage: self, pods, disks }.reconcile().await;
            problems.extend(more_problems);
            events.extend(more_events);
        }
        self.warnings.send(events).await;

        // A claim that asks for the impossible is its owner's trouble, and not the cluster's.
        let (failed, refused): (Vec<_>, Vec<_>) =
            warnings.iter().partition(|(_, warning)| warning.reason == PROVISIONING_FAILED);
        problems.extend(
            failed.iter().map(|(claim, warning)| {
                Problem::new(warning.reason, label(claim), &warning.detail)
            }),
        );
        let mut working = self.working(context, &nodes).map_err(|it| problems.push(it)).ok();
        if let (Some(working), Some((claim, warning))) = (&mut working, refused.first()) {
            let (count, claim, detail) = (refused.len(), label(claim), &warning.detail);
            *working += &format!(". Claims that cannot be served: {count}. {claim} {detail}");
        }
        Ok(Observation { working, problems })
    }
}

impl Storage {
    fn new(context: &Context) -> Self {
        let client = context.accounts.client(ADD_ON.account);
        Self {
            classes: Cache::all(Api::all(client.clone())),
            claims: Cache::all(Api::all(client.clone())),
            volumes: Cache::all(Api::all(client.clone())),
            pods: cloud_disks(context).map(|_| disks::Pods::watch_all(context)),
            warnings: Warnings::new(client.clone(), PROVISIONER),
            client,
        }
    }

    fn working(&self, context: &Context, nodes: &[Member]) -> Result<String, Problem> {
        let classes = self.classes.list();
        let Some(class) = classes.iter().find(|class| class.provisioner == PROVISIONER) else {
            let object = format!("The provisioner {PROVISIONER}");
            return Err(Problem::new("NoStorageClass", object, "has no StorageClass"));
        };
        let class = format!("StorageClass {}", class.name_any());
        match nodes.iter().filter(|node| context.fleet.status(node).is_ok()).count() {
            0 => Err(Problem::new("NoNodes", class, "has no node whose agent answers")),
            count => Ok(format!("{class} is served by {count} of {} nodes", nodes.len())),
        }
    }

    async fn serve(
        &self,
        context: &Context,
        nodes: &[Member],
        claim: &Claim,
    ) -> Result<(), Warning> {
        let Some(spec) =
            claim.spec.as_ref().filter(|_| claim.metadata.deletion_timestamp.is_none())
        else {
            return Ok(());
        };
        if let Some(bound) = spec.volume_name.as_ref().filter(|name| !name.is_empty()) {
            let volume = self.volumes.get(bound);
            return match volume.as_deref().and_then(node_of) {
                Some(node) if nodes.iter().all(|member| member.name != *node) => Err(Warning {
                    reason: "NodeRemoved",
                    detail: format!(
                        "had its data on {node}, which has left the cluster: delete the claim to get a new volume"
                    ),
                }),
                _ => Ok(()),
            };
        }
        let class = spec.storage_class_name.as_ref().and_then(|name| self.classes.get(name));
        let Some(class) = class.filter(|class| class.provisioner == PROVISIONER) else {
            return Ok(());
        };
        if let Some(refusal) = claim::refusal(claim, &class) {
            return Err(refusal);
        }
        let Some(node) = claim.annotations().get(SELECTED_NODE) else { return Ok(()) };
        if self.volumes.get(&claim::volume_name(claim)).is_some() {
            return Ok(());
        }
        let provisioned = match nodes.iter().find(|member| member.name == *node) {
            Some(member) => self.provision(context, member, claim, &class).await,
            None => self.reschedule(claim).await,
        };
        provisioned.map_err(|error| Warning {
            reason: PROVISIONING_FAILED,
            detail: format!("has no volume on {node}: {error:#}"),
        })
    }

    async fn provision(
        &self,
        context: &Context,
        node: &Member,
        claim: &Claim,
        class: &StorageClass,
    ) -> Result<()> {
        let name = claim::volume_name(claim);
        let path = agent(context, node)?.create_volume(&name).await?;
        let volume = serde_json::from_value(claim::volume(claim, class, &node.name, &path))?;
        let api = Api::<PersistentVolume>::all(self.client.clone());
        if unless_overtaken(api.create(&PostParams::default(), &volume).await)? {
            tracing::info!("Made the volume {name} on {} for {}", node.name, label(claim));
        }
        Ok(())
    }

    /// The node that was chosen has left. Without the annotation, the scheduler chooses again.
    async fn reschedule(&self, claim: &Claim) -> Result<()> {
        let api =
            Api::<Claim>::namespaced(self.client.clone(), &claim.namespace().unwrap_or_default());
        let patch = Patch::Merge(json!({"metadata": {
            "resourceVersion": claim.resource_version(), "annotations": {SELECTED_NODE: null}}}));
        unless_overtaken(api.patch(&claim.name_any(), &PatchParams::default(), &patch).await)
            .map(drop)
    }

    async fn reclaim(
        &self,
        context: &Context,
        nodes: &[Member],
        volume: &PersistentVolume,
    ) -> Result<(), Problem> {
        let (name, Some(node)) = (volume.name_any(), node_of(volume)) else { return Ok(()) };
        let delete_data = async {
            match nodes.iter().find(|member| member.name == *node) {
                Some(member) => agent(context, member)?.delete_volume(&name).await,
                None => Ok(()),
            }
        };
        reclaim::reclaim(&self.client, volume, delete_data).await.map(drop).map_err(|error| {
            let detail = format!("cannot be deleted from {node}: {error:#}");
            Problem::new("DeletionFailed", format!("PersistentVolume {name}"), detail)
        })
    }
}

fn cloud_disks(context: &Context) -> Option<&dyn garboard_provider::Disks> {
    context.provider.as_ref()?.disks.as_deref()
}

/// Nothing for a volume that is not one of ours.
fn node_of(volume: &PersistentVolume) -> Option<&String> {
    let annotations = volume.annotations();
    annotations
        .get(NODE)
        .filter(|_| annotations.get(PROVISIONED_BY).is_some_and(|by| by == PROVISIONER))
}

/// Fails at once for a host that is known to be down, so that it delays no other.
fn agent(context: &Context, node: &Member) -> Result<Agent> {
    context.fleet.status(node).map_err(anyhow::Error::msg)?;
    Ok(context.agents.on(node))
}

/// Returns whether the write happened. If the object has changed, the cache is about to say so.
fn unless_overtaken<T>(written: kube::Result<T>) -> Result<bool> {
    match written {
        Ok(_) => Ok(true),
        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(false),
        Err(error) => Err(anyhow::Error::msg(garboard_cluster::describe(&error))),
    }
}

fn label(claim: &Claim) -> String {
    format!("PersistentVolumeClaim {}/{}", claim.namespace().unwrap_or_default(), claim.name_any())
}
