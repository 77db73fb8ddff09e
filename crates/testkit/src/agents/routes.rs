//! The agent's routes, as far as they are scripted.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use axum::{Extension, Json, Router};
use garboard_api::agent::{EtcdMember, HostStatus, MachineStatus, RenderedConfig, routes};
use garboard_api::{HostConfig, Member, Revision};
use garboard_sys::files;

use super::world::World;

type Shared = State<Arc<World>>;
type Address = Extension<Ipv4Addr>;

pub fn router(world: Arc<World>) -> Router {
    Router::new()
        .route(routes::STATUS, get(status))
        .route(routes::CONFIG, put(set_config))
        .route(routes::MEMBERS, put(set_members))
        .route(routes::TRIAL, put(begin_trial))
        .route(routes::TRIAL_ACCEPTANCE, post(accept_trial))
        .route(routes::ETCD_MEMBERS, get(etcd_members).delete(remove_etcd_member))
        .route(routes::ETCD_SNAPSHOT, put(restore_snapshot))
        .route(routes::MACHINE_CONFIG, get(machine_status).put(apply_machine_config))
        .route(routes::PROBE, post(async || Json(Ok::<(), ()>(()))))
        .with_state(world)
}

async fn status(State(world): Shared, Extension(at): Address) -> Json<HostStatus> {
    tokio::time::sleep(world.host(at, None, |host| host.delay)).await;
    Json(world.host(at, None, |host| host.status()))
}

async fn set_config(
    State(world): Shared,
    Extension(at): Address,
    Json(config): Json<HostConfig>,
) -> Result<Json<()>, StatusCode> {
    if config.cluster.generation < world.host(at, None, |host| host.config.cluster.generation) {
        return Err(StatusCode::CONFLICT);
    }
    world.host(at, Some("configure"), |host| host.config = config);
    Ok(Json(()))
}

async fn set_members(
    State(world): Shared,
    Extension(at): Address,
    Json(members): Json<Vec<Member>>,
) -> Json<()> {
    let digest = files::digest_of(&members);
    world.host(at, Some("tell members to"), |host| host.members_digest = digest);
    Json(())
}

async fn begin_trial(
    State(world): Shared,
    Extension(at): Address,
    Json(revision): Json<Revision>,
) -> Json<()> {
    world.host(at, Some("try"), |host| host.begin(&revision));
    Json(())
}

async fn accept_trial(State(world): Shared, Extension(at): Address) -> Json<()> {
    world.host(at, Some("keep"), |host| {
        host.revision.current = host.revision.trial.take().map(|trial| trial.revision);
    });
    Json(())
}

async fn etcd_members(State(world): Shared) -> Json<Vec<EtcdMember>> {
    world.journal.note("list etcd's members".into());
    Json(world.etcd.borrow().clone())
}

async fn remove_etcd_member(State(world): Shared, Json(id): Json<u64>) -> Json<()> {
    world.etcd.send_modify(|members| {
        for member in members.extract_if(.., |member| member.id == id) {
            world.journal.note(format!("remove from etcd {}", member.name));
        }
    });
    Json(())
}

async fn restore_snapshot(State(world): Shared, Extension(at): Address, snapshot: String) {
    world.host(at, Some(&format!("restore {snapshot} on")), |_| {});
}

async fn machine_status(State(world): Shared, Extension(at): Address) -> Json<MachineStatus> {
    let current = world.host(at, None, |host| host.machine_config.clone());
    Json(MachineStatus { is_new: current.is_none(), current, ..MachineStatus::default() })
}

async fn apply_machine_config(
    world: Shared,
    at: Address,
    Json(config): Json<RenderedConfig>,
) -> Json<MachineStatus> {
    world.host(*at, Some("apply a MachineConfig to"), |host| {
        host.machine_config = Some(config.name)
    });
    machine_status(world, at).await
}
