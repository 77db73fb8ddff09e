//! The VPC: a subnet for each role, one for the balancers' proxies, and Cloud NAT.

use anyhow::{Context, Result, ensure};
use garboard_config::{GcpNetwork, Role};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::gcp::api::{link, text};
use crate::gcp::project::{NETWORK, Project, ROUTER, SUBNET};

const FOR_PROXIES: &str = "REGIONAL_MANAGED_PROXY";

/// By their links.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Network {
    pub vpc: String,
    masters: String,
    workers: String,
    /// Where a balancer's connections come from.
    pub proxy_range: Ipv4Net,
}

impl Network {
    pub fn subnet(&self, role: Role) -> &str {
        match role {
            Role::Master => &self.masters,
            Role::Worker => &self.workers,
        }
    }
}

pub async fn ensure(project: &Project, range: Ipv4Net) -> Result<Network> {
    let quarters: Vec<_> = range.subnets(range.prefix_len() + 2)?.collect();
    let vpc = project.own_link(NETWORK, "network");
    project
        .ensure(
            &vpc,
            json!({"autoCreateSubnetworks": false, "routingConfig": {"routingMode": "REGIONAL"}}),
        )
        .await?;
    let [masters, workers, proxies] = ["master-subnet", "worker-subnet", "proxy-subnet"]
        .map(|part| project.own_link(SUBNET, part));
    let for_hosts =
        |range| json!({"network": vpc, "ipCidrRange": range, "privateIpGoogleAccess": true});
    tokio::try_join!(
        project.ensure(&masters, for_hosts(quarters[0])),
        project.ensure(&workers, for_hosts(quarters[1])),
        project.ensure(&proxies, json!({"network": vpc, "ipCidrRange": quarters[2], "purpose": FOR_PROXIES, "role": "ACTIVE"})),
    )?;
    Ok(Network { vpc, masters, workers, proxy_range: quarters[2] })
}

pub async fn ensure_nat(project: &Project, network: &Network) -> Result<()> {
    let nat = json!({"name": project.name("nat"), "natIpAllocateOption": "AUTO_ONLY", "sourceSubnetworkIpRangesToNat": "ALL_SUBNETWORKS_ALL_IP_RANGES",
        // The default is 64 connections from a host to one server.
        "minPortsPerVm": 1024});
    project
        .ensure(&project.own_link(ROUTER, "router"), json!({"network": network.vpc, "nats": [nat]}))
        .await
        .map(drop)
}

/// The user's own, which is only read.
pub async fn brought(
    project: &Project,
    names: &GcpNetwork,
    machine_networks: &[Ipv4Net],
) -> Result<Network> {
    let vpc = project.link(NETWORK, &names.name);
    let [masters, workers] =
        [&names.control_plane_subnet, &names.compute_subnet].map(|name| project.link(SUBNET, name));
    for name in [&masters, &workers] {
        let subnet = project.require(name).await?;
        ensure!(link(&subnet["network"]) == vpc, "{name} is not in {vpc}");
        let range: Ipv4Net = text(&subnet["ipCidrRange"])
            .parse()
            .with_context(|| format!("{name} has no IPv4 range"))?;
        ensure!(
            machine_networks.iter().any(|it| it.contains(&range)),
            "{name} has {range}, which is not in networking.machineNetwork"
        );
    }
    let for_proxies = project.list(SUBNET, format!("purpose eq {FOR_PROXIES}")).await?;
    let active =
        for_proxies.iter().find(|it| link(&it["network"]) == vpc && it["role"] == "ACTIVE");
    let proxy_range = active.and_then(|it| text(&it["ipCidrRange"]).parse().ok()).with_context(|| {
        format!("{vpc} has no subnet in {} for load balancers' proxies: make one with --purpose={FOR_PROXIES} --role=ACTIVE", project.spec.region)
    })?;
    Ok(Network { vpc, masters, workers, proxy_range })
}
