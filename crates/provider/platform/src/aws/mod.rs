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

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use futures::future::try_join_all;
use garboard_api::{AwsSpec, HostBundle, Layout, Member, Software, ports};
use garboard_assets::catalog::ClusterId;
use garboard_assets::{Endpoints, InstallDir, Record, Retiring};
use garboard_config::AwsPlatform;
use garboard_provider::Provider;
use garboard_release::{Parts, Release};
use garboard_remote::{Finding, quote};
use garboard_sys::net::Dialer;

use self::account::Account;
use self::build::Build;
use self::outputs::Outputs;
use self::resources::bucket::{Archives, Bucket};
use self::resources::instances;
use self::survey::Survey;
use crate::platform::require_programs;
use crate::relay::Relay;
use crate::{Platform, Progress, Provisioned, Remains};

const PATIENCE: Duration = Duration::from_secs(15 * 60);

pub(crate) struct Aws {
    account: Account,
    dir: InstallDir,
    record: Record,
    settings: AwsPlatform,
    relay: Dialer,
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
            dir: dir.clone(),
            record: record.clone(),
            settings: settings.clone(),
            relay: Arc::new(Relay::new(dir)),
        }
    }

    async fn survey(&self) -> Result<Survey> {
        Survey::of(&self.account, &self.settings, &self.record.cluster.networking.machine_networks)
            .await
    }

    fn logs(&self) -> PathBuf {
        self.dir.private().join("aws/logs")
    }
}

#[async_trait]
impl Platform for Aws {
    async fn check_this_machine(&self) -> Result<()> {
        Ok(())
    }

    async fn preflight(&self, _: BTreeSet<String>) -> Result<Vec<Finding>> {
        Ok(Box::pin(preflight::check(&self.account, &self.record, &self.settings)).await)
    }

    async fn describe_infrastructure(&self) -> Result<Vec<String>> {
        let network =
            self.record.cluster.networking.machine_networks.first().copied().unwrap_or_default();
        Ok(build::describe(&self.account, &self.settings, &self.survey().await?, network))
    }

    async fn hosts(&self) -> Result<Option<Vec<Member>>> {
        let all = instances::list(&self.account).await?;
        if all.is_empty() {
            // Credentials of another account see no instance either, but are refused the bucket.
            Bucket(&self.account).get(resources::bucket::OUTPUTS).await?;
        }
        Ok(Some(all.into_iter().map(|instance| instance.member).collect()))
    }

    async fn disks(&self) -> Result<Option<Vec<String>>> {
        Ok(Some(disks::list(&self.account).await?.into_iter().map(|disk| disk.name).collect()))
    }

