//! Makes the infrastructure. Each part waits for just those that it needs, so all else goes on side by side.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;
use garboard_api::Member;
use garboard_assets::Record;
use garboard_config::{GcpPlatform, Role};
use garboard_release::Release;
use tokio::sync::OnceCell;

use super::outputs::Outputs;
use super::project::Project;
use super::resources::balancers::Balancer;
use super::resources::bucket::Bucket;
use super::resources::instances::{self, Launch, Order};
use super::resources::network::{self, Network};
use super::resources::{accounts, dns, firewall};
use super::survey::Survey;
use crate::Progress;
use crate::cloud::boot::{Archives, Files};
use crate::cloud::firewall::ENTRANCES;
use crate::cloud::fleet::Spread;

pub struct Build<'a> {
    pub project: &'a Project,
    pub record: &'a Record,
    pub settings: &'a GcpPlatform,
    pub survey: Survey,
    pub release: &'a Release,
    /// For the records.
    pub patience: Duration,
    pub progress: Progress<'a>,
    pub parts: Parts,
}

/// Those that more than one other needs.
#[derive(Default)]
pub struct Parts {
    network: OnceCell<Network>,
    accounts: OnceCell<()>,
    software: OnceCell<(Files, Option<Archives>)>,
}

pub fn balancer(project: &Project, is_internal: bool) -> Balancer {
    let name = project.name(if is_internal { "int" } else { "ext" });
    Balancer { name, is_internal, ports: ENTRANCES.map(|port| (port, port)).into() }
}

/// What `run` makes of nothing, besides the hosts.
pub fn describe(project: &Project, settings: &GcpPlatform, survey: &Survey) -> Vec<String> {
    let records = |names: &[&str]| {
        Vec::from_iter(names.iter().map(|it| format!("{it}.{}", project.spec.cluster_domain)))
            .join(", ")
    };
    let mut parts = Vec::new();
    if settings.network.is_none() {
        parts.push(format!(
            "the VPC {}, with three subnets and Cloud NAT in {}",
            project.name("network"),
            project.spec.region
        ));
    }
    parts.extend(
        [Role::Master, Role::Worker]
            .map(|role| format!("the service account {}", accounts::email(project, role))),
    );
    parts.push(format!(
        "bindings in the project's IAM policy that give the first {}",
        accounts::CONTROL_PLANE_ROLES.join(" and ")
    ));
    parts.push("firewall rules for those two accounts".into());
    parts.push(format!("the private bucket {}", Bucket(project).name()));
    parts
        .push(format!("the internal proxy network load balancer {}", balancer(project, true).name));
    parts.push(format!("the records {} in a new private zone", records(&dns::PRIVATE_NAMES)));
    if let Some(zone) = &survey.public_zone {
        parts.push(format!(
            "the external proxy network load balancer {}",
            balancer(project, false).name
        ));
        parts
            .push(format!("the records {} in the public zone {zone}", records(&dns::PUBLIC_NAMES)));
    }
    for (pool, it) in survey.pools.iter().map(|(name, pool)| (name, &pool.machines)) {
        let (image, zones) = (it.image.as_deref().unwrap_or_default(), it.zones.join(" or "));
        parts.push(format!(
            "each host of {pool} a {} from {image}, with a {} GB {}, in {zones}",
            it.machine_type, it.disk_size_gb, it.disk_type
        ));
    }
    parts
}

