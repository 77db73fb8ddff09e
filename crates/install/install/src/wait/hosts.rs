//! What the hosts themselves say, which is newer than what the API says of them.

use garboard_api::Member;
use garboard_api::agent::{HostProblem, HostStatus};
use garboard_diagnose::redact;

use super::Step;
use crate::cluster::{Cluster, on_each};

pub async fn problem(cluster: &Cluster, host: &Member) -> Option<Step> {
    match ask(cluster, host).await {
        Ok(status) => problem_in(host, &status),
        Err(silence) => Some(silence),
    }
}

pub fn problem_in(host: &Member, status: &HostStatus) -> Option<Step> {
    let (name, problem) = (&host.name, status.problem()?);
    let full = format!("{name}: {problem}");
    Some(match problem {
        HostProblem::Setup(_) => Step::waiting(full),
        HostProblem::Unhealthy(component, _) => {
            Step::waiting_in_detail(format!("{component} is not ready on {name}"), full)
        }
    })
}

/// A rollback comes before any wait.
pub async fn first_unready(cluster: &Cluster) -> Step {
    let hosts = match cluster.members().await {
        Ok(hosts) => hosts,
        Err(error) => return Step::waiting_in_detail("the hosts cannot be listed yet", error),
    };
    let steps = on_each(&hosts, |host| readiness(cluster, host)).await;
    let unready = steps.into_iter().filter(|step| *step != Step::Done);
    unready.min_by_key(|step| matches!(step, Step::Waiting(_))).unwrap_or(Step::Done)
}

async fn readiness(cluster: &Cluster, host: &Member) -> Step {
    let status = match ask(cluster, host).await {
        Ok(status) => status,
        Err(silence) => return silence,
    };
    let (name, spec) = (&host.name, &cluster.record.cluster);
    let wanted = spec.revision_for(host).filter(|_| status.generation <= spec.generation);
    if let Some((revision, wanted)) = status.cluster_revision().zip(wanted.map(|it| it.summary())) {
        if let Some(reason) = revision.failure_of(&wanted) {
            return Step::Failed(format!(
                "{name} rolled the change back, and the rollout has stopped: {}",
                redact(reason)
            ));
        }
        if !revision.has_reached(&wanted) {
            return Step::waiting(format!("{name} has not had its turn in the rollout yet"));
        }
    }
    problem_in(host, &status).unwrap_or(Step::Done)
}

pub async fn ask(cluster: &Cluster, host: &Member) -> Result<HostStatus, Step> {
    let answer = cluster.agents.on(host).status().await;
    answer.map_err(|error| {
        Step::waiting_because(format!("the agent on {} does not answer", host.name), error)
    })
}
