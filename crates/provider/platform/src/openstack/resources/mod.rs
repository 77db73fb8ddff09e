//! Each kind of thing that a cluster has on OpenStack: how it is made, found and deleted.

pub mod balancers;
pub mod credentials;
pub mod firewall;
pub mod images;
pub mod network;
pub mod servers;
pub mod user_data;
