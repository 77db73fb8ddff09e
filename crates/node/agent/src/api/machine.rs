//! The routes that change a node's files, units and volumes.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::extract::State;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use garboard_api::Layout;
use garboard_api::agent::{MachineStatus, RenderedConfig, Verdict, routes};

use super::handling::{Answer, Shared};
use crate::machine_config::Machine;
use crate::state::Host;
use crate::volumes;

pub fn router() -> Router<Arc<Host>> {
    Router::new()
        .route(routes::MACHINE_CONFIG, get(status).put(apply))
        .route(routes::MACHINE_CONFIG_VERDICT, post(judge))
        .route(routes::MACHINE_CONFIG_FAILURE, delete(forget_failure))
        .route(routes::VOLUMES, get(list_volumes).put(create_volume).delete(delete_volume))
        .route(routes::DISK_IN_USE, post(disk_is_in_use))
}

/// A control-plane host on `local` is a network namespace, and its files are the user's own.
fn ensure_own_machine(layout: &Layout) -> Result<()> {
    ensure!(
        *layout == Layout::standard(),
        "this host only shares a machine, so it takes no machine configuration and no volumes"
    );
    Ok(())
}

fn machine(host: &Host) -> Result<&Machine> {
    ensure_own_machine(&host.layout).map(|()| &host.machine)
}

async fn status(State(host): Shared) -> Answer<MachineStatus> {
    Ok(Json(machine(&host)?.status()?))
}

async fn apply(State(host): Shared, Json(config): Json<RenderedConfig>) -> Answer<MachineStatus> {
    Ok(Json(machine(&host)?.begin(config)?))
}

async fn judge(State(host): Shared, Json(verdict): Json<Verdict>) -> Answer<MachineStatus> {
    Ok(Json(machine(&host)?.judge(verdict)?))
}

async fn forget_failure(State(host): Shared) -> Answer<MachineStatus> {
    Ok(Json(machine(&host)?.forget_failure()?))
}

async fn list_volumes(State(host): Shared) -> Answer<Vec<String>> {
    Ok(Json(volumes::with_files(&host.layout)?))
}

async fn disk_is_in_use(Json(device): Json<PathBuf>) -> Answer<bool> {
    Ok(Json(volumes::is_in_use(&device)?))
}

async fn create_volume(State(host): Shared, Json(name): Json<String>) -> Answer<PathBuf> {
    ensure_own_machine(&host.layout)?;
    Ok(Json(volumes::create(&host.layout, &name)?))
}

async fn delete_volume(State(host): Shared, Json(name): Json<String>) -> Answer<()> {
    ensure_own_machine(&host.layout)?;
    Ok(Json(volumes::delete(&host.layout, &name).await?))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn a_host_that_shares_its_machine_refuses() {
        let shared = Layout::under(Path::new("/a/master-0"), Path::new("/a/programs"));
        assert!(ensure_own_machine(&shared).is_err());
        assert!(ensure_own_machine(&Layout::standard()).is_ok());
    }
}
