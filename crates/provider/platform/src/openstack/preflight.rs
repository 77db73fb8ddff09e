//! What would stop an install on OpenStack, found before anything is made.

use std::collections::BTreeMap;

use anyhow::Result;
use garboard_assets::Record;
use garboard_config::{OpenStackMachines, OpenStackPlatform};
use garboard_remote::{Area, Finding};
use serde::Deserialize;

use super::api::{Service, Session};
use super::build::exposure;
use super::entrances::Entrance;
use super::project::Project;
use super::resources::balancers::{self, Balancer};
use super::resources::firewall::{self, GROUPS, SecurityGroup};
use super::resources::network::{Exposure, Floating, Network, Port, Router, Subnet};
use super::resources::servers::{self, Flavor};
use super::survey::Survey;
use crate::cloud::findings::{self, LEAST_MEMORY_MIB, Quota};

const PLATFORM: &str = "openstack";
const LEAST_DISK_GIB: u32 = 16;
/// Neutron gives each new group these, for what goes out.
const EGRESS_RULES: usize = 2;

pub async fn check(
    project: &Project,
    record: &Record,
    settings: &OpenStackPlatform,
) -> Vec<Finding> {
    let session = match project.api.session().await {
        Ok(session) => session,
        Err(error) => {
            return vec![findings::no_access(
                "OpenStack",
                &error,
                "check `openstack --os-cloud NAME token issue` with the same files and variables",
            )];
        }
    };
    let mut found = identity(&session);
    let survey = match Survey::of(project, settings, &record.cluster).await {
        Ok(survey) => survey,
        Err(error) => return [found, vec![findings::unsuitable(PLATFORM, &error)]].concat(),
    };
    found.extend(settings.pools.iter().filter_map(|(pool, machines)| {
        unfit(machines, &survey.flavors[pool], survey.system.min_disk)
    }));
    let needs = Needs { project, record, settings, survey: &survey };
    let (compute, network, balancers) =
        tokio::join!(needs.of_servers(), needs.of_neutron(), needs.of_octavia());
    for (service, shortages) in
        [("Nova and Cinder", compute), ("Neutron", network), ("Octavia", balancers)]
    {
        found.extend(shortages.unwrap_or_else(|error| {
            vec![findings::unchecked(&format!("the quotas of {service}"), &error)]
        }));
    }
    found
}

/// OpenStack cannot be asked what a user may do, so this goes by its default policies.
fn identity(session: &Session) -> Vec<Finding> {
    let (grant, mut found) = (&session.grant, Vec::new());
    if grant.roles.iter().all(|it| it.name == "reader") {
        found.push(findings::lacks_permission(
            PLATFORM,
            format!(
                "{} is only a reader of {}, and must be a member",
                grant.user.name, grant.project.name
            ),
        ));
    }
    if !grant.may_make_credentials() {
        let why = "the application credential is restricted, so it cannot make the cluster's own: make one with --unrestricted";
        found.push(findings::lacks_permission(PLATFORM, why.into()));
    }
    let urls = [Service::Identity, Service::Compute, Service::Image]
        .map(|it| session.url(it).unwrap_or_default());
    if let Some(url) = urls.iter().find(|it| it.starts_with("http:")) {
        let why = format!(
            "credentials and the cluster's keys will cross the network in the clear, as to {url}"
        );
        found.push(Finding::warning(
            "cloud-plain-http",
            Area::CloudApi,
            "the cloud is called without TLS",
            why,
            "use its https endpoints",
        ));
    }
    found
}

fn unfit(machines: &OpenStackMachines, flavor: &Flavor, image_gib: u32) -> Option<Finding> {
    let (disk, least) = (
        machines.root_volume.as_ref().map_or(flavor.disk, |it| it.size_gib),
        image_gib.max(LEAST_DISK_GIB),
    );
    let why = if (flavor.ram as u64) < LEAST_MEMORY_MIB {
        format!("{} has only {} MiB of memory", flavor.name, flavor.ram)
    } else if disk < least {
        format!("a server of {} would have a disk of only {disk} GiB", flavor.name)
    } else {
        return None;
    };
    Some(Finding::error(
        "cloud-instance-type",
        Area::CloudApi,
        "a flavour cannot be used",
        why,
        format!("choose one with 4 GiB of memory, and {least} GiB of disk or of rootVolume"),
    ))
}

/// What the cluster has yet to make, against what the project may still have.
struct Needs<'a> {
    project: &'a Project,
    record: &'a Record,
    settings: &'a OpenStackPlatform,
    survey: &'a Survey,
}

/// A negative limit is none.
fn shortage(of: &str, name: &str, limit: i64, used: i64, needed: usize) -> Option<Finding> {
    Quota { of, name, limit: limit.try_into().ok()?, used: used.try_into().ok()? }.shortage(needed)
}

