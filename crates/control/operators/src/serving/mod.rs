//! The add-on server: one process on each control-plane host, so that what it serves needs no pod.
//!
//! | Port | Caller | Served |
//! |---|---|---|
//! | 6444 | anyone | [`Mounts::public`]. Any other path is passed to this host's API server, with the caller's token |
//! | 6445 | an API server | [`Mounts::for_api_server`] |
//! | 6445 | the operators and Prometheus | [`Mounts::for_control_plane`] |

pub mod access;
pub mod aggregated;
mod failure;
pub mod http;
mod listener;
mod server;

use std::sync::Arc;
use std::time::Duration;

use ::http::Uri;
use anyhow::Result;
use axum::extract::Request;
use axum::routing::get;
use axum::{Json, Router};
use garboard_api::{AddOnServerConfig, FRONT_PROXY_USER, TOKEN_REVIEW_PATH, ports};
use garboard_cluster::{Host, promptly};
use garboard_pki::tls;
use kube::Api;
use kube::api::ListParams;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

pub use self::failure::{Answer, Failure};
pub use self::listener::Connection;
use self::listener::Listener;
pub use self::server::Server;
use crate::framework::{Account, Accounts};

pub const HEALTH_PATH: &str = "/healthz";

#[derive(Default)]
pub struct Mounts {
    public: Router,
    for_api_server: Router,
    for_control_plane: Router,
}

impl Mounts {
    /// Each handler must find out who calls, and whether they may.
    pub fn public(&mut self, routes: Router) {
        self.public = std::mem::take(&mut self.public).merge(routes);
    }

    pub fn for_api_server(&mut self, routes: Router) {
        self.for_api_server = std::mem::take(&mut self.for_api_server).merge(routes);
    }

    pub fn for_control_plane(&mut self, routes: Router) {
        self.for_control_plane = std::mem::take(&mut self.for_control_plane).merge(routes);
    }
}

pub async fn run(
    config: AddOnServerConfig,
    accounts: Accounts,
    mount: impl FnOnce(&Arc<Server>, &mut Mounts) -> Result<()>,
) -> Result<()> {
    let mut terminated = signal(SignalKind::terminate())?;
    let server = Arc::new(Server::new(config, accounts)?);
    let outcome = tokio::select! {
        failed = serve(&server, mount) => failed,
        _ = terminated.recv() => Ok(()),
    };
    server.supervisor.stop_in_reverse_order().await;
    outcome
}

async fn serve(
    server: &Arc<Server>,
    mount: impl FnOnce(&Arc<Server>, &mut Mounts) -> Result<()>,
) -> Result<()> {
    let config = &server.config;
    let callers = format!("{}{}", config.front_proxy_ca, config.agent_ca);
    let public = Listener::bind(ports::LOGIN, tls::server(&config.serving, None)?).await?;
    let private =
        Listener::bind(ports::ADD_ONS, tls::server(&config.serving, Some(&callers))?).await?;
    let mut mounts = Mounts::default();
    if config.capabilities.is_some() {
        wait_for_roles(server).await;
        mount(server, &mut mounts)?;
    }
    let shared = server.clone();
    let for_people =
        mounts.public.fallback(async move |request: Request| shared.pass_to_api(request).await);
    let for_api_server = mounts.for_api_server.fallback(unserved);
    let for_control_plane = mounts.for_control_plane.route(HEALTH_PATH, get("ok"));
    let by_name = move |name: Option<&str>| match name {
        Some(FRONT_PROXY_USER) => for_api_server.clone(),
        _ => for_control_plane.clone(),
    };
    tracing::info!("Serving the add-ons");
    tokio::select! {
        never = public.serve(move |_| for_people.clone()) => match never {},
        never = private.serve(by_name) => match never {},
    }
}

/// This server's own role is the last that a new cluster gets, and until then every watch would only be refused.
async fn wait_for_roles(server: &Server) {
    let hosts = Api::<Host>::all(server.accounts.client(Account::ADD_ON_SERVER));
    while promptly(hosts.list_metadata(&ListParams::default().limit(1))).await.is_err() {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

/// The API server asks about tokens whether or not the cluster has sign-in.
async fn unserved(uri: Uri) -> Answer<Json<Value>> {
    match uri.path() {
        TOKEN_REVIEW_PATH => Ok(access::token_review(None)),
        // With none, the API server would log an error every few minutes.
        "/openapi/v2" => Ok(Json(
            json!({"swagger": "2.0", "info": {"title": "Add-ons", "version": "1"}, "paths": {}}),
        )),
        path => Err(Failure::not_found(path)),
    }
}
