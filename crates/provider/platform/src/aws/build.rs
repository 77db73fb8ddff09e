//! Makes the infrastructure. Each part waits for just those that it needs, so all else goes on side by side.

use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;
use garboard_api::Member;
use garboard_assets::Record;
use garboard_config::{AwsPlatform, Role};
use garboard_release::Release;
use ipnet::Ipv4Net;
use tokio::sync::OnceCell;

use super::account::Account;
use super::outputs::Outputs;
use super::resources::balancers::{self, Balancer};
use super::resources::bucket::Bucket;
use super::resources::firewall::{self, Groups};
use super::resources::instances::{self, Launch};
use super::resources::network::{self, Subnets};
use super::resources::{dns, roles};
use super::survey::Survey;
use crate::Progress;
use crate::cloud::boot::{Archives, Files};
use crate::cloud::firewall::{ENTRANCES, Group};
use crate::cloud::fleet::Spread;
use crate::cloud::waiting::wait_for;

pub struct Build<'a> {
    pub account: &'a Account,
    pub record: &'a Record,
    pub settings: &'a AwsPlatform,
    pub survey: Survey,
    pub release: &'a Release,
    /// For each thing that AWS takes its time over.
    pub patience: Duration,
    pub progress: Progress<'a>,
    pub parts: Parts,
}

/// Those that more than one other needs.
#[derive(Default)]
pub struct Parts {
    vpc: OnceCell<String>,
    gateway: OnceCell<String>,
    subnets: OnceCell<Subnets>,
    groups: OnceCell<Groups>,
    role_ids: OnceCell<[String; 2]>,
    software: OnceCell<(Files, Option<Archives>)>,
}

/// What `run` makes of nothing, besides the hosts.
pub fn describe(
    account: &Account,
    settings: &AwsPlatform,
    survey: &Survey,
    network: Ipv4Net,
) -> Vec<String> {
    let (name, domain, mut parts) =
        (|part: &str| account.name(part), &account.spec.cluster_domain, Vec::new());
    if survey.brought.is_none() {
        parts.push(format!(
            "the VPC {} with {network}, an internet gateway and an S3 endpoint",
            name("vpc")
        ));
        let in_zone = |zone| {
            format!(
                "in {zone}: a private and a public subnet, their routes, and a NAT gateway with an elastic IP"
            )
        };
        parts.extend(survey.zones.iter().map(in_zone));
    }
    parts.extend(
        Group::ALL.map(|group| format!("the security group {}", name(&firewall::part(group)))),
    );
    parts.extend(
        [Role::Master, Role::Worker]
            .map(|role| format!("the role and instance profile {}", roles::name(account, role))),
    );
    parts.push(format!("the private bucket {}", Bucket(account).name()));
    parts.push(format!("the internal network load balancer {}", name("int")));
    let records =
        |names: &[&str]| Vec::from_iter(names.iter().map(|it| format!("{it}.{domain}"))).join(", ");
    let zone = settings
        .hosted_zone
        .as_ref()
        .map_or("a new private zone".into(), |id| format!("the zone {id}"));
    parts.push(format!("the records {} in {zone}", records(&dns::PRIVATE_NAMES)));
    if let Some(zone) = &survey.public_zone {
        parts.push(format!("the public network load balancer {}", name("ext")));
        parts
            .push(format!("the records {} in the public zone {zone}", records(&dns::PUBLIC_NAMES)));
    }
    for (pool, machines) in survey.pools.iter().map(|(name, pool)| (name, &pool.machines)) {
        let (market, disk) =
            (if machines.spot.is_some() { "spot " } else { "" }, &machines.root_volume);
        parts.push(format!(
            "each host of {pool} a {market}{} from {}, with an encrypted {} GiB {}, in {}",
            machines.instance_type,
            machines.image.as_deref().unwrap_or_default(),
            disk.size_gib,
            disk.volume_type,
            machines.zones.join(" or ")
        ));
    }
    parts
}

