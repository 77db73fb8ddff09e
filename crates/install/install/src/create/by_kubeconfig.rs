//! `create cluster --kubeconfig`: a second administrator, who has neither the cluster's keys nor a way to its hosts,
//! changes it through the API alone.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use garboard_api::{ClusterSpec, DesiredState, ManifestFile, Member, Revision};
use garboard_assets::catalog::ClusterId;
use garboard_assets::{Asset, Store};
use garboard_cluster::{ClusterConfig, Host};
use garboard_config::InstallConfig;
use garboard_platform::{cluster_spec, members};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde::{Deserialize, Serialize};

use super::change::{NO_CHANGE, changed_settings, ensure_no_capability_goes};
use super::generation;
use super::options::Options;
use crate::assets::{load_config, load_manifests};
use crate::failure::During;
use crate::{Failure, FailureKind, Phase, Session, wait};

/// The generation that this directory last wrote, or found to be the same as its files.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct SeenGeneration(u64);

impl Asset for SeenGeneration {
    const KEY: &str = "seen-generation";
    type Inputs<'a> = Self;

    fn generate(seen: &Self) -> Result<Self> {
        Ok(*seen)
    }
}

/// Whether the directory is a second administrator's, so that no cluster may be made from it.
pub fn is_used_in(store: &Store) -> bool {
    store.state.existing::<SeenGeneration>().is_ok()
}

pub async fn change(
    session: &Session,
    kubeconfig: &Path,
    options: &Options<'_>,
) -> Result<(), Failure> {
    let client = connect(kubeconfig)
        .await
        .with_context(|| format!("cannot use {}", kubeconfig.display()))?;
    change_through(session, &client, options).await
}

async fn connect(kubeconfig: &Path) -> Result<Client> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    Ok(Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
        .await?
        .try_into()?)
}

pub(crate) async fn change_through(
    session: &Session,
    client: &Client,
    options: &Options<'_>,
) -> Result<(), Failure> {
    let mut store = session.lock().await?;
    ensure_is_second(session, &store).during(FailureKind::InstallConfig)?;
    let config = load_config(session, &store)?;
    let object = ClusterConfig::get(client).await.context("cannot read the ClusterConfig")?;
    let object = object.context(
        "the cluster has no ClusterConfig: run `garboard upgrade` in its install directory",
    )?;
    let present = object.read(client).await?;
    let hosts = Host::members(client).await?;
    let cluster =
        wanted_spec(&config, &present.cluster, &hosts).during(FailureKind::InstallConfig)?;
    let mut wanted =
        DesiredState { manifests: load_manifests(session, &mut store, &cluster)?, cluster };

    let steps = describe(&present, &wanted);
    steps.iter().for_each(|step| session.reporter.info(format!("Plan: {step}")));
    let seen = store.state.existing::<SeenGeneration>().ok();
    let is_stale = seen.is_some_and(|seen| seen.0 != present.cluster.generation);
    if wanted != present && is_stale && !options.take_over {
        return Err(FailureKind::InstallConfig.because(anyhow!(
            "someone else has changed the cluster since this directory last did, and the plan may undo that. Nothing \
             was changed. Bring the config and the manifests up to date, or pass --take-over"
        )));
    }
    if options.dry_run {
        return Ok(());
    }
    if wanted != present {
        if seen.is_none() {
            (options.confirm)(
                "This directory has not changed the cluster before, and may be out of date. Carry out the plan?",
            )?;
        }
        wanted.cluster.generation = generation::after(Some(present.cluster.generation));
        let written = ClusterConfig::write(client, Some(&object), &wanted).await;
        written.context("the cluster did not take the change")?;
    }
    store.get::<SeenGeneration>(&SeenGeneration(wanted.cluster.generation))?;
    let carried_out = wait::generation(session, client, &wanted.cluster);
    session.reporter.phase(Phase::Operators, carried_out).await?;
    session.reporter.info("Change complete!");
    Ok(())
}

fn ensure_is_second(session: &Session, store: &Store) -> Result<()> {
    ensure!(
        store.state.record.is_none(),
        "this is a cluster's install directory, which needs no --kubeconfig"
    );
    let config = session.dir.join(garboard_assets::InstallDir::CONFIG);
    ensure!(config.exists(), "there is no {}: put the cluster's there", config.display());
    Ok(())
}

/// Refuses what only the install directory can do.
fn wanted_spec(
    config: &InstallConfig,
    present: &ClusterSpec,
    hosts: &[Member],
) -> Result<ClusterSpec> {
    ensure_no_capability_goes(present, config)?;
    let mut wanted = ClusterSpec {
        generation: present.generation,
        revision: present.revision.clone().map(|revision| Revision::new(revision.software, config)),
        admin_certificates: present.admin_certificates.clone(),
        ..cluster_spec(config, &ClusterId(present.id.clone()))
    };
    if let (Some(wanted), Some(present)) = (&mut wanted.add_ons, &present.add_ons) {
        wanted.kubeadmin_hash.clone_from(&present.kubeadmin_hash);
    }
    ensure!(
        wanted.domain == present.domain,
        "the config is that of {}, and the kubeconfig leads to {}",
        wanted.domain,
        present.domain
    );
    ensure!(present.revision.is_some(), "the cluster's upgrade has not finished");
    let planned = members::plan(config, &wanted, hosts, &[], Some(present))?;
    let fields = [
        (wanted.networking != present.networking, "networking"),
        (wanted.platform_digest != present.platform_digest, "platform or sshKey"),
        (wanted.virtual_addresses().api != present.virtual_addresses().api, "apiVIPs"),
        (
            wanted.control_plane_replicas != present.control_plane_replicas
                || wanted.pool_sizes() != present.pool_sizes()
                || planned.iter().any(|it| !hosts.contains(it)),
            "the hosts",
        ),
        (
            config.kubernetes_version.is_some_and(|it| it != present.kubernetes()),
            "kubernetesVersion",
        ),
    ];
    let refused: Vec<_> =
        fields.into_iter().filter_map(|(differs, it)| differs.then_some(it)).collect();
    ensure!(
        refused.is_empty(),
        "the config differs from the cluster in {}, which a kubeconfig alone cannot change: put that back, or use the \
         cluster's install directory",
        refused.join(", ")
    );
    Ok(wanted)
}

fn describe(present: &DesiredState, wanted: &DesiredState) -> Vec<String> {
    let mut steps: Vec<_> =
        changed_settings(&present.cluster, &wanted.cluster).map(String::from).collect();
    let changed = wanted.manifests.iter().filter(|file| !present.manifests.contains(file));
    steps.extend(changed.map(|file| format!("apply {}", file.name)));
    let is_gone = |file: &&ManifestFile| wanted.manifests.iter().all(|it| it.name != file.name);
    let gone = present.manifests.iter().filter(is_gone);
    steps.extend(
        gone.map(|file| format!("forget {}, and leave its objects as they are", file.name)),
    );
    if steps.is_empty() {
        steps.push(NO_CHANGE.into());
    }
    steps
}
