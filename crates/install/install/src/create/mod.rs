//! `create cluster`: brings the cluster to the install directory's config, from wherever it is.

mod access;
mod back_off;
pub(crate) mod by_kubeconfig;
pub(crate) mod change;
pub(crate) mod converge;
mod enrol;
pub(crate) mod generation;
mod ignition;
mod options;
mod record;
pub(crate) mod snapshot;

mod plan;
mod preflight;
pub(crate) mod retire;

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow};
use garboard_assets::{Record, Store};
use garboard_config::{InstallConfig, KubernetesVersion};
use garboard_platform::settings_of;

use self::converge::Install;
use self::plan::Plan;
use self::snapshot::Restore;
use crate::assets::load_config;
use crate::cluster::{Cluster, ensure_not_restoring};
use crate::failure::During;
use crate::release::Choice;
use crate::summary::Work;
use crate::{Failure, FailureKind, Phase, Session, explain, staging, summary, wait};

pub(crate) use access::write_access_files;
pub use by_kubeconfig::change as by_kubeconfig;
pub use ignition::ignition_configs;
pub use options::Options;
pub use preflight::{Finding, preflight};
pub(crate) use record::wanted_cluster;

pub async fn cluster(session: &Session, options: &Options<'_>) -> Result<(), Failure> {
    let store = session.lock().await?;
    if let Some(record) = &store.state.record {
        ensure_not_restoring(record)?;
    }
    if by_kubeconfig::is_used_in(&store) {
        let advice =
            "this directory changes a cluster that was installed from another: pass --kubeconfig";
        return Err(FailureKind::InstallConfig.because(anyhow!(advice)));
    }
    let create = async {
        let config = load_config(session, &store)?;
        Box::pin(run(session, store, config, options, None)).await
    };
    if options.dry_run { create.await } else { explain::recording(session, create).await }
}

/// `start cluster`: switches on the hosts that exist, and changes nothing.
pub async fn start(session: &Session) -> Result<(), Failure> {
    let mut store = session.lock().await?;
    let cluster = Cluster::of(&session.dir, &store.state).await?;
    ensure_not_restoring(&cluster.record)?;
    let power_on = async {
        cluster.platform.check_this_machine().await?;
        let choice = Choice {
            session,
            platform: &*cluster.platform,
            file: None,
            kubernetes: None,
            restoring: false,
        };
        let mut record = cluster.record.clone();
        let release = choice.settle(Some(&cluster.record), &mut record).await?;
        store.state.record = Some(record);
        store.save()?;
        cluster
            .platform
            .provision(&[], &release, &|message| session.reporter.waiting(message))
            .await
    };
    let provisioned = session
        .reporter
        .phase(Phase::Infrastructure, power_on)
        .await
        .during(FailureKind::Infrastructure)?;
    write_access_files(session, &mut store, provisioned.endpoints)?;
    let cluster = Cluster::of(&session.dir, &store.state).await?;
    session.reporter.phase(Phase::Api, wait::api(session, &cluster)).await?;
    session.reporter.phase(Phase::Operators, wait::operators(session, &cluster, || None)).await?;
    session.reporter.info("The cluster is running");
    Ok(())
}

/// With `restore`, the control plane is rebuilt from its snapshot.
pub(crate) async fn run(
    session: &Session,
    mut store: Store,
    config: InstallConfig,
    options: &Options<'_>,
    restore: Option<&Restore>,
) -> Result<(), Failure> {
    let plan = Plan::make(session, &mut store, config, options, restore).await?;
    if options.dry_run || plan.earlier.is_some() {
        plan.describe().into_iter().for_each(|line| session.reporter.info(line));
    }
    plan.check(session, &store, options, restore.is_some()).await?;
    let platform = garboard_platform::open(&session.dir, &plan.record);
    let is_new = !plan.record.completed;
    if let Some(caveat) = settings_of(&plan.record.config).caveat().filter(|_| is_new) {
        session.reporter.warn(caveat);
    }
    if options.dry_run {
        if is_new {
            let parts =
                platform.describe_infrastructure().await.during(FailureKind::Infrastructure)?;
            parts.iter().for_each(|part| session.reporter.info(format!("Plan: make {part}")));
        }
        return Ok(());
    }
    if let Some(question) = plan.question() {
        (options.confirm)(&question)?;
    }

    let Plan { earlier, mut record, change, manifests, volumes } = plan;
    platform.check_this_machine().await.during(FailureKind::Infrastructure)?;
    // Before the release, whose first build takes minutes.
    let settings = settings_of(&record.config);
    let has_checks = settings.hosts_are_the_users() || !settings.chooses_addresses();
    if !options.skip_preflight && !change.added.is_empty() && has_checks {
        preflight::gate(session, &*platform, &record, earlier.as_ref()).await?;
    }
    if restore.is_some() {
        let checked = platform.check_reset().await.context(
            "no host was changed, for a control-plane host that is left out could come back with the old data. \
             Bring it back, or if it is gone for good, remove or replace it in install-config.yaml",
        );
        checked.during(FailureKind::Infrastructure)?;
    }
    let file = options.release_file.as_deref();
    let choice = Choice {
        session,
        platform: &*platform,
        file,
        kubernetes: kubernetes_of(&record),
        restoring: restore.is_some(),
    };
    let release = choice.settle(earlier.as_ref(), &mut record);
    let release = session.reporter.phase(Phase::Release, release).await?;
    record.restoring = restore.map(|restore| restore.file.clone());
    store.state.record = Some(record);
    store.save()?;

    let had_etcd = earlier.as_ref().is_some_and(|earlier| earlier.has_etcd);
    let work = match restore {
        Some(_) => Work::Restore,
        None if earlier.is_some_and(|earlier| earlier.completed) => Work::Change,
        None => Work::Install,
    };
    let mut install = Install {
        session,
        store,
        release,
        manifests,
        restore,
        planned_volumes: volumes.volumes,
        new_hosts: BTreeSet::new(),
    };
    // Unoptimised, each layer around such a large future would copy it on the stack.
    let converge = async {
        tokio::select! {
            done = Box::pin(install.converge(change, had_etcd)) => done,
            Err(error) = Box::pin(staging::supply_new_hosts(session, restore.is_some())) => Err(FailureKind::Infrastructure.because(error)),
        }
    };
    explain::watching(session, converge).await?;
    wait::mark_completed(&mut install.store)?;
    summary::complete(session, install.record()?, work);
    Ok(())
}

/// With none, the newest that this program has a recipe for.
fn kubernetes_of(record: &Record) -> Option<KubernetesVersion> {
    let present = record.cluster.revision.as_ref().map(|revision| revision.software.kubernetes);
    present.or(record.config.kubernetes_version)
}
