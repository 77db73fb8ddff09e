//! The phases that change hosts, in order.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use garboard_api::{EtcdOrigin, HostBundle, ManifestFile, Member};
use garboard_assets::catalog::Keys;
use garboard_assets::{Endpoints, Record, Store};
use garboard_cluster::Host;
use garboard_join::Admission;
use garboard_platform::settings_of;
use garboard_release::Release;

use super::access::{write_access_files, write_metadata};
use super::change::Change;
use super::enrol::Enrolment;
use super::snapshot::Restore;
use super::{back_off, enrol, generation, retire};
use crate::cluster::Cluster;
use crate::failure::During;
use crate::submission::Submission;
use crate::volumes::Volume;
use crate::wait::{Step, Wait};
use crate::{Failure, FailureKind, Phase, Session, wait};

const AGENT_DEADLINE: Duration = Duration::from_secs(5 * 60);
const AGENT_RETRY: Duration = Duration::from_millis(500);
/// An API that is only starting is up by then.
const REPAIR_AFTER: Duration = Duration::from_secs(20);

pub struct Install<'a> {
    pub session: &'a Session,
    pub store: Store,
    pub release: Release,
    pub manifests: Vec<ManifestFile>,
    pub restore: Option<&'a Restore>,
    /// The only volumes that may go with the hosts that are removed.
    pub planned_volumes: Vec<Volume>,
    /// The hosts that took their bundles in this run.
    pub new_hosts: BTreeSet<String>,
}

