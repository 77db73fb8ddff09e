//! Starting and stopping the gateway from the installer.
//!
//! The gateway holds a lock for as long as it lives, so a process id is believed only while
//! that lock is held.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use garboard_sys::files;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::local::plan::Site;

const POLL: Duration = Duration::from_millis(5);
const START_PATIENCE: Duration = Duration::from_secs(60);
const STOP_PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Copy)]
pub enum Stop {
    InOrder,
    AtOnce,
}

pub fn ports_file(site: &Site) -> PathBuf {
    site.0.join("ports.json")
}

pub fn ready_file(site: &Site) -> PathBuf {
    site.0.join("gateway.ready")
}

fn pid_file(site: &Site) -> PathBuf {
    site.0.join("gateway.pid")
}

/// The gateway's first act.
pub fn announce(site: &Site) -> Result<()> {
    files::write(&pid_file(site), std::process::id().to_string(), files::PRIVATE)
}

pub fn is_running(site: &Site) -> Result<bool> {
    Ok(site.0.exists() && try_lock(site)?.is_none())
}

/// Starts the gateway unless it is running, and waits until it serves.
pub async fn start(site: &Site) -> Result<Ports> {
    let errors = site.0.join("gateway.errors");
    if let Some(lock) = try_lock(site)? {
        files::remove(&pid_file(site))?;
        files::remove(&ready_file(site))?;
        let output = File::create(&errors)?;
        let mut gateway = tokio::process::Command::new(site.program());
        // As its standard input, the lock is held from before the gateway exists.
        gateway.args(["internal", "local-gateway"]).arg(&site.0).current_dir(&site.0).stdin(lock);
        gateway
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .context("cannot start the cluster's gateway")?;
    }
    let started = Instant::now();
    while !ready_file(site).exists() {
        if !is_running(site)? || started.elapsed() > START_PATIENCE {
            bail!(
                "the cluster's network did not start: {}",
                std::fs::read_to_string(errors).unwrap_or_default().trim()
            );
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(serde_json::from_slice(&std::fs::read(ports_file(site))?)?)
}

/// Returns once all of the cluster's processes have ended.
pub async fn stop(site: &Site, how: Stop) -> Result<()> {
    let signal = match how {
        Stop::InOrder => Signal::SIGTERM,
        Stop::AtOnce => Signal::SIGQUIT,
    };
    let started = Instant::now();
    let mut signalled = false;
    while is_running(site)? {
        if let Some(pid) = files::read(&pid_file(site))?
            .and_then(|text| String::from_utf8(text).ok()?.parse().ok())
        {
            let overdue = started.elapsed() > STOP_PATIENCE;
            if !signalled || overdue {
                kill(Pid::from_raw(pid), if overdue { Signal::SIGKILL } else { signal })
                    .or_else(|error| {
                        if error == nix::Error::ESRCH && !overdue { Ok(()) } else { Err(error) }
                    })
                    .with_context(|| format!("cannot stop the cluster's gateway, process {pid}"))?;
                signalled = true;
            }
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

/// The lock, unless a gateway holds it.
fn try_lock(site: &Site) -> Result<Option<File>> {
    let path = site.0.join("gateway.lock");
    let file = File::options()
        .append(true)
        .create(true)
        .open(&path)
        .with_context(|| format!("cannot open {}", path.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ports {
    pub api: u16,
    pub http: u16,
    pub https: u16,
    /// The first release's gateway has none, and runs until the cluster is stopped.
    pub login: Option<u16>,
}
