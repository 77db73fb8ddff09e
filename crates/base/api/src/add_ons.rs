//! The add-ons' settings, and what the agent hands to the process that serves them.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use garboard_config::{Capability, OpenStackPlatform, VirtualAddresses};
use garboard_pki::KeyPair;
use serde::{Deserialize, Serialize};

use crate::Layout;

/// The Service that leads to the add-on servers.
pub const ADD_ON_SERVICE: &str = "add-on-server.openshift-add-on-server.svc";
/// As in OpenShift. No DNS server knows it: each node's runtime is told where it is.
pub const IMAGE_REGISTRY: &str = "image-registry.openshift-image-registry.svc:5000";
/// Where the API server asks about a token that it does not know.
pub const TOKEN_REVIEW_PATH: &str = "/token-review";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AddOnSettings {
    pub capabilities: BTreeSet<Capability>,
    pub virtual_addresses: VirtualAddresses,
    /// The platform gives each LoadBalancer Service a port on the user's machine.
    pub platform_publishes_services: bool,
    /// bcrypt's, of a random password.
    pub kubeadmin_hash: Option<String>,
    /// Nothing where the hosts are the user's.
    #[serde(default)]
    pub provider: Option<ProviderSpec>,
}

/// Who makes the cluster's machines, and how its control plane reaches them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ProviderSpec {
    Aws(AwsSpec),
    Gcp(GcpSpec),
    Local,
    #[serde(rename = "openstack")]
    OpenStack(Box<OpenStackSpec>),
}

impl ProviderSpec {
    /// The name of the StorageClass for the provider's own disks, if it has any.
    pub fn disk_class(&self) -> Option<&'static str> {
        match self {
            Self::Aws(_) => Some("gp3"),
            Self::Gcp(_) => Some("pd-balanced"),
            Self::OpenStack(_) => Some("cinder"),
            Self::Local => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AwsSpec {
    pub region: String,
    #[serde(rename = "infraID")]
    pub infra_id: String,
    pub cluster_domain: String,
    pub hosted_zone: Option<String>,
    pub service_endpoints: BTreeMap<String, String>,
    pub user_tags: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GcpSpec {
    #[serde(rename = "projectID")]
    pub project_id: String,
    pub region: String,
    #[serde(rename = "infraID")]
    pub infra_id: String,
    pub cluster_domain: String,
    pub service_endpoints: BTreeMap<String, String>,
    pub user_labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenStackSpec {
    #[serde(rename = "infraID")]
    pub infra_id: String,
    pub ssh_keys: Vec<String>,
    pub platform: OpenStackPlatform,
}

/// Any change restarts the server, so it holds no more of the cluster's configuration than that needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AddOnServerConfig {
    pub layout: Layout,
    pub host: String,
    pub address: Ipv4Addr,
    pub domain: String,
    pub apps_domain: String,
    pub capabilities: Option<BTreeSet<Capability>>,
    /// With its key, to sign the add-ons' own certificates.
    pub cluster_ca: KeyPair,
    pub agent_ca: String,
    pub etcd_ca: String,
    pub front_proxy_ca: String,
    pub serving: KeyPair,
    pub console: KeyPair,
    pub monitoring: KeyPair,
    pub etcd_client: KeyPair,
}
