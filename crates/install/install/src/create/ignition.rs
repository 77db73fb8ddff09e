//! `create ignition-configs`: the files for a new cluster, or fresh ones for more hosts.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use garboard_api::ManifestFile;
use garboard_assets::catalog::Keys;
use garboard_assets::{Record, Store};
use garboard_cluster::Host;
use garboard_config::Role;
use garboard_join::ignition::{configs, release_file};
use garboard_platform::{AgentPayload, settings_of};
use garboard_release::Release;
use garboard_sys::files;
use jiff::Timestamp;

use super::access::write_access_files;
use super::change::Change;
use super::generation;
use super::generation::Live;
use super::plan::current_record;
use super::record::{PoolSizes, next_record};
use crate::assets::{load_config, load_manifests};
use crate::cluster::{Cluster, ensure_not_restoring};
use crate::failure::During;
use crate::ignition::{BOOTSTRAP_FILE, Dates, RELEASE_FILE, pointer_file};
use crate::release::Choice;
use crate::submission::Submission;
use crate::{Failure, FailureKind, Phase, Session};

pub async fn ignition_configs(
    session: &Session,
    release_file: Option<PathBuf>,
) -> Result<(), Failure> {
    let mut store = session.lock().await?;
    let config = load_config(session, &store)?;
    let release_url =
        settings_of(&config).release_url().during(FailureKind::InstallConfig)?.to_owned();
    if let Some(record) = &store.state.record {
        ensure_not_restoring(record)?;
    }
    let mut running = running_cluster(session, &store).await?;
    if let Some(cluster) = &mut running {
        let live = Live::of(cluster).await;
        cluster.record =
            current_record(session, &mut store, &config, &cluster.record, cluster, &live).await?;
    }
    let earlier = running.as_ref().map(|cluster| &cluster.record);
    // A host may be booting from earlier files.
    let issued_before = store.state.record.as_ref().map(|record| record.generations.clone());
    let mut record = next_record(&mut store, config, earlier, PoolSizes::AsScaled)?;
    let manifests = load_manifests(session, &mut store, &record.cluster)?;
    record.manifests_digest = files::digest_of(&manifests);
    generation::advance(earlier, &mut record, false);
    record.generations.extend(issued_before.into_iter().flatten());
    let mut release_hash = None;
    // A running cluster serves its own release, so one that is given is only compared with it.
    if running.is_none() || release_file.is_some() {
        let platform = garboard_platform::open(&session.dir, &record);
        let file = release_file.as_deref();
        let choice = Choice {
            session,
            platform: &*platform,
            file,
            kubernetes: super::kubernetes_of(&record),
            restoring: false,
        };
        let release = choice.settle(earlier, &mut record);
        let release = session.reporter.phase(Phase::Release, release).await?;
        if running.is_none() {
            release_hash = Some(write_release_file(session, &release).await?);
        }
    }
    if let Some(cluster) = &running {
        check_change(&cluster.record, &record).during(FailureKind::InstallConfig)?;
        // Hosts may have the new generation even if this fails, and it must not pass for another's.
        if let Some(recorded) = &mut store.state.record {
            recorded.generations.clone_from(&record.generations);
        }
        store.save()?;
        update(session, cluster, &record, &manifests).await?;
        record.has_etcd = true;
    }

    let issued = Timestamp::now();
    let dates =
        store.get::<Dates>(&Dates { issued, expires: issued + record.cluster.join_lifetime })?;
    store.state.record = Some(record.clone());
    let endpoints = garboard_platform::user_hosts_endpoints(&record);
    write_access_files(session, &mut store, endpoints)?;

    let inputs = configs::Inputs {
        config: &record.config,
        cluster: &record.cluster,
        members: &record.members,
        keys: &store.state.existing::<Keys>()?.0,
        issued,
        expires: dates.expires,
    };
    let mut generated = Vec::new();
    if let Some(hash) = &release_hash {
        generated.push((BOOTSTRAP_FILE.into(), inputs.bootstrap(&manifests, &release_url, hash)?));
    }
    for role in [Role::Master, Role::Worker] {
        generated.push((pointer_file(role), inputs.pointer(role)?));
    }
    for name in store.write_files(&generated, files::PRIVATE)? {
        session.reporter.warn(format!(
            "{name} keeps your edits, and so its old expiry. Delete it, and run this again, to have it written afresh."
        ));
    }
    report(session, dates, release_hash.is_some());
    Ok(())
}

/// Until the API has answered once, the cluster is only its files, and anything can change.
async fn running_cluster(session: &Session, store: &Store) -> Result<Option<Cluster>> {
    let Some(record) = &store.state.record else { return Ok(None) };
    ensure!(
        Dates::of(&store.state).is_some(),
        "this cluster was not installed from Ignition files, so it has no machine-config server: add hosts with `garboard create cluster`"
    );
    let cluster = Cluster::of(&session.dir, &store.state).await?;
    Ok((record.has_etcd || cluster.tunnel.check_ready().await.is_ok()).then_some(cluster))
}

fn check_change(earlier: &Record, next: &Record) -> Result<()> {
    ensure!(
        earlier.members.is_empty() == next.members.is_empty(),
        "platform.none.hosts cannot be added or dropped once the cluster is running"
    );
    match Change::between(Some(earlier), next, false)?.removed.first() {
        Some(host) => Err(anyhow!(
            "{} has left platform.none.hosts: `garboard create cluster` removes it from the cluster",
            host.member.name
        )),
        None => Ok(()),
    }
}

/// Gives a running cluster the changed config, and makes a place for each listed host.
async fn update(
    session: &Session,
    cluster: &Cluster,
    next: &Record,
    manifests: &[ManifestFile],
) -> Result<()> {
    let earlier = &cluster.record;
    if (&earlier.cluster, &earlier.manifests_digest) != (&next.cluster, &next.manifests_digest) {
        let registry = garboard_join::registry::Registry(cluster.api.clone());
        let mut places = registry.places().await.context("cannot apply the changed config")?;
        places.retain(|place| place.is_taken());
        let hosts: Vec<_> = places.into_iter().map(|place| place.member).collect();
        Submission::new(session, next, manifests).reach_all(cluster, &hosts).await?;
    }
    for member in &next.members {
        Host::register(&cluster.api, member).await?;
    }
    Ok(())
}

async fn write_release_file(session: &Session, release: &Release) -> Result<String> {
    let (path, release) = (session.dir.join(RELEASE_FILE), release.clone());
    let write =
        move || release_file::write(&path, &AgentPayload::of_this_program()?.archive()?, &release);
    tokio::task::spawn_blocking(write).await?
}

fn report(session: &Session, dates: Dates, is_new: bool) {
    let (reporter, dir) = (&session.reporter, session.dir.path().display());
    reporter.info(format!("Ignition-Configs created in: {dir} and {dir}/auth"));
    reporter.info(format!("They expire at {:.0}", dates.expires));
    if is_new {
        reporter.info(format!(
            "Serve a copy of {RELEASE_FILE} at platform.none.releaseURL, and nothing else from this directory"
        ));
        reporter.info(format!(
            "Boot one control-plane host from {BOOTSTRAP_FILE}, and run `garboard wait-for install-complete`"
        ));
    } else {
        reporter.info(format!("The cluster is running, so no {BOOTSTRAP_FILE} was written"));
    }
}
