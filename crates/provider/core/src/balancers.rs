//! Load balancers for Services.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use anyhow::Result;
use async_trait::async_trait;

#[derive(Clone, Debug, PartialEq)]
pub struct Balancer {
    /// The Service's uid.
    pub id: String,
    /// For each TCP port, the node port that it leads to.
    pub ports: BTreeMap<u16, u16>,
    pub nodes: BTreeSet<Ipv4Addr>,
    /// The Service's. One that is meant for this provider, and not honoured, is refused.
    pub annotations: BTreeMap<String, String>,
}

/// Where a balancer is reached.
#[derive(Clone, Debug, PartialEq)]
pub enum Entrance {
    Name(String),
    Address(Ipv4Addr),
}

#[async_trait]
pub trait Balancers: Send + Sync {
    async fn ensure(&self, balancer: &Balancer) -> Result<Entrance>;

    /// Deletes the balancer of each Service that is not among these.
    async fn keep_only(&self, ids: &[String]) -> Result<()>;
}
