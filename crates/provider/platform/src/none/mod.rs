//! `platform: none`: hosts that the user already has.

mod dialer;
mod settings;
mod setup;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use garboard_api::{HostBundle, Layout, Member, Routing, ports};
use garboard_assets::{Endpoints, Record, Retiring};
use garboard_config::NonePlatform;
use garboard_release::{Parts, Release};
use garboard_remote::{
    DEFAULT_CONCURRENCY, Finding, PreflightOptions, Ssh, SshOptions, for_each_host,
};
use garboard_sys::net::Dialer;

use self::dialer::HostDialer;
use self::setup::Cleanup;
use crate::platform::require_programs;
use crate::{AgentPayload, Platform, Progress, Provisioned};

pub(crate) struct UserHosts {
    record: Record,
    hosts: Vec<Ssh>,
    retiring: Vec<Ssh>,
    dialer: Dialer,
}

impl UserHosts {
    pub(crate) fn new(record: &Record, settings: &NonePlatform) -> Self {
        let login = |host| Ssh::new(host, SshOptions::default());
        let hosts: Vec<_> = settings.hosts.iter().map(login).collect();
        let retiring: Vec<_> =
            record.retiring.iter().filter_map(|host| host.entry.as_ref()).map(login).collect();
        let dialer = Arc::new(HostDialer::new(hosts.iter().chain(&retiring)));
        Self { record: record.clone(), hosts, retiring, dialer }
    }

    fn ssh(&self, member: &Member) -> Result<&Ssh> {
        let is_it =
            |ssh: &&Ssh| (&ssh.host().name, ssh.host().address) == (&member.name, member.address);
        let found = self.hosts.iter().chain(&self.retiring).find(is_it);
        found.with_context(|| {
            format!(
                "{} is not in platform.none.hosts, so Garboard cannot log in to it",
                member.name
            )
        })
    }

    fn masters(&self) -> Vec<Ssh> {
        self.record.masters().filter_map(|master| self.ssh(master).ok().cloned()).collect()
    }

    /// The first control-plane host that has a release, with that release's digest.
    async fn installed_release(&self) -> Result<Option<(Ssh, String)>> {
        let masters = self.masters();
        let answers = for_each_host(&masters, DEFAULT_CONCURRENCY, setup::release_digest).await;
        for (ssh, answer) in masters.iter().zip(&answers) {
            if let Ok(Some(digest)) = answer {
                return Ok(Some((ssh.clone(), digest.clone())));
            }
        }
        all_succeeded(answers)?;
        Ok(None)
    }

    async fn clean_up(&self, hosts: &[Ssh], action: Cleanup) -> Result<()> {
        let agent = AgentPayload::of_this_program()?.archive()?;
        let run = |ssh| setup::clean_up(ssh, &agent, action, &self.record.cluster.id);
        all_succeeded(for_each_host(hosts, DEFAULT_CONCURRENCY, run).await)?;
        Ok(())
    }
}

/// They follow from the config alone.
pub fn endpoints(record: &Record) -> Endpoints {
    let (name, cluster) = (&record.config.name, &record.cluster);
    let ways_in: Vec<_> = match cluster.routing {
        Routing::LoadBalancer => vec![(name.clone(), cluster.api_name())],
        Routing::Direct => {
            let shared =
                cluster.virtual_addresses().api.map(|address| (name.clone(), address.to_string()));
            let each = record
                .masters()
                .map(|master| (format!("{name}/{}", master.name), master.address.to_string()));
            shared.into_iter().chain(each).collect()
        }
    };
    let login = ways_in.first().map(|(_, host)| format!("{host}:{}", ports::LOGIN));
    let api =
        ways_in.into_iter().map(|(name, host)| (name, format!("https://{host}:{}", ports::API)));
    Endpoints { api: api.collect(), login, ..Endpoints::default() }
}

#[async_trait]
impl Platform for UserHosts {
    async fn check_this_machine(&self) -> Result<()> {
        require_programs(&[("ssh", "openssh-client")])
    }

