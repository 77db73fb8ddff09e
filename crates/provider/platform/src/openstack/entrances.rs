//! The ways to the API and to the router: each a port, held by a load balancer or by keepalived, and a floating address.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use garboard_api::{ClusterSpec, Member, ports};
use garboard_config::{OpenStackPlatform, VirtualAddresses};

use super::project::Project;
use super::resources::balancers::{self, Targets};
use super::resources::{network, servers};
use crate::cloud::firewall::may_serve;

const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Entrance {
    Api,
    Ingress,
}

impl Entrance {
    pub const ALL: [Self; 2] = [Self::Api, Self::Ingress];

    /// That of its floating address.
    pub fn part(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Ingress => "ingress",
        }
    }

    pub fn virtual_part(self) -> String {
        format!("{}-vip", self.part())
    }

    pub fn balancer_part(self) -> String {
        format!("{}-lb", self.part())
    }

    pub fn ports(self) -> &'static [u16] {
        match self {
            Self::Api => &[ports::API, ports::LOGIN, ports::AGENT],
            Self::Ingress => &[ports::HTTP, ports::HTTPS],
        }
    }

    pub fn virtual_address(self, addresses: &VirtualAddresses) -> Option<Ipv4Addr> {
        if self == Self::Api { addresses.api } else { addresses.ingress }
    }

    pub fn brought_address(self, settings: &OpenStackPlatform) -> Option<Ipv4Addr> {
        if self == Self::Api { settings.api_floating_ip } else { settings.ingress_floating_ip }
    }

    /// The name that the user's DNS must give it.
    pub fn record(self, cluster: &ClusterSpec) -> String {
        if self == Self::Api { cluster.api_name() } else { format!("*.{}", cluster.apps_domain()) }
    }

    pub async fn address(self, project: &Project) -> Result<Ipv4Addr> {
        let address = match network::reached_at(project, &self.balancer_part()).await? {
            None => network::reached_at(project, &self.virtual_part()).await?,
            found => found,
        };
        address.context("the cluster's infrastructure is not whole: run `garboard create cluster`")
    }
}

/// Puts each host behind the ports that it may serve.
pub async fn register(project: &Project, cluster: &ClusterSpec, hosts: &[&Member]) -> Result<()> {
    update(project, &|port| {
        hosts
            .iter()
            .filter(|it| may_serve(cluster, it, port))
            .map(|it| (it.address, port))
            .collect()
    })
    .await
}

pub async fn drop_departed(project: &Project) -> Result<()> {
    update(project, &|_| Targets::new()).await
}

async fn update(project: &Project, added: &(dyn Fn(u16) -> Targets + Sync)) -> Result<()> {
    let mut own = balancers::owned(project).await?;
    own.retain(|it| {
        Entrance::ALL.iter().any(|entrance| project.part_of(it) == Some(&entrance.balancer_part()))
    });
    if own.is_empty() {
        return Ok(());
    }
    let live =
        Vec::from_iter(servers::instances(project).await?.into_iter().map(|it| it.member.address));
    let wanted = |port, present: &Targets| {
        present.iter().copied().filter(|it| live.contains(&it.0)).chain(added(port)).collect()
    };
    try_join_all(Vec::from_iter(
        own.iter().map(|it| balancers::set_targets(project, it, PATIENCE, &wanted)),
    ))
    .await?;
    Ok(())
}
