//! Holds the config against the cloud, and settles what the config leaves open. It changes nothing.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use garboard_api::ClusterSpec;
use garboard_config::OpenStackPlatform;
use ipnet::IpNet;

use super::api::Service;
use super::entrances::Entrance;
use super::project::{Found, Project};
use super::resources::firewall::SecurityGroup;
use super::resources::images::{self, Image};
use super::resources::network::{self, Port, Subnet};
use super::resources::servers::{self, Flavor};
use super::resources::{balancers, user_data};

pub struct Survey {
    /// The external network's id.
    pub external: Option<String>,
    pub brought: Option<Found<Subnet>>,
    /// Octavia's provider, if the entrances are its balancers.
    pub octavia: Option<String>,
    pub system: Image,
    /// By pool.
    pub flavors: BTreeMap<String, Flavor>,
}

impl Survey {
    pub async fn of(
        project: &Project,
        settings: &OpenStackPlatform,
        cluster: &ClusterSpec,
    ) -> Result<Self> {
        project.check_is_home().await?;
        let ca = project.api.session().await?.site.ca.as_ref().map_or(0, String::len);
        ensure!(
            ca <= user_data::LONGEST_CA,
            "the cacert is too long for a server's user data: keep only the cloud's own authority in it"
        );
        let external = async {
            match &settings.external_network {
                Some(name) => network::external(project, name).await.map(Some),
                None => Ok(None),
            }
        };
        let (external, brought, octavia, system, flavors) = tokio::try_join!(
            external,
            brought_subnet(project, settings, cluster),
            octavia(project, settings, cluster),
            images::system(project, settings.image.as_deref()),
            flavors(project, settings),
        )?;
        for address in Entrance::ALL.iter().filter_map(|it| it.brought_address(settings)) {
            network::brought_floating(project, address).await?;
        }
        Ok(Self { external, brought, octavia, system, flavors })
    }

    /// keepalived holds the API's address only on a host whose API is ready, and the installer must reach an agent without that.
    pub fn needs_spare_entrance(&self, cluster: &ClusterSpec) -> bool {
        self.octavia.is_none() && cluster.control_plane_replicas > 1
    }
}

async fn brought_subnet(
    project: &Project,
    settings: &OpenStackPlatform,
    cluster: &ClusterSpec,
) -> Result<Option<Found<Subnet>>> {
    let Some(id) = &settings.machines_subnet else { return Ok(None) };
    let subnet = project.get::<Subnet>(id).await.context("machinesSubnet cannot be used")?;
    let is_covered =
        cluster.networking.machine_networks.iter().any(|it| IpNet::V4(*it).contains(&subnet.cidr));
    ensure!(
        is_covered,
        "machinesSubnet is {}, which is not in networking.machineNetwork",
        subnet.cidr
    );
    ensure!(subnet.enable_dhcp, "machinesSubnet has no DHCP");
    for address in
        Entrance::ALL.iter().filter_map(|it| it.virtual_address(&cluster.virtual_addresses()))
    {
        ensure!(
            subnet.cidr.contains(&std::net::IpAddr::V4(address)),
            "the virtual address {address} is not in machinesSubnet, {}",
            subnet.cidr
        );
    }
    Ok(Some(subnet))
}

/// A cluster keeps the kind of entrances that its servers were made with.
async fn octavia(
    project: &Project,
    settings: &OpenStackPlatform,
    cluster: &ClusterSpec,
) -> Result<Option<String>> {
    if settings.insists_on_virtual_addresses {
        return Ok(None);
    }
    let part = Entrance::Api.balancer_part();
    let (provider, port, servers) = tokio::try_join!(
        balancers::provider(project),
        project.find::<Port>(&part),
        servers::owned(project)
    )?;
    match provider {
        None if port.is_some() => bail!(
            "the cluster is behind Octavia's load balancers, which this user can no longer reach"
        ),
        None if cluster.virtual_addresses().api.is_none() => {
            bail!(
                "the cloud has no Octavia with amphorae for this user: give apiVIPs and ingressVIPs a free address of machinesSubnet each"
            )
        }
        provider => Ok(provider.filter(|_| port.is_some() || servers.is_empty())),
    }
}

async fn flavors(
    project: &Project,
    settings: &OpenStackPlatform,
) -> Result<BTreeMap<String, Flavor>> {
    let (all, zones) =
        tokio::try_join!(servers::flavors(project), servers::zones(project, Service::Compute))?;
    let mut flavors = BTreeMap::new();
    for (pool, machines) in &settings.pools {
        if let Some(zone) = machines.zones.iter().find(|it| !zones.contains(it)) {
            bail!("there is no zone {zone}, but only: {}", zones.join(", "));
        }
        for id in &machines.security_groups {
            project
                .get::<SecurityGroup>(id)
                .await
                .context("additionalSecurityGroupIDs cannot be used")?;
        }
        if let Some(volume) = &machines.root_volume {
            check_volume_type(project, volume.volume_type.as_deref())
                .await
                .context("rootVolume cannot be used")?;
        }
        flavors.insert(pool.clone(), servers::flavor(&all, &machines.flavor)?.clone());
    }
    Ok(flavors)
}

async fn check_volume_type(project: &Project, wanted: Option<&str>) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct VolumeType {
        name: String,
    }
    let all: Vec<VolumeType> =
        project.api.list(Service::Volume.get("/types"), "volume_types").await?;
    let names = Vec::from_iter(all.iter().map(|it| it.name.as_str()));
    match wanted.filter(|it| !names.contains(it)) {
        Some(unknown) => bail!("there is no volume type {unknown}, but only: {}", names.join(", ")),
        None => Ok(()),
    }
}
