//! What the cluster's objects say about an install's progress.

use std::sync::Arc;

use garboard_assets::Record;
use garboard_cluster::{ClusterOperator, ClusterVersion, ConditionType, Conditions, node_problem};
use garboard_diagnose::redact;
use k8s_openapi::api::core::v1::{ConfigMap, Node};
use kube::ResourceExt;

use super::Step;

/// The more basic of two waiting operators is the one worth quoting.
const MOST_BASIC_FIRST: [&str; 9] = [
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "hosts",
    "network",
    "dns",
    "add-on-server",
    "ingress",
];

pub fn bootstrap(mark: Option<&ConfigMap>, etcd: Option<&ClusterOperator>) -> Step {
    if mark
        .and_then(|mark| mark.data.as_ref()?.get("status"))
        .is_some_and(|status| status == "complete")
    {
        return Step::Done;
    }
    let headline = etcd.and_then(|etcd| etcd.status().conditions.headline());
    headline.map_or(Step::waiting("the operators have not reported yet"), |headline| {
        Step::waiting_in_detail("etcd's members are still joining", one_line(&headline.message))
    })
}

pub fn install(
    record: &Record,
    version: Option<&ClusterVersion>,
    operators: &[Arc<ClusterOperator>],
    nodes: &[Arc<Node>],
) -> Step {
    // Another administrator's change has come after this directory's last.
    if version.is_some_and(|it| it.status().config_generation > record.cluster.generation) {
        return generation(record.cluster.generation, version, operators);
    }
    let software = record.cluster.revision.as_ref().map(|revision| &revision.software);
    let Some(status) = version
        .map(ClusterVersion::status)
        .filter(|status| status.version_hash == record.manifests_digest)
        .filter(|status| software.is_none_or(|software| status.desired.image == software.id()))
    else {
        return Step::waiting("the cluster-version operator has not read the manifests yet");
    };
    let step = of_operators(&status.conditions, operators, record.completed);
    if step != Step::Done {
        return step;
    }
    let not_ready = record.members.iter().filter(|member| member.is_node).find_map(|member| {
        let node = nodes.iter().find(|node| node.name_any() == member.name);
        if node.is_none() && record.leaves_to_the_cluster(member) {
            return None;
        }
        let (name, problem) = (&member.name, node_problem(node.map(Arc::as_ref))?);
        let plain = format!("Node {name} is not Ready yet");
        Some(Step::waiting_in_detail(plain, format!("Node {name} {problem}")))
    });
    not_ready.unwrap_or(Step::Done)
}

pub fn generation(
    generation: u64,
    version: Option<&ClusterVersion>,
    operators: &[Arc<ClusterOperator>],
) -> Step {
    let status = version.map(ClusterVersion::status);
    let Some(status) = status.filter(|status| status.config_generation >= generation) else {
        return Step::waiting("the operators have not read it yet");
    };
    let rollback =
        operators.iter().map(|it| &it.status().conditions).find(|it| it.report_a_rollback());
    // Only the version's conditions are known to be about this generation, so they must agree.
    match rollback
        .and_then(Conditions::headline)
        .filter(|_| status.conditions.holds(ConditionType::Failing))
    {
        Some(rollback) => Step::Failed(redact(&one_line(&rollback.message)).into_owned()),
        None => of_operators(&status.conditions, operators, true),
    }
}

/// `conditions` are the ClusterVersion's.
fn of_operators(
    conditions: &Conditions,
    operators: &[Arc<ClusterOperator>],
    is_installed: bool,
) -> Step {
    if let Some(failing) = conditions
        .get(ConditionType::Failing)
        .filter(|failing| failing.reason == "ManifestRejected")
    {
        return Step::Failed(redact(&failing.message).into_owned());
    }
    if let Some(refusal) = refused_machine_config(conditions, operators) {
        return Step::Failed(refusal);
    }
    if !conditions.are_settled() {
        let overall = conditions
            .get(ConditionType::Progressing)
            .map_or("", |progressing| &progressing.message);
        let rank = |name: &str| {
            MOST_BASIC_FIRST.iter().position(|basic| *basic == name).unwrap_or(usize::MAX)
        };
        let unsettled =
            operators.iter().filter(|operator| !operator.status().conditions.are_settled());
        // A rollout unsettles the others as it goes.
        let is_rolling_out = |operator: &ClusterOperator| {
            let progress = operator.status().conditions.get(ConditionType::Progressing);
            progress.is_some_and(|it| matches!(&*it.reason, "Updating" | "Draining"))
        };
        let deepest = unsettled
            .min_by_key(|it| (!(is_installed && is_rolling_out(it)), rank(&it.name_any())));
        let detail = deepest.and_then(|operator| {
            Some(format!(". {}", one_line(&operator.status().conditions.headline()?.message)))
        });
        let full = format!("{overall}{}", detail.unwrap_or_default());
        // A rollout's message is progress, and a degraded operator has had its time.
        let is_worth_quoting = deepest.is_some_and(|it| {
            is_rolling_out(it) || it.status().conditions.holds(ConditionType::Degraded)
        });
        return if is_worth_quoting {
            Step::waiting(full)
        } else {
            Step::waiting_in_detail(overall, full)
        };
    }
    Step::Done
}

/// A MachineConfig that was refused or rolled back stays so until the user changes it. Only
/// the version's conditions are known to be about these manifests, so they must agree.
fn refused_machine_config(
    version: &Conditions,
    operators: &[Arc<ClusterOperator>],
) -> Option<String> {
    const NAME: &str = "machine-config";
    version.get(ConditionType::Failing).filter(|failing| failing.message.contains(NAME))?;
    let operator = operators.iter().find(|operator| operator.name_any() == NAME)?;
    let degraded = operator.status().conditions.get(ConditionType::Degraded)?;
    matches!(&*degraded.reason, "RenderDegraded" | "NodeDegraded")
        .then(|| one_line(&degraded.message))
}

fn one_line(message: &str) -> String {
    message.replace('\n', "; ")
}
