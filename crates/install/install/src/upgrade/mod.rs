//! `garboard upgrade`: checks, sends every host the new programs, and asks the cluster to run them. The cluster
//! then does the rest, with or without this command.

mod checks;
mod fleet;
mod takeover;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use garboard_api::{Member, Revision};
use garboard_assets::{Record, Store};
use garboard_config::InstallConfig;
use garboard_platform::platform_digest;
use garboard_release::Release;
use garboard_release_build::Recipe;

use self::fleet::Fleet;
use crate::assets::{load_config, load_manifests};
use crate::cluster::{Cluster, ensure_not_restoring, on_each};
use crate::create::generation::Live;
use crate::failure::During;
use crate::release::Choice;
use crate::staging::Staging;
use crate::submission::Recipients;
use crate::summary::Work;
use crate::{
    Confirm, Failure, FailureKind, Phase, Session, backup, create, explain, release, summary, wait,
};

pub use checks::Check;

pub struct Options<'a> {
    /// Take the release from this file, with no network.
    pub release_file: Option<PathBuf>,
    /// Show the plan and the checks' results, and stop.
    pub dry_run: bool,
    pub ignored_checks: Vec<Check>,
    pub confirm: Confirm<'a>,
}

pub async fn upgrade(session: &Session, options: &Options<'_>) -> Result<(), Failure> {
    let mut store = session.lock().await?;
    let cluster = Cluster::of(&session.dir, &store.state).await?;
    ensure_not_restoring(&cluster.record)?;
    let config = load_config(session, &store)?;
    Live::of(&cluster).await.ensure_known_to(&cluster.record).during(FailureKind::InstallConfig)?;
    ensure_only_versions_differ(&cluster.record, &config).during(FailureKind::InstallConfig)?;

    let fleet = Fleet::ask(&cluster).await.during(FailureKind::UpgradeCheck)?;
    // Before the release, whose build takes minutes.
    if options.release_file.is_none() {
        let recipe = Recipe::of(config.kubernetes_version).map_err(anyhow::Error::from);
        let kubernetes = recipe.during(FailureKind::InstallConfig)?.kubernetes;
        fleet.check_skew(kubernetes).during(FailureKind::UpgradeCheck)?;
    }
    let release =
        release::obtain(&session.reporter, options.release_file.clone(), config.kubernetes_version);
    let release = session.reporter.phase(Phase::Release, release).await?;
    let target = Revision::new(release::software_of(&release)?, &config);
    fleet.check_skew(target.software.kubernetes).during(FailureKind::UpgradeCheck)?;

    let is_asked_for = cluster.record.cluster.revision.as_ref() == Some(&target);
    let is_under_way = is_asked_for && fleet.that_rolled_back(&target).is_empty();
    let version = target.software.version();
    if is_under_way && fleet.has_reached(&target) {
        session.reporter.info(format!("Plan: change nothing, for every host runs {version}"));
        return Ok(());
    } else if is_under_way {
        session.reporter.info(format!("Plan: follow the upgrade to {version}, which is under way"));
    } else {
        fleet
            .plan(&target)
            .into_iter()
            .for_each(|step| session.reporter.info(format!("Plan: {step}")));
        let checks = checks::run(session, &cluster, &fleet, &release, &options.ignored_checks);
        session.reporter.phase(Phase::Preflight, checks).await.during(FailureKind::UpgradeCheck)?;
    }
    if options.dry_run {
        return Ok(());
    }
    if !is_under_way {
        (options.confirm)(&format!("Upgrade {} to {version}?", cluster.record.cluster.domain))?;
        backup::backup(session, None, &[])
            .await
            .context("no host was changed, for the backup failed")?;
    }

    let carry_out = async {
        let mut upgrade =
            Upgrade { session, store: &mut store, cluster: &cluster, hosts: fleet.members() };
        let prepare = upgrade.prepare(&fleet, &release, &target);
        session
            .reporter
            .phase(Phase::Infrastructure, prepare)
            .await
            .during(FailureKind::Upgrade)?;
        upgrade.submit(config, &release, target).await.during(FailureKind::Upgrade)?;
        let cluster = Cluster::of(&session.dir, &store.state).await?;
        session.reporter.phase(Phase::Upgrade, wait::upgrade(session, &cluster)).await?;
        summary::complete(session, &cluster.record, Work::Upgrade);
        Ok(())
    };
    explain::afterwards(session, Box::pin(carry_out)).await
}

/// So that a failure has one cause, and a rollback takes all of it back.
fn ensure_only_versions_differ(record: &Record, config: &InstallConfig) -> Result<()> {
    ensure!(record.completed, "the install has not finished: run `garboard create cluster` first");
    let InstallConfig { kubernetes_version, components, .. } = record.config.clone();
    ensure!(
        InstallConfig { kubernetes_version, components, ..config.clone() } == record.config,
        "the config has changes besides kubernetesVersion, featureGates and components. Put kubernetesVersion back, \
         apply the others with `garboard create cluster`, and then upgrade"
    );
    Ok(())
}

struct Upgrade<'a> {
    session: &'a Session,
    store: &'a mut Store,
    cluster: &'a Cluster,
    /// Control-plane hosts first.
    hosts: Vec<Member>,
}

impl Upgrade<'_> {
    /// Leaves every host running as it was, and able to run `target`.
    async fn prepare(&mut self, fleet: &Fleet, release: &Release, target: &Revision) -> Result<()> {
        let (session, cluster) = (self.session, self.cluster);
        let mut record = cluster.record.clone();
        let choice = Choice {
            session,
            platform: &*cluster.platform,
            file: None,
            kubernetes: None,
            restoring: false,
        };
        choice.settle(Some(&cluster.record), &mut record).await?;
        self.store.state.record = Some(record.clone());
        self.store.save()?;
        if !fleet.with_old_agents().is_empty() {
            takeover::exempt_namespaces(session, cluster).await?;
            // The new agents and operators need the rights that the new manifests give.
            self.send_config(record).await?;
            takeover::replace_agents(session, cluster, &fleet.with_old_agents()).await?;
        }
        let staging = Staging::new(session, release, &target.software)?;
        on_each(&self.hosts, |host| staging.send_patiently(cluster, host))
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        for host in fleet.that_rolled_back(target) {
            cluster.agents.on(host).forget_rollback().await?;
        }
        Ok(())
    }

    async fn submit(
        &mut self,
        config: InstallConfig,
        release: &Release,
        target: Revision,
    ) -> Result<()> {
        let mut record = self.store.state.record.clone().context("no cluster is recorded")?;
        release::keep_as_running(self.session, &*self.cluster.platform, &mut record, release)
            .await?;
        self.cluster.platform.adopt(&target.software, release).await?;
        record.cluster.platform_digest = platform_digest(&config);
        record.cluster.add_ons = create::wanted_cluster(self.store, &config, None)?.add_ons;
        (record.config, record.cluster.revision) = (config, Some(target));
        let endpoints = record.endpoints.clone().context("the cluster has no endpoints")?;
        self.send_config(record).await?;
        create::write_access_files(self.session, self.store, endpoints)?;
        self.session
            .reporter
            .info("The cluster now upgrades itself, and goes on if this command is stopped");
        Ok(())
    }

    /// Records `record`, with the present manifests, and gives it to every host.
    async fn send_config(&mut self, record: Record) -> Result<()> {
        let manifests = load_manifests(self.session, self.store, &record.cluster)?;
        let hosts = Recipients { session: self.session, cluster: self.cluster, hosts: &self.hosts };
        hosts.send(self.store, record, &manifests).await
    }
}
