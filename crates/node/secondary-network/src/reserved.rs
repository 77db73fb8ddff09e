//! The addresses that belong to the cluster, and so to no secondary network.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use crate::refusal::Refusal;

const LINK_LOCAL: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(169, 254, 0, 0), 16);

pub struct Reserved {
    pub cluster_network: Ipv4Net,
    pub service_network: Ipv4Net,
    pub hosts: Vec<Ipv4Addr>,
    /// The UDP port of the pod network's tunnels.
    pub overlay_port: u16,
}

impl Reserved {
    /// Of an address with its prefix length, or of a subnet.
    pub(crate) fn check(&self, subnet: Ipv4Net) -> Result<(), Refusal> {
        if self.hosts.contains(&subnet.addr()) {
            return Err(Refusal::HostAddress(subnet.addr()));
        }
        self.overlapped_by(subnet)
            .map_or(Ok(()), |reserved| Err(Refusal::Overlap { subnet, reserved }))
    }

    /// A default route is refused too: the plugins put it before the pod network's.
    pub(crate) fn check_route(&self, route: Ipv4Net) -> Result<(), Refusal> {
        self.overlapped_by(route).map_or(Ok(()), |reserved| Err(Refusal::Route { route, reserved }))
    }

    fn overlapped_by(&self, subnet: Ipv4Net) -> Option<Ipv4Net> {
        let mut networks = [self.cluster_network, self.service_network, LINK_LOCAL].into_iter();
        networks.find(|network| network.contains(&subnet) || subnet.contains(network))
    }
}
