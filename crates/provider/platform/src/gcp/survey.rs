//! Holds the config against the project, and settles what it leaves open. It only reads.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use garboard_config::{GcpMachines, GcpPlatform};
use ipnet::Ipv4Net;
use serde_json::Value;

use super::api::{items, link, text};
use super::project::{Project, name_of};
use super::resources::dns;
use super::resources::network::{self, Network};

const DEBIAN: &str = "projects/debian-cloud/global/images/family/debian-13";
const DEFAULT_ZONES: usize = 3;

pub struct Survey {
    /// As GCP describes it, with its quotas.
    pub region: Value,
    pub brought: Option<Network>,
    /// Nothing for an internal cluster.
    pub public_zone: Option<String>,
    pub pools: BTreeMap<String, Pool>,
}

pub struct Pool {
    /// With its zones and its image settled.
    pub machines: GcpMachines,
    /// As GCP describes it.
    pub machine_type: Value,
}

impl Survey {
    pub async fn of(
        project: &Project,
        settings: &GcpPlatform,
        machine_networks: &[Ipv4Net],
    ) -> Result<Self> {
        let region = project.require(&project.region()).await?;
        let mut zones: Vec<_> =
            items(&region["zones"]).iter().map(|it| name_of(text(it)).to_owned()).collect();
        zones.sort();
        let pools = settings.pools.iter().map(|(name, machines)| async {
            anyhow::Ok((name.clone(), pool(project, machines, &zones).await?))
        });
        let brought = async {
            let Some(names) = &settings.network else { return Ok(None) };
            network::brought(project, names, machine_networks).await.map(Some)
        };
        let public_zone = async {
            if settings.is_internal {
                return Ok(None);
            }
            let lacking = || {
                format!(
                    "Cloud DNS has no public zone that {} lies in: make one, or write publish: Internal",
                    project.spec.cluster_domain
                )
            };
            dns::public_zone(project).await?.with_context(lacking).map(Some)
        };
        let (pools, brought, public_zone) =
            tokio::try_join!(try_join_all(pools.collect::<Vec<_>>()), brought, public_zone)?;
        Ok(Self { region, brought, public_zone, pools: pools.into_iter().collect() })
    }
}

async fn pool(project: &Project, machines: &GcpMachines, of_region: &[String]) -> Result<Pool> {
    let (kind, region, are_named) =
        (&machines.machine_type, &project.spec.region, !machines.zones.is_empty());
    let (mut zones, mut machine_type) = (Vec::new(), None);
    for zone in if are_named { &machines.zones } else { of_region } {
        ensure!(of_region.contains(zone), "{region} has no zone {zone}");
        let offered = project.get(&project.zonal_link(zone, "machineTypes", kind)).await?;
        ensure!(
            offered.is_some() || !are_named,
            "the machine type {kind} is not offered in {zone}"
        );
        if offered.is_some() && (are_named || zones.len() < DEFAULT_ZONES) {
            zones.push(zone.clone());
            machine_type = offered;
        }
    }
    let machine_type = machine_type
        .with_context(|| format!("the machine type {kind} is not offered in {region}"))?;
    let image = project.require(machines.image.as_deref().unwrap_or(DEBIAN)).await?;
    ensure!(
        image["architecture"] != "ARM64",
        "the image {} is not for amd64",
        text(&image["name"])
    );
    Ok(Pool {
        machines: GcpMachines {
            zones,
            image: Some(link(&image["selfLink"]).into()),
            ..machines.clone()
        },
        machine_type,
    })
}
