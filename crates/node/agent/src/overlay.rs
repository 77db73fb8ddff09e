//! The built-in pod network: the `ptp` plugin on each node, and VXLAN between all hosts.
//!
//! Everything about a peer follows from its entry in the member list, so the network comes up
//! with no API server. What may pass over it is [`crate::firewall`]'s job.

use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Context, Result};
use garboard_api::{ClusterSpec, HostBundle, Layout, Member, ports};
use garboard_config::NetworkType;
use garboard_sys::{command, files};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

use crate::firewall;
use crate::firewall::{plugin, plugin_script};
use crate::overlay_device::{DEVICE, overlay_address, overlay_mac};

pub const CNI_FILE: &str = "10-garboard.conflist";
/// The outer IPv4, UDP and VXLAN headers, and the inner Ethernet header.
const VXLAN_OVERHEAD: u32 = 50;

pub async fn configure(layout: &Layout, bundle: &HostBundle) -> Result<()> {
    let (cluster, host) = (&bundle.config.cluster, &bundle.config.host);
    if cluster.networking.network_type == NetworkType::None {
        return Ok(());
    }
    let run = async |program, args: &[&str], input: &str| {
        command::run(Command::new(layout.program(program)).args(args), input).await
    };
    let links = links(layout).await?;
    let mtu = uplink(&links, host.address)?.mtu - VXLAN_OVERHEAD;
    let routed = match links.iter().any(|link| link.ifname == DEVICE) {
        true => Some(serde_json::from_str::<Vec<Route>>(
            &run("ip", &["-j", "route", "show", "dev", DEVICE], "").await?,
        )?),
        false => None,
    };
    if routed.is_none() {
        // The device listens from the moment that it is up.
        firewall::load_guards(layout, bundle).await?;
    }
    let peers: Vec<_> = bundle.members.iter().filter(|member| member.name != host.name).collect();
    run("ip", &["-batch", "-"], &link_commands(cluster, host, &peers, mtu, routed.as_deref()))
        .await?;
    run("bridge", &["-batch", "-"], &forwarding_commands(&peers)).await?;
    if host.is_node {
        let path = Path::new(Layout::CNI_CONFIG).join(CNI_FILE);
        files::update(&path, cni_config(layout, host, mtu), files::PRIVATE)?;
    }
    Ok(())
}

/// The interface that has the host's address.
pub async fn uplink_name(layout: &Layout, address: Ipv4Addr) -> Result<String> {
    Ok(uplink(&links(layout).await?, address)?.ifname.clone())
}

async fn links(layout: &Layout) -> Result<Vec<Link>> {
    let json = command::run(Command::new(layout.program("ip")).args(["-j", "address"]), "").await?;
    Ok(serde_json::from_str(&json)?)
}

fn uplink(links: &[Link], address: Ipv4Addr) -> Result<&Link> {
    let has_it = |link: &&Link| link.addr_info.iter().any(|info| info.local == address.to_string());
    links.iter().find(has_it).with_context(|| format!("no interface has the address {address}"))
}

/// Removes the device, and the route that guards the host's pod subnet. The device's address
/// tells which that is, so this needs no bundle.
pub async fn remove(layout: &Layout) -> Result<()> {
    let ip =
        async |args: &[&str]| command::run(Command::new(layout.program("ip")).args(args), "").await;
    let links: Vec<Link> = serde_json::from_str(&ip(&["-j", "address", "show", DEVICE]).await?)?;
    let own: Vec<_> = links.iter().flat_map(|link| &link.addr_info).map(|it| &*it.local).collect();
    let routes = ip(&["-j", "route", "show", "type", "unreachable"]).await?;
    for Route { dst, .. } in serde_json::from_str::<Vec<Route>>(&routes)? {
        if dst.split_once('/').is_some_and(|(network, _)| own.contains(&network)) {
            ip(&["route", "delete", "unreachable", &dst]).await?;
        }
    }
    ip(&["link", "delete", DEVICE]).await?;
    Ok(())
}

#[derive(Deserialize)]
struct Link {
    ifname: String,
    mtu: u32,
    #[serde(default)]
    addr_info: Vec<Address>,
}

#[derive(Deserialize)]
struct Address {
    #[serde(default)]
    local: String,
}

#[derive(Deserialize)]
struct Route {
    dst: String,
    gateway: Option<Ipv4Addr>,
}

/// `routed` holds the device's present routes, if it exists.
fn link_commands(
    cluster: &ClusterSpec,
    host: &Member,
    peers: &[&Member],
    mtu: u32,
    routed: Option<&[Route]>,
) -> String {
    let mut commands = Vec::new();
    if routed.is_none() {
        commands.push(format!(
            "link add {DEVICE} address {} type vxlan id 1 local {} dstport {} nolearning",
            overlay_mac(host),
            host.address,
            ports::VXLAN
        ));
    }
    commands.push(format!("address replace {}/32 dev {DEVICE}", overlay_address(host)));
    commands.push(format!("link set {DEVICE} mtu {mtu} up"));
    commands.push(format!("route replace unreachable {}", host.pod_subnet));
    // Without it, a host with no default route could not even try a Service's address.
    commands.push(format!("route replace {} dev {DEVICE}", cluster.networking.service_network));
    for Route { dst, gateway } in routed.unwrap_or_default() {
        if gateway.is_some() && peers.iter().all(|peer| peer.pod_subnet.to_string() != *dst) {
            commands.push(format!("route del {dst} dev {DEVICE}"));
        }
    }
    for peer in peers {
        let (via, mac) = (overlay_address(peer), overlay_mac(peer));
        commands.push(format!("neighbour replace {via} lladdr {mac} dev {DEVICE} nud permanent"));
        commands.push(format!("route replace {} via {via} dev {DEVICE} onlink", peer.pod_subnet));
    }
    commands.join("\n") + "\n"
}

fn forwarding_commands(peers: &[&Member]) -> String {
    let entry = |peer: &&Member| {
        format!("fdb replace {} dev {DEVICE} dst {}\n", overlay_mac(peer), peer.address)
    };
    peers.iter().map(entry).collect()
}

/// `ptp` routes all of a pod's traffic through its node, so that a pod reaches itself through
/// a Service like any other, with no bridge to put in hairpin mode.
fn cni_config(layout: &Layout, host: &Member, mtu: u32) -> String {
    let config = json!({
        "cniVersion": plugin::CNI_VERSION,
        "name": plugin::NETWORK,
        "plugins": [
            {"type": "ptp", "mtu": mtu, "ipam": {
                "type": "host-local",
                "ranges": [[{"subnet": host.pod_subnet}]],
                "routes": [{"dst": "0.0.0.0/0"}],
                "dataDir": layout.data.join("pod-addresses"),
            }},
            {"type": "portmap", "capabilities": {"portMappings": true}},
            {"type": plugin_script::NAME, "capabilities": {plugin::POD_ANNOTATIONS: true}},
        ],
    });
    format!("{config:#}\n")
}
