//! The routes that give the host new software and settings.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use axum::extract::{Path, State};
use axum::routing::{delete, get, post, put};
use axum::{Json, Router, middleware};
use garboard_api::agent::{Component, Installed, routes};
use garboard_api::{Revision, RevisionSummary};
use garboard_release::{Manifest, Role};
use garboard_sys::command;
use tokio::process::Command;
use tokio::task::spawn_blocking;

use super::handling::{Answer, Shared, installer_only, receive};
use crate::node::images;
use crate::state::Host;

pub fn router() -> Router<Arc<Host>> {
    Router::new()
        .route(routes::TREES, get(installed))
        .route(routes::TREE_PROGRAMS, put(add_programs))
        .route(routes::TREE_AGENT, put(add_agent))
        .route(routes::TRIAL_FAILURE, delete(forget_failure))
        .route_layer(middleware::from_fn(installer_only))
        .route(routes::TRIAL, put(begin))
        .route(routes::TRIAL_ACCEPTANCE, post(accept))
}

async fn installed(State(host): Shared) -> Answer<Installed<Manifest>> {
    let disk = nix::sys::statvfs::statvfs(&host.layout.programs)?;
    let free_bytes = disk.blocks_available().saturating_mul(disk.fragment_size());
    Ok(Json(Installed { manifest: host.revisions.manifest.clone(), free_bytes }))
}

async fn add_programs(State(host): Shared, Path(id): Path<String>, body: Body) -> Answer<()> {
    check(&id)?;
    let archive = receive(&host, body).await?;
    let role = Role::of(host.bundle().config.host.role);
    let add = move || {
        let _alone = host.staging.blocking_lock();
        host.revisions.make_room(&id)?;
        host.revisions.trees.add_programs(&id, &archive, role)
    };
    Ok(Json(spawn_blocking(add).await??))
}

async fn add_agent(State(host): Shared, Path(id): Path<String>, body: Body) -> Answer<()> {
    check(&id)?;
    let archive = receive(&host, body).await?;
    let add = move || {
        let _alone = host.staging.blocking_lock();
        let program = host.revisions.trees.add_agent(&id, &archive)?;
        // One that cannot start could not roll itself back.
        let run = async { command::run(Command::new(program).arg("version"), "").await };
        tokio::runtime::Handle::current()
            .block_on(run)
            .context("the new agent does not run here")?;
        // The add-ons move to the new images before this host's turn.
        if host.supervisor.state(Component::Containerd.name())
            != garboard_supervisor::State::Stopped
        {
            let tree = host.revisions.trees.draft(&id);
            tokio::runtime::Handle::current()
                .block_on(images::release::import_all(&host, &tree))?;
        }
        host.revisions.trees.publish(&id)
    };
    Ok(Json(spawn_blocking(add).await??))
}

async fn begin(State(host): Shared, Json(revision): Json<Revision>) -> Answer<()> {
    let _alone = host.staging.try_lock().ok().context("the host is being sent other programs")?;
    Ok(Json(host.revisions.begin(revision)?))
}

async fn accept(State(host): Shared, Json(revision): Json<RevisionSummary>) -> Answer<()> {
    Ok(Json(host.revisions.accept(&revision)?))
}

async fn forget_failure(State(host): Shared) -> Answer<()> {
    Ok(Json(host.revisions.forget_failure()?))
}

fn check(id: &str) -> Result<()> {
    ensure!(id.bytes().all(|byte| byte.is_ascii_hexdigit()), "{id:?} is no digest");
    Ok(())
}
