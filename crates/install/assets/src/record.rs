//! What is known of a cluster whose hosts have been touched.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

use garboard_api::{ClusterSpec, Member};
use garboard_config::{Capability, Host, InstallConfig};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// The config that the hosts are being brought to.
    pub config: InstallConfig,
    pub cluster: ClusterSpec,
    /// Empty where hosts boot from Ignition files and only the cluster knows them.
    pub members: Vec<Member>,
    /// Hosts that have left the config, but not yet the cluster.
    pub retiring: Vec<Retiring>,
    /// Members that the installer has yet to hand to the cluster. Any other worker is the machine API's to remove.
    #[serde(default)]
    pub unregistered: BTreeSet<String>,
    /// Hosts that a restored backup remembers, though they have left since.
    #[serde(default)]
    pub departed: Vec<String>,
    /// Where the release was last seen: the cluster's own copy, or in format 1 the cache.
    pub release: PathBuf,
    /// Format 1 has none.
    #[serde(default)]
    pub release_digest: Option<String>,
    /// Every generation of the configuration that this directory has made or taken over. A host
    /// with any other was changed from another copy of the directory.
    #[serde(default)]
    pub generations: BTreeSet<u64>,
    /// The backup of a restore that has set etcd's data aside, and not yet replaced it.
    #[serde(default)]
    pub restoring: Option<PathBuf>,
    pub manifests_digest: String,
    /// Known once the infrastructure exists.
    #[serde(rename = "entrances")]
    pub endpoints: Option<Endpoints>,
    /// etcd has data, so no host may start it afresh.
    pub has_etcd: bool,
    pub completed: bool,
}

impl Record {
    /// Of a cluster with no hosts yet.
    pub fn new(config: InstallConfig, cluster: ClusterSpec, members: Vec<Member>) -> Self {
        Self {
            config,
            cluster,
            members,
            retiring: Vec::new(),
            unregistered: BTreeSet::new(),
            departed: Vec::new(),
            release: PathBuf::new(),
            release_digest: None,
            generations: BTreeSet::new(),
            restoring: None,
            manifests_digest: String::new(),
            endpoints: None,
            has_etcd: false,
            completed: false,
        }
    }

    /// Every host that may hold a part of the cluster.
    pub fn hosts(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().chain(self.retiring.iter().map(|host| &host.member))
    }

    /// Whether the cluster may remove the host with no installer running.
    pub fn leaves_to_the_cluster(&self, host: &Member) -> bool {
        self.cluster.has(Capability::MachineAPI)
            && !host.is_master()
            && !self.unregistered.contains(&host.name)
    }

    /// Takes in the workers that the cluster has added and removed. `existing` are the provider's hosts.
    pub fn follow_workers(&mut self, existing: &[Member]) {
        let mut members = self.members.clone();
        members.retain(|host| !self.leaves_to_the_cluster(host) || existing.contains(host));
        for host in existing.iter().filter(|host| self.leaves_to_the_cluster(host)) {
            let is_retiring = self.retiring.iter().any(|it| it.member.name == host.name);
            if !is_retiring && !members.contains(host) {
                members.push(host.clone());
            }
        }
        self.members = members;
    }

    pub fn masters(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.is_master())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retiring {
    pub member: Member,
    /// Its former entry in the host list, which says how to log in.
    pub entry: Option<Host>,
}

/// How the user's machine reaches the cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Endpoints {
    /// Each API URL with a name for its context. The first is the default.
    pub api: Vec<(String, String)>,
    /// Where the router is published, if not at `*.apps` or on the workers' own addresses.
    pub https: Option<SocketAddr>,
    pub http: Option<SocketAddr>,
    /// Where people sign in, as `host:port`.
    #[serde(default)]
    pub login: Option<String>,
    /// Where the hosts are in a private network: a name that leads to the control plane's agents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relay: Option<String>,
    /// Another, for when that one leads nowhere because no API server is ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spare_relay: Option<String>,
}