impl Build<'_> {
    /// Returns the record's hosts, with their addresses.
    pub async fn run(&self) -> Result<Vec<Member>> {
        let project = self.project;
        let internal = async {
            let zone = dns::ensure_private_zone(project, &self.network().await?.vpc).await?;
            self.entrance(true, &zone, &dns::PRIVATE_NAMES).await
        };
        let external = async {
            let Some(zone) = &self.survey.public_zone else { return Ok(None) };
            self.entrance(false, zone, &dns::PUBLIC_NAMES).await.map(Some)
        };
        let (internal, external, hosts, ..) = tokio::try_join!(
            Box::pin(internal),
            Box::pin(external),
            Box::pin(self.hosts()),
            Box::pin(self.paths()),
            Box::pin(self.upload())
        )?;
        let relay = external.as_ref().unwrap_or(&internal).1;
        let balancers =
            [internal].into_iter().chain(external).map(|(balancer, _)| balancer).collect();
        Outputs::new(self.launch().await?, balancers, relay).save(project).await?;
        Ok(hosts)
    }

    async fn network(&self) -> Result<&Network> {
        let range =
            self.record.cluster.networking.machine_networks.first().copied().unwrap_or_default();
        match &self.survey.brought {
            Some(brought) => Ok(brought),
            None => {
                self.parts.network.get_or_try_init(|| network::ensure(self.project, range)).await
            }
        }
    }

    async fn accounts(&self) -> Result<()> {
        self.parts.accounts.get_or_try_init(|| accounts::ensure(self.project)).await.copied()
    }

    /// The firewall, and the way out.
    async fn paths(&self) -> Result<()> {
        let (network, ()) = tokio::try_join!(self.network(), self.accounts())?;
        let nat = async {
            if self.settings.network.is_none() {
                network::ensure_nat(self.project, network).await
            } else {
                Ok(())
            }
        };
        tokio::try_join!(
            firewall::ensure(self.project, network, self.record.cluster.networking.network_type),
            nat
        )?;
        (self.progress)("The network is ready".into());
        Ok(())
    }

    /// A load balancer, and the records that lead to it.
    async fn entrance(
        &self,
        is_internal: bool,
        zone: &str,
        names: &[&str],
    ) -> Result<(Balancer, Ipv4Addr)> {
        let (project, network, balancer) =
            (self.project, self.network().await?, balancer(self.project, is_internal));
        let address = balancer.reserve(project, network).await?;
        tokio::try_join!(
            balancer.listen(project, network),
            dns::publish(project, zone, names, address, self.patience)
        )?;
        (self.progress)(format!(
            "The load balancer {} is ready at {address}, and has its records",
            balancer.name
        ));
        Ok((balancer, address))
    }

    /// With the archives, if the bucket lacks them.
    async fn files(&self) -> Result<&(Files, Option<Archives>)> {
        let find = || async {
            Archives::unless_uploaded(
                Bucket(self.project).files_of(self.record.cluster.software()?).await?,
                self.release,
            )
            .await
        };
        self.parts.software.get_or_try_init(find).await
    }

    async fn upload(&self) -> Result<()> {
        let bucket = Bucket(self.project);
        let prepare = async {
            tokio::try_join!(bucket.ensure(), self.accounts())?;
            bucket.set_policy().await
        };
        if let ((), (_, Some(archives))) = tokio::try_join!(prepare, self.files())? {
            bucket.upload(self.record.cluster.software()?, archives).await?;
            (self.progress)("The release is in the cluster's bucket".into());
        }
        Ok(())
    }

    async fn launch(&self) -> Result<Launch> {
        let (network, ()) = tokio::try_join!(self.network(), self.accounts())?;
        let pools = self
            .survey
            .pools
            .iter()
            .map(|(name, pool)| (name.clone(), pool.machines.clone()))
            .collect();
        Ok(Launch {
            network: network.clone(),
            pools,
            ssh_keys: self.record.config.ssh_keys.clone(),
        })
    }

    /// They boot while the rest is made, and wait for it.
    async fn hosts(&self) -> Result<Vec<Member>> {
        let (project, record) = (self.project, self.record);
        let (launch, (files, _), present) =
            tokio::try_join!(self.launch(), self.files(), instances::list(project))?;
        let (launch, present, spread) = (&launch, &present, &Spread::default());
        spread.know(present);
        let each = record.members.iter().map(|host| async move {
            let found = present.iter().find(|it| it.member.name == host.name);
            if !record.unregistered.contains(&host.name) {
                return Ok(found.map(|it| it.member.clone()));
            }
            let machines = &launch.pools[record.cluster.pool_name(host)];
            let order =
                Order { name: &host.name, role: host.role, pod_subnet: host.pod_subnet, machines };
            let zones = found.map_or_else(
                || spread.zones_for(&host.name, &machines.zones),
                |_| machines.zones.clone(),
            );
            let instance = launch.run(project, &order, files, &zones).await?;
            (self.progress)(format!(
                "Launched {} at {}: {}",
                host.name, instance.member.address, instance.id
            ));
            anyhow::Ok(Some(instance.member))
        });
        Ok(try_join_all(each.collect::<Vec<_>>()).await?.into_iter().flatten().collect())
    }
}
