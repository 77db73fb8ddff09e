//! Records of running programs, for the supervisor that follows a killed one.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

pub(super) fn record(path: &Path, pid: u32) {
    if let Some(identity) = identity(pid) {
        let _ = fs::write(path, format!("{pid} {identity}"));
    }
}

pub(super) fn kill_leftovers(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    for entry in fs::read_dir(dir)?.flatten() {
        let record = fs::read_to_string(entry.path()).unwrap_or_default();
        if let Some((pid, recorded)) = record.split_once(' ')
            && let Ok(pid) = pid.parse::<u32>()
            && identity(pid).as_deref() == Some(recorded)
        {
            tracing::warn!(
                "Killing {}, which an earlier supervisor left running",
                entry.file_name().display()
            );
            let _ = killpg(Pid::from_raw(pid.cast_signed()), Signal::SIGKILL);
        }
        let _ = fs::remove_file(entry.path());
    }
    Ok(())
}

/// The boot and the start time, which tell a process from a later one with the same id.
fn identity(pid: u32) -> Option<String> {
    const START_TIME_AFTER_NAME: usize = 19;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let start = stat.rsplit_once(')')?.1.split_whitespace().nth(START_TIME_AFTER_NAME)?;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {start}", boot.trim()))
}
