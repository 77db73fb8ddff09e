//! A platform whose hosts are a cloud's instances, in a private network.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use futures::future::try_join_all;
use garboard_api::{HostBundle, Member, Software, ports};
use garboard_assets::{Endpoints, InstallDir, Record, Retiring};
use garboard_provider::{Disk, Instance};
use garboard_release::{Parts, Release};
use garboard_remote::{Finding, quote};
use garboard_sys::files;
use garboard_sys::net::Dialer;

use super::boot::Archives;
use crate::platform::{Platform, Progress, Provisioned, require_programs};
use crate::relay::Relay;

/// For each thing that a cloud takes its time over, unless the user gives another limit.
const PATIENCE: Duration = Duration::from_secs(15 * 60);

pub struct Listed {
    pub instance: Instance,
    /// It has been given its bundle, and so gets no other.
    pub is_seeded: bool,
}

/// What the installer asks of a cloud. Nothing that the cloud has is recorded on this machine, and every call can be repeated.
#[async_trait]
pub trait Cloud: Send + Sync {
    /// As people write it.
    const NAME: &str;

    async fn preflight(&self) -> Vec<Finding>;

    /// What `build` makes of nothing, besides the hosts.
    async fn describe(&self) -> Result<Vec<String>>;

    /// Makes the infrastructure and the record's hosts, and returns those with their addresses.
    async fn build(
        &self,
        release: &Release,
        patience: Duration,
        progress: Progress<'_>,
    ) -> Result<Vec<Member>>;

    async fn instances(&self) -> Result<Vec<Listed>>;

    async fn disks(&self) -> Result<Vec<Disk>>;

    /// Returns whether the instance gets this bundle, and not one from an earlier attempt.
    async fn seed(&self, instance: &Instance, bundle: &HostBundle) -> Result<bool>;

    /// Puts the hosts behind the cluster's balancers. Returns the name or address at which this machine reaches the agents.
    async fn register(&self, hosts: &[&Instance]) -> Result<String>;

    /// Adds the ways in that no DNS record of the cloud's stands for.
    async fn add_endpoints(&self, _endpoints: &mut Endpoints) -> Result<()> {
        Ok(())
    }

    /// Puts the software where new instances fetch it.
    async fn upload(&self, software: &Software, archives: &Archives) -> Result<()>;

    /// Writes `serial/HOST.log` and `infrastructure/CLOUD.log` under `dir`.
    async fn fetch_evidence(&self, dir: &Path) -> Result<()>;

    async fn remove(&self, instance: &Instance) -> Result<()>;

    /// Removes what is left of an instance that has ended by itself.
    async fn forget(&self, _address: Ipv4Addr) -> Result<()> {
        Ok(())
    }

    async fn destroy(&self, progress: Progress<'_>) -> Result<()>;
}

pub struct OnCloud<C> {
    cloud: C,
    dir: InstallDir,
    record: Record,
    relay: Dialer,
}

impl<C: Cloud> OnCloud<C> {
    pub fn new(cloud: C, dir: &InstallDir, record: &Record) -> Self {
        Self { cloud, dir: dir.clone(), record: record.clone(), relay: Arc::new(Relay::new(dir)) }
    }

    fn logs(&self) -> PathBuf {
        self.dir.private().join("cloud-logs")
    }
}

#[async_trait]
impl<C: Cloud> Platform for OnCloud<C> {
    async fn check_this_machine(&self) -> Result<()> {
        Ok(())
    }

    async fn preflight(&self, _: BTreeSet<String>) -> Result<Vec<Finding>> {
        let mut findings = self.cloud.preflight().await;
        findings.sort_by_key(|finding| finding.severity != garboard_config::Severity::Error);
        Ok(findings)
    }

    async fn describe_infrastructure(&self) -> Result<Vec<String>> {
        self.cloud.describe().await
    }

    async fn hosts(&self) -> Result<Option<Vec<Member>>> {
        Ok(Some(self.cloud.instances().await?.into_iter().map(|it| it.instance.member).collect()))
    }

    async fn disks(&self) -> Result<Option<Vec<String>>> {
        Ok(Some(self.cloud.disks().await?.into_iter().map(|disk| disk.name).collect()))
    }

    async fn make_hosts(
        &self,
        release: &Release,
        patience: Option<Duration>,
        progress: Progress<'_>,
    ) -> Result<Vec<Member>> {
        self.cloud.build(release, patience.unwrap_or(PATIENCE), progress).await
    }

