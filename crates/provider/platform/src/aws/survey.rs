//! What the account and the region offer, and so where each part of the cluster goes. Nothing here changes anything.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use garboard_config::{AwsMachines, AwsPlatform};
use ipnet::Ipv4Net;
use serde_json::json;

use super::account::{Account, VPC, filter};
use super::api::{Service, Xml};
use super::resources::dns;
use super::resources::instances::Pool;
use super::resources::network::{self, Brought, ZONES_TAG};

const DEBIAN_ACCOUNT: &str = "136693071363";
const DEBIAN_IMAGES: &str = "debian-13-amd64-2*";

pub struct Survey {
    pub zones: Vec<String>,
    pub pools: BTreeMap<String, Pool>,
    pub brought: Option<Brought>,
    /// Nothing for an internal cluster.
    pub public_zone: Option<String>,
    pub has_vpc: bool,
}

impl Survey {
    pub async fn of(
        account: &Account,
        settings: &AwsPlatform,
        networks: &[Ipv4Net],
    ) -> Result<Self> {
        let brought = async {
            match settings.subnets.is_empty() {
                true => Ok(None),
                false => brought(account, settings, networks).await.map(Some),
            }
        };
        let public_zone = async {
            if settings.is_internal {
                return Ok(None);
            }
            let zone = dns::public_zone(account).await?;
            zone.context(
                "Route 53 has no public zone for baseDomain: make one, or set publish: Internal",
            )
            .map(Some)
        };
        let own_vpc = account.name("vpc");
        let (brought, public_zone, offers, images, vpc) = tokio::try_join!(
            brought,
            public_zone,
            offers(account, settings),
            images(account, settings),
            account.named(&VPC, &own_vpc)
        )?;
        let zones = match (&brought, &vpc) {
            (Some(brought), _) => brought.subnets.private.keys().cloned().collect(),
            (_, Some(vpc)) => vpc.tag(ZONES_TAG).split(' ').map(String::from).collect(),
            _ => choose_zones(settings, &offers),
        };
        let mut pools = BTreeMap::new();
        for (name, machines) in &settings.pools {
            let image = &images[&machines.image];
            let zones = zones_of(machines, &zones, &offers)
                .with_context(|| format!("the pool {name} cannot be placed"))?;
            let machines =
                AwsMachines { zones, image: Some(image.required("imageId")?), ..machines.clone() };
            pools.insert(
                name.clone(),
                Pool { machines, root_device: image.required("rootDeviceName")? },
            );
        }
        Ok(Self { zones, pools, brought, public_zone, has_vpc: vpc.is_some() })
    }
}

async fn brought(
    account: &Account,
    settings: &AwsPlatform,
    networks: &[Ipv4Net],
) -> Result<Brought> {
    let brought = network::brought(account, &settings.subnets).await?;
    let subnets = &brought.subnets;
    ensure!(
        !subnets.private.is_empty(),
        "platform.aws.subnets has no private subnet, and the hosts need one"
    );
    if let Some(zone) = subnets
        .private
        .keys()
        .find(|zone| !settings.is_internal && !subnets.public.contains_key(*zone))
    {
        anyhow::bail!(
            "platform.aws.subnets has no public subnet in {zone}: add one, or set publish: Internal"
        );
    }
    if let Some(block) =
        brought.blocks.iter().find(|block| networks.iter().all(|it| !it.contains(*block)))
    {
        anyhow::bail!("the subnet {block} is not in networking.machineNetwork: add it there");
    }
    if let Some(zone) = &settings.hosted_zone {
        dns::check_brought_zone(account, zone, &subnets.vpc).await?;
    }
    Ok(brought)
}

/// For each zone that is available, which of the config's instance types it has.
type Offers = BTreeMap<String, BTreeSet<String>>;

async fn offers(account: &Account, settings: &AwsPlatform) -> Result<Offers> {
    let types: BTreeSet<_> = settings.pools.values().map(|pool| &pool.instance_type).collect();
    let of_zones = json!({"Filter": [filter("zone-type", ["availability-zone"]), filter("state", ["available"])]});
    let of_types =
        json!({"LocationType": "availability-zone", "Filter": [filter("instance-type", types)]});
    let (zones, offerings) = tokio::try_join!(
        account.ec2("DescribeAvailabilityZones", of_zones),
        account.api.list(
            Service::Ec2,
            "DescribeInstanceTypeOfferings",
            of_types,
            "instanceTypeOfferingSet"
        ),
    )?;
    let offered = |zone: &Xml| {
        let name = zone.text("zoneName");
        let there = offerings.iter().filter(|it| it.text("location") == name);
        (name.to_owned(), there.map(|it| it.text("instanceType").to_owned()).collect())
    };
    Ok(zones.items("availabilityZoneInfo").iter().map(offered).collect())
}

/// Those that the config names, and then those that offer the most of its types.
fn choose_zones(settings: &AwsPlatform, offers: &Offers) -> Vec<String> {
    let named = settings.named_zones();
    let mut others: Vec<_> = offers.iter().filter(|(zone, _)| !named.contains(zone)).collect();
    others.sort_by_key(|(_, types)| std::cmp::Reverse(types.len()));
    let all = named.iter().copied().chain(others.into_iter().map(|(zone, _)| zone));
    let chosen: BTreeSet<_> = all.take(settings.zone_count()).cloned().collect();
    chosen.into_iter().collect()
}

fn zones_of(machines: &AwsMachines, of_cluster: &[String], offers: &Offers) -> Result<Vec<String>> {
    let kind = &machines.instance_type;
    let is_offered = |zone: &&String| offers.get(*zone).is_some_and(|types| types.contains(kind));
    for zone in &machines.zones {
        ensure!(offers.contains_key(zone), "this account has no zone {zone} that is available");
        ensure!(
            of_cluster.contains(zone),
            "the cluster has no subnet in {zone}, only in {}",
            of_cluster.join(", ")
        );
        ensure!(is_offered(&zone), "the instance type {kind} is not offered in {zone}");
    }
    let wanted = if machines.zones.is_empty() { of_cluster } else { &machines.zones };
    let zones: Vec<_> = wanted.iter().filter(is_offered).cloned().collect();
    ensure!(
        !zones.is_empty(),
        "the instance type {kind} is not offered in {}",
        of_cluster.join(", ")
    );
    Ok(zones)
}

/// By the config's `amiID`.
async fn images(
    account: &Account,
    settings: &AwsPlatform,
) -> Result<BTreeMap<Option<String>, Xml>> {
    let mut images = BTreeMap::new();
    for wanted in BTreeSet::from_iter(settings.pools.values().map(|pool| pool.image.clone())) {
        let parameters = match &wanted {
            Some(id) => json!({"ImageId": [id]}),
            None => {
                json!({"Owner": [DEBIAN_ACCOUNT], "Filter": [filter("name", [DEBIAN_IMAGES]), filter("state", ["available"])]})
            }
        };
        let found =
            account.api.list(Service::Ec2, "DescribeImages", parameters, "imagesSet").await?;
        let newest =
            found.into_iter().max_by(|a, b| a.text("creationDate").cmp(b.text("creationDate")));
        let image = newest.with_context(|| {
            format!(
                "{} has no image {}: set platform.aws.amiID",
                account.spec.region,
                wanted.as_deref().unwrap_or("of Debian 13")
            )
        })?;
        ensure!(
            image.text("architecture") == "x86_64",
            "the image {} is not for amd64",
            image.text("imageId")
        );
        images.insert(wanted, image);
    }
    Ok(images)
}