impl Install<'_> {
    pub async fn converge(&mut self, mut change: Change, had_etcd: bool) -> Result<(), Failure> {
        let (session, reporter) = (self.session, &self.session.reporter);
        if !settings_of(&self.record()?.config).chooses_addresses() {
            let made = reporter.phase(Phase::Infrastructure, self.make_hosts(&mut change)).await;
            made.during(FailureKind::Infrastructure)?;
        }
        let bundles = self.bundles()?;
        // A running cluster first learns of the change, and gives up what the new hosts replace.
        // A restore first brings the control plane back, whatever has become of the workers.
        let is_first = |bundle: &&HostBundle| match self.restore {
            Some(_) => bundle.config.host.is_master(),
            None => !(had_etcd && change.added.contains(&bundle.config.host)),
        };
        let (first, second): (Vec<_>, Vec<_>) = bundles.iter().partition(is_first);

        let cluster = reporter
            .phase(Phase::Infrastructure, self.provision(&first))
            .await
            .during(FailureKind::Infrastructure)?;
        let submission = Submission::new(session, &cluster.record, &self.manifests);
        let submission =
            if self.restore.is_some() { submission.replacing_any() } else { submission };
        let enrolment = Enrolment::new(&bundles, submission);
        reporter.phase(Phase::Api, self.api(&cluster, &enrolment, &first)).await?;
        self.change_record(|record| record.has_etcd = true)?;

        let (blocking, others): (Vec<_>, Vec<_>) =
            change.removed.iter().partition(|host| change.must_leave_first(host));
        self.retire(&cluster, &blocking).await?;
        let cluster = if second.is_empty() {
            cluster
        } else {
            // What the change restarts should be up again before the new hosts ask to join.
            let new_hosts = self.new_hosts.clone();
            let provisioned = tokio::select! {
                done = reporter.phase(Phase::Infrastructure, self.provision(&second)) => done,
                never = enrolment.update_hosts(&cluster, &first, &new_hosts) => match never {},
            };
            provisioned.during(FailureKind::Infrastructure)?
        };

        let (all, new_hosts) = (bundles.iter().collect::<Vec<_>>(), self.new_hosts.clone());
        let finish = async {
            reporter
                .phase(Phase::Bootstrap, async {
                    enrolment
                        .register(session, &cluster, &new_hosts)
                        .await
                        .during(FailureKind::Bootstrap)?;
                    self.change_record(|record| record.unregistered.clear())?;
                    wait::bootstrap(session, &cluster).await
                })
                .await?;
            self.forget_departed(&cluster).await?;
            self.retire(&cluster, &others).await?;
            let operators = wait::operators(session, &cluster, || enrolment.unfinished());
            reporter.phase(Phase::Operators, operators).await?;
            Ok(crate::images::wait_for_copies(session, &cluster).await?)
        };
        let upkeep = async {
            let stalled = had_etcd && !cluster.record.completed;
            let retry = async {
                if stalled {
                    back_off::cut_short(session, &cluster).await
                }
            };
            tokio::join!(retry, enrolment.update_hosts(&cluster, &all, &new_hosts)).1
        };
        tokio::select! {
            finished = finish => finished,
            never = upkeep => match never {},
        }
    }

    /// Waits for the API. A fix to the config may be what that is waiting for, so the hosts get
    /// it meanwhile, once they have shown that this directory is not behind them.
    async fn api(
        &self,
        cluster: &Cluster,
        enrolment: &Enrolment<'_>,
        bundles: &[&HostBundle],
    ) -> Result<(), Failure> {
        let hosts = bundles.iter().map(|bundle| bundle.config.host.clone());
        let masters: Vec<_> =
            hosts.filter(|host| host.is_master() && !self.new_hosts.contains(&host.name)).collect();
        let is_current = Cell::new(false);
        let look = async || {
            let step = generation::check_masters(cluster, &masters).await;
            is_current.set(step == Step::Done);
            step
        };
        let update = async {
            loop {
                match look().await {
                    Step::Done => break,
                    Step::Waiting(_) => tokio::time::sleep(AGENT_RETRY).await,
                    Step::Failed(why) => return FailureKind::InstallConfig.because(anyhow!(why)),
                }
            }
            let repair = async {
                tokio::time::sleep(REPAIR_AFTER).await;
                for bundle in bundles.iter().filter(|bundle| masters.contains(&bundle.config.host))
                {
                    if let Err(error) = enrol::repair(cluster, &bundle.config).await {
                        self.session
                            .reporter
                            .warn(format!("Cannot repair {}: {error:#}", bundle.config.host.name));
                    }
                }
            };
            match tokio::join!(repair, enrolment.update_hosts(cluster, bundles, &self.new_hosts)).1 {}
        };
        tokio::select! {
            ready = wait::api(self.session, cluster) => ready?,
            failure = update => return Err(failure),
        }
        if is_current.get() {
            return Ok(());
        }
        let wait = Wait::quietly(self.session, AGENT_DEADLINE, "the control-plane hosts");
        wait.until(None, look).await.during(FailureKind::InstallConfig)
    }

    /// The bundles need the addresses that the hosts get here.
    async fn make_hosts(&mut self, change: &mut Change) -> Result<()> {
        let session = self.session;
        write_metadata(&mut self.store)?;
        let platform = garboard_platform::open(&session.dir, self.record()?);
        let progress = |message| session.reporter.info(message);
        let made = platform.make_hosts(&self.release, session.timeout, &progress).await?;
        let update = |hosts: &mut Vec<Member>| {
            for host in hosts {
                if let Some(made) = made.iter().find(|it| it.name == host.name) {
                    host.clone_from(made);
                }
            }
        };
        update(&mut change.added);
        self.change_record(|record| update(&mut record.members))
    }

    /// A restored backup may also remember workers that the cluster made and removed by itself.
    async fn forget_departed(&mut self, cluster: &Cluster) -> Result<()> {
        let mut names = cluster.record.departed.clone();
        if self.restore.is_some() {
            let mut gone = cluster.registered_hosts().await?;
            if let Some(existing) = cluster.platform.hosts().await? {
                gone.retain(|it| {
                    cluster.record.leaves_to_the_cluster(it) && !existing.contains(it)
                });
                names.extend(gone.into_iter().map(|host| host.name));
            }
        }
        for name in &names {
            Host::forget(&cluster.api, name).await?;
        }
        self.change_record(|record| record.departed.clear())
    }

    fn bundles(&self) -> Result<Vec<HostBundle>> {
        let (record, keys) = (self.record()?, self.store.state.existing::<Keys>()?.0);
        let Record { cluster, members, .. } = record;
        let admission = Admission { cluster, manifests: &self.manifests, members, keys: &keys };
        let bundle = |member: &Member| {
            let origin = match record.masters().next() == Some(member) {
                true if self.restore.is_some() => EtcdOrigin::Restore,
                true if !record.has_etcd => EtcdOrigin::Bootstrap,
                _ => EtcdOrigin::Join,
            };
            admission.issue(member, origin)
        };
        record.members.iter().map(bundle).collect()
    }

    async fn provision(&mut self, bundles: &[&HostBundle]) -> Result<Cluster> {
        let dir = &self.session.dir;
        self.session.reporter.info("Creating infrastructure resources...");
        let cluster = Cluster::of(dir, &self.store.state).await?;
        let bundles: Vec<_> = bundles.iter().copied().cloned().collect();
        let endpoints = self.set_up_hosts(&cluster, &bundles).await?;
        write_access_files(self.session, &mut self.store, endpoints)?;
        Cluster::of(dir, &self.store.state).await
    }

    /// A restore stays marked as unfinished until the first host has its snapshot.
    pub async fn set_up_hosts(
        &mut self,
        cluster: &Cluster,
        bundles: &[HostBundle],
    ) -> Result<Endpoints> {
        let (session, platform) = (self.session, &cluster.platform);
        let restore = self.restore.filter(|_| self.record().is_ok_and(|it| it.restoring.is_some()));
        if restore.is_some() {
            platform.reset_control_plane().await?;
        }
        let progress = |message| session.reporter.waiting(message);
        let provisioned = platform.provision(bundles, &self.release, &progress).await?;
        self.new_hosts.extend(provisioned.new_hosts);
        if let Some(restore) = restore {
            restore.send_snapshot(session, cluster).await?;
            self.change_record(|record| record.restoring = None)?;
        }
        Ok(provisioned.endpoints)
    }

    async fn retire(
        &mut self,
        cluster: &Cluster,
        hosts: &[&garboard_assets::Retiring],
    ) -> Result<()> {
        if hosts.is_empty() {
            return Ok(());
        }
        let session = self.session;
        let retire = async {
            for host in hosts {
                retire::host(session, cluster, host, &self.planned_volumes).await?;
                self.change_record(|record| record.retiring.retain(|retiring| retiring != *host))?;
            }
            Ok(())
        };
        session.reporter.phase(Phase::RemoveHosts, retire).await
    }

    pub fn record(&self) -> Result<&Record> {
        self.store.state.record.as_ref().context("no cluster is recorded")
    }

    fn change_record(&mut self, change: impl FnOnce(&mut Record)) -> Result<()> {
        self.store.state.record.as_mut().map(change);
        self.store.save()
    }
}
