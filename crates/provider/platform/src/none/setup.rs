//! What is run on a host over SSH. Each step leaves a mark when it is whole, so that a second
//! run skips it.

use std::io::{BufReader, Seek};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use garboard_api::{HostBundle, Layout};
use garboard_release::{Release, Role};
use garboard_remote::{Ssh, quote};
use garboard_sys::files;
use tokio::io::{AsyncWriteExt, empty};

use crate::Progress;

const AGENT: &str = Layout::AGENT_PROGRAM;
const PROGRAMS: &str = Layout::PROGRAMS;

pub struct Supplies<'a> {
    /// A tar archive.
    pub agent: Vec<u8>,
    pub release: &'a Release,
    pub progress: Progress<'a>,
}

impl Supplies<'_> {
    /// Returns whether the host took the bundle.
    pub async fn set_up(&self, ssh: &Ssh, bundle: &HostBundle) -> Result<bool> {
        let name = &ssh.host().name;
        let started = Instant::now();
        let role = Role::of(bundle.config.host.role);
        let programs_mark = format!("{} {role:?}", self.release.digest());
        let look = format!(
            "test -e {} && echo member; cat {PROGRAMS}/agent/digest {PROGRAMS}/digest 2>/dev/null; true",
            Layout::standard().bundle().display()
        );
        let marks = ssh.run(&look, empty()).await?.text().to_string();
        let has = |mark: &str| marks.lines().any(|line| line == mark);

        // A member keeps the agent and the programs that it runs: replacing them would be an upgrade.
        let agent_mark = files::digest(&self.agent);
        if !has("member") && !has(&agent_mark) {
            let dir = format!("{PROGRAMS}/agent");
            let unpack = format!(
                "rm -rf {dir} && mkdir -p {dir} && tar -xf - -C {dir} && echo {agent_mark} > {dir}/digest"
            );
            ssh.run(&unpack, &self.agent[..]).await?;
        }
        if !has("member") && !has(&programs_mark) {
            (self.progress)(format!("Sending the release to {name}"));
            let release = self.release.clone();
            let archive =
                tokio::task::spawn_blocking(move || release.programs_archive(role)).await??;
            let unpack = format!(
                "{AGENT} internal unpack && echo {} > {PROGRAMS}/digest",
                quote(&programs_mark)
            );
            ssh.run(&unpack, tokio::fs::File::open(archive).await?).await?;
            (self.progress)(format!("Sent the release to {name} in {:.1?}", started.elapsed()));
        }
        let installed =
            ssh.run(&format!("{AGENT} internal install"), &serde_json::to_vec(bundle)?[..]).await?;
        Ok(installed.text() == "new")
    }
}

/// The digest of the release that the host has, if it has one.
pub async fn release_digest(ssh: &Ssh) -> Result<Option<String>> {
    let mark = ssh.run(&format!("cat {PROGRAMS}/digest 2>/dev/null; true"), empty()).await?.text();
    Ok(mark.split_whitespace().next().map(String::from))
}

/// From a control-plane host, which has all of the programs.
pub async fn fetch_release(ssh: &Ssh, dir: &Path) -> Result<Release> {
    let beside = dir.parent().context("the release has no place")?;
    let mut file = tokio::fs::File::from_std(tempfile::tempfile_in(beside)?);
    // On a host that has been upgraded, the entries are links into one of its trees.
    let tree = format!("$(dirname \"$(readlink -f {PROGRAMS}/release.json)\")");
    let pack = format!("tar -cf - -C \"{tree}\" --exclude=./agent --exclude=./trees .");
    ssh.run_to(&pack, empty(), &mut file).await?;
    file.flush().await?;
    let mut file = file.into_std().await;
    file.rewind()?;
    let (what, dir) = (format!("{PROGRAMS} on {}", ssh.host().name), dir.to_path_buf());
    let unpack = move || Release::from_host_tree(BufReader::new(file), &what, &dir);
    Ok(tokio::task::spawn_blocking(unpack).await??)
}

/// A host that belongs to no cluster passes too.
pub async fn check_belongs_to(ssh: &Ssh, cluster_id: &str) -> Result<()> {
    let bundle = Layout::standard().bundle();
    let (bundle, id) = (bundle.display(), quote(cluster_id));
    let script = format!("! test -e {bundle} || grep -qF {id} {bundle} || echo other");
    let answer = ssh.run(&script, empty()).await?.text();
    ensure!(answer.is_empty(), "{}: it belongs to another cluster", ssh.host().name);
    Ok(())
}

/// Returns the command that runs preflight's probe, and then removes it.
pub async fn stage_probe(ssh: &Ssh, agent: &[u8]) -> Result<String> {
    Ok(format!("{} internal probe", stage_agent(ssh, agent).await?))
}

/// Returns the start of a command that runs a passing copy of this program, and then removes it.
async fn stage_agent(ssh: &Ssh, agent: &[u8]) -> Result<String> {
    let unpack = "dir=$(mktemp -d /opt/garboard-preflight.XXXXXX) && { tar -xf - -C \"$dir\" || { rm -rf \"$dir\"; exit 1; }; } && echo \"$dir\"";
    let dir = quote(&ssh.run(unpack, agent).await?.text());
    Ok(format!("dir={dir}; trap 'rm -rf \"$dir\"' EXIT HUP TERM; \"$dir/garboard\""))
}

#[derive(Clone, Copy)]
pub enum Cleanup {
    Reset,
    Uninstall,
}

/// This program does it, and not whichever the host has: what it keeps is what the user was told.
pub async fn clean_up(ssh: &Ssh, agent: &[u8], action: Cleanup, cluster_id: &str) -> Result<()> {
    // A host that never got a whole agent has at most a part of one.
    let look = format!(
        "cat {PROGRAMS}/agent/digest 2>/dev/null || {{ rm -rf {PROGRAMS}/agent; rmdir {PROGRAMS} 2>/dev/null; true; }}"
    );
    let program = match ssh.run(&look, empty()).await?.text().as_str() {
        "" => return Ok(()),
        mark if mark == files::digest(agent) => AGENT.into(),
        _ => stage_agent(ssh, agent).await?,
    };
    let action = match action {
        Cleanup::Reset => "reset",
        Cleanup::Uninstall => "uninstall",
    };
    ssh.run(&format!("{program} internal {action} {}", quote(cluster_id)), empty()).await?;
    Ok(())
}
