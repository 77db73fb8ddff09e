//! What each route does, and who may call it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::extract::{DefaultBodyLimit, State};
use axum::middleware::{self};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use garboard_api::agent::{
    Activity, Evidence, EvidenceRequest, HostStatus, NodeCredentialsUpdate, Probe, routes,
};
use garboard_api::{HostConfig, Member};
use garboard_sys::net::{Endpoint, RequestError, dns};

use super::handling::{
    Answer, Failure, Shared, installer_only, installer_or_console, installer_or_operators,
};
use crate::state::Host;
use crate::{evidence, health};

/// Long enough for a host that is merely busy.
const PROBE_TIMEOUT: Duration = Duration::from_secs(6);
/// A configuration holds all of the user's manifests.
const LARGEST_JSON: usize = 128 << 20;

pub fn router(host: Arc<Host>) -> Router {
    let for_the_installer = Router::new()
        .route(routes::RETRY, post(retry))
        .route(routes::RELAY, get(super::relay::relay))
        .route_layer(middleware::from_fn(installer_only));
    Router::new()
        .route(routes::STATUS, get(status))
        .route(routes::ACTIVITY, get(activity))
        .route(routes::CONFIG, put(set_config))
        .route(routes::MEMBERS, put(set_members))
        .route(routes::NODE_CREDENTIALS, put(set_node_credentials))
        .route(routes::PROBE, post(probe))
        .merge(super::etcd::router())
        .merge(super::machine::router())
        .merge(super::images::router())
        .merge(super::revision::router())
        .merge(for_the_installer)
        .route_layer(middleware::from_fn(installer_or_operators))
        .route(
            routes::EVIDENCE,
            post(collect_evidence).route_layer(middleware::from_fn(installer_or_console)),
        )
        .route(routes::METRICS, get(metrics))
        .layer(DefaultBodyLimit::max(LARGEST_JSON))
        .with_state(host)
}

async fn status(State(host): Shared) -> Answer<HostStatus> {
    Ok(Json(health::status(&host).await?))
}

async fn activity(State(host): Shared) -> Answer<Activity> {
    Ok(Json(host.turn.activity()?))
}

async fn metrics(State(host): Shared) -> Result<String, Failure> {
    Ok(crate::metrics::render(&host).await?)
}

async fn set_config(State(host): Shared, Json(config): Json<HostConfig>) -> Answer<()> {
    Ok(Json(host.set_config(config)?))
}

async fn set_members(State(host): Shared, Json(members): Json<Vec<Member>>) -> Answer<()> {
    Ok(Json(host.change_bundle(|bundle| bundle.members = members)?))
}

async fn set_node_credentials(
    State(host): Shared,
    Json(update): Json<NodeCredentialsUpdate>,
) -> Answer<()> {
    Ok(Json(host.change_bundle(|bundle| {
        let Some(node) = &mut bundle.node else { return };
        if let Some(token) = update.join_token {
            node.join_token = token;
        }
        if let Some(pair) = update.kube_proxy {
            node.kube_proxy = pair;
        }
    })?))
}

async fn retry(State(host): Shared) -> Json<()> {
    host.supervisor.retry_now();
    Json(())
}

async fn probe(Json(probe): Json<Probe>) -> Json<Result<(), RequestError>> {
    Json(send_probe(probe).await.map_err(RequestError::from))
}

async fn send_probe(probe: Probe) -> Result<()> {
    match probe {
        Probe::Http { address, path } => {
            Endpoint::direct(address, None).get(&path, PROBE_TIMEOUT).await.map(drop)
        }
        Probe::Dns { server, name, expected } => {
            let found = dns::resolve(server, &name, PROBE_TIMEOUT / 2).await?;
            ensure!(found == expected, "{server} resolves {name} to {found}, not {expected}");
            Ok(())
        }
    }
}

async fn collect_evidence(
    State(host): Shared,
    Json(request): Json<EvidenceRequest>,
) -> Json<Evidence> {
    Json(evidence::collect(&host, &request).await)
}
