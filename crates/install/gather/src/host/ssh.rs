//! The evidence of a host whose agent does not answer.

use std::collections::BTreeMap;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use garboard_api::vitals::{self, Disk};
use garboard_api::{Layout, Member};
use garboard_remote::NewHostKey;
use jiff::Timestamp;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::time::{Instant, timeout, timeout_at};

use super::clock;
use super::visit::{TRANSFER, Visit};
use crate::{Channel, Sources};

const SCRIPT: &str = include_str!("collect.sh");
const HEADING: &str = "\n>>>>>> garboard file: ";
const MOST_BYTES: u64 = 128 << 20;

/// The host must begin to answer by `deadline`.
pub async fn visit(sources: &Sources, host: &Member, deadline: Instant) -> Result<Visit> {
    ensure!(host.is_node, "the host is not a machine of its own");
    let mut command = timeout_at(deadline, login(sources, host)).await.context("no answer")??;
    let asked = Timestamp::now();
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .context("cannot run ssh")?;
    if let Some(mut stdin) = child.stdin.take() {
        // A login that has failed says why below.
        let _ = stdin.write_all(SCRIPT.as_bytes()).await;
    }
    let mut output = BufReader::new(child.stdout.take().context("no output")?.take(MOST_BYTES));
    let first_line = async {
        // A login script may print before it.
        let mut lines = (&mut output).lines();
        while let Some(line) = lines.next_line().await? {
            if let Ok(second) = line.trim().parse() {
                return Ok(Timestamp::from_second(second)?);
            }
        }
        let mut complaint = String::new();
        child.stderr.take().context("no output")?.read_to_string(&mut complaint).await?;
        bail!("{}", complaint.trim().replace(['\r', '\n'], " "))
    };
    let shown: Result<Timestamp> =
        timeout_at(deadline, first_line).await.ok().context("no answer")?;
    let shown = shown?;
    let clock_offset = Some(clock::offset(asked, shown, Timestamp::now()));

    let (mut rest, mut missing) = (Vec::new(), Vec::new());
    if !matches!(timeout(TRANSFER, output.read_to_end(&mut rest)).await, Ok(Ok(_))) {
        missing.push("SSH: the answer broke off".to_owned());
    }
    let mut files = split(&String::from_utf8_lossy(&rest));
    add_vitals(&mut files, &host.name, shown);
    Ok(Visit { channel: Channel::Ssh, files, clock_offset, missing, ..Visit::default() })
}

/// A shell that reads its script from standard input, and never asks for a password.
async fn login(sources: &Sources, host: &Member) -> Result<Command> {
    let mut ssh = Command::new("ssh");
    ssh.arg("-oBatchMode=yes");
    let workstation = sources.workstation.as_ref().context("only the installer has a login")?;
    match workstation.login(host).await {
        Ok(known) => {
            ssh.args(known.get_args());
            known.get_current_dir().map(|dir| ssh.current_dir(dir));
        }
        // As OpenShift logs in to hosts that were booted from Ignition files.
        Err(_) if !sources.ssh_keys.is_empty() => {
            for key in &sources.ssh_keys {
                ssh.arg("-i").arg(key);
            }
            let destination = ["--".to_owned(), format!("core@{}", host.address)];
            ssh.arg(NewHostKey::of(&destination, None).option()).args(destination).arg("sh");
        }
        Err(error) => return Err(error),
    }
    Ok(ssh)
}

fn split(output: &str) -> BTreeMap<String, String> {
    let parts = output.split(HEADING).skip(1).filter_map(|part| part.split_once('\n'));
    parts.map(|(name, text)| (name.to_owned(), text.to_owned())).collect()
}

/// A lack of disk or memory is often why the agent does not answer.
fn add_vitals(files: &mut BTreeMap<String, String>, host: &str, time: Timestamp) {
    let disk = files.remove("disk-blocks").and_then(|text| {
        let mut numbers = text.split_whitespace().map(|word| word.parse().ok());
        let mut next = || numbers.next().flatten();
        let disk = Disk { free_blocks: next()?, blocks: next()?, block_size: next()? };
        Some(vitals::disk_line(time, host, &disk, &Layout::standard().data))
    });
    let memory = files.get("meminfo.txt").and_then(|text| vitals::memory_line(time, host, text));
    files.insert(vitals::FILE.into(), [disk, memory].into_iter().flatten().collect());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vitals_with(disk_blocks: &str) -> String {
        let meminfo = "MemTotal:        2097152 kB\nMemAvailable:      51200 kB\n";
        let mut files =
            split(&format!("{HEADING}disk-blocks\n{disk_blocks}\n{HEADING}meminfo.txt\n{meminfo}"));
        add_vitals(&mut files, "w-1", Timestamp::UNIX_EPOCH);
        files[vitals::FILE].clone()
    }

    #[test]
    fn a_host_without_its_agent_still_has_its_disk_and_memory_measured() {
        let vitals = vitals_with("768 262144 4096");
        assert!(vitals.contains("The disk of w-1 has 3 MiB of 1024 MiB free"), "{vitals}");
        assert!(vitals.contains("The memory of w-1 has 50 MiB of 2048 MiB available"), "{vitals}");
    }

    #[test]
    fn a_disk_that_cannot_be_measured_is_not_called_full() {
        let vitals = vitals_with("stat: cannot read file system information");
        assert!(!vitals.contains("disk") && vitals.contains("memory"), "{vitals}");
    }
}
