//! `platform.aws`, with OpenShift's fields.

mod machines;

use std::collections::BTreeMap;

use super::cloud::{endpoints, is_internal, refuse_unsupported};
use crate::field::{Field, Section};
use crate::{AwsMachines, AwsPlatform};

pub const KEYS: &[&str] = &[
    "region",
    "amiID",
    "defaultMachinePlatform",
    "hostedZone",
    "lbType",
    "propagateUserTags",
    "serviceEndpoints",
    "subnets",
    "userTags",
    "vpc",
];

/// OpenShift has these, and Garboard refuses them by name.
pub const UNSUPPORTED: &[&str] = &[
    "bestEffortDeleteIgnition",
    "hostedZoneRole",
    "preserveBootstrapIgnition",
    "publicIpv4Pool",
    "userProvisionedDNS",
];

const SERVICES: [&str; 7] =
    ["ec2", "elasticloadbalancing", "iam", "route53", "s3", "servicequotas", "sts"];
const OTHER_PARTITIONS: [&str; 5] = ["cn-", "us-gov-", "us-iso", "eu-iso", "eusc-"];
/// AWS allows 50, and Garboard adds its own.
const MOST_TAGS: usize = 40;

/// `pools` has each pool's name, and its own `platform.aws` if it has one.
pub fn read(
    top: &Section,
    section: &Section,
    pools: &[(String, Option<Field>)],
) -> Option<AwsPlatform> {
    refuse_unsupported(section, UNSUPPORTED);
    check_fixed_choices(section);
    let region = section.require("region", "us-east-1").and_then(region);
    let subnets = subnets(section);
    let hosted_zone = section.read("hostedZone", |field| hosted_zone(field, &subnets));
    let is_internal = top
        .read("publish", |field| is_internal(field, !subnets.is_empty(), "platform.aws.subnets"))
        .unwrap_or(false);
    let user_tags = section.read("userTags", tags).unwrap_or_default();
    let service_endpoints =
        section.read("serviceEndpoints", |field| endpoints(field, &SERVICES)).unwrap_or_default();

    let image = section.read("amiID", |field| id(field, "ami"));
    let (region, built_in) = (region?, AwsMachines { image, ..AwsMachines::default() });
    let default = machines::read(section.get("defaultMachinePlatform"), built_in, &region, false);
    let pool = |(name, field): &(String, Option<Field>)| {
        (name.clone(), machines::read(field.as_ref(), default.clone(), &region, name != "master"))
    };
    Some(AwsPlatform {
        pools: pools.iter().map(pool).collect(),
        region,
        user_tags,
        subnets,
        hosted_zone,
        service_endpoints,
        is_internal,
    })
}

fn check_fixed_choices(section: &Section) {
    if let Some(field) = section.get("lbType")
        && field.choice(&["NLB", "Classic"]) == Some("Classic")
    {
        field.error("Garboard makes network load balancers only", "write NLB");
    }
    if let Some(field) = section.get("propagateUserTags")
        && field.boolean() == Some(false)
    {
        field.error("all that the cluster makes gets userTags", "remove it");
    }
}

fn region(field: &Field) -> Option<String> {
    let name = field.dns_name(32)?;
    if OTHER_PARTITIONS.iter().any(|prefix| name.starts_with(prefix)) {
        return field.invalid("is not in AWS's commercial partition", "choose a region that is");
    }
    match name.split('-').collect::<Vec<_>>()[..] {
        [_, _, number] if number.parse::<u8>().is_ok() => Some(name),
        _ => field.invalid("is not a region", "write one such as us-east-1"),
    }
}

/// Such as `subnet-0b08…`.
fn id(field: &Field, prefix: &str) -> Option<String> {
    let text = field.text()?;
    let digits = text.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-'));
    match digits.is_some_and(|it| it.len() >= 8 && it.bytes().all(|b| b.is_ascii_hexdigit())) {
        true => Some(text.into()),
        false => field.invalid("is not such an id", format!("write one such as {prefix}-0123abcd")),
    }
}

/// Since OpenShift 4.19 they are under `vpc`.
fn subnets(section: &Section) -> Vec<String> {
    let entry = |item: &Field| {
        let entry = item.section(&["id", "roles"])?;
        refuse_unsupported(&entry, &["roles"]);
        id(entry.require("id", "subnet-0123abcd")?, "subnet")
    };
    let of_vpc = |vpc: &Field| vpc.section(&["subnets"])?.get("subnets")?.each(entry);
    let found = match section.get_either("vpc", "subnets") {
        Some(vpc) if section.get("vpc").is_some() => of_vpc(vpc),
        list => list.and_then(|list| list.each(|item| id(item, "subnet"))),
    };
    found.unwrap_or_default()
}

fn hosted_zone(field: &Field, subnets: &[String]) -> Option<String> {
    let id = field.text()?.trim_start_matches("/hostedzone/");
    if subnets.is_empty() {
        field.refuse("a zone of your own needs a VPC of your own", "add platform.aws.subnets")
    } else if id.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()) {
        Some(id.into())
    } else {
        field.invalid("is not a zone's id", "write one such as Z0123456789ABC")
    }
}

fn tags(field: &Field) -> Option<BTreeMap<String, String>> {
    let pairs = field.pairs()?;
    if pairs.len() > MOST_TAGS {
        return field.refuse(format!("there are more than {MOST_TAGS} tags"), "remove some");
    }
    // IAM and S3 take fewer characters than EC2.
    let is_plain =
        |text: &str| text.chars().all(|c| c.is_alphanumeric() || " _.:/=+-@".contains(c));
    let tag = |(key, field): &(&str, Field)| {
        let value = field.text()?;
        let reserved = ["aws:", "kubernetes.io/", "garboard.io/"];
        if *key == "Name" || reserved.iter().any(|it| key.to_lowercase().starts_with(it)) {
            field.refuse("AWS or Garboard sets this tag", "choose another key")
        } else if key.len() > 128 || value.len() > 256 || !is_plain(key) || !is_plain(value) {
            field.refuse(
                "AWS would refuse this tag",
                "use up to 128 and 256 letters, digits, spaces and _.:/=+-@",
            )
        } else {
            Some((key.to_string(), value.to_owned()))
        }
    };
    pairs.iter().map(tag).collect::<Vec<_>>().into_iter().collect()
}
