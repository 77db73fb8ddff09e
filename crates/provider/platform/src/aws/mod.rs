//! `platform: aws`.
//!
//! Nothing that AWS has is recorded on this machine: all is found again by its tags. [`survey`] and [`preflight`]
//! read, [`build`] makes the [`resources`], and [`destroy`] deletes them. [`machines`], [`services`] and [`disks`] are
//! what the cluster's own operators call.

mod account;
mod api;
mod build;
mod destroy;
mod disks;
mod evidence;
mod machines;
mod outputs;
mod preflight;
mod resources;
mod services;
mod settings;
mod survey;

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use garboard_api::{AwsSpec, HostBundle, Layout, Member, Software};
use garboard_assets::catalog::ClusterId;
use garboard_assets::{InstallDir, Record};
use garboard_config::AwsPlatform;
use garboard_provider::{Disk, Instance, Provider};
use garboard_release::Release;
use garboard_remote::Finding;

use self::account::Account;
use self::build::Build;
use self::outputs::Outputs;
use self::resources::bucket::Bucket;
use self::resources::instances;
use self::survey::Survey;
use crate::cloud::boot::Archives;
use crate::cloud::{Cloud, Listed};
use crate::{Progress, Remains};

pub(crate) struct Aws {
    account: Account,
    record: Record,
    settings: AwsPlatform,
}

pub(crate) fn account(dir: &InstallDir, spec: AwsSpec, cluster_id: &str) -> Account {
    Account::new(spec, cluster_id, dir.private().join("aws/attempts"))
}

pub(crate) fn provider(spec: &AwsSpec, cluster_id: &str, layout: &Layout) -> Provider {
    let account =
        Arc::new(Account::new(spec.clone(), cluster_id, layout.data.join("aws-attempts")));
    Provider {
        machines: Arc::new(machines::Fleet::new(account.clone())),
        balancers: Some(account.clone()),
        disks: Some(account),
    }
}

impl Aws {
    pub(crate) fn new(dir: &InstallDir, record: &Record, settings: &AwsPlatform) -> Self {
        let spec = settings::spec(settings, &record.config, &ClusterId(record.cluster.id.clone()));
        Self {
            account: account(dir, spec, &record.cluster.id),
            record: record.clone(),
            settings: settings.clone(),
        }
    }

    async fn survey(&self) -> Result<Survey> {
        Survey::of(&self.account, &self.settings, &self.record.cluster.networking.machine_networks)
            .await
    }
}

#[async_trait]
impl Cloud for Aws {
    const NAME: &str = "AWS";

    async fn preflight(&self) -> Vec<Finding> {
        Box::pin(preflight::check(&self.account, &self.record, &self.settings)).await
    }

    async fn describe(&self) -> Result<Vec<String>> {
        let network =
            self.record.cluster.networking.machine_networks.first().copied().unwrap_or_default();
        Ok(build::describe(&self.account, &self.settings, &self.survey().await?, network))
    }

    async fn build(
        &self,
        release: &Release,
        patience: Duration,
        progress: Progress<'_>,
    ) -> Result<Vec<Member>> {
        let build = Build {
            account: &self.account,
            record: &self.record,
            settings: &self.settings,
            survey: self.survey().await?,
            release,
            patience,
            progress,
            parts: Default::default(),
        };
        progress(format!(
            "Making the infrastructure of {} in {}",
            self.account.spec.infra_id,
            build.survey.zones.join(", ")
        ));
        build.run().await
    }

    async fn instances(&self) -> Result<Vec<Listed>> {
        let live = instances::live(&self.account, None).await?;
        if live.is_empty() {
            // Credentials of another account see no instance either, but are refused the bucket.
            Bucket(&self.account).get(resources::bucket::OUTPUTS).await?;
        }
        let listed = |xml| {
            Some(Listed {
                instance: instances::read(&self.account, xml)?,
                is_seeded: instances::is_seeded(xml),
            })
        };
        Ok(live.iter().filter_map(listed).collect())
    }

    async fn disks(&self) -> Result<Vec<Disk>> {
        disks::list(&self.account).await
    }

    async fn seed(&self, instance: &Instance, bundle: &HostBundle) -> Result<bool> {
        Outputs::load(&self.account).await?.launch.seed(&self.account, instance, bundle).await
    }

    async fn register(&self, hosts: &[&Instance]) -> Result<String> {
        let (outputs, members) = (
            Outputs::load(&self.account).await?,
            Vec::from_iter(hosts.iter().map(|it| &it.member)),
        );
        outputs.register(&self.account, &self.record.cluster, &members).await?;
        Ok(outputs.relay)
    }

    async fn upload(&self, software: &Software, archives: &Archives) -> Result<()> {
        Bucket(&self.account).upload(software, archives).await
    }

    async fn fetch_evidence(&self, dir: &Path) -> Result<()> {
        evidence::fetch(&self.account, &self.record, dir).await
    }

    async fn remove(&self, instance: &Instance) -> Result<()> {
        Outputs::load(&self.account).await?.remove(&self.account, instance).await
    }

    async fn forget(&self, address: Ipv4Addr) -> Result<()> {
        Outputs::load(&self.account).await?.deregister(&self.account, address).await
    }

    async fn destroy(&self, progress: Progress<'_>) -> Result<()> {
        self.account.destroy(progress).await
    }
}