    async fn make_hosts(
        &self,
        release: &Release,
        patience: Option<Duration>,
        progress: Progress<'_>,
    ) -> Result<Vec<Member>> {
        let build = Build {
            account: &self.account,
            record: &self.record,
            settings: &self.settings,
            survey: self.survey().await?,
            release,
            patience: patience.unwrap_or(PATIENCE),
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

    fn release_parts(&self) -> Parts {
        Parts::Programs
    }

    /// Each host has its own copy.
    async fn runs_release(&self, release: &Release) -> Result<bool> {
        let recorded = self.record.release_digest.as_ref();
        Ok(recorded.is_none_or(|digest| digest == release.digest())
            || instances::list(&self.account).await?.is_empty())
    }

    async fn provision(
        &self,
        bundles: &[HostBundle],
        _: &Release,
        _: Progress<'_>,
    ) -> Result<Provisioned> {
        let (account, cluster) = (&self.account, &self.record.cluster);
        let (outputs, live) =
            tokio::try_join!(Outputs::load(account), instances::live(account, None))?;
        let (launch, mut hosts, mut seeds) = (&outputs.launch, Vec::new(), Vec::new());
        for bundle in bundles {
            let host = &bundle.config.host;
            let mut found =
                live.iter().filter_map(|xml| Some((xml, instances::read(account, xml)?)));
            let Some((xml, instance)) = found.find(|(_, instance)| instance.member == *host) else {
                ensure!(
                    self.record.leaves_to_the_cluster(host),
                    "the instance of {} has ended: run this again",
                    host.name
                );
                continue;
            };
            hosts.push(host);
            if !instances::is_seeded(xml) {
                seeds.push(async move {
                    anyhow::Ok(
                        launch.seed(account, &instance, bundle).await?.then(|| host.name.clone()),
                    )
                });
            }
        }
        let (new_hosts, ()) =
            tokio::try_join!(try_join_all(seeds), outputs.register(account, cluster, &hosts))?;
        let endpoints = Endpoints {
            api: vec![(
                self.record.config.name.clone(),
                format!("https://{}:{}", cluster.api_name(), ports::API),
            )],
            login: Some(format!("{}:{}", cluster.api_name(), ports::LOGIN)),
            relay: Some(outputs.relay.clone()),
            ..Endpoints::default()
        };
        Ok(Provisioned { new_hosts: new_hosts.into_iter().flatten().collect(), endpoints })
    }

    async fn replace_agent(&self, host: &Member) -> Result<()> {
        bail!("the agent on {} is older than any that has run on AWS", host.name)
    }

    async fn adopt(&self, software: &Software, release: &Release) -> Result<()> {
        Bucket(&self.account).upload(software, &Archives::pack(release).await?).await
    }

    fn dialer(&self) -> Dialer {
        self.relay.clone()
    }

    async fn shell(&self, host: &Member, command: &[String]) -> Result<Command> {
        ensure!(
            !self.record.config.ssh_keys.is_empty(),
            "the install config has no sshKey, so nobody can log in"
        );
        require_programs(&[("ssh", "openssh-client")])?;
        let mut ssh = Command::new("ssh");
        // Relative paths and a variable, since SSH would split or expand parts of these two.
        ssh.current_dir(self.dir.private())
            .env("GARBOARD_PROGRAM", std::env::current_exe().context("this program is gone")?);
        ssh.args(
            std::env::var_os("GARBOARD_SSH_CONFIG")
                .into_iter()
                .flat_map(|file| ["-F".into(), file]),
        );
        ssh.args([
            "-oStrictHostKeyChecking=accept-new",
            "-oUserKnownHostsFile=known_hosts",
            "-oLogLevel=ERROR",
            "-oBatchMode=yes",
        ])
        .arg(format!("-oHostKeyAlias={}-{}", host.name, host.address))
        .arg("-oProxyCommand=sh -c 'exec \"$GARBOARD_PROGRAM\" internal dial .. %h:%p'")
        .args(command.is_empty().then_some("-t"))
        .args([&format!("admin@{}", host.address), "--", "sudo"]);
        match command {
            [] => ssh.arg("-i"),
            words => ssh.args(["sh", "-c", &quote(&words.join(" "))]),
        };
        Ok(ssh)
    }

    async fn run(&self, node: &Member, _: &str) -> Result<String> {
        bail!("on AWS only its agent can be asked about {}", node.name)
    }

    fn outside_logs(&self) -> Vec<(String, PathBuf)> {
        let in_folder = |folder: &'static str| {
            let files = std::fs::read_dir(self.logs().join(folder)).into_iter().flatten().flatten();
            files.map(move |file| (format!("{folder}/{}", file.file_name().display()), file.path()))
        };
        ["infrastructure", "serial"].into_iter().flat_map(in_folder).collect()
    }

    async fn fetch_outside_logs(&self) -> Result<()> {
        evidence::fetch(&self.account, &self.record, &self.logs()).await
    }

    async fn power_off(&self, _: Option<&Member>) -> Result<()> {
        bail!(
            "Garboard does not stop instances. Stop and start them in EC2: the cluster comes back when they do"
        )
    }

    /// The instances are new, as `check_reset` has seen to.
    async fn reset_control_plane(&self) -> Result<()> {
        Ok(())
    }

    async fn check_reset(&self) -> Result<()> {
        let live = instances::live(&self.account, None).await?;
        let is_master =
            |xml| instances::read(&self.account, xml).is_some_and(|it| it.member.is_master());
        let seeded = live.iter().filter(|xml| is_master(xml) && instances::is_seeded(xml));
        let ids: Vec<_> = seeded.map(|xml| xml.text("instanceId")).collect();
        ensure!(
            ids.is_empty(),
            "on AWS a restore makes a new control plane: snapshot the disks of {}, and terminate them",
            ids.join(", ")
        );
        Ok(())
    }

    fn erases(&self, _: &Path) -> bool {
        true
    }

    async fn remove(&self, host: &Retiring) -> Result<()> {
        let (account, member) = (&self.account, &host.member);
        let is_it = |it: &Member| {
            it.name == member.name
                && (member.address.is_unspecified() || it.address == member.address)
        };
        let (outputs, all) = tokio::try_join!(Outputs::load(account), instances::list(account))?;
        match all.iter().find(|instance| is_it(&instance.member)) {
            Some(instance) => outputs.remove(account, instance).await,
            None if member.address.is_unspecified()
                || all.iter().any(|it| it.member.address == member.address) =>
            {
                Ok(())
            }
            None => outputs.deregister(account, member.address).await,
        }
    }

    async fn destroy(&self, progress: Progress<'_>) -> Result<()> {
        self.account.destroy(progress).await
    }
}