impl Needs<'_> {
    /// Each of `needs` is what it counts, its name, the keys of its limit and of its use, and how many more are needed.
    async fn of_limits(
        &self,
        service: Service,
        needs: &[(&str, &str, &str, &str, usize)],
    ) -> Result<Vec<Finding>> {
        #[derive(Deserialize)]
        struct Limits {
            absolute: BTreeMap<String, i64>,
        }
        if needs.iter().all(|it| it.4 == 0) {
            return Ok(Vec::new());
        }
        let Limits { absolute } = self.project.api.read(service.get("/limits"), "limits").await?;
        Ok(needs
            .iter()
            .filter_map(|&(of, name, limit, used, needed)| {
                shortage(of, name, *absolute.get(limit)?, *absolute.get(used)?, needed)
            })
            .collect())
    }

    async fn of_servers(&self) -> Result<Vec<Finding>> {
        let (present, groups) =
            tokio::try_join!(servers::owned(self.project), servers::groups(self.project))?;
        let new = self.record.members.iter().filter(|host| {
            self.record.unregistered.contains(&host.name)
                && present.iter().all(|it| it.host() != host.name)
        });
        let pools = Vec::from_iter(new.map(|host| self.record.cluster.pool_name(host)));
        let flavors = || pools.iter().filter_map(|pool| self.survey.flavors.get(*pool));
        let compute = [
            (
                "servers",
                "the quota instances",
                "maxTotalInstances",
                "totalInstancesUsed",
                pools.len(),
            ),
            (
                "vCPUs",
                "the quota cores",
                "maxTotalCores",
                "totalCoresUsed",
                flavors().map(|it| it.vcpus).sum(),
            ),
            (
                "MiB of memory",
                "the quota ram",
                "maxTotalRAMSize",
                "totalRAMUsed",
                flavors().map(|it| it.ram).sum(),
            ),
            (
                "server groups",
                "the quota server_groups",
                "maxServerGroups",
                "totalServerGroupsUsed",
                self.settings.pools.len().saturating_sub(groups.len()),
            ),
        ];
        let volumes = Vec::from_iter(pools.iter().filter_map(|pool| {
            Some(self.settings.pools.get(*pool)?.root_volume.as_ref()?.size_gib as usize)
        }));
        let storage = [
            ("volumes", "the quota volumes", "maxTotalVolumes", "totalVolumesUsed", volumes.len()),
            (
                "GiB of volumes",
                "the quota gigabytes",
                "maxTotalVolumeGigabytes",
                "totalGigabytesUsed",
                volumes.iter().sum(),
            ),
        ];
        Ok([
            self.of_limits(Service::Compute, &compute).await?,
            self.of_limits(Service::Volume, &storage).await?,
        ]
        .concat())
    }

    async fn of_neutron(&self) -> Result<Vec<Finding>> {
        #[derive(Deserialize)]
        struct Use {
            limit: i64,
            used: i64,
        }
        let Self { project, survey, settings, record } = *self;
        let (cluster, path) = (&record.cluster, format!("/quotas/{}/details", project.id().await?));
        let quotas: BTreeMap<String, Use> =
            project.api.read(Service::Network.get(path), "quota").await?;
        let (networks, subnets, routers, ports, floating, groups) = tokio::try_join!(
            project.owned::<Network>(),
            project.owned::<Subnet>(),
            project.owned::<Router>(),
            project.owned::<Port>(),
            project.owned::<Floating>(),
            project.owned::<SecurityGroup>(),
        )?;
        let own_network = usize::from(survey.brought.is_none());
        let per_entrance = usize::from(survey.octavia.is_some())
            + usize::from(cluster.virtual_addresses().api.is_some());
        let new_addresses = Entrance::ALL
            .iter()
            .filter(|it| matches!(exposure(**it, settings, survey), Exposure::New(_)))
            .count()
            + usize::from(survey.needs_spare_entrance(cluster) && survey.external.is_some());
        let rules =
            firewall::openings(cluster.networking.network_type).len() + EGRESS_RULES * GROUPS.len();
        let needs = [
            ("networks", "network", own_network, networks.len()),
            ("subnets", "subnet", own_network, subnets.len()),
            ("routers", "router", own_network, routers.len()),
            (
                "ports",
                "port",
                record.members.len() + per_entrance * Entrance::ALL.len() + own_network,
                ports.len() + routers.len(),
            ),
            ("floating addresses", "floatingip", new_addresses, floating.len()),
            ("security groups", "security_group", GROUPS.len(), groups.len()),
            (
                "security group rules",
                "security_group_rule",
                rules,
                groups.iter().map(|it| it.security_group_rules.len()).sum(),
            ),
        ];
        let check = |(of, key, wanted, present): (&str, &str, usize, usize)| {
            let quota = quotas.get(key)?;
            shortage(
                of,
                &format!("the quota {key}"),
                quota.limit,
                quota.used,
                wanted.saturating_sub(present),
            )
        };
        Ok(needs.into_iter().filter_map(check).collect())
    }

    async fn of_octavia(&self) -> Result<Vec<Finding>> {
        #[derive(Deserialize)]
        struct Quotas {
            load_balancer: Option<i64>,
        }
        let project = self.project;
        if self.survey.octavia.is_none() {
            return Ok(Vec::new());
        }
        let quotas: Quotas = project
            .api
            .read(Service::Balancer.get(format!("/lbaas/quotas/{}", project.id().await?)), "quota")
            .await?;
        let (all, own) = tokio::try_join!(project.all::<Balancer>(), balancers::owned(project))?;
        let needed = Entrance::ALL.len().saturating_sub(own.len());
        Ok(Vec::from_iter(quotas.load_balancer.and_then(|limit| {
            shortage("load balancers", "the quota load_balancer", limit, all.len() as i64, needed)
        })))
    }
}
