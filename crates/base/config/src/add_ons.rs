//! Which add-ons a cluster has, and the addresses that move between its hosts.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

/// An add-on that can be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Capability {
    Authentication,
    Console,
    ImageRegistry,
    LoadBalancer,
    MachineAPI,
    Monitoring,
    Projects,
    Routes,
    ServiceCA,
}

impl Capability {
    pub fn all() -> BTreeSet<Self> {
        use Capability::*;
        [
            Authentication,
            Console,
            ImageRegistry,
            LoadBalancer,
            MachineAPI,
            Monitoring,
            Projects,
            Routes,
            ServiceCA,
        ]
        .into()
    }
}

impl std::fmt::Display for Capability {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Each is held by one host at a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VirtualAddresses {
    pub api: Option<Ipv4Addr>,
    pub ingress: Option<Ipv4Addr>,
    /// For Services of type LoadBalancer.
    pub pool: Vec<Ipv4Addr>,
}
