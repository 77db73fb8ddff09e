//! The network with its router, ports and floating addresses.

use std::net::{IpAddr, Ipv4Addr};

use anyhow::{Context, Result, ensure};
use garboard_api::nth_address;
use ipnet::{IpNet, Ipv4Net};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::openstack::api::Service;
use crate::openstack::project::{Found, Kind, Project};

/// The part that the network, its subnet and its router are.
pub const MAIN: &str = "nodes";

#[derive(Deserialize)]
pub struct Network {}

#[derive(Deserialize)]
pub struct Subnet {
    pub network_id: String,
    pub cidr: IpNet,
    pub enable_dhcp: bool,
}

#[derive(Deserialize)]
pub struct Router {}

#[derive(Deserialize)]
pub struct Port {
    fixed_ips: Vec<FixedAddress>,
}

#[derive(Deserialize)]
struct FixedAddress {
    subnet_id: String,
    ip_address: IpAddr,
}

#[derive(Deserialize)]
pub struct Floating {
    pub floating_ip_address: Ipv4Addr,
    pub port_id: Option<String>,
}

impl Kind for Network {
    const PATH: &str = "/networks";
    const KEY: &str = "network";
}

impl Kind for Subnet {
    const PATH: &str = "/subnets";
    const KEY: &str = "subnet";
}

impl Kind for Router {
    const PATH: &str = "/routers";
    const KEY: &str = "router";
}

impl Kind for Port {
    const PATH: &str = "/ports";
    const KEY: &str = "port";
}

impl Kind for Floating {
    const PATH: &str = "/floatingips";
    const KEY: &str = "floatingip";
}

impl Port {
    pub fn address(&self) -> Result<Ipv4Addr> {
        let first = self.fixed_ips.iter().find_map(|it| match it.ip_address {
            IpAddr::V4(address) => Some(address),
            IpAddr::V6(_) => None,
        });
        first.context("a port of the cluster's has lost its address")
    }
}

pub async fn make_subnet(
    project: &Project,
    cidr: Ipv4Net,
    kept_free: &[Ipv4Addr],
    name_servers: &[Ipv4Addr],
) -> Result<Found<Subnet>> {
    let name = project.name(MAIN);
    let network = project.ensure::<Network>(MAIN, json!({"name": name})).await?;
    let pools = Vec::from_iter(
        ranges_around(cidr, kept_free)
            .into_iter()
            .map(|(start, end)| json!({"start": start, "end": end})),
    );
    let fields = json!({"name": name, "network_id": network.id, "ip_version": 4, "cidr": cidr, "allocation_pools": pools, "dns_nameservers": name_servers});
    project.ensure(MAIN, fields).await
}

/// Neutron's own ports would otherwise take the first addresses before the virtual ones are reserved.
fn ranges_around(network: Ipv4Net, kept_free: &[Ipv4Addr]) -> Vec<(Ipv4Addr, Ipv4Addr)> {
    let mut fences = Vec::from_iter(
        [nth_address(network, 1), network.broadcast()]
            .iter()
            .chain(kept_free)
            .map(|it| it.to_bits()),
    );
    fences.sort();
    fences
        .windows(2)
        .filter(|it| it[1] - it[0] > 1)
        .map(|it| ((it[0] + 1).into(), (it[1] - 1).into()))
        .collect()
}

/// The one that the cluster has been made in.
pub async fn subnet(project: &Project, brought: Option<&str>) -> Result<Found<Subnet>> {
    match brought {
        Some(id) => project.get(id).await,
        None => project
            .find(MAIN)
            .await?
            .context("the cluster has no subnet: run `garboard create cluster`"),
    }
}

/// `wanted` is a name or an id.
pub async fn external(project: &Project, wanted: &str) -> Result<String> {
    let all = project
        .list::<Network>(Service::Network.get(Network::PATH).with("router:external", "true"))
        .await?;
    let found = Vec::from_iter(all.iter().filter(|it| it.name() == wanted || it.id == wanted));
    ensure!(found.len() < 2, "several external networks are named {wanted}: write the id of one");
    let names = || Vec::from_iter(all.iter().map(Found::name)).join(", ");
    Ok(found
        .first()
        .with_context(|| format!("there is no external network {wanted}, but only: {}", names()))?
        .id
        .clone())
}

pub async fn route(project: &Project, subnet: &Found<Subnet>, external: &str) -> Result<()> {
    let fields =
        json!({"name": project.name(MAIN), "external_gateway_info": {"network_id": external}});
    let router = project.ensure::<Router>(MAIN, fields).await?;
    let find = || async { Ok(is_linked(project, &router, subnet).await?.then_some(Value::Null)) };
    // The path makes it a PUT, but it is refused the second time.
    let link = || async {
        let linked = project
            .api
            .call(
                Service::Network
                    .put(router.path() + "/add_router_interface", json!({"subnet_id": subnet.id})),
            )
            .await;
        if linked.is_err() && is_linked(project, &router, subnet).await? {
            Ok(Value::Null)
        } else {
            linked
        }
    };
    project.attempts.once("router-link", find, link).await?;
    Ok(())
}

