//! What every platform does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use garboard_api::{HostBundle, Member, Software};
use garboard_assets::{Endpoints, Retiring};
use garboard_release::{Parts, Release};
use garboard_remote::Finding;
use garboard_sys::net::Dialer;

/// Told what a slow step is doing.
pub type Progress<'a> = &'a (dyn Fn(String) + Sync);

#[async_trait]
pub trait Platform: Send + Sync {
    /// Names any program or privilege that this machine lacks, and how to get it.
    async fn check_this_machine(&self) -> Result<()>;

    /// Checks the hosts without changing them. `members` already run this cluster.
    async fn preflight(&self, _members: BTreeSet<String>) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }

    /// What a first install would make besides the hosts.
    async fn describe_infrastructure(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The hosts that exist, if the platform makes them and can tell.
    async fn hosts(&self) -> Result<Option<Vec<Member>>> {
        Ok(None)
    }

    /// The volumes that are on disks of the platform's, and on no host's own.
    async fn disks(&self) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    /// For a platform whose hosts get their addresses as they are made: makes them, and all that they need.
    /// Returns them with their addresses. They then wait for `provision`.
    async fn make_hosts(
        &self,
        _release: &Release,
        _patience: Option<Duration>,
        _progress: Progress<'_>,
    ) -> Result<Vec<Member>> {
        Ok(Vec::new())
    }

    fn release_parts(&self) -> Parts;

    /// Whether the hosts that exist, if any, were made from `release`.
    async fn runs_release(&self, release: &Release) -> Result<bool>;

    /// Copies the release from a host to `dir`, if a host has all that is needed of it.
    async fn recover_release(&self, _dir: &Path) -> Result<Option<Release>> {
        Ok(None)
    }

    /// Makes each bundle's host exist and run its agent. A host that has a bundle keeps it, so
    /// this can be repeated, and one host's failure does not stop the others.
    async fn provision(
        &self,
        bundles: &[HostBundle],
        release: &Release,
        progress: Progress<'_>,
    ) -> Result<Provisioned>;

    /// Has a host whose agent is too old to be sent another run this program as its agent.
    async fn replace_agent(&self, host: &Member) -> Result<()>;

    /// From now on, new hosts and the platform's own processes start from `software`, whose agent is this program.
    async fn adopt(&self, _software: &Software, _release: &Release) -> Result<()> {
        Ok(())
    }

    fn dialer(&self) -> Dialer;

    /// Runs `command` on a host, or else a shell, on the caller's terminal.
    async fn shell(&self, host: &Member, command: &[String]) -> Result<Command>;

    /// Runs a shell script as root on a node, with no need of its agent, and returns its output.
    async fn run(&self, node: &Member, script: &str) -> Result<String>;

    /// Logs that need no agent, such as consoles, by their paths in a log bundle.
    fn outside_logs(&self) -> Vec<(String, PathBuf)> {
        Vec::new()
    }

    /// Brings those logs up to date, where that takes calls to a cloud.
    async fn fetch_outside_logs(&self) -> Result<()> {
        Ok(())
    }

    /// Switches off one host, or all. `provision` switches them on again.
    async fn power_off(&self, host: Option<&Member>) -> Result<()>;

    /// Whether the user has switched the host off.
    fn is_stopped(&self, _host: &Member) -> bool {
        false
    }

    /// Whether all hosts are off, and `provision` would switch them on.
    fn is_switched_off(&self) -> Result<bool> {
        Ok(false)
    }

    /// Drops each control-plane host's bundle and sets its etcd data aside, so that it can be
    /// provisioned anew.
    async fn reset_control_plane(&self) -> Result<()>;

    /// Fails, with no host changed, unless `reset_control_plane` can reach them all.
    async fn check_reset(&self) -> Result<()> {
        Ok(())
    }

    /// Whether a node's files at `path` are lost when the node is removed.
    fn erases(&self, path: &Path) -> bool;

    async fn remove(&self, host: &Retiring) -> Result<()>;

    async fn destroy(&self, progress: Progress<'_>) -> Result<()>;
}

/// What a cloud still has of a cluster whose state is lost.
#[async_trait]
pub trait Remains: Send + Sync {
    /// The machines and disks, which may hold volumes.
    async fn holders_of_data(&self) -> Result<Vec<String>>;

    async fn destroy(&self, progress: Progress<'_>) -> Result<()>;
}

pub struct Provisioned {
    /// The hosts that took the bundle that they were offered.
    pub new_hosts: BTreeSet<String>,
    pub endpoints: Endpoints,
}

/// Fails, naming each missing program and its package.
pub fn require_programs(programs: &[(&str, &str)]) -> Result<()> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = |program: &str| std::env::split_paths(&path).any(|dir| dir.join(program).is_file());
    let (missing, mut packages): (Vec<_>, Vec<_>) =
        programs.iter().copied().filter(|(program, _)| !found(program)).unzip();
    packages.dedup();
    anyhow::ensure!(
        missing.is_empty(),
        "this machine lacks {}. On Debian or Ubuntu: sudo apt-get install {}",
        missing.join(", "),
        packages.join(" ")
    );
    Ok(())
}
