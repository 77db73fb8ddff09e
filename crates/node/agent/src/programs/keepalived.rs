//! keepalived, which keeps each virtual address on one host that can serve it.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use garboard_api::agent::Component;
use garboard_api::{ClusterSpec, Layout, Member};
use garboard_supervisor::Unit;
use garboard_sys::files;

pub const NAME: &str = "keepalived";
/// Any node can take the pool's traffic, so a few stand by for it.
const POOL_CANDIDATES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Api,
    Ingress,
    Pool,
}

/// Addresses that move together.
#[derive(Debug, PartialEq)]
pub struct Instance {
    pub purpose: Purpose,
    addresses: Vec<Ipv4Addr>,
    peers: Vec<Ipv4Addr>,
}

impl Instance {
    /// Those that `host` may come to hold.
    pub fn all(cluster: &ClusterSpec, members: &[Member], host: &Member) -> Vec<Self> {
        let addresses = cluster.virtual_addresses();
        let mut members: Vec<_> = members.iter().collect();
        members.sort();
        let hosts = |wanted: &dyn Fn(&Member) -> bool| {
            members.iter().filter(|it| wanted(it)).map(|it| it.address).collect::<Vec<_>>()
        };
        let may_route =
            |it: &Member| it.is_node && (!it.is_master() || cluster.control_plane_is_schedulable());
        let nodes = hosts(&|it| it.is_node).into_iter().take(POOL_CANDIDATES).collect();
        let all = [
            (Purpose::Api, Vec::from_iter(addresses.api), hosts(&Member::is_master)),
            (Purpose::Ingress, Vec::from_iter(addresses.ingress), hosts(&may_route)),
            (Purpose::Pool, addresses.pool, nodes),
        ];
        let instance = |(purpose, addresses, mut peers): (_, Vec<_>, Vec<_>)| {
            peers.remove(peers.iter().position(|peer| *peer == host.address)?);
            (!addresses.is_empty()).then_some(Self { purpose, addresses, peers })
        };
        all.into_iter().filter_map(instance).collect()
    }

    pub fn has_peers(&self) -> bool {
        !self.peers.is_empty()
    }

    /// It holds 0 while this host can serve the addresses, and else 1.
    pub fn fault_file(&self, layout: &Layout) -> PathBuf {
        layout.config(&format!("keepalived-{:?}.fault", self.purpose))
    }

    fn config(&self, layout: &Layout, id: u8, interface: &str, own: Ipv4Addr) -> String {
        let lines = |addresses: &[Ipv4Addr]| {
            addresses.iter().map(|it| format!("    {it}\n")).collect::<String>()
        };
        let (name, fault) = (format!("{:?}", self.purpose), self.fault_file(layout));
        let mut text = format!(
            "track_file {name} {{\n  file \"{}\"\n  weight 0\n}}\n\
             vrrp_instance {name} {{\n  state BACKUP\n  nopreempt\n  interface {interface}\n  \
             virtual_router_id {id}\n  track_file {{\n    {name}\n  }}\n",
            fault.display()
        );
        // An advertisement has room for few addresses.
        let (first, rest) = self.addresses.split_at(1);
        text += &format!("  virtual_ipaddress {{\n{}  }}\n", lines(first));
        if !rest.is_empty() {
            text += &format!("  virtual_ipaddress_excluded {{\n{}  }}\n", lines(rest));
        }
        if self.has_peers() {
            text += &format!(
                "  unicast_src_ip {own}\n  check_unicast_src\n  unicast_peer {{\n{}  }}\n",
                lines(&self.peers)
            );
        }
        text + "}\n"
    }
}

pub fn config_file(layout: &Layout) -> PathBuf {
    layout.config("keepalived.conf")
}

pub fn config(
    layout: &Layout,
    cluster: &ClusterSpec,
    instances: &[Instance],
    interface: &str,
    own: Ipv4Addr,
) -> String {
    // So that clusters on one network seldom share an id.
    let first_id = u8::from_str_radix(&files::digest(&cluster.id)[..2], 16).unwrap_or(0) % 250 + 1;
    let each =
        instances.iter().map(|it| it.config(layout, first_id + it.purpose as u8, interface, own));
    format!(
        "global_defs {{\n  vrrp_version 3\n  max_auto_priority -1\n}}\n{}",
        each.collect::<String>()
    )
}

/// It stops first, so that the addresses have moved before what serves them goes.
pub fn unit(layout: &Layout) -> Unit {
    Unit::new(NAME, Component::KubeProxy as u8 + 1, layout.program(NAME))
        // Where it finds `ip`, it adds its name to the host's /etc/iproute2.
        .env("PATH", "/nonexistent")
        .arg("--dont-fork")
        .arg("--log-console")
        .arg("--no-syslog")
        .arg("--vrrp")
        .path_flag("use-file", config_file(layout))
        .path_flag("pid", layout.scratch().join("keepalived.pid"))
        .path_flag("vrrp_pid", layout.scratch().join("vrrp.pid"))
}
