//! A platform's `apiVIPs`, `ingressVIPs` and `loadBalancerPool`.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use ipnet::{Ipv4AddrRange, Ipv4Net};

use super::addresses::reserved_range;
use crate::field::{Field, Section};
use crate::{Capability, InstallConfig, Platform, VirtualAddresses};

pub const KEYS: &[&str] = &["apiVIPs", "ingressVIPs", "loadBalancerPool"];
const LARGEST_POOL: usize = 256;
/// On `local`, the hosts take the addresses below this one, and more if there are many workers.
const FIRST_FREE_ON_LOCAL: u32 = 100;

/// `config` is the rest of the file.
pub fn read(platform: &Section, config: &InstallConfig) -> VirtualAddresses {
    if !config.capabilities.contains(&Capability::LoadBalancer) {
        for field in KEYS.iter().filter_map(|key| platform.get(key)) {
            field.error(
                "the LoadBalancer capability is off",
                "add it to capabilities.additionalEnabledCapabilities",
            );
        }
    }
    let mut reader = Reader { config, taken: BTreeSet::new() };
    let [api, ingress] = [("apiVIPs", "apiVIP", 5), ("ingressVIPs", "ingressVIP", 7)].map(
        |(key, old_key, place)| match platform.get_either(key, old_key) {
            Some(list) if platform.get(key).is_some() => reader.single(list),
            Some(old) => reader.address(old),
            None => reader.usual(&platform.whole, key, place),
        },
    );
    let pool = platform.read("loadBalancerPool", |list| list.each(|entry| reader.range(entry)));
    VirtualAddresses { api, ingress, pool: pool.unwrap_or_default().concat() }
}

struct Reader<'a> {
    config: &'a InstallConfig,
    taken: BTreeSet<Ipv4Addr>,
}

impl Reader<'_> {
    fn single(&mut self, list: &Field) -> Option<Ipv4Addr> {
        if matches!(&self.config.platform, Platform::None(none) if none.user_load_balancer) {
            return list.refuse("your own load balancer has the cluster's addresses", "remove it");
        }
        let [field] = &list.items()?[..] else {
            return list.refuse(
                "a cluster has IPv4 only, and so one address here",
                "write one, such as [192.0.2.5]",
            );
        };
        self.address(field)
    }

    /// On OpenStack they are where OpenShift has them. A subnet of the user's may have no room there, and needs none with Octavia.
    fn usual(&mut self, platform: &Field, key: &str, place: usize) -> Option<Ipv4Addr> {
        let Platform::OpenStack(settings) = &self.config.platform else { return None };
        match (&settings.machines_subnet, settings.insists_on_virtual_addresses) {
            (None, _) => self.take(
                platform,
                self.config.networking.machine_networks.first()?.hosts().nth(place - 1)?,
            ),
            (Some(_), true) => platform.refuse(
                format!("{key} is missing"),
                "give the API and the router a free address each",
            ),
            (Some(_), false) => None,
        }
    }

    fn address(&mut self, field: &Field) -> Option<Ipv4Addr> {
        let Ok(address) = field.text()?.parse() else {
            return field
                .invalid("is not an IPv4 address", "write a free one of the hosts' network");
        };
        self.take(field, address)
    }

    fn range(&mut self, field: &Field) -> Option<Vec<Ipv4Addr>> {
        let Some(range) = range(field.text()?) else {
            return field.invalid(
                "is not a range of addresses",
                "write one such as 192.0.2.200-192.0.2.219",
            );
        };
        let addresses: Vec<_> = range.take(LARGEST_POOL + 1).collect();
        if addresses.len() > LARGEST_POOL {
            return field.refuse(
                format!("a range has at most {LARGEST_POOL} addresses"),
                "write a smaller one",
            );
        }
        addresses.into_iter().map(|address| self.take(field, address)).collect()
    }

    fn take(&mut self, field: &Field, address: Ipv4Addr) -> Option<Ipv4Addr> {
        let is_repeated = !self.taken.insert(address);
        match self.objection(address).or(is_repeated.then(|| "is given twice".into())) {
            Some(why) => field
                .refuse(format!("{address} {why}"), "write a free address of the hosts' network"),
            None => Some(address),
        }
    }

    fn objection(&self, address: Ipv4Addr) -> Option<String> {
        let networking = &self.config.networking;
        let mut inner = [networking.cluster_network, networking.service_network].into_iter();
        let inner = inner.find(|network| network.contains(&address));
        if let Some(range) =
            reserved_range(address.into()).or(inner.map(|it| format!("the cluster's own {it}")))
        {
            return Some(format!("is in {range}"));
        }
        match &self.config.platform {
            Platform::Aws(_) | Platform::Gcp(_) => Some(
                "cannot move between instances, and the cloud's load balancers do that job".into(),
            ),
            Platform::OpenStack(_) => {
                // The first is the router's.
                let is_free = |it: &Ipv4Net| {
                    it.hosts()
                        .nth(1)
                        .is_some_and(|first| (first..it.broadcast()).contains(&address))
                };
                (!networking.machine_networks.iter().any(is_free))
                    .then(|| "is not a host's address in networking.machineNetwork".into())
            }
            Platform::None(none) => {
                let host = none.hosts.iter().find(|host| host.address == address)?;
                Some(format!("is that of {}", host.name))
            }
            Platform::Local(_) => {
                let network = networking.machine_networks.first()?;
                let kept = FIRST_FREE_ON_LOCAL.max(20 + 2 * self.config.worker_replicas);
                let first = Ipv4Addr::from(u32::from(network.network()).saturating_add(kept));
                let is_free = (first..network.broadcast()).contains(&address);
                (!is_free).then(|| {
                    format!("is not in the free part of {network}, which starts at {first}")
                })
            }
        }
    }
}

/// `FIRST-LAST`, a network or one address.
fn range(text: &str) -> Option<Ipv4AddrRange> {
    if let Ok(network) = text.parse::<Ipv4Net>() {
        return Some(network.hosts());
    }
    let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
    let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (first <= last).then(|| Ipv4AddrRange::new(first, last))
}
