//! Which Machines a MachineHealthCheck gives up.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;

use super::objects::{HealthCheckStatus, Machine, MachineHealthCheckSpec};

pub struct Verdict<'a> {
    pub status: HealthCheckStatus,
    pub to_replace: Vec<&'a Machine>,
    /// Why a dead machine is not replaced.
    pub restriction: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Well,
    /// It is starting, or has not been unwell for long enough.
    InDoubt,
    Dead,
}

/// No time counts from before `watched_since`: after a restart of the whole cluster, every node has long been silent.
pub fn judge<'a>(
    check: &MachineHealthCheckSpec,
    machines: &'a [Machine],
    nodes: &[Node],
    watched_since: Timestamp,
    now: Timestamp,
) -> Verdict<'a> {
    let has_lasted = |since: Option<Timestamp>, limit| {
        now.duration_since(since.map_or(watched_since, |it| it.max(watched_since)).min(now))
            .unsigned_abs()
            >= limit
    };
    let health = |machine: &Machine| {
        let Some(node) = nodes.iter().find(|node| node.name_any() == machine.name_any()) else {
            let limit = check.node_startup_timeout.duration();
            let is_late =
                !limit.is_zero() && has_lasted(machine.creation_timestamp().map(|it| it.0), limit);
            return if is_late || machine.is_lost() { Health::Dead } else { Health::InDoubt };
        };
        let mut health = if machine.is_lost() { Health::Dead } else { Health::Well };
        for condition in node.status.iter().flat_map(|status| status.conditions.iter().flatten()) {
            let rules = check.unhealthy_conditions.iter();
            for rule in rules
                .filter(|rule| (&rule.kind, &rule.status) == (&condition.type_, &condition.status))
            {
                if has_lasted(
                    condition.last_transition_time.as_ref().map(|it| it.0),
                    rule.timeout.duration(),
                ) {
                    return Health::Dead;
                } else if health == Health::Well {
                    health = Health::InDoubt;
                }
            }
        }
        health
    };
    let selected =
        machines.iter().filter(|it| !it.is_deleted() && check.selector.matches(it.labels()));
    let judged: Vec<_> = selected.map(|machine| (machine, health(machine))).collect();
    let unwell = judged.iter().filter(|(_, health)| *health != Health::Well).count();
    let most = most_unhealthy(&check.max_unhealthy, judged.len());
    // Only a set would make another.
    let is_replaced = |(machine, health): &&(&Machine, Health)| {
        *health == Health::Dead && machine.set_name().is_some()
    };
    let dead: Vec<_> = judged.iter().filter(is_replaced).map(|(machine, _)| *machine).collect();
    Verdict {
        status: HealthCheckStatus {
            expected_machines: judged.len(),
            current_healthy: judged.len() - unwell,
            remediations_allowed: most.saturating_sub(unwell),
        },
        restriction: (unwell > most && !dead.is_empty()).then(|| {
            format!("No machine is replaced, for {unwell} of {} are unhealthy and maxUnhealthy allows {most}", judged.len())
        }),
        to_replace: if unwell > most { Vec::new() } else { dead },
    }
}

fn most_unhealthy(limit: &IntOrString, total: usize) -> usize {
    match limit {
        IntOrString::Int(count) => usize::try_from(*count).unwrap_or(0),
        IntOrString::String(text) => match text.strip_suffix('%') {
            Some(percent) => total * percent.parse().unwrap_or(0) / 100,
            None => text.parse().unwrap_or(0),
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    /// Each node is Ready, or has been silent since that second. It is now second 1,000.
    fn replaced(
        max_unhealthy: Value,
        silent_since: &[Option<i64>],
        watched_since: i64,
    ) -> Vec<String> {
        let at = |second| Timestamp::from_second(second).unwrap();
        let check = json!({"maxUnhealthy": max_unhealthy, "nodeStartupTimeout": "10m",
            "unhealthyConditions": [{"type": "Ready", "status": "Unknown", "timeout": "5m"}]});
        let (mut machines, mut nodes) = (Vec::new(), Vec::new());
        for (n, since) in silent_since.iter().enumerate() {
            let owner =
                json!({"apiVersion": "v1", "kind": "MachineSet", "name": "worker", "uid": "u"});
            let metadata = json!({"name": format!("w{n}"), "ownerReferences": [owner]});
            machines.push(from_value(json!({"metadata": metadata, "spec": {}})).unwrap());
            let ready = json!({"type": "Ready", "status": if since.is_some() { "Unknown" } else { "True" },
                "lastTransitionTime": at(since.unwrap_or(0))});
            nodes.push(
                from_value(json!({"metadata": metadata, "status": {"conditions": [ready]}}))
                    .unwrap(),
            );
        }
        let verdict =
            judge(&from_value(check).unwrap(), &machines, &nodes, at(watched_since), at(1000));
        verdict.to_replace.iter().map(|machine| machine.name_any()).collect()
    }

    #[test]
    fn a_machine_is_replaced_only_after_its_timeout() {
        assert_eq!(replaced(json!(1), &[None, Some(700)], 0), ["w1"]);
        assert!(replaced(json!(1), &[None, Some(701)], 0).is_empty());
    }

    #[test]
    fn none_is_replaced_while_too_many_are_unwell() {
        let nodes = [Some(0), Some(990), None, None, None];
        assert!(replaced(json!(1), &nodes, 0).is_empty());
        assert!(replaced(json!("39%"), &nodes, 0).is_empty());
        assert_eq!(replaced(json!("40%"), &nodes, 0), ["w0"]);
    }

    #[test]
    fn the_time_for_which_the_cluster_was_off_does_not_count() {
        assert!(replaced(json!(1), &[Some(0)], 900).is_empty());
    }
}
