//! Makes the host a Kubernetes node.

mod capacity;
mod dns_relay;
pub mod images;
mod resolvers;
mod torn_files;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use garboard_api::agent::Component;
use garboard_api::{HostBundle, Layout, NodeCredentials};
use garboard_config::{Capability, ComponentSettings, NetworkType};
use garboard_sys::{command, files};
use tokio::process::Command;

use crate::health;
use crate::programs::containerd::USER_CNI_PLUGINS;
use crate::programs::node::{Node, kubelet_certificates, kubelet_identity, only_nft};
use crate::programs::{add_ons, containerd};
use crate::state::Host;
use garboard_supervisor::{State, Unit};

const RUNTIME_PATIENCE: Duration = Duration::from_secs(60);

pub async fn start(
    host: &Host,
    bundle: &HostBundle,
    credentials: &NodeCredentials,
    settings: &ComponentSettings,
) -> Result<()> {
    let (layout, cluster) = (&host.layout, &bundle.config.cluster);
    ensure_whole_machine(layout)?;
    std::fs::write("/proc/sys/net/ipv4/ip_forward", "1").context("cannot turn on IP forwarding")?;
    if cluster.networking.network_type == NetworkType::None {
        offer_cni_plugins(layout).with_context(|| format!("cannot fill {USER_CNI_PLUGINS}"))?;
        // Without it, a Service's reply to a pod on the same bridge is not translated back.
        load_module("br_netfilter", "/proc/sys/net/bridge").await;
    }
    let programs = Node { layout, bundle, credentials, settings };
    if let Some(proxy) = programs.api_proxy() {
        host.supervisor.ensure(proxy)?;
    }
    start_runtime(host, bundle).await?;
    let nft = format!("#!/bin/sh\nexec {} \"$@\"\n", layout.program("nft").display());
    files::update(&only_nft(layout).join("nft"), nft, files::EXECUTABLE)?;
    // kube-proxy exits without it, and does not load it. Nor may the user's own network have.
    load_module("nf_conntrack", "/proc/sys/net/netfilter/nf_conntrack_max").await;
    host.supervisor.ensure(programs.kube_proxy())?;
    // The kubelet exits if it finds no runtime.
    health::until_healthy(host, Component::Containerd).await;
    let other_images = images::release::import_essentials(host, &layout.programs).await?;
    let resolv_conf = resolvers::prepare(layout, &bundle.config).await?;
    let kubelet = programs.kubelet(&resolv_conf, capacity::measure()?);
    run_kubelet(host, images::with_pull_secret(kubelet, layout, &host.registries())?).await?;
    if cluster.has(Capability::Monitoring)
        && let Some(exporter) = add_ons::node_exporter(layout, bundle)
    {
        host.supervisor.ensure(exporter)?;
    }
    other_images.import_in_turn().await
}

/// Starts only the runtime, and gives it the release's images.
pub async fn import_images(host: &Host, bundle: &HostBundle) -> Result<()> {
    ensure_whole_machine(&host.layout)?;
    start_runtime(host, bundle).await?;
    let started = health::until_healthy(host, Component::Containerd);
    tokio::time::timeout(RUNTIME_PATIENCE, started).await.context("containerd has not started")?;
    images::release::import_all(host, &host.layout.programs).await
}

/// A kubelet and its runtime change the whole machine, so only the whole machine's agent may run them.
fn ensure_whole_machine(layout: &Layout) -> Result<()> {
    ensure!(*layout == Layout::standard(), "a host that shares its machine cannot run a kubelet");
    Ok(())
}

async fn start_runtime(host: &Host, bundle: &HostBundle) -> Result<()> {
    let (cluster, manifest) = (&bundle.config.cluster, &host.revisions.manifest);
    let runtime = containerd::containerd(&host.layout, cluster, &host.registries(), manifest)?;
    images::pulls::configure(host).await?;
    if host.supervisor.state(Component::Containerd.name()) == State::Stopped {
        torn_files::remove()?;
    }
    host.supervisor.ensure(runtime).map(drop)
}

/// A kubelet that is restarted before it has joined finds a kubeconfig that names a missing
/// certificate. It gets over that, but its error would pass for the cause of any later failure.
async fn run_kubelet(host: &Host, kubelet: Unit) -> Result<()> {
    let dir = kubelet_certificates(&host.layout);
    let has_joined = || kubelet_identity(&host.layout).exists();
    if host.supervisor.ensure(kubelet.clone())? && !has_joined() {
        host.supervisor.stop(&kubelet.name).await;
        if !has_joined() {
            files::remove(&dir.join("kubeconfig"))?;
        }
        host.supervisor.ensure(kubelet)?;
    }
    Ok(())
}

/// `sign` exists once the kernel has the module.
async fn load_module(name: &str, sign: &str) {
    if !Path::new(sign).exists()
        && let Err(error) = command::run(Command::new("modprobe").arg(name), "").await
    {
        tracing::warn!("Cannot load {name}: {error:#}");
    }
}

/// Networks such as Flannel expect the standard plugins to be there already.
fn offer_cni_plugins(layout: &Layout) -> Result<()> {
    for plugin in std::fs::read_dir(layout.programs.join("cni"))? {
        let plugin = plugin?;
        let offered = Path::new(USER_CNI_PLUGINS).join(plugin.file_name());
        if offered.symlink_metadata().is_err() {
            // A copy, since installers write over what they find, through any link. It is made
            // in one step, since one that was cut short would never be made again.
            files::write(&offered, std::fs::read(plugin.path())?, files::EXECUTABLE)?;
        }
    }
    Ok(())
}
