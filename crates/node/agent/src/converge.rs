//! Brings the host to its bundle, and again whenever that changes or a certificate is due.
//! Every step can be interrupted and repeated.

use std::convert::Infallible;
use std::time::Duration;

use crate::programs::add_ons;
use anyhow::Result;
use futures::FutureExt;
use garboard_api::agent::Component;
use garboard_api::{
    AddOnServerConfig, HostBundle, HostConfig, Identity, OperatorsConfig, Revision,
};
use garboard_config::ComponentSettings;
use garboard_pki::ClusterKeys;
use garboard_sys::{BackOff, files};

use crate::programs::control_plane::{ControlPlane, client_ca_file, operators_ready_file};
use crate::state::Host;
use crate::turn::{self, Step};
use crate::{backups, etcd, health, node, overlay, virtual_addresses};

/// The node's programs would slow the control plane's start, and can do nothing before it.
const CONTROL_PLANE_HEAD_START: Duration = Duration::from_secs(5 * 60);
/// The control plane must not depend on the images, so it waits no longer than this for them.
const IMAGES_HEAD_START: Duration = Duration::from_secs(5 * 60);
/// The clock is read, not slept on, since a host can be suspended or its clock set.
const RENEWAL_CHECK: Duration = Duration::from_secs(5);
const RETRY: BackOff = BackOff::millis(500, 5000);
const RELEASE: &str = "release";

pub async fn forever(host: &Host) -> Infallible {
    tokio::select! {
        never = follow_bundle(host) => never,
        never = backups::forever(host) => never,
        never = virtual_addresses::forever(host) => never,
        never = etcd::maintenance::forever(host) => never,
    }
}

async fn follow_bundle(host: &Host) -> Infallible {
    let mut bundles = host.watch_bundle();
    loop {
        let bundle = bundles.borrow_and_update().clone();
        let revision = host.revisions.in_effect(&bundle.config);
        let settle = async {
            if host.revisions.awaits_release(&bundle.config) {
                let why = "it waits for the release that the cluster was upgraded to, which `garboard upgrade` sends";
                host.setup_errors.send_modify(|errors| drop(errors.insert(RELEASE, why.into())));
            } else {
                host.setup_errors.send_modify(|errors| drop(errors.remove(RELEASE)));
                let settings =
                    revision.as_ref().map(Revision::settings_with_overrides).unwrap_or_default();
                converge(host, &bundle, &settings).await;
                host.applied_revision.send_replace(revision.clone());
            }
            std::future::pending::<()>().await;
        };
        let revision_changed = async {
            let mut changes = host.revisions.changes();
            while host.revisions.in_effect(&bundle.config) == revision {
                let _ = changes.changed().await;
            }
        };
        tokio::select! {
            () = settle => {}
            _ = bundles.changed() => {}
            () = revision_changed => {}
            () = renewal_due(host) => {}
        }
    }
}

async fn converge(host: &Host, bundle: &HostBundle, settings: &ComponentSettings) {
    let images = import_before_etcd(host, bundle).shared();
    let control_plane = async {
        if let Some(control_plane) = &bundle.control_plane {
            let _ = tokio::time::timeout(IMAGES_HEAD_START, images.clone()).await;
            persist(host, "control plane", || {
                start_control_plane(host, bundle, &control_plane.keys, settings)
            })
            .await;
        }
    };
    let network = persist(host, "pod network", || overlay::configure(&host.layout, bundle));
    let node = async {
        if let Some(credentials) = &bundle.node {
            if bundle.control_plane.is_some() {
                images.clone().await;
                tokio::select! {
                    () = control_plane_up(host) => {}
                    () = head_start_ends(host) => {}
                }
            }
            persist(host, "node", || node::start(host, bundle, credentials, settings)).await;
        }
    };
    tokio::join!(control_plane, node, network);
    host.applied_config.send_replace(files::digest_of(&bundle.config));
}

/// Several members of etcd, with their API servers, keep slow hosts busy even when idle. An import
/// beside them takes five times as long, and delays their heartbeats. So a new member imports first.
async fn import_before_etcd(host: &Host, bundle: &HostBundle) {
    let is_new_member = bundle.control_plane.is_some()
        && bundle.config.cluster.control_plane_replicas > 1
        && !etcd::data::exists(&host.layout);
    if is_new_member
        && bundle.node.is_some()
        && let Err(error) = node::import_images(host, bundle).await
    {
        tracing::info!("The images are left until the control plane is up: {error:#}");
    }
}

