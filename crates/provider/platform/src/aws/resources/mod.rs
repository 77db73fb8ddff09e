//! One file for each kind of thing that a cluster has on AWS: how it is found, made and deleted.

pub mod balancers;
pub mod bucket;
pub mod dns;
pub mod firewall;
pub mod instances;
pub mod network;
pub mod roles;
