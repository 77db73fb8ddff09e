//! The agent's API: JSON over mutual TLS.

mod activity;
mod etcd;
mod images;
mod machine;
mod messages;

pub use activity::Activity;
pub use etcd::*;
pub use images::{Load, LoadedImages, Stamp};
pub use machine::*;
pub use messages::*;

pub mod routes {
    pub const STATUS: &str = "/v1/status";
    pub const ACTIVITY: &str = "/v1/activity";
    pub const METRICS: &str = "/metrics";
    pub const CONFIG: &str = "/v1/config";
    pub const MEMBERS: &str = "/v1/members";
    pub const NODE_CREDENTIALS: &str = "/v1/node-credentials";
    pub const RETRY: &str = "/v1/retry";
    pub const PROBE: &str = "/v1/probe";
    pub const EVIDENCE: &str = "/v1/evidence";
    pub const IMAGES: &str = "/v1/images";
    pub const IMAGE_LOADS: &str = "/v1/images/loads";
    pub const MACHINE_CONFIG: &str = "/v1/machine-config";
    pub const MACHINE_CONFIG_VERDICT: &str = "/v1/machine-config/verdict";
    pub const MACHINE_CONFIG_FAILURE: &str = "/v1/machine-config/failure";
    pub const TREES: &str = "/v1/trees";
    pub const TREE_PROGRAMS: &str = "/v1/trees/{id}/programs";
    pub const TREE_AGENT: &str = "/v1/trees/{id}/agent";
    pub const TRIAL: &str = "/v1/trial";
    pub const TRIAL_ACCEPTANCE: &str = "/v1/trial/acceptance";
    pub const TRIAL_FAILURE: &str = "/v1/trial/failure";
    pub const VOLUMES: &str = "/v1/volumes";
    pub const DISK_IN_USE: &str = "/v1/disk-in-use";
    pub const RELAY: &str = "/v1/relay/{address}";
    pub const ETCD_MEMBERS: &str = "/v1/etcd/members";
    pub const ETCD_REPORT: &str = "/v1/etcd/report";
    pub const ETCD_DATABASE: &str = "/v1/etcd/database";
    pub const ETCD_SNAPSHOT: &str = "/v1/etcd/snapshot";
}
