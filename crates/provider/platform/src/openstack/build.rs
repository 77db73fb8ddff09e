//! Makes the infrastructure. The release goes up while the network is made, and the balancers come up while the servers do.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use garboard_api::{Member, OpenStackSpec};
use garboard_assets::Record;
use garboard_config::OpenStackPlatform;
use garboard_pki::ClusterKeys;
use jiff::{SignedDuration, Timestamp};

use super::api::of_fault;
use super::entrances::Entrance;
use super::hosts::{self, Launch, Order};
use super::project::{Found, Project};
use super::resources::credentials::Access;
use super::resources::firewall::{self, GROUPS, Groups};
use super::resources::network::{self, Exposure, MAIN, Port, PortOrder, Subnet};
use super::resources::servers::{self, Server};
use super::resources::{balancers, images};
use super::survey::Survey;
use crate::Progress;
use crate::cloud::boot::Archives;
use crate::cloud::fleet::Spread;
use crate::cloud::waiting::wait_for;

/// The part of the floating address that leads straight to the first control-plane host.
pub const SPARE: &str = "agent";
/// A server must still have this long to fetch its bundle.
const FETCHING: SignedDuration = SignedDuration::from_mins(10);

pub struct Build<'a> {
    pub project: &'a Project,
    pub record: &'a Record,
    pub spec: &'a OpenStackSpec,
    pub survey: Survey,
    /// For each thing that OpenStack takes its time over.
    pub patience: Duration,
    pub progress: Progress<'a>,
}

/// What `run` makes of nothing, besides the hosts.
pub fn describe(
    project: &Project,
    record: &Record,
    settings: &OpenStackPlatform,
    survey: &Survey,
) -> Vec<String> {
    let (cluster, mut parts) = (&record.cluster, Vec::new());
    if let (None, Some(cidr), Some(external)) =
        (&survey.brought, cluster.networking.machine_networks.first(), &settings.external_network)
    {
        parts.push(format!(
            "the network {} with {cidr}, and its router to {external}",
            project.name(MAIN)
        ));
    }
    parts.extend(
        GROUPS.map(|group| format!("the security group {}", project.name(&group.to_string()))),
    );
    for entrance in Entrance::ALL {
        let (name, address) =
            (entrance.record(cluster), entrance.virtual_address(&cluster.virtual_addresses()));
        parts.extend(address.map(|it| format!("a port that reserves the virtual address {it}")));
        parts.extend(
            survey
                .octavia
                .as_ref()
                .map(|_| format!("the load balancer {}", project.name(&entrance.balancer_part()))),
        );
        parts.extend(match exposure(entrance, settings, survey) {
            Exposure::Brought(address) => {
                Some(format!("your floating address {address} lead to {name}"))
            }
            Exposure::New(_) => Some(format!("a floating address for {name}")),
            Exposure::None => None,
        });
    }
    if survey.needs_spare_entrance(cluster) && survey.external.is_some() {
        parts.push("a floating address for the first control-plane host".into());
    }
    parts.push("two application credentials: one for the cluster's operators, and one that can only download images".into());
    parts.push(
        "private images that hold the release, and each host's bundle until it has joined".into(),
    );
    for ((pool, machines), flavor) in settings.pools.iter().zip(survey.flavors.values()) {
        let volume = machines
            .root_volume
            .as_ref()
            .map(|it| format!(" on a volume of {} GiB", it.size_gib))
            .unwrap_or_default();
        let (image, policy) =
            (survey.system.name.as_ref().unwrap_or(&survey.system.id), machines.policy.name());
        parts.push(format!(
            "each host of {pool} a {} from {image}{volume}, in a server group with {policy}",
            flavor.name
        ));
    }
    parts
}

pub fn exposure<'a>(
    entrance: Entrance,
    settings: &OpenStackPlatform,
    survey: &'a Survey,
) -> Exposure<'a> {
    let new = survey.external.as_deref().map_or(Exposure::None, Exposure::New);
    entrance.brought_address(settings).map_or(new, Exposure::Brought)
}

