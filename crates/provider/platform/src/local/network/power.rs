//! A host's power and reset buttons.

use std::time::Duration;

use anyhow::Result;
use garboard_supervisor::Supervisor;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::local::plan::Site;
use crate::local::socket::Socket;

const PATIENCE: Duration = Duration::from_secs(60);

pub async fn switch_off(site: &Site, supervisor: &Supervisor, host: &str) {
    // A control-plane host has no button, and takes the supervisor's signal as one.
    if tokio::time::timeout(PATIENCE, press_power_button(site, host)).await.is_err() {
        tracing::warn!("{host} did not shut down within {PATIENCE:?}, and its power is cut");
    }
    supervisor.stop(host).await;
}

pub async fn reset(site: &Site, host: &str) -> Result<()> {
    let reset = command(site, host, &["system_reset"], |message| message["event"] == "RESET");
    tokio::time::timeout(PATIENCE, reset).await?
}

/// Returns when the guest has shut down.
async fn press_power_button(site: &Site, host: &str) -> Result<()> {
    command(site, host, &["query-status", "system_powerdown"], |message| {
        message["event"] == "SHUTDOWN" || message["return"]["running"] == false
    })
    .await
}

/// Gives QEMU the commands, and waits for a message that `done` accepts.
async fn command(site: &Site, host: &str, names: &[&str], done: fn(&Value) -> bool) -> Result<()> {
    let (events, mut commands) = Socket::qmp(site, host).connect().await?.into_split();
    for name in ["qmp_capabilities"].iter().chain(names) {
        commands.write_all(json!({"execute": name}).to_string().as_bytes()).await?;
    }
    let mut lines = BufReader::new(events).lines();
    while let Some(line) = lines.next_line().await? {
        if done(&serde_json::from_str(&line)?) {
            break;
        }
    }
    Ok(())
}
