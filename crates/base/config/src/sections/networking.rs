//! `networking`: the address ranges of hosts, pods and Services.

use ipnet::{Ipv4Net, Ipv6Net};

use super::addresses::{net, overlap, reserved_range};
use super::platform::Chosen;
use super::pools::Replicas;
use crate::field::{Field, Section};
use crate::text::nearest;
use crate::{NetworkType, Networking, Platform};

const KEYS: &[&str] = &[
    "networkType",
    "machineNetwork",
    "clusterNetwork",
    "serviceNetwork",
    "clusterNetworkMTU",
    "ovnKubernetesConfig",
    "type",
    "machineCIDR",
    "clusterNetworks",
    "serviceCIDR",
];
const DEFAULT_HOST_PREFIX: u8 = 23;
/// On `local`, workers take addresses from this one up.
const FIRST_WORKER: u64 = 20;

/// A network and where it was given. A default points at the nearest place that could give it.
struct Range<'a> {
    name: &'static str,
    net: Ipv4Net,
    field: Field<'a>,
    is_default: bool,
}

impl std::fmt::Display for Range<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{} {}", if self.is_default { "the default " } else { "" }, self.name, self.net)
    }
}

pub fn read<'a>(
    top: &Section<'a>,
    chosen: Option<&Chosen<'a>>,
    replicas: Option<Replicas>,
) -> Option<Networking> {
    let section = match top.get("networking") {
        Some(field) => field.section(KEYS)?,
        None => Section::empty(top.get("compute").or(top.get("platform")).unwrap_or(&top.whole)),
    };
    if let Some(field) = section.get("clusterNetworkMTU") {
        field.warn(
            "this is ignored: the MTU of pods is derived from the hosts' interfaces",
            "remove it",
        );
    }
    if let Some(field) = section.get("ovnKubernetesConfig") {
        field.warn("this is ignored: the built-in network is not OVN", "remove it");
    }
    let network_type =
        section.get_either("networkType", "type").map_or(Some(NetworkType::BuiltIn), network_type);
    let machines = machine_networks(&section, chosen);
    let cluster = cluster_network(&section);
    let service = service_network(&section);

    let inner: Vec<&Range> = cluster.iter().map(|(range, _)| range).chain(&service).collect();
    check_overlaps(&machines.iter().flatten().chain(inner.iter().copied()).collect::<Vec<_>>());
    if let Some(chosen) = chosen {
        check_host_addresses(chosen, machines.as_deref().unwrap_or_default(), &inner);
    }
    if let (Some((range, host_prefix)), Some(replicas)) = (&cluster, replicas) {
        check_shares(range, *host_prefix, replicas);
    }

    let (machines, chosen) = (machines?, chosen?);
    if let (Platform::Local(_), Some(first)) = (&chosen.platform, machines.first()) {
        check_room_for_guests(first, replicas?.workers);
    }
    match &chosen.platform {
        // A load balancer's subnet is at least a /27.
        Platform::Aws(aws) if aws.subnets.is_empty() => {
            check_vpc(&machines, 16, 27 - crate::AwsPlatform::subnet_bits(aws.zone_count()))
        }
        // A quarter is for the balancers' proxies, which need a /26.
        Platform::Gcp(gcp) if gcp.network.is_none() => check_vpc(&machines, 8, 24),
        Platform::OpenStack(it) if it.machines_subnet.is_none() => check_vpc(&machines, 8, 27),
        _ => {}
    }
    let machine_networks = if machines.is_empty() {
        Ipv4Net::aggregate(&chosen.hosts.iter().map(|listed| listed.host.address.into()).collect())
    } else {
        machines.iter().map(|range| range.net).collect()
    };
    let (cluster, host_prefix) = cluster?;
    Some(Networking {
        network_type: network_type?,
        machine_networks,
        cluster_network: cluster.net,
        host_prefix,
        service_network: service?.net,
    })
}

fn check_vpc(machines: &[Range], shortest: u8, longest: u8) {
    for (index, range) in machines.iter().enumerate() {
        if index > 0 {
            range.field.error("a network that Garboard makes has one range", "keep only the first");
        } else if !(shortest..=longest).contains(&range.net.prefix_len()) {
            range.field.error(
                format!("{range} cannot be the network that Garboard makes"),
                format!("write a network from /{shortest} to /{longest}"),
            );
        }
    }
}