impl Build<'_> {
    /// Returns the record's hosts, with their addresses.
    pub async fn run(&self) -> Result<Vec<Member>> {
        let rules = async {
            firewall::authorize(
                self.account,
                self.groups().await?,
                self.record.cluster.networking.network_type,
            )
            .await
        };
        let external = async {
            match &self.survey.public_zone {
                Some(zone) => self.entrance(false, async { Ok(zone.clone()) }).await.map(Some),
                None => Ok(None),
            }
        };
        let (internal, external, hosts, ..) = tokio::try_join!(
            Box::pin(self.entrance(true, self.private_zone())),
            Box::pin(external),
            Box::pin(self.hosts()),
            Box::pin(self.routes()),
            Box::pin(self.upload()),
            Box::pin(rules),
            Box::pin(self.role_ids()),
        )?;
        let relay = external.as_ref().unwrap_or(&internal).dns_name.clone();
        let target_groups =
            [internal].into_iter().chain(external).flat_map(|it| it.target_groups).collect();
        Outputs::new(self.launch().await?, self.settings.is_internal, relay, target_groups)
            .save(self.account)
            .await?;
        Ok(hosts)
    }

    fn network(&self) -> Ipv4Net {
        self.record.cluster.networking.machine_networks.first().copied().unwrap_or_default()
    }

    async fn vpc(&self) -> Result<&String> {
        match &self.survey.brought {
            Some(brought) => Ok(&brought.subnets.vpc),
            None => {
                self.parts
                    .vpc
                    .get_or_try_init(|| {
                        network::vpc(self.account, self.network(), &self.survey.zones)
                    })
                    .await
            }
        }
    }

    async fn gateway(&self) -> Result<&String> {
        self.parts
            .gateway
            .get_or_try_init(|| async { network::gateway(self.account, self.vpc().await?).await })
            .await
    }

    async fn subnets(&self) -> Result<&Subnets> {
        let make = || async {
            network::subnets(self.account, self.vpc().await?, self.network(), &self.survey.zones)
                .await
        };
        match &self.survey.brought {
            Some(brought) => Ok(&brought.subnets),
            None => self.parts.subnets.get_or_try_init(make).await,
        }
    }

    async fn groups(&self) -> Result<&Groups> {
        self.parts
            .groups
            .get_or_try_init(|| async { firewall::groups(self.account, self.vpc().await?).await })
            .await
    }

    async fn role_ids(&self) -> Result<&[String; 2]> {
        let make = || async {
            let ids = tokio::try_join!(
                roles::ensure(self.account, Role::Master),
                roles::ensure(self.account, Role::Worker)
            )?;
            Ok(ids.into())
        };
        self.parts.role_ids.get_or_try_init(make).await
    }

    async fn routes(&self) -> Result<()> {
        if self.survey.brought.is_none() {
            let (subnets, gateway) = tokio::try_join!(self.subnets(), self.gateway())?;
            network::routes(self.account, subnets, gateway, self.patience).await?;
            (self.progress)("The network is ready".into());
        }
        Ok(())
    }

    async fn private_zone(&self) -> Result<String> {
        match &self.settings.hosted_zone {
            Some(zone) => Ok(zone.clone()),
            None => dns::private_zone(self.account, self.vpc().await?).await,
        }
    }

    /// A load balancer, and the records that lead to it.
    async fn entrance(
        &self,
        is_internal: bool,
        zone: impl Future<Output = Result<String>>,
    ) -> Result<Balancer> {
        let make = async {
            if !is_internal && self.survey.brought.is_none() {
                self.gateway().await?;
            }
            let (subnets, groups) = tokio::try_join!(self.subnets(), self.groups())?;
            let name = self.account.name(if is_internal { "int" } else { "ext" });
            let (group, ports) =
                (&groups[&Group::Balancer], ENTRANCES.map(|port| (port, port)).into());
            balancers::ensure(
                self.account,
                &balancers::Order { name, is_internal, subnets, group, ports },
            )
            .await
        };
        let (balancer, zone) = tokio::try_join!(make, zone)?;
        let names = if is_internal { &dns::PRIVATE_NAMES[..] } else { &dns::PUBLIC_NAMES };
        tokio::try_join!(
            dns::publish(
                self.account,
                (&zone, names),
                &balancer,
                self.record.endpoints.is_some(),
                self.patience
            ),
            balancers::wait_until_active(self.account, &balancer, self.patience),
        )?;
        (self.progress)(format!(
            "The load balancer {} is ready, and has its records",
            balancer.dns_name
        ));
        Ok(balancer)
    }

    /// With the archives, if the bucket lacks them.
    async fn files(&self) -> Result<&(Files, Option<Archives>)> {
        let find = || async {
            Archives::unless_uploaded(
                Bucket(self.account).files_of(self.record.cluster.software()?).await?,
                self.release,
            )
            .await
        };
        self.parts.software.get_or_try_init(find).await
    }

    async fn upload(&self) -> Result<()> {
        let bucket = Bucket(self.account);
        if let ((), (_, Some(archives))) = tokio::try_join!(bucket.ensure(), self.files())? {
            bucket.upload(self.record.cluster.software()?, archives).await?;
            (self.progress)("The release is in the cluster's bucket".into());
        }
        Ok(())
    }

    async fn launch(&self) -> Result<Launch> {
        let (subnets, groups, [master, worker]) =
            tokio::try_join!(self.subnets(), self.groups(), self.role_ids())?;
        Ok(Launch {
            subnets: subnets.clone(),
            groups: groups.clone(),
            role_ids: [(Role::Master, master.clone()), (Role::Worker, worker.clone())].into(),
            pools: self.survey.pools.clone(),
            ssh_keys: self.record.config.ssh_keys.clone(),
        })
    }

    /// They boot while the rest is made, and wait for it.
    async fn hosts(&self) -> Result<Vec<Member>> {
        let (account, record) = (self.account, self.record);
        let (launch, (files, _), present) =
            tokio::try_join!(self.launch(), self.files(), instances::list(account))?;
        let (launch, spread) = (&launch, Spread::default());
        spread.know(&present);
        let (mut hosts, mut launches) = (Vec::new(), Vec::new());
        for host in &record.members {
            if let Some(instance) = present.iter().find(|it| it.member.name == host.name) {
                hosts.push(instance.member.clone());
            } else if record.unregistered.contains(&host.name) {
                let pool = &launch.pools[record.cluster.pool_name(host)];
                let zones = spread.zones_for(&host.name, &pool.machines.zones);
                let order = instances::Order {
                    name: &host.name,
                    role: host.role,
                    pod_subnet: host.pod_subnet,
                    pool,
                };
                launches.push(async move { launch.run(account, &order, files, &zones).await });
            }
        }
        let launched = try_join_all(launches).await?;
        for instance in &launched {
            (self.progress)(format!(
                "Launched {} at {}: {}",
                instance.member.name, instance.member.address, instance.id
            ));
        }
        let are_listed = || async {
            let listed = instances::list(account).await?;
            Ok(launched.iter().all(|new| listed.iter().any(|it| it.id == new.id)).then_some(()))
        };
        wait_for(
            "AWS to list the new instances, which may have ended at once",
            self.patience,
            are_listed,
        )
        .await?;
        hosts.extend(launched.into_iter().map(|instance| instance.member));
        Ok(hosts)
    }
}
