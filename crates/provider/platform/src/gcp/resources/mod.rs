//! Each kind of thing that a cluster has on GCP.

pub mod accounts;
pub mod balancers;
pub mod bucket;
pub mod dns;
pub mod firewall;
pub mod instances;
pub mod network;
