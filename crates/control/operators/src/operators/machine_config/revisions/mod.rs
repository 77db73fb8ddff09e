//! Brings every host to the cluster's revision, one at a time: a new release, a new agent, or changed settings.

mod plan;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context as _, Result};
use garboard_api::agent::{Component, Health, HostStatus};
use garboard_api::{ClusterSpec, Fact, Member, Revision, RevisionSummary};
use garboard_cluster::node_problem;
use jiff::Timestamp;
use tokio::time::Instant;

use self::plan::{HostState, Step};
use super::kubelet_configs::Overrides;
use super::turns::Turns;
use crate::framework::{Account, Context, Problem};

const TURN: &str = "garboard.io/revision-turn";
/// As long as a host gives its own trial.
const TRIAL_PATIENCE: Duration = Duration::from_secs(10 * 60);
/// A dead host never takes the configuration.
const CONFIG_PATIENCE: Duration = Duration::from_secs(10);

pub struct Rollout {
    turns: Turns,
    /// The host that was last told to change. What the fleet has heard from it may be older.
    changing: Option<String>,
    /// Its kubelet's last heartbeat from before its trial had passed.
    heartbeat: Option<(String, Option<Timestamp>)>,
    /// As it was last seen, since a host was last told to change.
    controllers_heartbeat: Option<Option<Timestamp>>,
    own_turn_due_since: Option<Instant>,
}

/// What the hosts are to run.
struct Target<'a> {
    cluster: &'a ClusterSpec,
    revision: &'a Revision,
    overrides: Option<&'a Overrides>,
}

impl Target<'_> {
    fn for_host(&self, host: &Member) -> Revision {
        let of_pool =
            self.overrides.and_then(|overrides| overrides.get(self.cluster.pool_name(host)));
        let kubelet_overrides = of_pool.filter(|_| host.is_node).cloned().unwrap_or_default();
        Revision { kubelet_overrides, ..self.revision.for_host(host) }
    }
}

#[derive(Default)]
pub struct Progress {
    pub problem: Option<Problem>,
    /// A host is down for it, or is about to be.
    pub is_active: bool,
}

impl Rollout {
    pub fn new(context: &Context) -> Self {
        let client = context.accounts.client(Account::MACHINE_CONFIG);
        Self {
            turns: Turns::new(client, TURN),
            changing: None,
            heartbeat: None,
            controllers_heartbeat: None,
            own_turn_due_since: None,
        }
    }

    /// Takes one step. With `must_yield`, another change has a node's turn. While the KubeletConfigs give no
    /// `overrides`, no node begins a turn.
    pub async fn advance(
        &mut self,
        context: &Context,
        overrides: Option<&Overrides>,
        must_yield: bool,
    ) -> Result<Progress> {
        let Some(revision) = &context.cluster().revision else { return Ok(Progress::default()) };
        let revision = &Target { cluster: context.cluster(), revision, overrides };
        let heard = |member: &Member| {
            self.state(context, member, revision, context.fleet.status(member).as_deref())
        };
        let mut hosts: Vec<_> = context.members().iter().map(heard).collect();
        if self.changing.is_none() && plan::next(&hosts).is_none() {
            return Ok(Progress::default());
        }
        self.ask_again(context, revision, &mut hosts).await;
        let is_restarting = |host: &&HostState| {
            self.changing.as_ref() == Some(&host.member.name) && host.status.is_err()
        };
        let restarting = hosts.iter().find(is_restarting).map(|host| (host, Step::AwaitTrial));
        let Some((host, step)) = restarting.or_else(|| plan::next(&hosts)) else {
            self.changing = None;
            return Ok(Progress::default());
        };
        let is_active =
            !matches!(step, Step::RolledBack(_) | Step::NotStaged | Step::AwaitHealth(_));
        let mut problem = match step {
            Step::Begin | Step::Cordon if must_yield => {
                updating(host, "waits for a MachineConfig's rollout".into())
            }
            Step::Begin | Step::Cordon | Step::DrainAndBegin
                if overrides.is_none() && host.member.is_node =>
            {
                let problem = updating(host, "waits until the KubeletConfigs can be used".into());
                return Ok(Progress { problem: Some(problem), is_active: false });
            }
            step => {
                let taken = self.take(context, host, step, revision).await;
                taken.with_context(|| format!("cannot update {}", host.member.name))?
            }
        };
        if is_active {
            let done = hosts.iter().filter(|it| it.is_done() && it.member != host.member).count();
            problem.detail += &format!("; {done} of {} hosts are done", hosts.len());
        }
        Ok(Progress { problem: Some(problem), is_active })
    }

    /// No host is taken down on an old word: from it, from the control plane, or from a host that was changing.
    async fn ask_again(&self, context: &Context, revision: &Target<'_>, hosts: &mut [HostState]) {
        let mut asked = BTreeSet::new();
        loop {
            let next = plan::next(hosts).map(|(host, _)| host.member.name.clone());
            let is_due = |host: &&mut HostState| {
                let name = Some(&host.member.name);
                (host.member.is_master() || name == self.changing.as_ref() || name == next.as_ref())
                    && asked.insert(host.member.name.clone())
            };
            let asks = hosts.iter_mut().filter(is_due).map(async |host| {
                let answer = context.fleet.ask(&host.member).await;
                *host = self.state(context, &host.member, revision, answer.as_deref());
            });
            if futures::future::join_all(asks.collect::<Vec<_>>()).await.is_empty() {
                return;
            }
        }
    }

