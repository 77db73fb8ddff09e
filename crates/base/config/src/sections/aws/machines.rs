//! A pool's `platform.aws`, and `defaultMachinePlatform`.

use super::id;
use crate::field::Field;
use crate::sections::cloud::refuse_unsupported;
use crate::{AwsMachines, RootVolume, Spot};

const KEYS: &[&str] =
    &["zones", "type", "amiID", "rootVolume", "spotMarketOptions", "metadataService"];
const UNSUPPORTED: &[&str] =
    &["additionalSecurityGroupIDs", "cpuOptions", "hostPlacement", "iamProfile", "iamRole"];

/// What `field` leaves out is taken from `default`.
pub fn read(
    field: Option<&Field>,
    default: AwsMachines,
    region: &str,
    may_be_spot: bool,
) -> AwsMachines {
    let Some(section) = field.and_then(|it| it.section(&[KEYS, UNSUPPORTED].concat())) else {
        return default;
    };
    refuse_unsupported(&section, UNSUPPORTED);
    section.read("metadataService", check_metadata_service);
    let zones = section.read("zones", |list| list.each(|item| zone(item, region)));
    let root_volume = section.read("rootVolume", |it| root_volume(it, &default.root_volume));
    AwsMachines {
        zones: zones.unwrap_or(default.zones),
        instance_type: section.read("type", instance_type).unwrap_or(default.instance_type),
        image: section.read("amiID", |field| id(field, "ami")).or(default.image),
        root_volume: root_volume.unwrap_or(default.root_volume),
        spot: section.written("spotMarketOptions").and_then(|field| spot(field, may_be_spot)),
    }
}

fn zone(field: &Field, region: &str) -> Option<String> {
    let name = field.dns_name(48)?;
    match name.strip_prefix(region).map(str::as_bytes) {
        Some([b'a'..=b'z']) => Some(name),
        _ => field.invalid(
            &format!("is not an availability zone of {region}"),
            format!("write one such as {region}a"),
        ),
    }
}

fn instance_type(field: &Field) -> Option<String> {
    match field.dns_name(48)? {
        name if name.contains('.') => Some(name),
        _ => field.invalid("is not an instance type", "write one such as m6i.xlarge"),
    }
}

fn root_volume(field: &Field, default: &RootVolume) -> Option<RootVolume> {
    let section = field.section(&["size", "type", "iops", "kmsKeyARN", "throughput"])?;
    refuse_unsupported(&section, &["kmsKeyARN", "throughput"]);
    let kind = section.read("type", |field| field.choice(&["gp3", "gp2", "io1", "io2"]));
    let volume = RootVolume {
        size_gib: section.read("size", |it| it.number(16..=16384)).unwrap_or(default.size_gib),
        volume_type: kind.unwrap_or(&default.volume_type).into(),
        // OpenShift writes 0 for none.
        iops: section
            .read("iops", |it| it.number(0..=256_000))
            .filter(|iops| *iops > 0)
            .or(default.iops),
    };
    match (volume.volume_type.as_str(), volume.iops) {
        ("gp2", Some(_)) => field.refuse("a gp2 volume takes no iops", "write type gp3"),
        ("io1" | "io2", None) => field.refuse("this type needs iops", "add iops: 3000"),
        _ => Some(volume),
    }
}

fn spot(field: &Field, is_allowed: bool) -> Option<Spot> {
    if !is_allowed {
        return field.refuse(
            "AWS may take a spot instance back, so only workers can be one",
            "move it to a pool of compute",
        );
    }
    let price = |field: &Field| match field.text()? {
        text if text.parse::<f64>().is_ok_and(|price| price > 0.001) => Some(text.to_owned()),
        _ => field.invalid("is not a price", "write dollars an hour, such as 0.08"),
    };
    Some(Spot { max_price: field.section(&["maxPrice"])?.read("maxPrice", price) })
}

fn check_metadata_service(field: &Field) -> Option<()> {
    let section = field.section(&["authentication"])?;
    let choice = section.get("authentication")?;
    match choice.choice(&["Required", "Optional"])? {
        "Required" => Some(()),
        _ => choice.refuse("every instance requires IMDSv2", "write Required"),
    }
}