async fn is_linked(
    project: &Project,
    router: &Found<Router>,
    subnet: &Found<Subnet>,
) -> Result<bool> {
    let ports = project
        .list::<Port>(Service::Network.get(Port::PATH).with("device_id", &router.id))
        .await?;
    Ok(ports.iter().flat_map(|it| &it.fixed_ips).any(|it| it.subnet_id == subnet.id))
}

pub async fn unlink(
    project: &Project,
    router: &Found<Router>,
    subnet: &Found<Subnet>,
) -> Result<()> {
    let request = Service::Network
        .put(router.path() + "/remove_router_interface", json!({"subnet_id": subnet.id}));
    project.api.attempt(request, &[StatusCode::NOT_FOUND]).await?;
    Ok(())
}

#[derive(Default)]
pub struct PortOrder<'a> {
    pub address: Option<Ipv4Addr>,
    pub groups: &'a [String],
    /// Further addresses that it may send from.
    pub may_hold: &'a [Ipv4Net],
}

pub async fn port(
    project: &Project,
    part: &str,
    subnet: &Found<Subnet>,
    order: PortOrder<'_>,
) -> Result<Found<Port>> {
    let mut fixed = json!({"subnet_id": subnet.id});
    if let Some(address) = order.address {
        fixed["ip_address"] = json!(address);
    }
    // OVN knows a virtual address only if it is written with no prefix length.
    let pair = |it: &Ipv4Net| json!({"ip_address": if it.prefix_len() == 32 { it.addr().to_string() } else { it.to_string() }});
    let fields = json!({"name": project.name(part), "network_id": subnet.network_id, "fixed_ips": [fixed],
        "security_groups": order.groups, "allowed_address_pairs": Vec::from_iter(order.may_hold.iter().map(pair))});
    project.ensure(part, fields).await
}

/// One of the user's. It must be free, or lead to the cluster already.
pub async fn brought_floating(project: &Project, address: Ipv4Addr) -> Result<Found<Floating>> {
    let (all, ports) = tokio::try_join!(project.all::<Floating>(), project.owned::<Port>())?;
    let found = all.into_iter().find(|it| it.floating_ip_address == address);
    let found = found.with_context(|| format!("the project has no floating address {address}"))?;
    if let Some(port) = found.port_id.as_ref().filter(|id| ports.iter().all(|it| it.id != **id)) {
        anyhow::bail!("the floating address {address} is in use, by the port {port}");
    }
    Ok(found)
}

/// Where an address that reaches a port comes from.
#[derive(Clone, Copy)]
pub enum Exposure<'a> {
    Brought(Ipv4Addr),
    /// The external network's id.
    New(&'a str),
    /// The port's own has to do.
    None,
}

pub async fn expose(
    project: &Project,
    part: &str,
    port: &Found<Port>,
    exposure: Exposure<'_>,
) -> Result<Ipv4Addr> {
    let floating = match exposure {
        Exposure::Brought(address) => brought_floating(project, address).await?,
        Exposure::New(network) => {
            project
                .ensure(part, json!({"floating_network_id": network, "port_id": port.id}))
                .await?
        }
        Exposure::None => return port.address(),
    };
    if floating.port_id.as_ref() != Some(&port.id) {
        project
            .api
            .call(
                Service::Network.put(floating.path(), json!({Floating::KEY: {"port_id": port.id}})),
            )
            .await?;
    }
    Ok(floating.floating_ip_address)
}

/// What `expose` has returned for the port of `part`, if there is one.
pub async fn reached_at(project: &Project, part: &str) -> Result<Option<Ipv4Addr>> {
    let (port, floating) = tokio::try_join!(project.find::<Port>(part), project.all::<Floating>())?;
    let Some(port) = port else { return Ok(None) };
    let floating = floating.iter().find(|it| it.port_id.as_ref() == Some(&port.id));
    floating.map_or_else(|| port.address(), |it| Ok(it.floating_ip_address)).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neutron_hands_out_all_but_the_gateway_and_the_virtual_addresses() {
        let at = |last| Ipv4Addr::new(10, 0, 0, last);
        let ranges = ranges_around("10.0.0.0/24".parse().unwrap(), &[at(7), at(2), at(8)]);
        assert_eq!(ranges, [(at(3), at(6)), (at(9), at(254))]);
    }
}
