//! A validated install config, with every default filled in.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::{
    Backups, Capability, ComponentSettings, KubernetesVersion, VirtualAddresses, WorkerPool,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstallConfig {
    pub name: String,
    /// Without a trailing dot.
    pub base_domain: String,
    pub control_plane_replicas: u32,
    /// Of all pools together.
    pub worker_replicas: u32,
    pub networking: Networking,
    pub platform: Platform,
    pub pull_secret: Option<Secret>,
    /// Lines for `authorized_keys`.
    pub ssh_keys: Vec<String>,
    pub proxy: Option<Proxy>,
    /// PEM certificates.
    pub additional_trust_bundle: Option<String>,
    pub image_mirrors: Vec<ImageMirror>,
    /// How long a component's certificate lasts.
    pub certificate_lifetime: Duration,
    /// How long a host's join credential lasts.
    pub join_lifetime: Duration,
    #[serde(default)]
    pub kubernetes_version: Option<KubernetesVersion>,
    #[serde(default)]
    pub components: ComponentSettings,
    /// Empty where all workers are in the pool `worker`, and that has no labels or taints.
    #[serde(default)]
    pub worker_pools: Vec<WorkerPool>,
    /// They also are where there is no worker.
    #[serde(default)]
    pub masters_schedulable: bool,
    #[serde(default)]
    pub backups: Backups,
    #[serde(default = "Capability::all")]
    pub capabilities: BTreeSet<Capability>,
    #[serde(default)]
    pub virtual_addresses: VirtualAddresses,
}

impl InstallConfig {
    /// The cluster's own domain: `<name>.<baseDomain>`.
    pub fn domain(&self) -> String {
        format!("{}.{}", self.name, self.base_domain)
    }
}

/// Text that must not reach a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("<secret>")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Networking {
    pub network_type: NetworkType,
    /// Never empty. Hosts on `local` take their addresses from the first.
    pub machine_networks: Vec<Ipv4Net>,
    pub cluster_network: Ipv4Net,
    /// The prefix length of each host's share of the cluster network.
    pub host_prefix: u8,
    pub service_network: Ipv4Net,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NetworkType {
    /// The upstream CNI plugins over VXLAN.
    BuiltIn,
    /// The user's manifests bring the network.
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Platform {
    Aws(crate::AwsPlatform),
    Gcp(crate::GcpPlatform),
    Local(LocalPlatform),
    None(NonePlatform),
    #[serde(rename = "openstack")]
    OpenStack(crate::OpenStackPlatform),
}

impl Platform {
    pub fn is_cloud(&self) -> bool {
        !matches!(self, Self::Local(_) | Self::None(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LocalPlatform {
    pub egress: bool,
    pub ports: PublishedPorts,
    pub worker: WorkerSize,
}

/// Loopback ports. One that is not given is chosen from those that are free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PublishedPorts {
    pub api: Option<u16>,
    pub http: Option<u16>,
    pub https: Option<u16>,
    pub login: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerSize {
    /// If unset, the platform chooses.
    pub cpus: Option<u32>,
    pub memory_mib: u64,
    pub disk_gib: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NonePlatform {
    /// Empty when the hosts boot from Ignition files and the user approves each.
    pub hosts: Vec<Host>,
    /// The user's DNS and load balancer serve `api`, `api-int` and `*.apps`.
    pub user_load_balancer: bool,
    /// Where a host booted from Ignition fetches the release file.
    pub release_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Host {
    pub name: String,
    pub address: Ipv4Addr,
    pub role: Role,
    pub ssh: SshAccess,
}

/// How to log in. What is not given is left to the user's SSH configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SshAccess {
    pub user: Option<String>,
    pub port: Option<u16>,
    /// `[user@]host[:port]`, as `ssh -J` takes it.
    pub jump_host: Option<String>,
    pub identity_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Master,
    Worker,
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Role::Master => "master",
            Role::Worker => "worker",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proxy {
    /// A URL, which may hold a password.
    pub http_proxy: Option<Secret>,
    pub https_proxy: Option<Secret>,
    pub no_proxy: Vec<String>,
}

/// One entry of `imageDigestSources`, or of the older `imageContentSources`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImageMirror {
    pub source: String,
    pub mirrors: Vec<String>,
    pub never_contact_source: bool,
}
