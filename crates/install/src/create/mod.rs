//! `create cluster`: brings the cluster to the install directory's config, from wherever it is.

mod change;
mod converge;
mod enrol;
mod ignition;
mod nudge;
mod preflight;
mod retire;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use garboard_assets::catalog::{
    self, AdminCertificate, ClusterId, InstallerCertificate, Keys, Kubeconfig, Metadata,
};
use garboard_assets::{Entrances, InstallDir, Record, Store, members};
use garboard_config::InstallConfig;
use garboard_host::files;
use garboard_release::Release;
pub use ignition::ignition_configs;
pub use preflight::{Finding, preflight};

use self::change::Change;
use self::converge::Install;
use crate::assets::{load_config, load_manifests};
use crate::cluster::Cluster;
use crate::failure::During;
use crate::{Failure, FailureKind, Phase, Session, explain, release, summary, wait};

pub struct Options<'a> {
    /// Install from this file, with no network.
    pub release_file: Option<PathBuf>,
    /// Show the plan, and stop.
    pub dry_run: bool,
    pub skip_preflight: bool,
    /// Asked before anything is removed. An error means no.
    pub confirm: &'a dyn Fn(&str) -> Result<()>,
}

pub async fn cluster(session: &Session, options: &Options<'_>) -> Result<(), Failure> {
    let store = session.lock().await?;
    let create = async {
        let config = load_config(session, &store)?;
        run(session, store, config, options, None).await
    };
    if options.dry_run { create.await } else { explain::recording(session, create).await }
}

