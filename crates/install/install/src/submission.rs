//! How a change reaches a running cluster. It is written to the API, and the operators give it to the hosts. Only
//! where that does not work is a host told directly, since the change may be the repair.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use garboard_api::agent::HostStatus;
use garboard_api::{DesiredState, ManifestFile, Member};
use garboard_assets::{Record, Store};
use garboard_cluster::ClusterConfig;
use garboard_sys::files;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::Session;
use crate::cluster::{Cluster, on_each};
use crate::create::generation;
use crate::wait::{Step, Wait};

/// Long enough for the operators to restart with the change.
const OPERATORS_PATIENCE: Duration = Duration::from_secs(20);
const API_PATIENCE: Duration = Duration::from_secs(10);
const HOST_DEADLINE: Duration = Duration::from_secs(5 * 60);

pub(crate) struct Submission<'a> {
    session: &'a Session,
    state: DesiredState,
    /// The generations that it may replace. A restore replaces any.
    known: Option<BTreeSet<u64>>,
    outcome: OnceCell<Outcome>,
}

enum Outcome {
    Written(Instant),
    Unwritten,
    /// Someone else has changed the cluster since the plan was made.
    Overtaken,
}

impl<'a> Submission<'a> {
    pub fn new(session: &'a Session, record: &Record, manifests: &[ManifestFile]) -> Self {
        Self {
            session,
            state: DesiredState { cluster: record.cluster.clone(), manifests: manifests.to_vec() },
            known: Some(record.generations.clone()),
            outcome: OnceCell::new(),
        }
    }

    pub fn replacing_any(self) -> Self {
        Self { known: None, ..self }
    }

    /// Returns once each of `hosts` has it.
    pub async fn reach_all(&self, cluster: &Cluster, hosts: &[Member]) -> Result<()> {
        let reach = async |host: &Member| {
            let look = async || match cluster.agents.on(host).status().await {
                Ok(status) => self.reach(cluster, host, &status).await,
                Err(error) => Step::after_agent_error(&host.name, &error),
            };
            Wait::quietly(self.session, HOST_DEADLINE, "a host to take its configuration")
                .until(None, look)
                .await
        };
        on_each(hosts, reach).await.into_iter().collect()
    }

    /// Takes the next step towards `host` having it. `status` is what the host has just said.
    pub async fn reach(&self, cluster: &Cluster, host: &Member, status: &HostStatus) -> Step {
        if status.generation == self.state.cluster.generation {
            return Step::Done;
        }
        // The operators of the first release give nothing to the hosts.
        if !status.is_of_first_release() {
            match self.outcome.get_or_init(|| self.submit(cluster)).await {
                Outcome::Written(time) if time.elapsed() < OPERATORS_PATIENCE => {
                    return Step::waiting(format!(
                        "{} does not have its configuration yet",
                        host.name
                    ));
                }
                Outcome::Overtaken => return Step::Failed(generation::OVERTAKEN.into()),
                Outcome::Written(_) | Outcome::Unwritten => {}
            }
        }
        self.session.reporter.debug(format!("Giving {} its configuration directly", host.name));
        match cluster.agents.on(host).set_config(&self.state.for_host(host)).await {
            Ok(()) => Step::Done,
            Err(error) => Step::after_agent_error(&host.name, &error),
        }
    }

    async fn submit(&self, cluster: &Cluster) -> Outcome {
        // A write fails if another came first, and the second try then sees whose that was.
        let write = async {
            match self.write(cluster).await {
                Err(_) => self.write(cluster).await,
                written => written,
            }
        };
        let written = tokio::time::timeout(API_PATIENCE, write).await;
        written.unwrap_or_else(|late| Err(late.into())).unwrap_or_else(|error| {
            self.session.reporter.debug(format!("The API does not take the change: {error:#}"));
            Outcome::Unwritten
        })
    }

    async fn write(&self, cluster: &Cluster) -> Result<Outcome> {
        let Some(present) = ClusterConfig::get(&cluster.api).await? else {
            bail!("it has no ClusterConfig yet");
        };
        let generation = present.spec.generation;
        if self.known.as_ref().is_some_and(|known| generation::is_foreign(generation, known)) {
            return Ok(Outcome::Overtaken);
        }
        if generation != self.state.cluster.generation {
            ensure!(generation < self.state.cluster.generation, "it has a later one");
            ClusterConfig::write(&cluster.api, Some(&present), &self.state).await?;
        }
        Ok(Outcome::Written(Instant::now()))
    }
}

/// Some hosts of a cluster that is installed.
pub(crate) struct Recipients<'a> {
    pub session: &'a Session,
    pub cluster: &'a Cluster,
    pub hosts: &'a [Member],
}

impl Recipients<'_> {
    /// Records `record` under a new generation, and returns once each host has it.
    pub async fn send(
        &self,
        store: &mut Store,
        mut record: Record,
        manifests: &[ManifestFile],
    ) -> Result<()> {
        record.manifests_digest = files::digest_of(&manifests);
        generation::advance(store.state.record.as_ref(), &mut record, false);
        store.state.record = Some(record.clone());
        store.save()?;
        Submission::new(self.session, &record, manifests).reach_all(self.cluster, self.hosts).await
    }
}
