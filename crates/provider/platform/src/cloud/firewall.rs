//! Who may call whom in a cluster's network, and what its balancers lead to.

use std::fmt;
use std::ops::RangeInclusive;

use garboard_api::{ClusterSpec, Member, ports};
use garboard_config::NetworkType;
use serde::{Deserialize, Serialize};

/// The ports of the cluster's own balancers.
pub const ENTRANCES: [u16; 5] = [ports::API, ports::LOGIN, ports::AGENT, ports::HTTP, ports::HTTPS];
const NODE_PORTS: RangeInclusive<u16> = 30000..=32767;

/// Whether the host may come to serve one of the [`ENTRANCES`]. The health checks find those that do.
pub fn may_serve(cluster: &ClusterSpec, host: &Member, port: u16) -> bool {
    match port {
        ports::HTTP | ports::HTTPS => !host.is_master() || cluster.control_plane_is_schedulable(),
        _ => host.is_master(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// The cluster's own load balancers.
    Balancer,
    Master,
    /// Every instance, those of the control plane too.
    Node,
    /// The load balancers of Services.
    Service,
}

impl Group {
    pub const ALL: [Self; 4] = [Self::Balancer, Self::Master, Self::Node, Self::Service];
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone)]
pub enum Traffic {
    Tcp(RangeInclusive<u16>),
    Udp(RangeInclusive<u16>),
    /// keepalived's.
    Vrrp,
    All,
}

impl Traffic {
    /// With the protocol's name.
    pub fn ports(&self) -> Option<(&'static str, &RangeInclusive<u16>)> {
        match self {
            Self::Tcp(ports) => Some(("tcp", ports)),
            Self::Udp(ports) => Some(("udp", ports)),
            Self::Vrrp | Self::All => None,
        }
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.ports() {
            Some((protocol, it)) if it.start() == it.end() => {
                write!(f, "{}/{protocol}", it.start())
            }
            Some((protocol, it)) => write!(f, "{}-{}/{protocol}", it.start(), it.end()),
            None if matches!(self, Self::Vrrp) => f.write_str("VRRP"),
            None => f.write_str("all ports"),
        }
    }
}

#[derive(Clone)]
pub struct Opening {
    pub to: Group,
    /// With none, anyone.
    pub from: Option<Group>,
    pub traffic: Traffic,
    pub purpose: &'static str,
}

pub fn openings(network: NetworkType) -> Vec<Opening> {
    use Group::*;
    use Traffic::*;
    let (tcp, udp) = (|port| Tcp(port..=port), |port| Udp(port..=port));
    let mut all = vec![
        (Master, Some(Master), Tcp(ports::ETCD_CLIENT..=ports::ETCD_PEER), "etcd"),
        (Master, Some(Node), Tcp(ports::API..=ports::LOGIN), "the API and the add-on server"),
        (Master, Some(Master), tcp(ports::ADD_ONS), "the private port of the add-on server"),
        (Master, Some(Master), tcp(ports::ALERTMANAGER_PEER), "Alertmanager"),
        (Master, Some(Master), udp(ports::ALERTMANAGER_PEER), "Alertmanager"),
        (Master, Some(Balancer), Tcp(ports::API..=ports::LOGIN), "the API and sign-in"),
        (Master, Some(Balancer), tcp(ports::AGENT), "the installer"),
        (Node, Some(Master), tcp(ports::SSH), "SSH"),
        (
            Node,
            Some(Master),
            Tcp(ports::AGENT..=ports::IMAGE_REGISTRY),
            "the agent, node-exporter and the registry",
        ),
        (Node, Some(Node), tcp(ports::KUBELET), "the kubelet"),
        (Node, Some(Node), udp(ports::VXLAN), "the pod network"),
        (Node, Some(Node), Tcp(NODE_PORTS), "node ports"),
        (Node, Some(Node), Udp(NODE_PORTS), "node ports"),
        (Node, Some(Service), Tcp(NODE_PORTS), "LoadBalancer Services"),
        (Service, None, Tcp(1..=u16::MAX), "LoadBalancer Services"),
    ];
    for port in [ports::HTTP, ports::HTTPS] {
        all.extend([Balancer, Master].map(|from| (Node, Some(from), tcp(port), "the router")));
    }
    all.extend(ENTRANCES.map(|port| (Balancer, None, tcp(port), "the ways into the cluster")));
    if network == NetworkType::None {
        all.push((Node, Some(Node), All, "your own pod network"));
    }
    all.into_iter()
        .map(|(to, from, traffic, purpose)| Opening { to, from, traffic, purpose })
        .collect()
}