    async fn preflight(&self, members: BTreeSet<String>) -> Result<Vec<Finding>> {
        let agent: Arc<[u8]> = AgentPayload::of_this_program()?.archive()?.into();
        let mut options = PreflightOptions::new(move |ssh: Ssh| {
            let agent = agent.clone();
            async move { setup::stage_probe(&ssh, &agent).await }
        });
        options.members = members;
        Ok(garboard_remote::preflight(&self.record.config, &self.hosts, &options).await)
    }

    fn release_parts(&self) -> Parts {
        Parts::Programs
    }

    async fn runs_release(&self, release: &Release) -> Result<bool> {
        Ok(self.installed_release().await?.is_none_or(|(_, digest)| digest == release.digest()))
    }

    async fn recover_release(&self, dir: &Path) -> Result<Option<Release>> {
        let Some((ssh, _)) = self.installed_release().await? else { return Ok(None) };
        setup::fetch_release(&ssh, dir).await.map(Some)
    }

    async fn provision(
        &self,
        bundles: &[HostBundle],
        release: &Release,
        progress: Progress<'_>,
    ) -> Result<Provisioned> {
        let supplies = setup::Supplies {
            agent: AgentPayload::of_this_program()?.archive()?,
            release,
            progress,
        };
        let supplies = &supplies;
        let set_up = |bundle| async move {
            let bundle: &HostBundle = bundle;
            let host = &bundle.config.host;
            let is_new = supplies.set_up(self.ssh(host)?, bundle).await?;
            anyhow::Ok(is_new.then(|| host.name.clone()))
        };
        let new_hosts = all_succeeded(for_each_host(bundles, DEFAULT_CONCURRENCY, set_up).await)?;
        Ok(Provisioned {
            new_hosts: new_hosts.into_iter().flatten().collect(),
            endpoints: endpoints(&self.record),
        })
    }

    async fn replace_agent(&self, host: &Member) -> Result<()> {
        let agent = AgentPayload::of_this_program()?.archive()?;
        self.ssh(host)?.run(&AgentPayload::replacing_script(&agent), &agent[..]).await?;
        Ok(())
    }

    fn dialer(&self) -> Dialer {
        self.dialer.clone()
    }

    async fn shell(&self, host: &Member, command: &[String]) -> Result<Command> {
        Ok(self.ssh(host)?.interactive(command))
    }

    async fn run(&self, node: &Member, script: &str) -> Result<String> {
        Ok(self.ssh(node)?.run(script, tokio::io::empty()).await?.text())
    }

    async fn power_off(&self, _host: Option<&Member>) -> Result<()> {
        bail!(
            "Garboard does not switch your own hosts on or off. Shut them down as usual: the cluster comes back when they do"
        )
    }

    async fn reset_control_plane(&self) -> Result<()> {
        self.clean_up(&self.masters(), Cleanup::Reset).await
    }

    async fn check_reset(&self) -> Result<()> {
        let masters = self.masters();
        let check = |ssh| setup::check_belongs_to(ssh, &self.record.cluster.id);
        all_succeeded(for_each_host(&masters, DEFAULT_CONCURRENCY, check).await)?;
        Ok(())
    }

    fn erases(&self, path: &Path) -> bool {
        path.starts_with(Layout::DATA)
    }

    async fn remove(&self, host: &Retiring) -> Result<()> {
        self.clean_up(&[self.ssh(&host.member)?.clone()], Cleanup::Uninstall).await
    }

    async fn destroy(&self, _: Progress<'_>) -> Result<()> {
        self.clean_up(&[&self.hosts[..], &self.retiring].concat(), Cleanup::Uninstall).await
    }
}

/// Names every host that failed, not only the first.
fn all_succeeded<T>(outcomes: Vec<Result<T>>) -> Result<Vec<T>> {
    let failures: Vec<_> = outcomes
        .iter()
        .filter_map(|outcome| Some(format!("{:#}", outcome.as_ref().err()?)))
        .collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    outcomes.into_iter().collect()
}
