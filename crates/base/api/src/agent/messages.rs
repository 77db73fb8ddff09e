//! What agents are asked, and what they answer.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

use garboard_pki::{JoinToken, KeyPair, Validity};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::RevisionStatus;

/// A program that the agent supervises. They stop in the reverse of this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Component {
    Etcd,
    KubeApiserver,
    KubeControllerManager,
    KubeScheduler,
    Operators,
    ApiProxy,
    Containerd,
    Kubelet,
    KubeProxy,
}

impl Component {
    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::KubeApiserver => "kube-apiserver",
            Self::KubeControllerManager => "kube-controller-manager",
            Self::KubeScheduler => "kube-scheduler",
            Self::Operators => "operators",
            Self::ApiProxy => "api-proxy",
            Self::Containerd => "containerd",
            Self::Kubelet => "kubelet",
            Self::KubeProxy => "kube-proxy",
        }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostStatus {
    pub config_digest: String,
    /// That of the configuration that the host holds.
    #[serde(default)]
    pub generation: u64,
    pub members_digest: String,
    /// Every component that this host should run, and what is wrong with it, if anything.
    pub components: BTreeMap<Component, Health>,
    /// Why the agent cannot bring the host to its configuration.
    pub setup_error: Option<String>,
    /// The certificates that renew themselves, by name.
    pub certificates: BTreeMap<String, Validity>,
    pub node: Option<NodeStatus>,
    /// The agents of the first release know no revisions.
    #[serde(default)]
    pub revision: Option<RevisionStatus>,
    /// Why its scheduled backup fails. The host is healthy in spite of that.
    #[serde(default)]
    pub backup_failure: Option<String>,
    /// The busy host that this new control-plane host lets go first.
    #[serde(default)]
    pub awaited_host: Option<String>,
}

impl HostStatus {
    /// Such an agent knows no generations, revisions or NetworkPolicies. It runs until its cluster is upgraded.
    pub fn is_of_first_release(&self) -> bool {
        self.revision.is_none()
    }

    /// Where it stands with the cluster's revision, whatever KubeletConfigs add to that.
    pub fn cluster_revision(&self) -> Option<RevisionStatus> {
        self.revision.clone().map(RevisionStatus::without_overrides)
    }

    /// Every certificate that renews itself, by name.
    pub fn all_certificates(&self) -> Vec<(&str, Validity)> {
        let mut all: Vec<_> = self.certificates.iter().map(|(name, it)| (&**name, *it)).collect();
        if let Some(node) = &self.node {
            all.extend(node.client_certificate.map(|it| ("kubelet-client", it)));
            all.extend(node.serving_certificate.map(|it| ("kubelet-serving", it)));
            all.push(("kube-proxy", node.kube_proxy_certificate));
        }
        all
    }

    /// The first thing that is wrong on the host.
    pub fn problem(&self) -> Option<HostProblem<'_>> {
        let unhealthy = || {
            self.components.iter().find_map(|(component, health)| match health {
                Health::Healthy => None,
                Health::Unhealthy(why) => Some(HostProblem::Unhealthy(*component, why)),
            })
        };
        self.setup_error.as_deref().map(HostProblem::Setup).or_else(unhealthy)
    }
}

pub enum HostProblem<'a> {
    Setup(&'a str),
    Unhealthy(Component, &'a str),
}

impl fmt::Display for HostProblem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setup(why) => f.write_str(why),
            Self::Unhealthy(component, why) => write!(f, "{component}: {why}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Health {
    /// It is running, and has just passed its own health check.
    Healthy,
    Unhealthy(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus {
    pub join_token_id: String,
    pub join_token_expires: Timestamp,
    pub client_certificate: Option<Validity>,
    pub serving_certificate: Option<Validity>,
    pub kube_proxy_certificate: Validity,
}

/// Replaces the credentials that are given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeCredentialsUpdate {
    pub join_token: Option<JoinToken>,
    pub kube_proxy: Option<KeyPair>,
}

/// Traffic that the agent sends from its host, to show that a path works.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Probe {
    Http { address: SocketAddr, path: String },
    Dns { server: SocketAddr, name: String, expected: Ipv4Addr },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EvidenceRequest {
    /// From an earlier answer, to get only what has been logged since.
    pub cursors: BTreeMap<String, u64>,
    /// Also run the commands that describe the host: journal, addresses, routes, disks.
    pub with_commands: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    /// The host's clock.
    pub time: Timestamp,
    /// Text, by its path in the host's folder of a log bundle.
    pub files: BTreeMap<String, String>,
    pub cursors: BTreeMap<String, u64>,
    /// What could not be collected, and why.
    pub missing: Vec<String>,
}

/// What a host runs from now.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installed<Manifest> {
    pub manifest: Manifest,
    /// On the disk that holds the programs.
    pub free_bytes: u64,
}
