//! Sends a host the programs and the agent that it is to run, beside those that it runs.

use std::path::Path;

use anyhow::Result;
use garboard_agent_client::Agent;
use garboard_api::{Member, Software};
use garboard_release::{Manifest, Release, Role};
use tokio::task::spawn_blocking;

pub struct Supplies<'a> {
    pub software: &'a Software,
    pub release: &'a Release,
    /// A tar archive.
    pub agent: &'a Path,
    pub scratch: &'a Path,
}

pub async fn is_lacking(agent: &Agent, software: &Software) -> Result<bool> {
    Ok(agent.status().await?.revision.is_some_and(|status| !status.holds(software)))
}

impl Supplies<'_> {
    /// Only the files that differ from the host's are sent.
    pub async fn send(&self, agent: &Agent, host: &Member) -> Result<()> {
        let present: Manifest = agent.installed().await?.manifest;
        let dir = tempfile::tempdir_in(self.scratch)?;
        let (release, role) = (self.release.clone(), Role::of(host.role));
        let archive = dir.path().join("programs");
        let output = archive.clone();
        spawn_blocking(move || release.pack_changes(&present, role, &output)).await??;
        agent.stage(self.software, &archive, self.agent).await
    }
}