fn network_type(field: &Field) -> Option<NetworkType> {
    const OURS: [&str; 2] = ["Garboard", "None"];
    const OPENSHIFT: [&str; 3] = ["OVNKubernetes", "OpenShiftSDN", "Kuryr"];
    const THIRD_PARTY: [&str; 7] =
        ["Antrea", "Calico", "Cilium", "CiscoACI", "Contrail", "Flannel", "ncp"];
    let text = field.text()?;
    let known = || OURS.into_iter().chain(OPENSHIFT).chain(THIRD_PARTY);
    match known().find(|name| name.eq_ignore_ascii_case(text)) {
        Some("Garboard") => Some(NetworkType::BuiltIn),
        Some("None") => Some(NetworkType::None),
        Some(name) if OPENSHIFT.contains(&name) => {
            field.warn(
                format!("the cluster gets the built-in network in place of {name}: it enforces NetworkPolicy, but has no EgressFirewall, EgressIP or AdminNetworkPolicy"),
                "write Garboard to accept that, or None and bring a network in manifests/",
            );
            Some(NetworkType::BuiltIn)
        }
        Some(name) => {
            field.warn(
                format!("Garboard does not install {name}, so the cluster has no pod network until your manifests bring it"),
                "put its manifests in manifests/, and write None",
            );
            Some(NetworkType::None)
        }
        None => field.invalid(
            "is not a known network type",
            match nearest(text, known()) {
                Some(meant) => format!("write {meant}"),
                None => {
                    "write Garboard for the built-in network, or None and bring one in manifests/"
                        .into()
                }
            },
        ),
    }
}

fn default_range<'a>(section: &Section<'a>, name: &'static str, net: Ipv4Net) -> Range<'a> {
    Range { name, net, field: section.whole.clone(), is_default: true }
}

/// Empty where none is given and the host list says where the hosts are.
fn machine_networks<'a>(section: &Section<'a>, chosen: Option<&Chosen>) -> Option<Vec<Range<'a>>> {
    const NAME: &str = "machineNetwork";
    match section.get_either(NAME, "machineCIDR") {
        // With a platform that could not be read, it is unknown whether the default applies.
        None if !chosen?.hosts.is_empty() => Some(Vec::new()),
        None => Some(vec![default_range(section, NAME, net(10, 0, 16))]),
        Some(old) if section.get(NAME).is_none() => Some(vec![range(old, NAME)?]),
        Some(list) => {
            list.each(|item| range(item.section(&["cidr"])?.require("cidr", "10.0.0.0/16")?, NAME))
        }
    }
}

fn cluster_network<'a>(section: &Section<'a>) -> Option<(Range<'a>, u8)> {
    const NAME: &str = "clusterNetwork";
    let Some(list) = section.get_either(NAME, "clusterNetworks") else {
        return Some((default_range(section, NAME, net(10, 128, 14)), DEFAULT_HOST_PREFIX));
    };
    only_one(list, |item| {
        let entry = item.section(&["cidr", "hostPrefix", "hostSubnetLength"])?;
        let range = range(entry.require("cidr", "10.128.0.0/14")?, NAME);
        let is_ipv6 = entry.get("cidr").is_some_and(is_ipv6);
        let given = entry.get_either("hostPrefix", "hostSubnetLength").filter(|_| !is_ipv6);
        let host_prefix = match given {
            None => DEFAULT_HOST_PREFIX,
            Some(bits) if entry.get("hostPrefix").is_none() => 32 - bits.number(4..=24)?,
            Some(prefix) => prefix.number(8..=28)?,
        };
        let (range, field) = (range?, given.unwrap_or(item));
        let length = range.net.prefix_len();
        if host_prefix < length {
            let message = format!(
                "each host's share, a /{host_prefix}, is larger than the whole of {}",
                range.net
            );
            return field
                .refuse(message, format!("set hostPrefix above {length}, or widen the network"));
        }
        if host_prefix - length > 16 {
            let message = "Kubernetes cannot split a network into more than 65536 shares";
            return field.refuse(
                message,
                format!("set hostPrefix to {} or less, or narrow the network", length + 16),
            );
        }
        if host_prefix > 25 {
            let pods = (1u32 << (32 - host_prefix)) - 3;
            field.warn(
                format!("a /{host_prefix} leaves each host addresses for only {pods} pods"),
                "use a /25 or larger",
            );
        }
        Some((range, host_prefix))
    })
}

