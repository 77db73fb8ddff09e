//! Serves the router its configuration, so that it needs no right in the API and holds only the keys that it uses.

use std::collections::BTreeSet;
use std::net::SocketAddrV4;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use garboard_cluster::Changes;
use garboard_config::Capability;
use garboard_pki::KeyPair;
use garboard_sys::files;
use http::{HeaderMap, header};
use k8s_openapi::api::discovery::v1::{Endpoint, EndpointPort};
use kube::Client;
use tokio::sync::watch;

use super::exposure::{Backend, Port};
use super::sources::Sources;
use super::traefik::{self, Pods};
use crate::framework::endpoints::{Services, Slices};
use crate::serving::access::bearer_token;
use crate::serving::{Connection, Failure, Server};

/// Well within the router's own limit.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const DEBOUNCE: Duration = Duration::from_millis(50);

#[derive(Clone, PartialEq)]
struct Config {
    digest: String,
    json: Arc<str>,
}

#[derive(Clone)]
struct Shared {
    token: String,
    /// Nothing while this host may be behind the API.
    config: watch::Receiver<Option<Config>>,
}

pub fn router_token(cluster_ca: &KeyPair) -> String {
    cluster_ca.derive_secret("router")
}

pub fn routes(server: &Server, client: &Client) -> Router {
    let sources =
        Sources::new(client, server.config.apps_domain.clone(), server.has(Capability::Routes));
    let (sender, config) = watch::channel(None);
    tokio::spawn(follow(sources, Services::new(client), sender));
    let shared = Shared { token: router_token(&server.config.cluster_ca), config };
    Router::new().route("/router/config", get(answer)).with_state(shared)
}

async fn follow(sources: Sources, services: Services, latest: watch::Sender<Option<Config>>) {
    let watches = [sources.watches(), services.watches()].concat();
    let mut changes = Changes::of(&watches);
    loop {
        let config =
            watches.iter().all(|watch| watch.is_filled() && watch.failure().is_none()).then(|| {
                let slices = services.slices();
                let json =
                    traefik::text(&traefik::config(&sources.admit().0, |namespace, backend| {
                        pods(&services, &slices, namespace, backend)
                    }));
                Config { digest: files::digest(&json), json: json.into() }
            });
        latest.send_if_modified(|latest| std::mem::replace(latest, config.clone()) != config);
        changes.next().await;
        tokio::time::sleep(DEBOUNCE).await;
    }
}

/// A connection's first request is answered at once, and each later one when there is news.
async fn answer(
    State(mut shared): State<Shared>,
    Extension(connection): Extension<Connection>,
    headers: HeaderMap,
) -> Response {
    if bearer_token(&headers).map(files::digest) != Some(files::digest(&shared.token)) {
        return Failure::unauthorized().into_response();
    }
    let mut last_sent = connection.last_sent.lock().await;
    let is_news =
        |config: &Option<Config>| config.as_ref().map_or("", |it| &it.digest) != *last_sent;
    let _ = tokio::time::timeout(LONGEST_WAIT, shared.config.wait_for(is_news)).await.map(drop);
    let Some(config) = shared.config.borrow().clone() else {
        // The router keeps what it has, and its next connection may reach another host.
        return (
            [(header::CONNECTION, "close")],
            Failure::unavailable("this host cannot read the API"),
        )
            .into_response();
    };
    *last_sent = config.digest;
    config.json.to_string().into_response()
}

fn pods(services: &Services, slices: &Slices, namespace: &str, backend: &Backend) -> Pods {
    let service = services.services.get_in(namespace, &backend.service);
    let own_ports: Vec<_> = service
        .iter()
        .flat_map(|it| &it.spec)
        .flat_map(|spec| spec.ports.iter().flatten())
        .collect();
    let has_name = |port: &EndpointPort, name: Option<&String>| {
        port.name.as_deref().unwrap_or("") == name.map_or("", |it| it)
    };
    let is_meant = |port: &&EndpointPort| match &backend.port {
        Port::First => own_ports.first().is_some_and(|own| has_name(port, own.name.as_ref())),
        Port::Named(name) => has_name(port, Some(name)),
        Port::OfService(number) => {
            own_ports.iter().any(|own| own.port == *number && has_name(port, own.name.as_ref()))
        }
        Port::OfPods(number) => port.port == Some(*number),
    };
    let (mut addresses, mut speak_h2c) = (BTreeSet::new(), false);
    for slice in slices.of(namespace, &backend.service) {
        let mut tcp =
            slice.ports.iter().flatten().filter(|port| port.protocol.as_deref() == Some("TCP"));
        let Some(port) = tcp.find(is_meant) else { continue };
        speak_h2c |= matches!(port.app_protocol.as_deref(), Some("kubernetes.io/h2c" | "h2c"));
        let address = |endpoint: &Endpoint| {
            Some(SocketAddrV4::new(
                endpoint.addresses.first()?.parse().ok()?,
                port.port?.try_into().ok()?,
            ))
        };
        let is_ready = |endpoint: &&Endpoint| {
            endpoint.conditions.as_ref().and_then(|it| it.ready) != Some(false)
        };
        addresses.extend(slice.endpoints.iter().filter(is_ready).filter_map(address));
    }
    Pods { addresses: addresses.into_iter().collect(), speak_h2c }
}
