//! What one look of the operator knows, and its ways to write.

use std::fmt::Debug;

use anyhow::Result;
use garboard_api::Member;
use garboard_cluster::volumes::{Inventory, Volume};
use garboard_cluster::{Host, absent_is_fine, node_problem, promptly};
use garboard_provider::{Instance, Machines};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::api::{Patch, PostParams};
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::objects::{Machine, MachineSet, NAMESPACE};
use crate::framework::Context;

/// Machines are made and deleted on its word, so none of it comes from a cache.
pub struct Pass<'a> {
    pub context: &'a Context,
    pub client: &'a Client,
    pub provider: &'a dyn Machines,
    pub hosts: Vec<Host>,
    pub machines: Vec<Machine>,
    pub sets: Vec<MachineSet>,
    pub instances: Vec<Instance>,
}

pub trait Kind:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + Serialize
    + DeserializeOwned
{
}

impl<K> Kind for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + Serialize
        + DeserializeOwned
{
}

pub fn api<K: Kind>(client: &Client) -> Api<K> {
    Api::namespaced(client.clone(), NAMESPACE)
}

pub async fn list<K: Clone + Debug + DeserializeOwned>(api: Api<K>) -> Result<Vec<K>> {
    Ok(promptly(api.list(&Default::default())).await?.items)
}

impl<'a> Pass<'a> {
    pub async fn read(
        context: &'a Context,
        client: &'a Client,
        provider: &'a dyn Machines,
    ) -> Result<Self> {
        let (hosts, machines, sets) =
            tokio::try_join!(list(Api::all(client.clone())), list(api(client)), list(api(client)))?;
        let instances = provider.list().await?;
        Ok(Self { context, client, provider, hosts, machines, sets, instances })
    }

    pub fn host(&self, name: &str) -> Option<Member> {
        self.hosts.iter().find(|host| host.name_any() == name).map(Host::member)
    }

    pub fn instance(&self, name: &str) -> Option<&Instance> {
        self.instances.iter().find(|instance| instance.member.name == name)
    }

    /// Without those that are on their way out.
    pub fn machines_of(&self, set: &MachineSet) -> Vec<&Machine> {
        let is_its = |machine: &&Machine| machine.set_name() == set.metadata.name.as_deref();
        self.machines.iter().filter(is_its).filter(|machine| !machine.is_deleted()).collect()
    }

    pub fn is_ready(&self, machine: &Machine) -> bool {
        node_problem(self.context.nodes.get(&machine.name_any()).as_deref()).is_none()
    }

    /// The volumes on the machine's own disk. A `Retain` volume's directory outlives its object, so the node is asked too.
    pub async fn volumes_on(&self, machine: &Machine) -> Result<Vec<Volume>> {
        let Some(host) = self.host(&machine.name_any()) else { return Ok(Vec::new()) };
        let objects: Vec<PersistentVolume> = list(Api::all(self.client.clone())).await?;
        let listing = match self.is_ready(machine) && self.instance(&host.name).is_some() {
            true => Some(self.context.agents.on(&host).volumes().await?),
            false => None,
        };
        Ok(Inventory::of(Some(&objects), &[(host.name, listing)], false, |_| true).volumes)
    }

    pub async fn create<K: Kind>(&self, object: &K) -> Result<K> {
        promptly(api(self.client).create(&PostParams::default(), object)).await
    }

    pub async fn patch<K: Kind>(&self, object: &K, patch: Value) -> Result<K> {
        let (name, patch) = (object.name_any(), Patch::Merge(patch));
        promptly(api(self.client).patch(&name, &Default::default(), &patch)).await
    }

    /// Fails if the object has changed since it was read.
    pub async fn patch_unchanged<K: Kind>(&self, object: &K, mut patch: Value) -> Result<K> {
        patch["metadata"]["resourceVersion"] = json!(object.resource_version());
        self.patch(object, patch).await
    }

    pub async fn set_status<K: Kind>(&self, object: &K, status: &impl Serialize) -> Result<()> {
        let (api, name) = (api::<K>(self.client), object.name_any());
        let patch = Patch::Merge(json!({"status": status}));
        promptly(absent_is_fine(api.patch_status(&name, &Default::default(), &patch))).await
    }

    pub async fn delete<K: Kind>(&self, object: &K) -> Result<()> {
        let (api, name) = (api::<K>(self.client), object.name_any());
        promptly(absent_is_fine(api.delete(&name, &Default::default()))).await
    }
}
