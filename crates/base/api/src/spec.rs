//! A cluster and its hosts, as the hosts see them.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result};
use garboard_config::{
    Backups, Capability, KubernetesVersion, Networking, Role, Taint, TaintEffect, VirtualAddresses,
    WorkerPool,
};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::{AddOnSettings, Registries, Revision, Software};

/// This program's.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A label of control-plane nodes, and the taint that keeps pods off them.
pub const MASTER_ROLE: &str = "node-role.kubernetes.io/master";

/// The settings that all hosts of a cluster share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterSpec {
    pub id: String,
    /// `<name>.<baseDomain>`.
    pub domain: String,
    pub control_plane_replicas: u32,
    pub worker_replicas: u32,
    pub networking: Networking,
    pub routing: Routing,
    pub certificate_lifetime: Duration,
    pub join_lifetime: Duration,
    /// For a host that runs no revision yet. Any other takes them from its revision, in its turn.
    pub registries: Registries,
    /// Orders the cluster's configurations, manifests included: a host never takes a lower one.
    #[serde(default)]
    pub generation: u64,
    /// What the hosts are to run. A cluster of the first release has none until it is upgraded.
    #[serde(default)]
    pub revision: Option<Revision>,
    #[serde(default)]
    pub worker_pools: Vec<WorkerPool>,
    #[serde(default)]
    pub masters_schedulable: bool,
    #[serde(default)]
    pub backups: Backups,
    /// Each is self-signed, and the API servers trust it for as long as it is here. The first release had the
    /// cluster's CA sign its administrator's.
    #[serde(default)]
    pub admin_certificates: Vec<String>,
    /// Of the config's `platform` and `sshKey`, which only the install directory can act on.
    #[serde(default)]
    pub platform_digest: String,
    /// A cluster of the first release has none until it is upgraded, for its agents could not run them.
    #[serde(default)]
    pub add_ons: Option<AddOnSettings>,
}

/// How nodes reach the API, and clients the router.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Routing {
    /// Through a load balancer, found by the `api-int` and `*.apps` records.
    LoadBalancer,
    /// By the hosts' addresses, with no DNS record needed.
    Direct,
}

impl ClusterSpec {
    /// The version that the cluster has, or is on its way to.
    pub fn version(&self) -> String {
        self.revision.as_ref().map_or(VERSION.into(), |revision| revision.software.version())
    }

    pub fn kubernetes(&self) -> KubernetesVersion {
        self.revision
            .as_ref()
            .map_or(KubernetesVersion::OF_FIRST_RELEASE, |revision| revision.software.kubernetes)
    }

    pub fn software(&self) -> Result<&Software> {
        Ok(&self.revision.as_ref().context("the cluster has no release")?.software)
    }

    pub fn revision_for(&self, host: &Member) -> Option<Revision> {
        self.revision.as_ref().map(|revision| revision.for_host(host))
    }

    /// What the API servers trust for their clients.
    pub fn client_ca_bundle(&self, cluster_ca: &str) -> String {
        format!("{cluster_ca}{}", self.admin_certificates.concat())
    }

    pub fn api_name(&self) -> String {
        format!("api.{}", self.domain)
    }

    pub fn internal_api_name(&self) -> String {
        format!("api-int.{}", self.domain)
    }

    pub fn apps_domain(&self) -> String {
        format!("apps.{}", self.domain)
    }

    /// The name under which the router serves the ingress operator's test application.
    pub fn canary_name(&self) -> String {
        format!("canary.{}", self.apps_domain())
    }

    /// The address of the `kubernetes` Service.
    pub fn api_service_address(&self) -> Ipv4Addr {
        nth_address(self.networking.service_network, 1)
    }

    pub fn dns_service_address(&self) -> Ipv4Addr {
        nth_address(self.networking.service_network, 10)
    }

    pub fn add_on_service_address(&self) -> Ipv4Addr {
        nth_address(self.networking.service_network, 11)
    }

    pub fn capabilities(&self) -> Option<&BTreeSet<Capability>> {
        self.add_ons.as_ref().map(|add_ons| &add_ons.capabilities)
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities().is_some_and(|enabled| enabled.contains(&capability))
    }

