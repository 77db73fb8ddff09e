//! Asks each program how it is.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use garboard_api::agent::{Component, Health, HostStatus, NodeStatus};
use garboard_api::{HostBundle, Layout, NodeCredentials, Routing, ports};
use garboard_pki::{Validity, tls};
use garboard_sys::net::Endpoint;
use garboard_sys::{BackOff, files};
use tokio::net::{TcpStream, UnixStream};

use crate::etcd;
use crate::programs::control_plane::operators_ready_file;
use crate::programs::node::kubelet_certificates;
use crate::state::Host;
use garboard_supervisor::State;

const TIMEOUT: Duration = Duration::from_secs(6);
const POLL: BackOff = BackOff::millis(25, 1000);

pub async fn status(host: &Host) -> Result<HostStatus> {
    let bundle = host.bundle();
    let checks = components(&bundle).into_iter().map(|component| async move {
        let health = check(host, component).await;
        (
            component,
            health.map_or_else(|why| Health::Unhealthy(format!("{why:#}")), |()| Health::Healthy),
        )
    });
    let components = futures::future::join_all(checks).await.into_iter().collect();
    let mut status = HostStatus {
        components,
        config_digest: host.applied_config.borrow().clone(),
        generation: bundle.config.cluster.generation,
        members_digest: files::digest_of(&bundle.members),
        setup_error: host.setup_errors.borrow().values().next().cloned(),
        certificates: host.certificates.in_use(),
        node: bundle.node.as_ref().map(|node| node_status(&host.layout, node)).transpose()?,
        revision: None,
        backup_failure: host.backup_failure.borrow().clone(),
        awaited_host: host.turn.awaited.borrow().clone(),
    };
    // Here, so that no host that was ever reported healthy takes a change out of its turn.
    let applied = host.applied_revision.borrow().clone();
    if status.problem().is_none() && applied == host.revisions.in_effect(&bundle.config) {
        host.revisions.settle(applied)?;
    }
    status.revision = Some(host.revisions.status(&bundle.config));
    Ok(status)
}

/// Polls, since a starting program offers nothing to watch. It slows down as the wait goes on.
pub async fn until_healthy(host: &Host, component: Component) {
    let started = std::time::Instant::now();
    while check(host, component).await.is_err() {
        tokio::time::sleep(POLL.after(started.elapsed())).await;
    }
}

fn components(bundle: &HostBundle) -> Vec<Component> {
    use Component::*;
    let mut components = Vec::new();
    if bundle.control_plane.is_some() {
        components.extend([Etcd, KubeApiserver, KubeControllerManager, KubeScheduler, Operators]);
    }
    if bundle.node.is_some() {
        components.extend([Containerd, Kubelet, KubeProxy]);
        components.extend((bundle.config.cluster.routing == Routing::Direct).then_some(ApiProxy));
    }
    components
}

pub async fn check(host: &Host, component: Component) -> Result<()> {
    match host.supervisor.state(component.name()) {
        State::Running { .. } => {}
        State::Stopped => match &*host.turn.awaited.borrow() {
            Some(other) => bail!("waits for its turn, since {other} is busy"),
            None => bail!("not started yet"),
        },
        State::Starting => bail!("starting"),
        State::BackingOff { why, .. } => bail!("{why}"),
    }
    let bundle = host.bundle();
    let get = async |port, secure: bool, path| {
        let tls = secure.then(|| tls::client(&bundle.cluster_ca, None)).transpose()?;
        Endpoint::direct((Ipv4Addr::LOCALHOST, port), tls).get(path, TIMEOUT).await.map(drop)
    };
    match component {
        Component::Etcd => etcd::Client::local(host)?.health(TIMEOUT).await,
        Component::KubeApiserver => get(ports::API, true, "/readyz").await,
        Component::KubeControllerManager => get(ports::CONTROLLER_MANAGER, true, "/healthz").await,
        Component::KubeScheduler => get(ports::SCHEDULER, true, "/readyz").await,
        Component::Kubelet => get(ports::KUBELET_HEALTH, false, "/healthz").await,
        Component::KubeProxy => get(ports::KUBE_PROXY_HEALTH, false, "/livez").await,
        Component::Operators => {
            ensure!(
                operators_ready_file(&host.layout).exists(),
                "has not yet looked at the cluster"
            );
            Ok(())
        }
        Component::ApiProxy => TcpStream::connect((Ipv4Addr::LOCALHOST, ports::API_PROXY))
            .await
            .map(drop)
            .context("not listening"),
        Component::Containerd => {
            UnixStream::connect(Layout::CONTAINERD_SOCKET).await.map(drop).context("not listening")
        }
    }
}

fn node_status(layout: &Layout, credentials: &NodeCredentials) -> Result<NodeStatus> {
    let validity = |name: &str| {
        Validity::of_pem(&std::fs::read(kubelet_certificates(layout).join(name)).ok()?).ok()
    };
    Ok(NodeStatus {
        join_token_id: credentials.join_token.id.clone(),
        join_token_expires: credentials.join_token.expires,
        client_certificate: validity("kubelet-client-current.pem"),
        serving_certificate: validity("kubelet-server-current.pem"),
        kube_proxy_certificate: credentials.kube_proxy.validity()?,
    })
}