impl Build<'_> {
    /// Returns the record's hosts, with their addresses.
    pub async fn run(
        &self,
        release: &garboard_release::Release,
        keys: &ClusterKeys,
    ) -> Result<Vec<Member>> {
        let (project, cluster) = (self.project, &self.record.cluster);
        project.make_home().await?;
        // This is what a cloud is most likely to refuse.
        let access = Access::ensure(project, keys).await?;
        access.check_boot().await?;
        let (made, release) =
            tokio::try_join!(Box::pin(self.network()), Box::pin(self.upload(release)))?;
        let subnet =
            made.as_ref().or(self.survey.brought.as_ref()).context("the cluster has no subnet")?;
        firewall::authorize(project, cluster.networking.network_type, subnet.cidr, self.patience)
            .await?;
        // Before any other port can take a virtual address, and before a server would settle the kind of entrance.
        let (api, ingress) = (
            self.entrance_port(Entrance::Api, subnet).await?,
            self.entrance_port(Entrance::Ingress, subnet).await?,
        );

        let (groups, system) = (&Groups::ensure(project).await?, &self.survey.system);
        let launch = Launch {
            project,
            spec: self.spec,
            cluster,
            access: &access,
            subnet,
            groups,
            system,
            release: &release,
            patience: self.patience,
        };
        let (hosts, ..) = tokio::try_join!(
            Box::pin(self.hosts(&launch)),
            Box::pin(self.entrance(Entrance::Api, subnet, &api)),
            Box::pin(self.entrance(Entrance::Ingress, subnet, &ingress)),
        )?;
        self.spare_entrance().await?;
        Ok(hosts)
    }

    /// Nothing if the user has brought one.
    async fn network(&self) -> Result<Option<Found<Subnet>>> {
        let (cluster, survey) = (&self.record.cluster, &self.survey);
        let (None, Some(external), Some(cidr)) =
            (&survey.brought, &survey.external, cluster.networking.machine_networks.first())
        else {
            return Ok(None);
        };
        let kept_free = Vec::from_iter(
            Entrance::ALL.iter().filter_map(|it| it.virtual_address(&cluster.virtual_addresses())),
        );
        let subnet =
            network::make_subnet(self.project, *cidr, &kept_free, &self.spec.platform.external_dns)
                .await?;
        network::route(self.project, &subnet, external).await?;
        (self.progress)("The network is ready".into());
        Ok(Some(subnet))
    }

    async fn upload(&self, release: &garboard_release::Release) -> Result<images::Release> {
        let software = self.record.cluster.software()?;
        if let Some(present) = images::release(self.project, software).await? {
            return Ok(present);
        }
        images::upload(self.project, software, &Archives::pack(release).await?).await?;
        (self.progress)("The release is in Glance".into());
        images::release(self.project, software)
            .await?
            .context("Glance does not list the release that it has taken")
    }

    /// The port that clients from outside are led to.
    async fn entrance_port(
        &self,
        entrance: Entrance,
        subnet: &Found<Subnet>,
    ) -> Result<Found<Port>> {
        let mut port = None;
        if let Some(address) = entrance.virtual_address(&self.record.cluster.virtual_addresses()) {
            let order = PortOrder { address: Some(address), ..PortOrder::default() };
            port =
                Some(network::port(self.project, &entrance.virtual_part(), subnet, order).await?);
        }
        match self.survey.octavia {
            Some(_) => {
                network::port(self.project, &entrance.balancer_part(), subnet, PortOrder::default())
                    .await
            }
            None => port.context("the cluster has neither load balancers nor virtual addresses"),
        }
    }

    async fn entrance(
        &self,
        entrance: Entrance,
        subnet: &Found<Subnet>,
        port: &Found<Port>,
    ) -> Result<()> {
        if let Some(provider) = &self.survey.octavia {
            let (part, listeners, is_for_the_api) =
                (&entrance.balancer_part(), entrance.ports(), entrance == Entrance::Api);
            balancers::Order {
                part,
                provider,
                subnet,
                port,
                listeners,
                is_for_the_api,
                patience: self.patience,
            }
            .ensure(self.project)
            .await?;
        }
        let address = network::expose(
            self.project,
            entrance.part(),
            port,
            exposure(entrance, &self.spec.platform, &self.survey),
        )
        .await?;
        (self.progress)(format!(
            "Your DNS or /etc/hosts must give {} the address {address}",
            entrance.record(&self.record.cluster)
        ));
        Ok(())
    }

    async fn spare_entrance(&self) -> Result<()> {
        if let (Some(external), Some(first)) = (&self.survey.external, self.record.masters().next())
            && self.survey.needs_spare_entrance(&self.record.cluster)
            && let Some(port) = self.project.find(&hosts::port_part(&first.name)).await?
        {
            network::expose(self.project, SPARE, &port, Exposure::New(external)).await?;
        }
        Ok(())
    }

    async fn hosts(&self, launch: &Launch<'_>) -> Result<Vec<Member>> {
        let (project, record) = (self.project, self.record);
        for server in servers::owned(project)
            .await?
            .iter()
            .filter(|it| record.unregistered.contains(it.host()) && cannot_become_a_host(it))
        {
            (self.progress)(format!(
                "Replacing the server of {}, which could never fetch its bundle",
                server.host()
            ));
            servers::delete(project, server).await?;
        }
        let (present, spread, mut server_groups) =
            (servers::instances(project).await?, Spread::default(), BTreeMap::new());
        spread.know(&present);
        for (pool, machines) in &self.spec.platform.pools {
            server_groups
                .insert(pool.as_str(), servers::group(project, pool, machines.policy).await?.id);
        }
        let (mut hosts, mut launches) = (Vec::new(), Vec::new());
        for host in &record.members {
            let instance = present.iter().find(|it| it.member.name == host.name);
            if !record.unregistered.contains(&host.name) {
                hosts.extend(instance.map(|it| it.member.clone()));
                continue;
            }
            let pool = record.cluster.pool_name(host);
            let machines = self
                .spec
                .platform
                .pools
                .get(pool)
                .with_context(|| format!("the pool {pool} has no settings"))?;
            let (flavor, server_group, zones) = (
                &self.survey.flavors[pool],
                &server_groups[pool],
                spread.zones_for(&host.name, &machines.zones),
            );
            let order = Order {
                name: &host.name,
                role: host.role,
                pod_subnet: host.pod_subnet,
                machines,
                flavor,
                server_group,
                zones,
            };
            launches.push(async move { self.bring_up(launch, &order).await });
        }
        hosts.extend(try_join_all(launches).await?);
        Ok(hosts)
    }

    async fn bring_up(&self, launch: &Launch<'_>, order: &Order<'_>) -> Result<Member> {
        let instance = launch.run(order).await?;
        let look = || async {
            let server = servers::get(self.project, servers::id_of(&instance.id)).await?;
            match server.failure() {
                Some(fault) => {
                    Err(of_fault(fault)).with_context(|| format!("cannot launch {}", order.name))
                }
                None => Ok((server.status != "BUILD").then_some(())),
            }
        };
        wait_for(&format!("Nova to build the server of {}", order.name), self.patience, look)
            .await?;
        (self.progress)(format!(
            "Launched {} at {}: {}",
            order.name, instance.member.address, instance.id
        ));
        Ok(instance.member)
    }
}

/// One with no bundle holds nothing, so it can be made anew.
fn cannot_become_a_host(server: &Server) -> bool {
    !server.is_seeded()
        && (server.failure().is_some()
            || server.deadline().is_none_or(|it| it.duration_since(Timestamp::now()) < FETCHING))
}
