//! `platform.openstack`, with OpenShift's fields.

use std::net::Ipv4Addr;

use super::cloud::{is_internal, refuse_unsupported};
use crate::field::{Field, Section};
use crate::{CinderVolume, OpenStackMachines, OpenStackPlatform, ServerGroupPolicy};

pub const KEYS: &[&str] = &[
    "cloud",
    "region",
    "externalNetwork",
    "externalDNS",
    "machinesSubnet",
    "apiFloatingIP",
    "ingressFloatingIP",
    "clusterOSImage",
    "defaultMachinePlatform",
    "loadBalancer",
    "computeFlavor",
    "lbFloatingIP",
    "apiVIP",
    "ingressVIP",
    "octaviaSupport",
    "trunkSupport",
];

/// OpenShift has these, and Garboard refuses them by name.
pub const UNSUPPORTED: &[&str] =
    &["clusterOSImageProperties", "controlPlanePort", "dnsRecordsType"];

const POOL_KEYS: &[&str] =
    &["type", "zones", "rootVolume", "serverGroupPolicy", "additionalSecurityGroupIDs"];
const UNSUPPORTED_IN_POOL: &[&str] = &["additionalNetworkIDs"];

/// `pools` has each pool's name, and its own `platform.openstack` if it has one.
pub fn read(
    top: &Section,
    section: &Section,
    pools: &[(String, Option<Field>)],
) -> Option<OpenStackPlatform> {
    refuse_unsupported(section, UNSUPPORTED);
    check_fixed_choices(section);
    check_network(top, section);
    let api_floating_ip = section.get_either("apiFloatingIP", "lbFloatingIP").and_then(address);
    let ingress_floating_ip = section.read("ingressFloatingIP", |field| match address(field)? {
        same if Some(same) == api_floating_ip => {
            field.refuse("the API has this address", "give the router another")
        }
        other => Some(other),
    });
    let built_in = OpenStackMachines {
        flavor: section.read("computeFlavor", name).unwrap_or_default(),
        ..Default::default()
    };
    let default = machines(section.get("defaultMachinePlatform"), built_in);
    let pools = Vec::from_iter(
        pools.iter().map(|(name, field)| (name.clone(), machines(field.as_ref(), default.clone()))),
    );
    if let Some((pool, _)) = pools.iter().find(|(_, machines)| machines.flavor.is_empty()) {
        section.whole.error(
            format!("the pool {pool} has no flavour"),
            "write, for example, `defaultMachinePlatform: {type: m1.xlarge}`",
        );
    }
    Some(OpenStackPlatform {
        cloud: section.read("cloud", name),
        region: section.read("region", name),
        external_network: section.read("externalNetwork", name),
        external_dns: section.read("externalDNS", |list| list.each(address)).unwrap_or_default(),
        machines_subnet: section.read("machinesSubnet", uuid),
        api_floating_ip,
        ingress_floating_ip,
        insists_on_virtual_addresses: ["apiVIPs", "apiVIP", "ingressVIPs", "ingressVIP"]
            .iter()
            .any(|key| section.get(key).is_some()),
        image: section.read("clusterOSImage", image),
        pools: pools.into_iter().collect(),
    })
}

fn check_fixed_choices(section: &Section) {
    for (key, why) in [
        ("octaviaSupport", "the cloud's catalogue says whether it has Octavia"),
        ("trunkSupport", "only Kuryr needed trunks"),
    ] {
        section
            .get(key)
            .inspect(|field| field.warn(format!("this is ignored: {why}"), "remove it"));
    }
    if let Some(balancer) = section.read("loadBalancer", |field| field.section(&["type"]))
        && let Some(kind) = balancer.get("type")
        && kind.choice(&["OpenShiftManagedDefault", "UserManaged"]) == Some("UserManaged")
    {
        kind.error(
            "Garboard does not support a load balancer of your own on OpenStack",
            "remove it",
        );
    }
    if let Some(field) = section.get("loadBalancerPool") {
        field.error("on OpenStack, Services get their addresses from Octavia", "remove it");
    }
}

fn check_network(top: &Section, section: &Section) {
    let has_subnet = section.get("machinesSubnet").is_some();
    if !has_subnet {
        section.require("externalNetwork", "public");
    } else if let Some(field) = section.get("externalDNS") {
        field.error(
            "a subnet of your own keeps its name servers",
            "set them on the subnet, and remove this",
        );
    }
    if top.read("publish", |field| {
        is_internal(field, has_subnet, "platform.openstack.machinesSubnet")
    }) == Some(true)
    {
        for field in ["externalNetwork", "apiFloatingIP", "lbFloatingIP", "ingressFloatingIP"]
            .iter()
            .filter_map(|key| section.get(key))
        {
            field.error(
                "an internal cluster has no floating address",
                "remove it, or write `publish: External`",
            );
        }
    }
}

fn name(field: &Field) -> Option<String> {
    field.text().map(String::from)
}

fn address(field: &Field) -> Option<Ipv4Addr> {
    field
        .text()?
        .parse()
        .ok()
        .or_else(|| field.invalid("is not an IPv4 address", "write one such as 192.0.2.10"))
}

fn uuid(field: &Field) -> Option<String> {
    let text = field.text()?;
    let is_uuid = text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
    if is_uuid {
        Some(text.to_lowercase())
    } else {
        field.invalid("is not an id", "write the UUID that the `openstack` client lists")
    }
}

fn image(field: &Field) -> Option<String> {
    match name(field)? {
        url if url.contains("://") => field.refuse(
            "Garboard does not upload an image",
            "upload Debian 13 to Glance, and write its name",
        ),
        name => Some(name),
    }
}

/// What `field` leaves out is taken from `default`.
fn machines(field: Option<&Field>, default: OpenStackMachines) -> OpenStackMachines {
    let Some(section) = field.and_then(|it| it.section(&[POOL_KEYS, UNSUPPORTED_IN_POOL].concat()))
    else {
        return default;
    };
    refuse_unsupported(&section, UNSUPPORTED_IN_POOL);
    // OpenShift writes one empty name for Nova's choice.
    let zones = section
        .read("zones", |list| list.each(name))
        .map(|all| all.into_iter().filter(|it| !it.is_empty()).collect());
    OpenStackMachines {
        flavor: section.read("type", name).unwrap_or(default.flavor),
        zones: zones.unwrap_or(default.zones),
        root_volume: section.read("rootVolume", root_volume).or(default.root_volume),
        policy: section.read("serverGroupPolicy", policy).unwrap_or(default.policy),
        security_groups: section
            .read("additionalSecurityGroupIDs", |list| list.each(uuid))
            .unwrap_or(default.security_groups),
    }
}

fn policy(field: &Field) -> Option<ServerGroupPolicy> {
    let name = field.choice(&ServerGroupPolicy::ALL.map(ServerGroupPolicy::name))?;
    ServerGroupPolicy::ALL.into_iter().find(|it| it.name() == name)
}

fn root_volume(field: &Field) -> Option<CinderVolume> {
    let section = field.section(&["size", "types", "type", "zones"])?;
    refuse_unsupported(&section, &["zones"]);
    let volume_type =
        section.get_either("types", "type").and_then(|field| match section.get("types") {
            Some(list) => match &list.items()?[..] {
                [only] => name(only),
                _ => list.refuse("Garboard does not support a type for each zone", "keep one"),
            },
            None => name(field),
        });
    Some(CinderVolume {
        size_gib: section.require("size", "100")?.number(16..=16384)?,
        volume_type,
    })
}
