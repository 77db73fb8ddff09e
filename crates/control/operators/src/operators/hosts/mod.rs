//! `hosts`: every agent has the cluster's configuration, knows the other hosts and has valid credentials, and every
//! node is labelled and Ready.

mod join_tokens;
mod node_patch;
mod update;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use garboard_api::agent::{HostStatus, NodeCredentialsUpdate, NodeStatus};
use garboard_api::{Fact, Identity, Member};
use garboard_cluster::{Watch, node_problem};
use garboard_config::Capability;
use garboard_sys::files;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kube::api::{Patch, PatchParams};

use self::join_tokens::JoinTokens;
use self::node_patch::node_patch;
use self::update::{Roster, Update};
use crate::framework::{Account, Context, FAN_OUT, Observation, Operator, Problem};

#[derive(Default)]
pub struct Hosts {
    /// Watched from when the first node answers.
    join_tokens: Option<JoinTokens>,
    memory: BTreeMap<Member, Memory>,
}

struct Memory {
    /// Of what the host is to be told, which stays the same for as long as this process runs.
    config_digest: String,
    node_is_ready: bool,
    /// The status and the members' digest on which it was last acted, so that nothing is done twice.
    acted_on: Option<(Arc<HostStatus>, String)>,
}

impl Operator for Hosts {
    fn name(&self) -> &'static str {
        "hosts"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        let tokens = self.join_tokens.iter().map(JoinTokens::watch);
        tokens.chain([context.nodes.watch(), context.fleet.watch()]).collect()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        let roster = Roster::of(context.members());
        let members = &roster.members;
        let mut failures = self.reconcile(context, &roster).await;
        let problem = |member: &Member| {
            let failure = failures.remove(member).map(|error| {
                host_problem("UpdateFailed", member, format!("cannot be updated: {error:#}"))
            });
            assess(context, member).or(failure).or_else(|| outdated(context, member))
        };
        let mut problems: Vec<_> = members.iter().filter_map(problem).collect();
        let healthy = members.len() - problems.len();
        let cluster = context.cluster();
        // MachineSets may have changed the number, and their operator reports on it.
        let workers = if cluster.has(Capability::MachineAPI) { 0 } else { cluster.worker_replicas };
        let expected = (cluster.control_plane_replicas + workers) as usize;
        if members.len() < expected {
            problems.push(Problem::new(
                "NotEnoughHosts",
                "The cluster",
                format!("has {} of its {expected} hosts", members.len()),
            ));
        }
        Ok(Observation {
            working: (healthy > 0)
                .then(|| format!("{healthy} of {} hosts are healthy", members.len())),
            problems,
        })
    }
}

impl Hosts {
    /// Returns why it could not, for each such host.
    async fn reconcile<'a>(
        &mut self,
        context: &Context,
        roster: &'a Roster,
    ) -> BTreeMap<&'a Member, anyhow::Error> {
        let mut earlier = std::mem::take(&mut self.memory);
        let (mut failures, mut updates) = (BTreeMap::new(), Vec::new());
        for member in &roster.members {
            let mut memory = earlier.remove(member).unwrap_or_else(|| Memory {
                config_digest: files::digest_of(&context.config_for(member)),
                node_is_ready: false,
                acted_on: None,
            });
            match self.plan(context, member, roster, &mut memory).await {
                Ok(update) => updates.extend(update),
                Err(error) => drop(failures.insert(member, error)),
            }
            self.memory.insert(member.clone(), memory);
        }
        let sends: Vec<_> = updates.iter().map(|update| update.send(context, roster)).collect();
        let outcomes: Vec<_> = futures::stream::iter(sends).buffered(FAN_OUT).collect().await;
        for (Update { host, status, .. }, outcome) in updates.into_iter().zip(outcomes) {
            if let Err(error) = outcome {
                failures.insert(host, error);
            } else if let Some(memory) = self.memory.get_mut(host) {
                memory.acted_on = Some((status, roster.digest.clone()));
            }
        }
        failures
    }

    /// Puts the host's Node right, and says what its agent must be sent.
    async fn plan<'a>(
        &mut self,
        context: &Context,
        host: &'a Member,
        roster: &Roster,
        memory: &mut Memory,
    ) -> Result<Option<Update<'a>>> {
        let node = context.nodes.get(&host.name);
        let is_ready = node_problem(node.as_deref()).is_none();
        if std::mem::replace(&mut memory.node_is_ready, is_ready) && !is_ready {
            context.fleet.refresh(host);
        }
        if let Some(patch) = node.and_then(|node| node_patch(context.cluster(), host, &node)) {
            let nodes = Api::<Node>::all(context.accounts.client(Account::HOSTS));
            nodes.patch(&host.name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        }
        let Ok(status) = context.fleet.status(host) else { return Ok(None) };
        if memory
            .acted_on
            .as_ref()
            .is_some_and(|(seen, sent)| (seen, sent) == (&status, &roster.digest))
        {
            return Ok(None);
        }
        memory.acted_on = None;
        let credentials = match &status.node {
            Some(node) => self.renewals(context, host, node).await?,
            None => NodeCredentialsUpdate::default(),
        };
        let update = Update {
            config: update::lacks_config(context, host, &status, &memory.config_digest),
            members: roster.is_news_to(&status),
            credentials,
            host,
            status,
        };
        Ok(Some(update).filter(Update::is_needed))
    }

    async fn renewals(
        &mut self,
        context: &Context,
        member: &Member,
        node: &NodeStatus,
    ) -> Result<NodeCredentialsUpdate> {
        let (mut update, now) = (NodeCredentialsUpdate::default(), Timestamp::now());
        if node.kube_proxy_certificate.is_due(now) {
            tracing::info!("Renewing the kube-proxy certificate of {}", member.name);
            update.kube_proxy = Some(
                context
                    .config
                    .cluster_ca
                    .sign(&Identity::KubeProxy.subject(context.cluster(), member))?,
            );
        }
        let tokens = self.join_tokens.get_or_insert_with(|| JoinTokens::new(context));
        update.join_token = tokens.reconcile(context, member, node.client_certificate).await?;
        Ok(update)
    }
}

fn host_problem(reason: &'static str, member: &Member, detail: String) -> Problem {
    Problem::new(reason, format!("Host {}", member.name), detail)
}

fn assess(context: &Context, member: &Member) -> Option<Problem> {
    let status = match context.fleet.status(member) {
        Ok(status) => status,
        Err(why) => {
            return Some(host_problem(
                "HostUnreachable",
                member,
                format!("is down or still booting: {why}"),
            ));
        }
    };
    if let Some(node) = status.node.as_ref().filter(|node| node.client_certificate.is_none())
        && node.join_token_expires <= Timestamp::now()
    {
        let detail =
            format!("cannot join: its join credential expired at {}", node.join_token_expires);
        return Some(
            host_problem("JoinCredentialExpired", member, detail)
                .with(Fact::JoinCredentialExpired { host: member.name.clone() })
                .urgent(),
        );
    }
    if let Some(why) = status.problem() {
        return Some(host_problem("ProgramUnhealthy", member, format!("is not ready: {why}")));
    }
    let why =
        node_problem(context.nodes.get(&member.name).as_deref()).filter(|_| member.is_node)?;
    Some(Problem::new("NodeNotReady", format!("Node {}", member.name), why))
}

fn outdated(context: &Context, member: &Member) -> Option<Problem> {
    let detail = "does not have the cluster's configuration yet";
    let status = context.fleet.status(member).ok().filter(|it| !it.is_of_first_release())?;
    (status.generation < context.cluster().generation)
        .then(|| host_problem("ConfigPending", member, detail.into()))
}