    fn release_parts(&self) -> Parts {
        Parts::Programs
    }

    /// Each host has its own copy.
    async fn runs_release(&self, release: &Release) -> Result<bool> {
        let recorded = self.record.release_digest.as_ref();
        Ok(recorded.is_none_or(|digest| digest == release.digest())
            || self.cloud.instances().await?.is_empty())
    }

    async fn provision(
        &self,
        bundles: &[HostBundle],
        _: &Release,
        _: Progress<'_>,
    ) -> Result<Provisioned> {
        let (cluster, all) = (&self.record.cluster, self.cloud.instances().await?);
        let (mut hosts, mut seeds) = (Vec::new(), Vec::new());
        for bundle in bundles {
            let host = &bundle.config.host;
            let Some(Listed { instance, is_seeded }) =
                all.iter().find(|it| it.instance.member == *host)
            else {
                ensure!(
                    self.record.leaves_to_the_cluster(host),
                    "the instance of {} has ended: run this again",
                    host.name
                );
                continue;
            };
            hosts.push(instance);
            if !is_seeded {
                seeds.push(async move {
                    anyhow::Ok(self.cloud.seed(instance, bundle).await?.then(|| host.name.clone()))
                });
            }
        }
        let (new_hosts, relay) =
            tokio::try_join!(try_join_all(seeds), self.cloud.register(&hosts))?;
        let mut endpoints = Endpoints {
            api: vec![(
                self.record.config.name.clone(),
                format!("https://{}:{}", cluster.api_name(), ports::API),
            )],
            login: Some(format!("{}:{}", cluster.api_name(), ports::LOGIN)),
            relay: Some(relay),
            ..Endpoints::default()
        };
        self.cloud.add_endpoints(&mut endpoints).await?;
        Ok(Provisioned { new_hosts: new_hosts.into_iter().flatten().collect(), endpoints })
    }

    async fn replace_agent(&self, host: &Member) -> Result<()> {
        bail!("the agent on {} is older than any that has run on {}", host.name, C::NAME)
    }

    async fn adopt(&self, software: &Software, release: &Release) -> Result<()> {
        self.cloud.upload(software, &Archives::pack(release).await?).await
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
        bail!("on {} only its agent can be asked about {}", C::NAME, node.name)
    }

    fn outside_logs(&self) -> Vec<(String, PathBuf)> {
        let in_folder = |folder: &'static str| {
            let files = std::fs::read_dir(self.logs().join(folder)).into_iter().flatten().flatten();
            files.map(move |file| (format!("{folder}/{}", file.file_name().display()), file.path()))
        };
        ["infrastructure", "serial"].into_iter().flat_map(in_folder).collect()
    }

    async fn fetch_outside_logs(&self) -> Result<()> {
        files::remove(&self.logs())?;
        self.cloud.fetch_evidence(&self.logs()).await
    }

    async fn power_off(&self, _: Option<&Member>) -> Result<()> {
        bail!(
            "Garboard does not stop instances. Stop and start them in {}: the cluster comes back when they do",
            C::NAME
        )
    }

    /// The instances are new, as `check_reset` has seen to.
    async fn reset_control_plane(&self) -> Result<()> {
        Ok(())
    }

    async fn check_reset(&self) -> Result<()> {
        let all = self.cloud.instances().await?;
        let seeded = all.iter().filter(|it| it.is_seeded && it.instance.member.is_master());
        let ids: Vec<_> = seeded.map(|it| it.instance.id.as_str()).collect();
        ensure!(
            ids.is_empty(),
            "on {} a restore makes a new control plane: snapshot the disks of {}, and delete those instances",
            C::NAME,
            ids.join(", ")
        );
        Ok(())
    }

    fn erases(&self, _: &Path) -> bool {
        true
    }

    async fn remove(&self, host: &Retiring) -> Result<()> {
        let (Member { name, address, .. }, all) = (&host.member, self.cloud.instances().await?);
        let is_it =
            |it: &Member| it.name == *name && (address.is_unspecified() || it.address == *address);
        match all.iter().find(|it| is_it(&it.instance.member)) {
            Some(found) => self.cloud.remove(&found.instance).await,
            None if address.is_unspecified()
                || all.iter().any(|it| it.instance.member.address == *address) =>
            {
                Ok(())
            }
            None => self.cloud.forget(*address).await,
        }
    }

    async fn destroy(&self, progress: Progress<'_>) -> Result<()> {
        self.cloud.destroy(progress).await
    }
}
