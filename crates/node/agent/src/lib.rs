//! The agent runs on every host. It keeps the host's programs running as `host.json` describes
//! them, and answers for the host over mutual TLS. It needs no API server to do either.

mod api;
mod backups;
mod certificates;
mod converge;
mod etcd;
mod evidence;
pub mod firewall;
mod health;
mod machine_config;
mod metrics;
mod node;
mod overlay;
mod overlay_device;
pub mod programs;
mod refused;
mod revision;
mod secondary_networks;
pub mod service;
mod state;
mod turn;
mod virtual_addresses;
mod vitals;
mod volumes;

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use garboard_api::{HostBundle, Layout, VERSION};
use garboard_sys::logfmt;
use tokio::signal::unix::{SignalKind, signal};

use crate::revision::Revisions;
pub use crate::revision::{ENTRIES as PROGRAM_ENTRIES, Trees};
use crate::state::Host;
use garboard_supervisor::LogFile;

/// Runs until SIGTERM, or until the host is to run other programs, and then stops them in order. Whatever
/// started it must start it again, from the host's programs.
/// `garboard` is this program, which also runs the operators.
pub async fn run(layout: Layout, garboard: PathBuf) -> Result<()> {
    log_to(LogFile::open(layout.logs.join("agent.log"))?);
    let served = serve(layout, garboard).await;
    if let Err(error) = &served {
        tracing::error!("The agent cannot run: {error:#}");
    }
    served
}

async fn serve(layout: Layout, garboard: PathBuf) -> Result<()> {
    let terminated = termination()?;
    let revisions = Revisions::open(&layout)?;
    if revisions.switch_tree()? {
        return Ok(());
    }
    let bundle = HostBundle::load(&layout.bundle())?;
    tracing::info!("Garboard agent {VERSION} is starting on {}", bundle.config.host.name);
    let host = Arc::new(Host::new(layout, garboard, bundle, revisions)?);
    let outcome = tokio::select! {
        failed = api::serve(host.clone()) => failed,
        never = converge::forever(&host) => match never {},
        never = garboard_join::server::forever(&host.layout, host.watch_bundle()) => match never {},
        never = firewall::forever(&host) => match never {},
        never = machine_config::forever(&host) => match never {},
        () = revision::until_restart(&host) => Ok(()),
        () = terminated => Ok(()),
    };
    tracing::info!("Stopping the host's programs");
    host.supervisor.stop_in_reverse_order().await;
    host.revisions.switch_tree()?;
    outcome
}

/// Sends this process's log to a file, and to standard error for the journal.
pub fn log_to(file: LogFile) {
    let file = Mutex::new(file);
    logfmt::install(move |line| {
        file.lock().unwrap_or_else(PoisonError::into_inner).append(line.as_bytes());
        let _ = std::io::stderr().write_all(line.as_bytes());
    });
}

/// Completes on SIGTERM or SIGINT.
pub fn termination() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