    pub fn provider(&self) -> Option<&crate::ProviderSpec> {
        self.add_ons.as_ref()?.provider.as_ref()
    }

    pub fn virtual_addresses(&self) -> VirtualAddresses {
        self.add_ons.as_ref().map(|add_ons| add_ons.virtual_addresses.clone()).unwrap_or_default()
    }

    pub fn control_plane_is_schedulable(&self) -> bool {
        self.masters_schedulable || self.worker_replicas == 0
    }

    /// How many nodes could run a router.
    pub fn router_nodes(&self) -> u32 {
        let tainted = self.worker_pools.iter().filter(|pool| !pool.takes_any_pod());
        let masters =
            if self.control_plane_is_schedulable() { self.control_plane_replicas } else { 0 };
        masters + self.worker_replicas - tainted.map(|pool| pool.replicas).sum::<u32>()
    }

    /// Nothing for a control-plane host, or where the config describes no pools.
    pub fn pool_of(&self, host: &Member) -> Option<&WorkerPool> {
        let pools = || self.worker_pools.iter().filter(|_| !host.is_master());
        // A host that a provider makes is named after its pool.
        let namesake = self.provider().and(host.name.rsplit_once('-')).map(|(pool, _)| pool);
        let listed =
            pools().find(|pool| pool.hosts.contains(&host.name) || namesake == Some(&pool.name));
        listed.or_else(|| pools().find(|pool| pool.name == WorkerPool::DEFAULT))
    }

    /// Each pool of workers, with the size that the config gives it.
    pub fn pool_sizes(&self) -> Vec<(&str, u32)> {
        match &self.worker_pools[..] {
            [] => vec![(WorkerPool::DEFAULT, self.worker_replicas)],
            pools => pools.iter().map(|pool| (pool.name.as_str(), pool.replicas)).collect(),
        }
    }

    /// The name of the host's MachineConfigPool.
    pub fn pool_name(&self, host: &Member) -> &str {
        match self.pool_of(host) {
            Some(pool) => &pool.name,
            None if host.is_master() => "master",
            None => WorkerPool::DEFAULT,
        }
    }

    /// Those that the host's node has from its first moment.
    pub fn taints_of(&self, host: &Member) -> Vec<Taint> {
        match self.pool_of(host) {
            Some(pool) => pool.taints.clone(),
            None if host.is_master() && !self.control_plane_is_schedulable() => {
                vec![Taint {
                    key: MASTER_ROLE.into(),
                    value: None,
                    effect: TaintEffect::NoSchedule,
                }]
            }
            None => Vec::new(),
        }
    }

    /// The first share of the cluster network that none of `members` holds.
    pub fn free_pod_subnet(&self, members: &[Member]) -> Option<Ipv4Net> {
        let mut shares =
            self.networking.cluster_network.subnets(self.networking.host_prefix).ok()?;
        shares.find(|share| members.iter().all(|member| member.pod_subnet != *share))
    }
}

/// One host of a cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub name: String,
    pub role: Role,
    pub address: Ipv4Addr,
    pub pod_subnet: Ipv4Net,
    /// It runs a kubelet. Only control-plane hosts on `local` do not.
    pub is_node: bool,
}

impl Member {
    pub fn is_master(&self) -> bool {
        self.role == Role::Master
    }

    /// Only a kubelet of another minor version needs an empty node. A pool's only node is not drained, for its pods
    /// would have nowhere to go.
    pub fn is_drained_between<'a>(
        &self,
        from: KubernetesVersion,
        to: KubernetesVersion,
        mut members: impl Iterator<Item = &'a Self>,
    ) -> bool {
        self.is_node
            && from.minor != to.minor
            && members.any(|it| it.role == self.role && it != self)
    }
}

/// One file of `manifests/`, named by its path from the install directory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ManifestFile {
    pub name: String,
    pub origin: ManifestOrigin,
    pub objects: Vec<serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ManifestOrigin {
    /// Part of the release, with any edits: its objects are kept as the file has them.
    Release,
    /// Added by the user: its objects are applied, and then left alone.
    User,
}

pub fn nth_address(network: Ipv4Net, n: u32) -> Ipv4Addr {
    Ipv4Addr::from(u32::from(network.network()).wrapping_add(n))
}
