//! A provider whose hosts are the scripted agents.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use garboard_api::{HostBundle, Member};
use garboard_assets::{Endpoints, Retiring};
use garboard_platform::{Platform, Progress, Provisioned};
use garboard_release::{Parts, Release};
use garboard_sys::net::Dialer;

use crate::{Journal, ScriptedAgents};

pub struct ScriptedProvider {
    pub(crate) agents: Arc<ScriptedAgents>,
    pub(crate) journal: Journal,
    /// It fails at whatever would change a host.
    pub is_broken: AtomicBool,
}

impl ScriptedProvider {
    fn act(&self, entry: String) -> Result<()> {
        ensure!(!self.is_broken.load(Ordering::Relaxed), "the provider cannot {entry}");
        self.journal.note(entry);
        Ok(())
    }
}

#[async_trait]
impl Platform for ScriptedProvider {
    async fn check_this_machine(&self) -> Result<()> {
        Ok(())
    }

    fn release_parts(&self) -> Parts {
        Parts::Programs
    }

    async fn runs_release(&self, _: &Release) -> Result<bool> {
        Ok(true)
    }

    async fn provision(
        &self,
        bundles: &[HostBundle],
        _: &Release,
        _: Progress<'_>,
    ) -> Result<Provisioned> {
        let names = bundles.iter().map(|bundle| bundle.config.host.name.clone());
        names.clone().try_for_each(|name| self.act(format!("provision {name}")))?;
        let endpoints = Endpoints::default();
        Ok(Provisioned { new_hosts: names.collect(), endpoints })
    }

    async fn replace_agent(&self, host: &Member) -> Result<()> {
        self.act(format!("replace the agent on {}", host.name))
    }

    fn dialer(&self) -> Dialer {
        self.agents.clone()
    }

    async fn shell(&self, _: &Member, _: &[String]) -> Result<Command> {
        bail!("a scripted host has no shell")
    }

    /// Every script prints nothing.
    async fn run(&self, node: &Member, _: &str) -> Result<String> {
        ensure!(!self.agents.host(&node.name, |host| host.is_down), "{} is down", node.name);
        Ok(String::new())
    }

    async fn power_off(&self, host: Option<&Member>) -> Result<()> {
        self.act(format!("switch off {}", host.map_or("all", |host| &host.name)))
    }

    async fn reset_control_plane(&self) -> Result<()> {
        self.act("reset the control plane".into())
    }

    fn erases(&self, _: &Path) -> bool {
        true
    }

    async fn remove(&self, host: &Retiring) -> Result<()> {
        self.act(format!("wipe {}", host.member.name))?;
        self.agents.host(&host.member.name, |host| host.is_down = true);
        Ok(())
    }

    async fn destroy(&self, _: Progress<'_>) -> Result<()> {
        self.act("destroy the cluster".into())
    }
}