async fn start_control_plane(
    host: &Host,
    bundle: &HostBundle,
    keys: &ClusterKeys,
    settings: &ComponentSettings,
) -> Result<()> {
    let (layout, kubernetes) = (&host.layout, host.revisions.manifest.kubernetes_version);
    let programs = ControlPlane { layout, config: &bundle.config, keys, kubernetes, settings };
    let certificate = |identity| host.certificates.current(identity, keys, &bundle.config);
    // All are renewed before anything is waited for: the wait may need them.
    use Identity::{ApiServer, ApiServerToKubelet, EtcdClient, EtcdMember, FrontProxy};
    for reloaded_in_place in [EtcdMember, EtcdClient, ApiServer, ApiServerToKubelet, FrontProxy] {
        certificate(reloaded_in_place)?;
    }
    files::update(
        &client_ca_file(layout),
        bundle.config.cluster.client_ca_bundle(&bundle.cluster_ca),
        files::PRIVATE,
    )?;
    let controller_manager =
        programs.controller_manager(&certificate(Identity::ControllerManager)?);
    let scheduler = programs.scheduler(&certificate(Identity::Scheduler)?);
    let operators = OperatorsConfig {
        layout: layout.clone(),
        config: bundle.config.clone(),
        agent_ca: bundle.agent_ca.clone(),
        agent_client: certificate(Identity::OperatorsToAgents)?,
        cluster_ca: keys.cluster_ca.clone(),
        ready_file: operators_ready_file(&host.layout),
    };
    let HostConfig { cluster, host: member, .. } = &bundle.config;
    let add_on_server = AddOnServerConfig {
        layout: layout.clone(),
        host: member.name.clone(),
        address: member.address,
        domain: cluster.domain.clone(),
        apps_domain: cluster.apps_domain(),
        capabilities: cluster.capabilities().cloned(),
        cluster_ca: keys.cluster_ca.clone(),
        agent_ca: bundle.agent_ca.clone(),
        etcd_ca: keys.etcd_ca.certificate.clone(),
        front_proxy_ca: keys.front_proxy_ca.certificate.clone(),
        serving: certificate(Identity::AddOnServer)?,
        console: certificate(Identity::Console)?,
        monitoring: certificate(Identity::Monitoring)?,
        etcd_client: certificate(EtcdClient)?,
    };

    turn::wait(host, bundle, &operators.agent_client, Step::JoinEtcd).await?;
    etcd::become_voter(host, bundle, &programs).await?;
    health::until_healthy(host, Component::Etcd).await;
    turn::wait(host, bundle, &operators.agent_client, Step::StartApiServer).await?;
    host.supervisor.ensure(programs.api_server()?)?;
    health::until_healthy(host, Component::KubeApiserver).await;
    if host.supervisor.ensure(programs.operators(&host.garboard, &operators)?)? {
        files::remove(&operators.ready_file)?;
    }
    host.supervisor.ensure(controller_manager)?;
    host.supervisor.ensure(scheduler)?;
    host.supervisor.ensure(add_ons::server(&host.garboard, bundle, &add_on_server)?)?;
    Ok(())
}

async fn control_plane_up(host: &Host) {
    use Component::{KubeApiserver, KubeControllerManager, KubeScheduler};
    for component in [KubeApiserver, KubeScheduler, KubeControllerManager] {
        health::until_healthy(host, component).await;
    }
    tracing::info!("The control plane is healthy");
}

/// It begins afresh with each turn that the host has waited for.
async fn head_start_ends(host: &Host) {
    let mut awaited = host.turn.awaited.subscribe();
    while tokio::time::timeout(CONTROL_PLANE_HEAD_START, awaited.changed()).await.is_ok()
        || awaited.borrow().is_some()
    {}
}

/// Repeats a step until it works. While it fails, the host's status says why.
async fn persist<F: Future<Output = Result<()>>>(
    host: &Host,
    step: &'static str,
    attempt: impl Fn() -> F,
) {
    let mut failures = 0;
    while let Err(error) = attempt().await {
        let message = format!("Cannot set up the {step}: {error:#}");
        tracing::error!("{message}");
        host.setup_errors.send_modify(|errors| drop(errors.insert(step, message)));
        failures += 1;
        tokio::time::sleep(RETRY.after_failures(failures)).await;
    }
    host.setup_errors.send_modify(|errors| drop(errors.remove(step)));
}

async fn renewal_due(host: &Host) {
    loop {
        tokio::time::sleep(RENEWAL_CHECK).await;
        if host.certificates.any_is_due() {
            return;
        }
    }
}
