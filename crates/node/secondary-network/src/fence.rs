//! What a pod may send on a secondary interface.
//!
//! A `macvlan` passes none of the node's hooks, so these rules lie in the pod's own network
//! namespace. There they see raw sockets' frames too, end with the pod, and take `NET_ADMIN` to change.

use ipnet::Ipv4Net;

use crate::interface::Interface;
use crate::reserved::Reserved;

const MULTICAST_AND_BROADCAST: [&str; 2] = ["224.0.0.0/4", "255.255.255.255"];
/// With it a pod could take the cluster's virtual addresses.
const VRRP: u8 = 112;

/// An nftables script. The interface sends only as itself, and only to its own subnets and
/// routes. [`Interface::check`] keeps those out of the pod network, whose policies would not know it.
pub fn fence(interface: &Interface, reserved: &Reserved) -> String {
    let Interface { name, mac, addresses, routes } = interface;
    let own: Vec<_> = addresses.iter().map(|address| address.addr().to_string()).collect();
    let own = own.join(", ");
    let reached = addresses.iter().chain(routes).map(|subnet| Ipv4Net::trunc(subnet).to_string());
    let reached = reached.chain(MULTICAST_AND_BROADCAST.map(String::from));
    let allowed: Vec<_> = reached.map(|subnet| format!("ip daddr {subnet} accept")).collect();
    let allowed = allowed.join("\n    ");
    let overlay = reserved.overlay_port;
    // A raw socket can say that a frame is of one protocol and write another, so both are read.
    format!(
        "table netdev garboard-{name} {{
  chain ipv4 {{
    udp dport {overlay} counter drop
    ip protocol {VRRP} counter drop
    {allowed}
  }}
  chain egress {{
    type filter hook egress device \"{name}\" priority filter; policy drop
    ether saddr {mac} @ll,96,16 0x0806 meta protocol arp arp saddr ip {{ {own} }} accept
    ether saddr {mac} @ll,96,16 0x0800 meta protocol ip ip saddr {{ {own} }} jump ipv4
    counter
  }}
}}
"
    )
}
