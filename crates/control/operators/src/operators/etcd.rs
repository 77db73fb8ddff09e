//! `etcd`: every control-plane host is a healthy voting member. It also marks the end of the
//! bootstrap, and removes a learner whose host has given up on it.

use std::time::Duration;

use anyhow::Result;
use garboard_api::agent::{Component, EtcdMember};
use garboard_api::{Fact, Member};
use garboard_cluster::{Watch, apply, names};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use serde_json::json;
use tokio::time::Instant;

use crate::framework::{Account, Context, Observation, Operator, Problem};

/// Longer than a living host's agent waits for its own learner.
const LEARNER_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Etcd {
    /// Unknown until the ConfigMap has been read.
    bootstrapped: Option<bool>,
    learner: Option<(u64, Instant)>,
}

impl Operator for Etcd {
    fn name(&self) -> &'static str {
        "etcd"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        vec![context.fleet.watch_masters()]
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        let config_maps =
            Api::<ConfigMap>::namespaced(context.accounts.client(Account::ETCD), "kube-system");
        if self.bootstrapped.is_none() {
            self.bootstrapped =
                Some(config_maps.get_opt(names::BOOTSTRAP_CONFIG_MAP).await?.is_some());
        }
        let own_agent = context.agents.on(&context.config.config.host);
        let members = own_agent.etcd_members().await?;
        if let Some(stuck) = self.stuck_learner(&members) {
            tracing::warn!(
                "Removing the etcd learner at {}, which did not catch up",
                stuck.address
            );
            own_agent.remove_etcd_member(stuck.id).await?;
        }

        let masters = context.masters();
        let expected = context.cluster().control_plane_replicas as usize;
        let unhealthy = |master: &Member| context.fleet.problem(master, Component::Etcd);
        let mut observation =
            assess(&masters, expected, &members, self.bootstrapped == Some(true), unhealthy);
        // Nothing is known of the member on a host whose agent is silent.
        let is_silent = |host: &String| {
            masters
                .iter()
                .any(|master| master.name == *host && context.fleet.status(master).is_err())
        };
        for problem in &mut observation.problems {
            problem.fact.take_if(|fact| matches!(&**fact, Fact::UnhealthyMember { host } | Fact::MemberNotJoined { host } if is_silent(host)));
        }
        for master in &masters {
            let status = context.fleet.status(master);
            if let Some(busy) = status.ok().and_then(|it| it.awaited_host.clone()) {
                excuse(&mut observation.problems, master, &busy);
            }
        }
        let apis_serve = masters
            .iter()
            .all(|master| context.fleet.problem(master, Component::KubeApiserver).is_none());
        if self.bootstrapped == Some(false) && observation.problems.is_empty() && apis_serve {
            apply(
                &config_maps,
                names::BOOTSTRAP_CONFIG_MAP,
                json!({"data": {"status": "complete"}}),
            )
            .await?;
            tracing::info!("The bootstrap is complete");
            self.bootstrapped = Some(true);
        }
        observation
            .problems
            .extend(masters.iter().filter_map(|master| failed_backup(context, master)));
        Ok(observation)
    }
}

/// A host that lets a busy one go first has not tried to join, so it has not failed to.
fn excuse(problems: &mut [Problem], master: &Member, busy: &str) {
    let not_joined = Fact::MemberNotJoined { host: master.name.clone() };
    for problem in problems.iter_mut().filter(|it| it.fact.as_deref() == Some(&not_joined)) {
        let detail = format!("waits for its turn, since {busy} is busy");
        *problem = Problem::new("AwaitingTurn", problem.object.clone(), detail);
    }
}

fn failed_backup(context: &Context, master: &Member) -> Option<Problem> {
    let why = context.fleet.status(master).ok()?.backup_failure.clone()?;
    let object = format!("The scheduled backup on {}", master.name);
    Some(Problem::new("BackupFailed", object, format!("fails: {why}")))
}