fn service_network<'a>(section: &Section<'a>) -> Option<Range<'a>> {
    const NAME: &str = "serviceNetwork";
    let range = match section.get_either(NAME, "serviceCIDR") {
        None => default_range(section, NAME, net(172, 30, 16)),
        Some(old) if section.get(NAME).is_none() => range(old, NAME)?,
        Some(list) => only_one(list, |item| range(item, NAME))?,
    };
    match range.net.prefix_len() {
        ..12 => range.field.error(
            format!("{} is wider than Kubernetes allows", range.net),
            "use a /12 or smaller",
        ),
        29.. => range.field.error(
            format!(
                "{} is too small: the API takes its first address and DNS its tenth",
                range.net
            ),
            "use a /28 or larger, such as a /16",
        ),
        _ => {}
    }
    Some(range)
}

fn only_one<'a, T>(list: &Field<'a>, read: impl Fn(&Field<'a>) -> Option<T>) -> Option<T> {
    let mut found = None;
    for item in list.items()? {
        match read(&item) {
            Some(_) if found.is_some() => {
                item.error("only one network is supported here", "keep one that is large enough")
            }
            Some(value) => found = Some(value),
            None => {}
        }
    }
    found
}

fn is_ipv6(field: &Field) -> bool {
    matches!(field.value(), crate::yaml::Value::Scalar(text) if text.trim().parse::<Ipv6Net>().is_ok())
}

fn range<'a>(field: &Field<'a>, name: &'static str) -> Option<Range<'a>> {
    if is_ipv6(field) {
        return field.invalid(
            "is IPv6, and Garboard supports only IPv4",
            "remove it, or write an IPv4 network",
        );
    }
    // The standard library's parser refuses leading zeros, which some programs read as octal.
    let parse = |text: &str| {
        let (address, prefix) = text.split_once('/')?;
        Ipv4Net::new(address.parse().ok()?, prefix.parse().ok()?).ok()
    };
    let Some(net) = parse(field.text()?) else {
        return field.invalid(
            "is not a network",
            "write an address and a prefix length, such as 10.0.0.0/16",
        );
    };
    if net != net.trunc() {
        return field.invalid("has host bits set", format!("write {}", net.trunc()));
    }
    if let Some(reserved) = reserved_range(net) {
        return field.invalid(
            &format!("overlaps {reserved}"),
            "choose a private range, such as one in 10.0.0.0/8",
        );
    }
    Some(Range { name, net, field: field.clone(), is_default: false })
}

fn check_overlaps(ranges: &[&Range]) {
    for (index, later) in ranges.iter().enumerate() {
        if later.name != "machineNetwork" && overlap(later.net, net(172, 17, 16)) {
            let message = format!(
                "{} overlaps 172.17.0.0/16, which Docker takes on a host that has it",
                later.net
            );
            later.field.warn(message, "choose another range if any host runs Docker");
        }
        for earlier in ranges[..index].iter().filter(|earlier| overlap(earlier.net, later.net)) {
            let (blamed, other) =
                if later.is_default { (earlier, later) } else { (later, earlier) };
            let place = if other.is_default {
                String::new()
            } else {
                format!(" on line {}", other.field.line())
            };
            blamed.field.error(
                format!("{} overlaps {other}{place}", blamed.net),
                format!("change this network or {}, so that they share no address", other.name),
            );
        }
    }
}

fn check_host_addresses(chosen: &Chosen, machines: &[Range], inner: &[&Range]) {
    for listed in &chosen.hosts {
        let (address, field) = (listed.host.address, &listed.address_field);
        if let Some(range) = inner.iter().find(|range| range.net.contains(&address)) {
            field.error(
                format!("{address} is inside {range}"),
                format!("set networking.{} to a range that no host uses", range.name),
            );
        } else if !machines.is_empty() && !machines.iter().any(|range| range.net.contains(&address))
        {
            field.error(
                format!("{address} is outside every machineNetwork"),
                "correct it, or add its network to networking.machineNetwork",
            );
        }
    }
}

fn check_shares(range: &Range, host_prefix: u8, replicas: Replicas) {
    let shares = 1u32 << (host_prefix - range.net.prefix_len());
    let hosts = replicas.control_plane + replicas.workers;
    if shares < hosts {
        range.field.error(
            format!("{range} has a /{host_prefix} for only {shares} of the {hosts} hosts"),
            "widen networking.clusterNetwork, or raise its hostPrefix",
        );
    }
}

fn check_room_for_guests(range: &Range, workers: u32) {
    let needed = FIRST_WORKER + u64::from(workers) + 1; // the last address is for broadcast
    if needed > 1 << (32 - range.net.prefix_len()) {
        range.field.error(
            format!("{range} is too small: workers take addresses from its {FIRST_WORKER}th on, and there are {workers}"),
            format!("use a /{} or larger", 32 - needed.next_power_of_two().ilog2()),
        );
    }
}
