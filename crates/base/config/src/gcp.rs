//! `platform.gcp`, with every default filled in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GcpPlatform {
    pub project_id: String,
    pub region: String,
    pub user_labels: BTreeMap<String, String>,
    /// The user's own. With none, Garboard makes the VPC.
    pub network: Option<GcpNetwork>,
    /// URLs, by the service's name.
    pub service_endpoints: BTreeMap<String, String>,
    /// `publish: Internal`.
    pub is_internal: bool,
    /// By the pool's name, `master` included.
    pub pools: BTreeMap<String, GcpMachines>,
}

/// By their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GcpNetwork {
    pub name: String,
    pub control_plane_subnet: String,
    pub compute_subnet: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GcpMachines {
    /// With none, up to three that offer the type.
    pub zones: Vec<String>,
    pub machine_type: String,
    /// As `projects/PROJECT/global/images/NAME`. With none, Debian's newest.
    pub image: Option<String>,
    pub disk_type: String,
    pub disk_size_gb: u32,
    /// Network tags, for the user's own firewall rules and routes.
    pub tags: Vec<String>,
    pub secure_boot: bool,
    pub is_spot: bool,
}

impl Default for GcpMachines {
    fn default() -> Self {
        Self {
            zones: Vec::new(),
            machine_type: "n2-standard-4".into(),
            image: None,
            disk_type: "pd-ssd".into(),
            disk_size_gb: 128,
            tags: Vec::new(),
            secure_boot: false,
            is_spot: false,
        }
    }
}
