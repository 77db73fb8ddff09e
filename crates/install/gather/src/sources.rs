//! Where evidence can be had.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use garboard_agent_client::Agents;
use garboard_api::Member;

/// A host that shows no sign of life for this long is given up.
pub const PATIENCE: Duration = Duration::from_secs(9);

/// The ways into one of Garboard's clusters.
pub struct Sources {
    pub hosts: Vec<Member>,
    pub agents: Agents,
    pub api: kube::Client,
    /// Nothing for a gatherer inside the cluster.
    pub workstation: Option<Box<dyn Workstation>>,
    /// For hosts that the platform has no login for.
    pub ssh_keys: Vec<PathBuf>,
}

/// What only the installer's own machine has.
#[async_trait]
pub trait Workstation: Send + Sync {
    /// Logs that need no agent, such as consoles, by their paths in a log bundle.
    fn logs(&self) -> Vec<(String, PathBuf)>;

    /// An `ssh` that runs a shell on the host.
    async fn login(&self, host: &Member) -> Result<Command>;
}