/// `start cluster`: switches on the hosts that exist, and changes nothing.
pub async fn start(session: &Session) -> Result<(), Failure> {
    let mut store = session.lock().await?;
    let cluster = Cluster::of(&session.dir, &store.state).await?;
    let power_on = async {
        cluster.platform.check_this_machine().await?;
        let release = open_release(&cluster.record)?;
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
    write_access_files(session, &mut store, provisioned.entrances)?;
    let cluster = Cluster::of(&session.dir, &store.state).await?;
    session.reporter.phase(Phase::Api, wait::api(session, &cluster)).await?;
    session.reporter.phase(Phase::Operators, wait::operators(session, &cluster, || None)).await?;
    session.reporter.info("The cluster is running");
    Ok(())
}

/// With `snapshot`, the control plane is rebuilt from it.
pub(crate) async fn run(
    session: &Session,
    mut store: Store,
    config: InstallConfig,
    options: &Options<'_>,
    snapshot: Option<&std::path::Path>,
) -> Result<(), Failure> {
    let earlier = store.state.record.clone();
    let mut record = next_record(&mut store, config, earlier.as_ref())?;
    if record.members.is_empty() {
        return Err(FailureKind::InstallConfig.because(anyhow!(
            "platform.none lists no hosts: add platform.none.hosts to install over SSH, or run `garboard create ignition-configs`"
        )));
    }
    let change = Change::between(earlier.as_ref(), &record, snapshot.is_some())
        .during(FailureKind::InstallConfig)?;
    record.retiring.clone_from(&change.removed);
    let manifests = load_manifests(session, &mut store, &record.cluster)?;
    record.manifests_digest = files::digest_of(&manifests);
    let plan = change.describe(earlier.as_ref(), &record);
    if options.dry_run || earlier.is_some() {
        plan.into_iter().for_each(|line| session.reporter.info(line));
    }
    if snapshot.is_none() && change.removed.iter().any(|host| host.member.is_master()) {
        retire::check_quorum(&Cluster::of(&session.dir, &store.state).await?, &change.removed)
            .await?;
    }
    if options.dry_run {
        return Ok(());
    }
    if !change.removed.is_empty() {
        let names: Vec<_> = change.removed.iter().map(|host| host.member.name.as_str()).collect();
        (options.confirm)(&format!(
            "Remove {} from the cluster, with any data stored there?",
            names.join(", ")
        ))?;
    }

    let platform = garboard_platform::open(&session.dir, &record);
    platform.check_this_machine().await.during(FailureKind::Infrastructure)?;
    // Before the release, whose first build takes minutes.
    let has_user_hosts = matches!(record.config.platform, garboard_config::Platform::None(_));
    if has_user_hosts && !options.skip_preflight && !change.added.is_empty() {
        preflight::gate(session, &*platform, &record, earlier.as_ref()).await?;
    }
    let release = session
        .reporter
        .phase(Phase::Release, choose_release(session, earlier.as_ref(), options))
        .await?;
    record.release = release.dir().into();
    store.state.record = Some(record);
    store.save()?;

    let had_etcd = earlier.as_ref().is_some_and(|earlier| earlier.has_etcd);
    let mut install =
        Install { session, store, release, manifests, snapshot, new_hosts: BTreeSet::new() };
    explain::watching(session, install.converge(&change, had_etcd)).await?;
    wait::mark_completed(&mut install.store)?;
    summary::install_complete(session, install.record()?);
    Ok(())
}

/// Generates the assets that the config decides, without recording any change to the cluster.
fn next_record(
    store: &mut Store,
    config: InstallConfig,
    earlier: Option<&Record>,
) -> Result<Record, Failure> {
    let cluster = catalog::cluster_spec(&config, &store.get::<ClusterId>(&())?);
    let keys = store.get::<Keys>(&())?;
    store.get::<AdminCertificate>(&&keys)?;
    store.get::<InstallerCertificate>(&&keys)?;
    let present: Vec<_> = earlier
        .iter()
        .flat_map(|earlier| change::present(earlier))
        .map(|host| host.member)
        .collect();
    let members = members::plan(&config, &cluster, &present).during(FailureKind::InstallConfig)?;
    Ok(Record {
        config,
        cluster,
        members,
        retiring: Vec::new(),
        release: PathBuf::new(),
        manifests_digest: String::new(),
        entrances: earlier.and_then(|earlier| earlier.entrances.clone()),
        has_etcd: earlier.is_some_and(|earlier| earlier.has_etcd),
        completed: earlier.is_some_and(|earlier| earlier.completed),
    })
}

/// A cluster keeps the release that it was installed from.
async fn choose_release(
    session: &Session,
    earlier: Option<&Record>,
    options: &Options<'_>,
) -> Result<Release> {
    let own = earlier.and_then(|earlier| Release::open(&earlier.release).ok());
    match (own, &options.release_file) {
        (Some(own), None) => Ok(own),
        (own, file) => {
            let release = release::obtain(&session.reporter, file.clone()).await?;
            let differs = own.is_some_and(|own| own.digest() != release.digest());
            anyhow::ensure!(
                !differs,
                "the cluster was installed from another release, and Garboard does not upgrade clusters"
            );
            Ok(release)
        }
    }
}

fn open_release(record: &Record) -> Result<Release> {
    Release::open(&record.release)
        .context("the cluster's release is no longer in the cache: run `garboard create cluster`")
}

fn write_access_files(session: &Session, store: &mut Store, entrances: Entrances) -> Result<()> {
    let record = store.state.record.as_mut().context("no cluster is recorded")?;
    record.entrances = Some(entrances.clone());
    let config = record.config.clone();
    let (keys, admin, id) =
        (store.state.existing::<Keys>()?, store.state.existing()?, store.state.existing()?);
    let kubeconfig = store.get::<Kubeconfig>(&(&keys, &admin, &entrances))?.0;
    let metadata = store.get::<Metadata>(&(&config, &id))?.0;
    let public = [
        (InstallDir::CA.into(), keys.0.cluster_ca.certificate),
        (InstallDir::METADATA.into(), metadata),
    ];
    store.write_files(&public, files::PUBLIC)?;
    for name in store.write_files(&[(InstallDir::KUBECONFIG.into(), kubeconfig)], files::PRIVATE)? {
        session.reporter.warn(format!("{name} keeps your edits, but the API's address has changed. Delete it to have it written afresh."));
    }
    Ok(())
}
