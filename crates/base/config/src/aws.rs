//! `platform.aws`, with every default filled in.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AwsPlatform {
    pub region: String,
    pub user_tags: BTreeMap<String, String>,
    /// The user's own, by id. With none, Garboard makes the VPC.
    pub subnets: Vec<String>,
    /// The id of a private zone of the user's.
    pub hosted_zone: Option<String>,
    /// URLs, by the service's name.
    pub service_endpoints: BTreeMap<String, String>,
    /// `publish: Internal`.
    pub is_internal: bool,
    /// By the pool's name, `master` included.
    pub pools: BTreeMap<String, AwsMachines>,
}

impl AwsPlatform {
    /// How many zones a cluster spreads over where the config names none.
    pub const DEFAULT_ZONES: usize = 3;

    pub fn named_zones(&self) -> BTreeSet<&String> {
        self.pools.values().flat_map(|pool| &pool.zones).collect()
    }

    /// How many zones a VPC that Garboard makes has subnets in, where the region has that many.
    pub fn zone_count(&self) -> usize {
        let leaves_choice = self.pools.values().any(|pool| pool.zones.is_empty());
        self.named_zones().len().max(if leaves_choice { Self::DEFAULT_ZONES } else { 1 })
    }

    /// The bits by which such a VPC is split: a private and a public subnet for each zone.
    pub fn subnet_bits(zones: usize) -> u8 {
        1 + zones.next_power_of_two().trailing_zeros() as u8
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AwsMachines {
    /// With none, all of the cluster's.
    pub zones: Vec<String>,
    pub instance_type: String,
    /// With none, Debian's newest.
    pub image: Option<String>,
    pub root_volume: RootVolume,
    pub spot: Option<Spot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RootVolume {
    pub size_gib: u32,
    pub volume_type: String,
    pub iops: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Spot {
    /// In dollars an hour. With none, the on-demand price.
    pub max_price: Option<String>,
}

impl Default for AwsMachines {
    fn default() -> Self {
        Self {
            zones: Vec::new(),
            instance_type: "m6i.xlarge".into(),
            image: None,
            root_volume: RootVolume { size_gib: 120, volume_type: "gp3".into(), iops: None },
            spot: None,
        }
    }
}
