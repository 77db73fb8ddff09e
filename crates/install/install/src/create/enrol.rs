//! Tells the cluster about its hosts, and hosts from an earlier run about the present config.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use garboard_api::agent::{HostStatus, NodeCredentialsUpdate};
use garboard_api::{HostBundle, HostConfig, Revision, RevisionStatus};
use garboard_cluster::{Host, WriteError};
use tokio::sync::watch;

use crate::Session;
use crate::cluster::{Cluster, on_each};
use crate::submission::Submission;
use crate::wait::{Step, Wait};

const REGISTER_DEADLINE: Duration = Duration::from_secs(5 * 60);
const RETRY: Duration = Duration::from_secs(1);

pub struct Enrolment<'a> {
    bundles: &'a [HostBundle],
    submission: Submission<'a>,
    /// The hosts that are not known to be up to date, and why.
    outstanding: watch::Sender<BTreeMap<String, Step>>,
}

impl<'a> Enrolment<'a> {
    pub fn new(bundles: &'a [HostBundle], submission: Submission<'a>) -> Self {
        let names = bundles.iter().map(|bundle| &bundle.config.host.name);
        let unasked = names
            .map(|name| (name.clone(), Step::waiting(format!("{name} has not been asked yet"))));
        Self { bundles, submission, outstanding: watch::Sender::new(unasked.collect()) }
    }

    /// A refusal comes before any wait.
    pub fn unfinished(&self) -> Option<Step> {
        self.outstanding
            .borrow()
            .values()
            .min_by_key(|step| matches!(step, Step::Waiting(_)))
            .cloned()
    }

    /// Gives each host of the config its Host object, and makes the new hosts' join tokens valid.
    pub async fn register(
        &self,
        session: &Session,
        cluster: &Cluster,
        new_hosts: &BTreeSet<String>,
    ) -> Result<()> {
        let attempt = async || {
            for bundle in self.bundles {
                let host = &bundle.config.host;
                if new_hosts.contains(&host.name) {
                    garboard_join::register(&cluster.api, bundle).await?;
                } else if !cluster.record.leaves_to_the_cluster(host) {
                    Host::register(&cluster.api, host).await?;
                }
            }
            anyhow::Ok(())
        };
        let look = async || match attempt().await {
            Ok(()) => Step::Done,
            Err(error) if error.downcast_ref().is_some_and(WriteError::is_not_found) => {
                Step::waiting("the operators have not defined the kind Host yet")
            }
            Err(error) => Step::waiting_in_detail("the API has not taken them yet", error),
        };
        Wait::quietly(session, REGISTER_DEADLINE, "the hosts to be registered")
            .until(None, look)
            .await
    }

    /// Keeps trying each host until it is up to date. It runs beside the waits, which decide
    /// when to give up.
    pub async fn update_hosts(
        &self,
        cluster: &Cluster,
        bundles: &[&HostBundle],
        new_hosts: &BTreeSet<String>,
    ) -> Infallible {
        self.outstanding
            .send_modify(|outstanding| outstanding.retain(|host, _| !new_hosts.contains(host)));
        loop {
            let is_due = |bundle: &&&HostBundle| {
                self.outstanding.borrow().contains_key(&bundle.config.host.name)
            };
            let due: Vec<_> = bundles.iter().filter(is_due).collect();
            if due.is_empty() {
                return std::future::pending().await;
            }
            on_each(&due, |bundle| async {
                let name = &bundle.config.host.name;
                let step = update(cluster, &self.submission, bundle).await;
                match step.unwrap_or_else(|error| Step::after_agent_error(name, &error)) {
                    Step::Done => self.outstanding.send_modify(|all| drop(all.remove(name))),
                    step => {
                        self.outstanding.send_modify(|all| drop(all.insert(name.clone(), step)))
                    }
                }
            })
            .await;
            if due
                .iter()
                .any(|it| is_due(it) && cluster.record.leaves_to_the_cluster(&it.config.host))
                && let Ok(members) = cluster.members().await
            {
                let is_there = |name: &String| members.iter().any(|host| host.name == *name);
                self.outstanding.send_modify(|all| all.retain(|name, _| is_there(name)));
            }
            tokio::time::sleep(RETRY).await;
        }
    }
}

async fn update(
    cluster: &Cluster,
    submission: &Submission<'_>,
    bundle: &HostBundle,
) -> Result<Step> {
    let agent = cluster.agents.on(&bundle.config.host);
    let status = agent.status().await?;
    let step = submission.reach(cluster, &bundle.config.host, &status).await;
    if step != Step::Done {
        return Ok(step);
    }
    // Running the command again tries the same settings again, but never an upgrade.
    if let Some((own, wanted)) = settings_change(&status, &bundle.config)
        && own.failure_of(&wanted.summary()).is_some()
    {
        agent.forget_rollback().await?;
    }
    if status.problem().is_some() {
        agent.retry().await?;
    }
    // Its first token may have expired, or never have been registered.
    let has_not_joined = status.node.is_some_and(|node| node.client_certificate.is_none());
    if let Some(node) = bundle.node.as_ref().filter(|_| has_not_joined) {
        garboard_join::register(&cluster.api, bundle).await?;
        agent
            .set_node_credentials(&NodeCredentialsUpdate {
                join_token: Some(node.join_token.clone()),
                kube_proxy: None,
            })
            .await?;
    }
    Ok(Step::Done)
}

/// With no API there is no rollout, so a control-plane host that is unwell is given its changed settings directly.
pub async fn repair(cluster: &Cluster, config: &HostConfig) -> Result<()> {
    let agent = cluster.agents.on(&config.host);
    let status = agent.status().await?;
    match settings_change(&status, config).filter(|_| status.problem().is_some()) {
        Some((_, wanted)) => agent.begin_trial(&wanted).await,
        None => Ok(()),
    }
}

/// Where the host stands and what it is to run, if those differ in settings alone.
fn settings_change(status: &HostStatus, config: &HostConfig) -> Option<(RevisionStatus, Revision)> {
    let (own, wanted) = (status.cluster_revision()?, config.cluster.revision_for(&config.host)?);
    let current = own.current.clone()?;
    (current.software == wanted.software && current != wanted.summary()).then_some((own, wanted))
}