impl Etcd {
    fn stuck_learner<'a>(&mut self, members: &'a [EtcdMember]) -> Option<&'a EtcdMember> {
        let learner = members.iter().find(|member| member.is_learner);
        self.learner = learner.map(|learner| {
            self.learner.filter(|(id, _)| *id == learner.id).unwrap_or((learner.id, Instant::now()))
        });
        learner
            .filter(|_| self.learner.is_some_and(|(_, since)| since.elapsed() > LEARNER_PATIENCE))
    }
}

fn assess(
    masters: &[Member],
    expected: usize,
    members: &[EtcdMember],
    bootstrapped: bool,
    unhealthy: impl Fn(&Member) -> Option<String>,
) -> Observation {
    let mut problems = Vec::new();
    let mut healthy = 0;
    for master in masters {
        let object = format!("etcd member {}", master.name);
        let is_voter =
            members.iter().any(|member| member.address == master.address && !member.is_learner);
        match (is_voter, unhealthy(master)) {
            (true, None) => healthy += 1,
            (true, Some(why)) => {
                let problem =
                    Problem::new("UnhealthyMember", object, format!("is unhealthy: {why}"))
                        .with(Fact::UnhealthyMember { host: master.name.clone() });
                problems.push(if bootstrapped { problem.urgent() } else { problem });
            }
            (false, why) => {
                let why = why.unwrap_or_else(|| "it is a learner".into());
                problems.push(
                    Problem::new("MemberNotJoined", object, format!("has not joined: {why}"))
                        .with(Fact::MemberNotJoined { host: master.name.clone() }),
                );
            }
        }
    }
    for stray in members
        .iter()
        .filter(|member| masters.iter().all(|master| master.address != member.address))
    {
        let object = format!("etcd member {} at {}", stray.name, stray.address);
        problems.push(Problem::new("UnknownMember", object, "is not one of the cluster's hosts"));
    }
    if masters.len() < expected {
        let detail = format!("has {} of its {expected} hosts", masters.len());
        problems.push(Problem::new("NotEnoughHosts", "The control plane", detail));
    }
    let voters = members.iter().filter(|member| !member.is_learner).count();
    let working =
        (healthy * 2 > voters).then(|| format!("{healthy} of {voters} members are healthy"));
    Observation { working, problems }
}

#[cfg(test)]
mod tests {
    use garboard_config::Role;

    use super::*;

    fn master(n: u8) -> Member {
        Member {
            name: format!("m{n}"),
            role: Role::Master,
            address: [192, 0, 2, n].into(),
            pod_subnet: "10.128.0.0/23".parse().unwrap(),
            is_node: false,
        }
    }

    fn assess_three(learner: Option<u8>, down: &[&str]) -> Observation {
        let member = |n: u8| EtcdMember {
            id: n.into(),
            name: format!("m{n}"),
            address: master(n).address,
            is_learner: learner == Some(n),
        };
        let unhealthy =
            |master: &Member| down.contains(&master.name.as_str()).then(|| "frozen".to_string());
        assess(&[1, 2, 3].map(master), 3, &[1, 2, 3].map(member), true, unhealthy)
    }

    #[test]
    fn one_member_down_degrades_at_once_and_is_named() {
        let seen = assess_three(None, &["m2"]);
        assert_eq!(seen.working.as_deref(), Some("2 of 3 members are healthy"));
        assert_eq!(
            seen.problems,
            [Problem::new("UnhealthyMember", "etcd member m2", "is unhealthy: frozen")
                .with(Fact::UnhealthyMember { host: "m2".into() })
                .urgent()]
        );
    }

    #[test]
    fn a_host_that_awaits_its_turn_has_not_failed_to_join() {
        let mut problems = assess_three(Some(3), &["m2"]).problems;
        let unhealthy = problems[0].clone();
        [2, 3].iter().for_each(|n| excuse(&mut problems, &master(*n), "m1"));
        let waiting =
            Problem::new("AwaitingTurn", "etcd member m3", "waits for its turn, since m1 is busy");
        assert_eq!(problems, [unhealthy, waiting]);
    }

    #[test]
    fn a_learner_does_not_count_towards_the_quorum() {
        assert_eq!(assess_three(Some(3), &["m2"]).working, None);
        assert_eq!(assess_three(Some(3), &[]).problems[0].reason, "MemberNotJoined");
    }
}
