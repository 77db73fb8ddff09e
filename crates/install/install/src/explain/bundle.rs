//! `gather`, and the bundle of a failed install.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use garboard_api::Member;
use garboard_config::Role;
use garboard_diagnose::Input;
use garboard_gather::{Bundle, Secrets, Sources, Workstation};
use garboard_platform::Platform;

use super::diagnosis::{analyze, save, show};
use crate::cluster::Cluster;
use crate::{InstallDir, Session};

/// Where only the API knows the hosts.
const HOST_LIST_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct GatherOptions {
    /// Control-plane hosts, by name or address, that must be among those gathered from.
    pub hosts: Vec<String>,
    pub ssh_keys: Vec<PathBuf>,
    pub skip_analysis: bool,
}

pub async fn gather(session: &Session, options: &GatherOptions) -> Result<()> {
    let bundle = collect(session, options).await?;
    if !options.skip_analysis {
        show(session, analyze(bundle.into_inputs()).await?);
    }
    Ok(())
}

/// All that `gather` collects, for an analysis alone. Nothing is written.
pub async fn evidence(session: &Session) -> Result<Vec<Input>> {
    let cluster = Cluster::open(&session.dir).await?;
    fetch_outside_logs(session, &cluster).await;
    Ok(garboard_gather::gather(&sources(session, &cluster).await).await.into_indexed_inputs())
}

pub(super) async fn after_failure(session: &Session) -> Result<()> {
    let bundle = collect(session, &GatherOptions::default()).await?;
    let diagnosis = analyze(bundle.into_inputs()).await?;
    save(session, &diagnosis);
    show(session, diagnosis);
    session.reporter.info("The hosts are left as they are. Once the cause is fixed, the same command goes on from here.");
    Ok(())
}

pub(super) async fn sources(session: &Session, cluster: &Cluster) -> Sources {
    let hosts = tokio::time::timeout(HOST_LIST_TIMEOUT, cluster.members()).await;
    Sources {
        hosts: hosts.ok().and_then(Result::ok).unwrap_or_default(),
        agents: cluster.agents.clone(),
        api: cluster.api.clone(),
        workstation: Some(Box::new(ThisMachine {
            platform: cluster.platform.clone(),
            log: session.dir.join(InstallDir::LOG),
        })),
        ssh_keys: Vec::new(),
    }
}

struct ThisMachine {
    platform: Arc<dyn Platform>,
    log: PathBuf,
}

#[async_trait]
impl Workstation for ThisMachine {
    fn logs(&self) -> Vec<(String, PathBuf)> {
        [self.platform.outside_logs(), vec![(InstallDir::LOG.into(), self.log.clone())]].concat()
    }

    async fn login(&self, host: &Member) -> Result<Command> {
        self.platform.shell(host, &["sh".into()]).await
    }
}

async fn collect(session: &Session, options: &GatherOptions) -> Result<Bundle> {
    let cluster = Cluster::open(&session.dir).await?;
    let mut sources = sources(session, &cluster).await;
    for key in &options.ssh_keys {
        key.metadata().with_context(|| format!("cannot read the key {}", key.display()))?;
    }
    for name in &options.hosts {
        if !sources.hosts.iter().any(|host| host.name == *name || host.address.to_string() == *name)
        {
            ensure!(cluster.record.members.is_empty(), "the install config has no host {name:?}");
            sources.hosts.push(unlisted_host(name)?);
        }
    }
    if cluster.record.members.is_empty() {
        sources.ssh_keys.clone_from(&options.ssh_keys);
    }

    session.reporter.info("Gathering logs from every host...");
    fetch_outside_logs(session, &cluster).await;
    let mut bundle = garboard_gather::gather(&sources).await;
    if sources.hosts.is_empty() {
        bundle
            .missing
            .push("the hosts: the API does not list them, so name them with --master".into());
    }
    for what in &bundle.missing {
        session.reporter.warn(format!("Not gathered from {what}"));
    }
    let pull_secret = cluster.record.cluster.registries.pull_secret.as_ref();
    let secrets = pull_secret.map(|secret| Secrets::of_pull_secret(&secret.0)).unwrap_or_default();
    let path = bundle.save(session.dir.path(), &secrets)?;
    // OpenShift's words, which CI scripts look for.
    session.reporter.info(format!("Bootstrap gather logs captured here \"{}\"", path.display()));
    Ok(bundle)
}

async fn fetch_outside_logs(session: &Session, cluster: &Cluster) {
    if let Err(error) = cluster.platform.fetch_outside_logs().await {
        session.reporter.warn(format!("Not gathered from the cloud: {error:#}"));
    }
}

fn unlisted_host(address: &str) -> Result<Member> {
    let parsed: Ipv4Addr =
        address.parse().ok().with_context(|| format!("{address:?} is not an IPv4 address"))?;
    Ok(Member {
        name: address.into(),
        role: Role::Master,
        address: parsed,
        pod_subnet: Default::default(),
        is_node: true,
    })
}
