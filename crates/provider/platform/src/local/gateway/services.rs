//! Gives each TCP port of a LoadBalancer Service a port on this machine's loopback, and notes which on the Service.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result};
use garboard_api::{HostBundle, Member, OPERATORS_GROUP};
use garboard_cluster::{Cache, Changes, names, promptly};
use garboard_config::Capability;
use garboard_pki::{Authority, Subject, TEN_YEARS};
use k8s_openapi::api::core::v1::Service;
use kube::api::{ListParams, Patch};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;

use super::forwarding::forward;
use crate::local::plan::{Plan, Site};
use crate::local::socket::Socket;

const USER: &str = "garboard:local-gateway";
const SELECTOR: &str = "spec.type=LoadBalancer";
const RETRY: Duration = Duration::from_secs(3);

/// It stops listening when it is dropped.
struct Published {
    port: u16,
    task: AbortHandle,
}

impl Drop for Published {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub async fn publish(site: Site, api_port: u16) {
    // The API is not up yet, or the capability is off.
    let client = loop {
        tokio::time::sleep(RETRY).await;
        if let Ok(client) = connect(&site, api_port).await {
            break client;
        }
    };
    let services = Cache::<Service>::selecting(Api::all(client.clone()), SELECTOR);
    let mut changes = Changes::of(&[services.watch()]);
    let mut by_node_port = BTreeMap::new();
    services.filled().await;
    loop {
        let services = services.list();
        by_node_port.retain(|port, _| {
            services.iter().flat_map(|it| node_ports(it)).any(|(_, it)| it == *port)
        });
        let mut has_failed = false;
        for service in &services {
            has_failed |= publish_one(&site, &client, service, &mut by_node_port).await.is_err();
        }
        tokio::select! {
            () = changes.next() => {}
            () = tokio::time::sleep(RETRY), if has_failed => {}
        }
    }
}

async fn connect(site: &Site, api_port: u16) -> Result<Client> {
    let plan = Plan::load(site)?;
    let master = plan.hosts.values().find(|host| host.is_master()).context("no control plane")?;
    let bundle = HostBundle::load(&site.layout(&master.name).bundle())?;
    let is_on = bundle.config.cluster.has(Capability::LoadBalancer);
    let keys = bundle.control_plane.filter(|_| is_on).context("the capability is off")?.keys;
    let identity = keys
        .issue(&Subject::client(Authority::Cluster, USER, TEN_YEARS).in_group(OPERATORS_GROUP))?;
    let client = garboard_cluster::client(
        (Ipv4Addr::LOCALHOST, api_port).into(),
        &bundle.cluster_ca,
        &identity,
    )?;
    promptly(Api::<Service>::all(client.clone()).list(&ListParams::default().fields(SELECTOR)))
        .await?;
    Ok(client)
}

async fn publish_one(
    site: &Site,
    client: &Client,
    service: &Service,
    by_node_port: &mut BTreeMap<u16, Published>,
) -> Result<()> {
    let mut note = BTreeMap::new();
    for (port, node_port) in node_ports(service) {
        let published = match by_node_port.remove(&node_port) {
            Some(published) => published,
            None => listen(site, node_port).await?,
        };
        note.insert(port, published.port);
        by_node_port.insert(node_port, published);
    }
    let note = (!note.is_empty()).then(|| json!(note).to_string());
    if service.annotations().get(names::LOOPBACK_PORTS) != note.as_ref() {
        let api =
            Api::<Service>::namespaced(client.clone(), &service.namespace().unwrap_or_default());
        let patch =
            Patch::Merge(json!({"metadata": {"annotations": {names::LOOPBACK_PORTS: note}}}));
        promptly(api.patch(&service.name_any(), &Default::default(), &patch)).await?;
    }
    Ok(())
}

/// On the node port's own number if that is free, so that it is the same after a restart.
async fn listen(site: &Site, node_port: u16) -> Result<Published> {
    let choices = [node_port, 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    let listener = TcpListener::bind(&choices[..]).await?;
    let (port, network, site) =
        (listener.local_addr()?.port(), Socket::network(site), site.clone());
    let targets = move || {
        let Ok(plan) = Plan::load(&site) else { return Vec::new() };
        let is_up = |host: &&Member| host.is_node && !plan.switched_off.contains(&host.name);
        plan.hosts.values().filter(is_up).map(|node| (node.address, node_port).into()).collect()
    };
    Ok(Published { port, task: tokio::spawn(forward(listener, network, targets)).abort_handle() })
}

/// Each of the Service's ports, with the one that leads to it on every node.
fn node_ports(service: &Service) -> impl Iterator<Item = (i32, u16)> {
    let spec = service.spec.iter().filter(|spec| spec.load_balancer_class.is_none());
    let ports = spec.flat_map(|spec| spec.ports.iter().flatten());
    let tcp = ports.filter(|port| port.protocol.as_deref() == Some("TCP"));
    tcp.filter_map(|port| Some((port.port, port.node_port?.try_into().ok()?)))
}
