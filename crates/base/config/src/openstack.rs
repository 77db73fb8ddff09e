//! `platform.openstack`, with every default filled in.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenStackPlatform {
    /// An entry of `clouds.yaml`. With none, `OS_CLOUD` names it.
    pub cloud: Option<String>,
    /// With none, that entry's.
    pub region: Option<String>,
    /// A name or an id. With none, Garboard makes no floating address.
    pub external_network: Option<String>,
    pub external_dns: Vec<Ipv4Addr>,
    /// The id of the user's own. With none, Garboard makes the network.
    pub machines_subnet: Option<String>,
    pub api_floating_ip: Option<Ipv4Addr>,
    pub ingress_floating_ip: Option<Ipv4Addr>,
    /// The config names them, so they are the way in even where the cloud has Octavia.
    pub insists_on_virtual_addresses: bool,
    /// A name or an id. With none, the newest Debian 13.
    pub image: Option<String>,
    /// By the pool's name, `master` included.
    pub pools: BTreeMap<String, OpenStackMachines>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenStackMachines {
    pub flavor: String,
    /// With none, Nova chooses.
    pub zones: Vec<String>,
    /// With none, the flavour's own disk.
    pub root_volume: Option<CinderVolume>,
    pub policy: ServerGroupPolicy,
    /// The ids of the user's own.
    pub security_groups: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CinderVolume {
    pub size_gib: u32,
    pub volume_type: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServerGroupPolicy {
    Affinity,
    AntiAffinity,
    SoftAffinity,
    #[default]
    SoftAntiAffinity,
}

impl ServerGroupPolicy {
    pub const ALL: [Self; 4] =
        [Self::Affinity, Self::AntiAffinity, Self::SoftAffinity, Self::SoftAntiAffinity];

    /// Nova's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Affinity => "affinity",
            Self::AntiAffinity => "anti-affinity",
            Self::SoftAffinity => "soft-affinity",
            Self::SoftAntiAffinity => "soft-anti-affinity",
        }
    }
}
