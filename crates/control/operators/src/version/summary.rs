//! ClusterVersion's status, from the payload's progress and the operators' conditions.

use std::collections::BTreeMap;

use garboard_cluster::ConditionType::{
    Available, Degraded, Failing, Progressing, RetrievedUpdates,
};
use garboard_cluster::{
    Condition, Conditions, DesiredRelease, HistoryEntry, HistoryState, LastingFact, VersionStatus,
};
use jiff::Timestamp;

use super::Progress;

const LONGEST_HISTORY: usize = 50;

pub type Operators = BTreeMap<&'static str, Option<Conditions>>;

pub fn summarize(
    earlier: &VersionStatus,
    desired: &DesiredRelease,
    digest: &str,
    progress: &Progress,
    operators: &Operators,
    now: Timestamp,
) -> VersionStatus {
    let named = |test: fn(&Option<Conditions>) -> bool| -> Vec<&str> {
        operators.iter().filter(|(_, conditions)| test(conditions)).map(|(name, _)| *name).collect()
    };
    let unsettled = named(|conditions| !conditions.as_ref().is_some_and(Conditions::are_settled));
    let degraded = named(|conditions| {
        conditions.as_ref().is_some_and(|conditions| conditions.holds(Degraded))
    });
    let applied = progress.first_pass_done
        && progress.applied == progress.total
        && progress.obstacles.is_empty();
    let done = applied && unsettled.is_empty();

    let (version, mut history) = (&desired.version, earlier.history.clone());
    if history.first().is_none_or(|latest| latest.release != *desired) {
        let entry = HistoryEntry {
            state: HistoryState::Partial,
            release: desired.clone(),
            started_time: now,
            completion_time: None,
        };
        history.insert(0, entry);
        history.truncate(LONGEST_HISTORY);
    }
    if done && history[0].state == HistoryState::Partial {
        (history[0].state, history[0].completion_time) = (HistoryState::Completed, Some(now));
    }

    let available = match history.iter().find(|entry| entry.state == HistoryState::Completed) {
        Some(latest) => {
            let message = format!("Done applying {}", latest.release.version);
            Condition::new(Available, true, "AsExpected", message)
        }
        None => Condition::new(Available, false, "Installing", ""),
    };
    let failing = match (
        progress.obstacles.iter().find(|obstacle| obstacle.is_rejection),
        degraded.as_slice(),
    ) {
        (Some(rejection), _) => Condition {
            facts: Vec::from_iter(
                progress.rejected.clone().map(|fact| LastingFact { seconds: 0, fact }),
            ),
            ..Condition::new(Failing, true, "ManifestRejected", &rejection.message)
        },
        (None, []) => Condition::new(Failing, false, "AsExpected", ""),
        (None, [one]) => Condition::new(
            Failing,
            true,
            "ClusterOperatorDegraded",
            format!("Cluster operator {one} is degraded"),
        ),
        (None, many) => Condition::new(
            Failing,
            true,
            "ClusterOperatorsDegraded",
            format!("Cluster operators {} are degraded", many.join(", ")),
        ),
    };
    let progressing = if done {
        Condition::new(Progressing, false, "AsExpected", format!("Cluster version is {version}"))
    } else if let Some(obstacle) = progress.obstacles.first() {
        let state = if obstacle.is_rejection { "Unable to apply" } else { "Working towards" };
        Condition::new(
            Progressing,
            true,
            "ApplyingManifests",
            format!("{state} {version}: {}", obstacle.message),
        )
    } else {
        let total = progress.total + operators.len();
        let finished = progress.applied + operators.len() - unsettled.len();
        let waiting = if unsettled.is_empty() {
            String::new()
        } else {
            format!(", waiting on {}", unsettled.join(", "))
        };
        let percent = 100 * finished / total.max(1);
        let message = format!(
            "Working towards {version}: {finished} of {total} done ({percent}% complete){waiting}"
        );
        Condition::new(Progressing, true, "WaitingOnOperators", message)
    };
    let updates = Condition::new(
        RetrievedUpdates,
        false,
        "NoChannel",
        "`garboard upgrade` upgrades this cluster",
    );
    VersionStatus {
        conditions: Conditions(vec![available, failing, progressing, updates])
            .since(&earlier.conditions, now),
        desired: desired.clone(),
        history,
        version_hash: digest.into(),
        config_generation: earlier.config_generation,
    }
}

#[cfg(test)]
mod tests {
    use super::super::applier::Obstacle;
    use super::*;

    fn after(
        earlier: &VersionStatus,
        obstacles: Vec<Obstacle>,
        dns: Option<Vec<Condition>>,
    ) -> VersionStatus {
        let progress = Progress {
            roles_applied: true,
            first_pass_done: true,
            applied: 3,
            total: 3,
            obstacles,
            ..Progress::default()
        };
        summarize(
            earlier,
            &DesiredRelease { version: "2".into(), image: String::new() },
            "digest",
            &progress,
            &[("dns", dns.map(Conditions))].into(),
            Timestamp::UNIX_EPOCH,
        )
    }

    fn condition(kind: garboard_cluster::ConditionType) -> Condition {
        Condition::new(kind, true, "", "")
    }

    #[test]
    fn an_operator_that_never_reported_holds_up_the_install() {
        let status = after(&VersionStatus::default(), Vec::new(), None);
        assert!(!status.has_completed() && !status.conditions.holds(Available));
        assert!(
            status
                .conditions
                .headline()
                .unwrap()
                .message
                .ends_with("3 of 4 done (75% complete), waiting on dns")
        );
    }

    #[test]
    fn an_upgrade_is_partial_until_every_operator_has_settled() {
        let settled = || Some(vec![condition(Available)]);
        let mut installed = after(&VersionStatus::default(), Vec::new(), settled());
        installed.history[0].release.version = "1".into();
        let states = |status: &VersionStatus| -> Vec<_> {
            status.history.iter().map(|it| it.state).collect()
        };
        let during = after(&installed, Vec::new(), None);
        assert_eq!(states(&during), [HistoryState::Partial, HistoryState::Completed]);
        assert_eq!(during.conditions.get(Available).unwrap().message, "Done applying 1");
        assert_eq!(states(&after(&during, Vec::new(), settled())), [HistoryState::Completed; 2]);
    }

    #[test]
    fn a_rejected_manifest_fails_it() {
        let rejection = Obstacle { is_rejection: true, message: "no".into() };
        let status =
            after(&VersionStatus::default(), vec![rejection], Some(vec![condition(Available)]));
        assert!(status.conditions.holds(Failing) && !status.has_completed());
    }

    #[test]
    fn a_completed_cluster_stays_available_while_it_fails() {
        let complete =
            after(&VersionStatus::default(), Vec::new(), Some(vec![condition(Available)]));
        assert!(complete.conditions.are_settled());
        let later =
            after(&complete, Vec::new(), Some(vec![condition(Available), condition(Degraded)]));
        assert!(
            later.has_completed()
                && later.conditions.holds(Available)
                && later.conditions.holds(Failing)
        );
    }
}
