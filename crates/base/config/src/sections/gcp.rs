//! `platform.gcp` and a pool's, with OpenShift's fields.

use std::collections::BTreeMap;

use super::cloud::{endpoints, is_internal, refuse_unsupported};
use crate::field::{Field, Section};
use crate::{GcpMachines, GcpNetwork, GcpPlatform};

pub const KEYS: &[&str] = &[
    "projectID",
    "region",
    "network",
    "controlPlaneSubnet",
    "computeSubnet",
    "defaultMachinePlatform",
    "serviceEndpoints",
    "userLabels",
];

/// OpenShift has these, and Garboard refuses them by name.
pub const UNSUPPORTED: &[&str] = &[
    "dns",
    "endpoint",
    "firewallRulesManagement",
    "licenses",
    "networkProjectID",
    "userProvisionedDNS",
    "userTags",
];

const POOL_KEYS: &[&str] = &["type", "zones", "osDisk", "osImage", "secureBoot", "tags"];
const POOL_UNSUPPORTED: &[&str] = &["confidentialCompute", "onHostMaintenance", "serviceAccount"];
const SERVICES: [&str; 5] = ["Compute", "CloudResourceManager", "DNS", "IAM", "Storage"];
/// OpenShift's limit, which leaves room for the cluster's own.
const MOST_LABELS: usize = 32;

pub fn read(
    top: &Section,
    section: &Section,
    pools: &[(String, Option<Field>)],
) -> Option<GcpPlatform> {
    refuse_unsupported(section, UNSUPPORTED);
    let project_id = section.require("projectID", "my-project").and_then(name);
    let region = section.require("region", "us-central1").and_then(region);
    let network = network(section);
    let is_brought = section.get("network").is_some();
    let is_internal = top
        .read("publish", |field| is_internal(field, is_brought, "platform.gcp.network"))
        .unwrap_or(false);
    let user_labels = section.read("userLabels", labels).unwrap_or_default();
    let service_endpoints =
        section.read("serviceEndpoints", |field| endpoints(field, &SERVICES)).unwrap_or_default();

    let region = region?;
    let default = machines(section.get("defaultMachinePlatform"), GcpMachines::default(), &region);
    let pool = |(name, field): &(String, Option<Field>)| {
        (name.clone(), machines(field.as_ref(), default.clone(), &region))
    };
    let pools = pools.iter().map(pool).collect();
    Some(GcpPlatform {
        project_id: project_id?,
        region,
        user_labels,
        network,
        service_endpoints,
        is_internal,
        pools,
    })
}

/// As Compute Engine names all things.
fn name(field: &Field) -> Option<String> {
    match field.dns_name(63)? {
        name if name.starts_with(|c: char| c.is_ascii_lowercase()) && !name.contains('.') => {
            Some(name)
        }
        _ => field.invalid(
            "is not a name that GCP takes",
            "start with a letter, and use letters, digits and '-'",
        ),
    }
}

fn region(field: &Field) -> Option<String> {
    match name(field)? {
        name if name.contains('-') && name.ends_with(|c: char| c.is_ascii_digit()) => Some(name),
        _ => field.invalid("is not a region", "write one such as us-central1"),
    }
}

/// All three fields, or none.
fn network(section: &Section) -> Option<GcpNetwork> {
    let keys = ["network", "controlPlaneSubnet", "computeSubnet"];
    keys.iter().find_map(|key| section.get(key))?;
    let [network, control_plane, compute] =
        keys.map(|key| section.require(key, "its-name").and_then(name));
    Some(GcpNetwork {
        name: network?,
        control_plane_subnet: control_plane?,
        compute_subnet: compute?,
    })
}

fn labels(field: &Field) -> Option<BTreeMap<String, String>> {
    let is_plain = |text: &str| {
        text.len() <= 63
            && text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    let mut found = BTreeMap::new();
    field.each(|item| {
        let entry = item.section(&["key", "value"])?;
        let (key, value) = (entry.require("key", "team")?.text()?, entry.require("value", "platform")?.text()?);
        if !key.starts_with(|c: char| c.is_ascii_lowercase()) || !is_plain(key) || !is_plain(value) {
            item.refuse("GCP would refuse this label", "use up to 63 lower-case letters, digits, '-' and '_', and start the key with a letter")
        } else if ["kubernetes-io", "openshift-io", "garboard-"].iter().any(|it| key.starts_with(it)) {
            item.refuse("the cluster sets labels with such keys", "choose another key")
        } else if found.insert(key.to_owned(), value.to_owned()).is_some() {
            item.refuse("this key has a value already", "keep one")
        } else {
            Some(())
        }
    })?;
    match found.len() {
        ..=MOST_LABELS => Some(found),
        _ => field.refuse(format!("there are more than {MOST_LABELS} labels"), "remove some"),
    }
}

/// What `field` leaves out is taken from `default`.
fn machines(field: Option<&Field>, default: GcpMachines, region: &str) -> GcpMachines {
    let Some(section) = field.and_then(|it| it.section(&[POOL_KEYS, POOL_UNSUPPORTED].concat()))
    else {
        return default;
    };
    refuse_unsupported(&section, POOL_UNSUPPORTED);
    let disk =
        section.read("osDisk", |it| it.section(&["diskType", "diskSizeGB", "encryptionKey"]));
    let disk = disk.as_ref().inspect(|disk| refuse_unsupported(disk, &["encryptionKey"]));
    let disk_type = disk.and_then(|disk| {
        disk.get("diskType")?.choice(&[
            "pd-ssd",
            "pd-balanced",
            "pd-standard",
            "hyperdisk-balanced",
        ])
    });
    let secure_boot = section.read("secureBoot", |it| it.choice(&["Enabled", "Disabled"]));
    GcpMachines {
        zones: section
            .read("zones", |list| list.each(|item| zone(item, region)))
            .unwrap_or(default.zones),
        machine_type: section.read("type", name).unwrap_or(default.machine_type),
        image: section.read("osImage", image).or(default.image),
        disk_type: disk_type.map_or(default.disk_type, String::from),
        disk_size_gb: disk
            .and_then(|disk| disk.read("diskSizeGB", disk_size))
            .unwrap_or(default.disk_size_gb),
        tags: section.read("tags", |list| list.each(name)).unwrap_or(default.tags),
        secure_boot: secure_boot.map_or(default.secure_boot, |it| it == "Enabled"),
        is_spot: false,
    }
}

/// OpenShift writes 0 for none.
fn disk_size(field: &Field) -> Option<u32> {
    (field.text()? != "0").then(|| field.number(16..=65536))?
}

fn zone(field: &Field, region: &str) -> Option<String> {
    let name = name(field)?;
    match name.strip_prefix(region).map(str::as_bytes) {
        Some([b'-', b'a'..=b'z']) => Some(name),
        _ => field.invalid(
            &format!("is not a zone of {region}"),
            format!("write one such as {region}-b"),
        ),
    }
}

fn image(field: &Field) -> Option<String> {
    let section = field.section(&["project", "name"])?;
    let [project, image] =
        ["project", "name"].map(|key| section.require(key, "its-name").and_then(name));
    Some(format!("projects/{}/global/images/{}", project?, image?))
}