    fn state(
        &self,
        context: &Context,
        member: &Member,
        revision: &Target<'_>,
        answer: Result<&HostStatus, &String>,
    ) -> HostState {
        let too_old = || "its agent is older than the rollout: run `garboard upgrade`".to_owned();
        let not_ready = || {
            let why = node_problem(context.nodes.get(&member.name).as_deref());
            why.filter(|_| member.is_node).map(|why| format!("its node {why}"))
        };
        let vital = if member.is_master() { Component::KubeApiserver } else { Component::Kubelet };
        HostState {
            member: member.clone(),
            wanted: revision.for_host(member).summary(),
            status: answer
                .map_err(String::clone)
                .and_then(|it| it.revision.clone().ok_or_else(too_old)),
            problem: answer.ok().and_then(|it| Some(it.problem()?.to_string())).or_else(not_ready),
            is_down: answer.is_ok_and(|it| it.components.get(&vital) != Some(&Health::Healthy)),
            has_turn: self.turns.has_turn(context, &member.name),
        }
    }

    async fn take(
        &mut self,
        context: &Context,
        host: &HostState,
        step: Step,
        revision: &Target<'_>,
    ) -> Result<Problem> {
        let (name, change) = (&host.member.name, change(host));
        let problem = |reason, detail| Problem::new(reason, format!("Host {name}"), detail);
        let detail = match step {
            Step::Cordon if !self.controllers_are_led(context).await? => {
                "is not drained until a controller manager leads again".into()
            }
            Step::Cordon => {
                self.turns.take(context, name).await?;
                format!("is about to be drained for {change}")
            }
            Step::Begin | Step::DrainAndBegin if self.must_pass_on_config(context, host) => {
                "waits until the other hosts have the cluster's configuration".into()
            }
            Step::Begin | Step::DrainAndBegin => {
                if step == Step::DrainAndBegin
                    && let Some(draining) = self.turns.drain(context, name, &change).await?
                {
                    return Ok(draining);
                }
                tracing::info!("Updating {name} to {change}");
                (self.changing, self.heartbeat) = (Some(name.clone()), None);
                self.controllers_heartbeat = None;
                context
                    .agents
                    .on(&host.member)
                    .begin_trial(&revision.for_host(&host.member))
                    .await?;
                format!("is restarting for {change}")
            }
            Step::AwaitTrial => {
                self.changing = Some(name.clone());
                format!("is restarting for {change}")
            }
            Step::Judge(tried) => {
                self.changing = Some(name.clone());
                self.judge(context, host, &tried).await?;
                format!("is on trial with {change}")
            }
            Step::Uncordon => {
                self.turns.end(context, name).await?;
                "is being returned to service".into()
            }
            Step::RolledBack(reason) => {
                let rolled_back = problem("RolledBack", format!("rolled back {change}: {reason}"));
                return Ok(rolled_back
                    .with(Fact::RolledBack { host: name.clone(), change })
                    .urgent());
            }
            Step::NotStaged => {
                return Ok(problem(
                    "NotStaged",
                    format!("has not been sent {change}: run `garboard upgrade`"),
                ));
            }
            Step::AwaitHealth(why) => {
                return Ok(problem("HostUnavailable", format!("holds up the rollout: {why}")));
            }
        };
        Ok(updating(host, detail))
    }

    /// The operators stop for their own host's turn, and meanwhile give no host its configuration.
    fn must_pass_on_config(&mut self, context: &Context, host: &HostState) -> bool {
        let has_config = |member: &Member| {
            let status = context.fleet.status(member);
            status.is_ok_and(|it| it.generation >= context.cluster().generation)
        };
        host.member.name == context.config.config.host.name
            && self.own_turn_due_since.get_or_insert_with(Instant::now).elapsed() < CONFIG_PATIENCE
            && !context.members().iter().all(has_config)
    }

    /// For a while after the control plane's turns none leads. An evicted pod would then be neither replaced nor taken
    /// out of its Services.
    async fn controllers_are_led(&mut self, context: &Context) -> Result<bool> {
        if context.cluster().control_plane_replicas == 1 {
            return Ok(true);
        }
        let now = self.turns.controllers_heartbeat().await?;
        Ok(self.controllers_heartbeat.replace(now).is_some_and(|before| before != now))
    }

    /// Ready says little just after a restart, so the kubelet must also be heard from again.
    async fn judge(
        &mut self,
        context: &Context,
        host: &HostState,
        tried: &RevisionSummary,
    ) -> Result<()> {
        if host.member.is_node {
            let now = (host.member.name.clone(), self.turns.heartbeat(&host.member.name).await?);
            self.heartbeat.take_if(|(name, _)| *name != now.0);
            let is_unwell = host.problem.is_some() && !host.changes_only_registries();
            if *self.heartbeat.get_or_insert(now.clone()) == now || is_unwell {
                return Ok(());
            }
        }
        context.agents.on(&host.member).accept_trial(tried).await
    }
}

fn updating(host: &HostState, detail: String) -> Problem {
    let problem = Problem::new("Updating", format!("Host {}", host.member.name), detail);
    Problem { patience: TRIAL_PATIENCE, ..problem }
}

fn change(host: &HostState) -> String {
    let current = host.status.as_ref().map(|status| status.current.as_ref());
    match current {
        Ok(Some(current)) if current.software == host.wanted.software => {
            "the changed settings".into()
        }
        Ok(_) => host.wanted.software.version(),
        Err(_) => "its change".into(),
    }
}
