//! From what an operator saw to its conditions.

use std::collections::BTreeMap;
use std::time::Duration;

use garboard_api::Fact;
use garboard_cluster::{Condition, ConditionType, Conditions, LastingFact};
use tokio::time::Instant;

/// As in OpenShift, a problem is progress for two minutes, and then degradation.
const PATIENCE: Duration = Duration::from_secs(120);
const MOST_PROBLEMS_SHOWN: usize = 5;

#[derive(Debug, Default)]
pub struct Observation {
    /// What was seen to work. With nothing here, the operator is not Available.
    pub working: Option<String>,
    pub problems: Vec<Problem>,
}

impl From<Problem> for Observation {
    fn from(problem: Problem) -> Self {
        Self { working: None, problems: vec![problem] }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub reason: &'static str,
    /// What is at fault, as the subject of a sentence.
    pub object: String,
    /// The rest of the sentence.
    pub detail: String,
    pub patience: Duration,
    pub fact: Option<Box<Fact>>,
}

impl Problem {
    pub fn new(reason: &'static str, object: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            reason,
            object: object.into(),
            detail: detail.into(),
            patience: PATIENCE,
            fact: None,
        }
    }

    pub fn with(self, fact: Fact) -> Self {
        Self { fact: Some(Box::new(fact)), ..self }
    }

    /// With the error's own words, and its fact if a cloud gave it.
    pub fn of_error(
        reason: &'static str,
        object: impl Into<String>,
        verb: &str,
        error: &anyhow::Error,
    ) -> Self {
        let fact = garboard_provider::fact_of(error).map(Box::new);
        Self { fact, ..Self::new(reason, object, format!("{verb}: {error:#}")) }
    }

    /// It makes the operator Degraded at once.
    pub fn urgent(self) -> Self {
        Self { patience: Duration::ZERO, ..self }
    }
}

/// Remembers since when each object has had each problem.
#[derive(Default)]
pub struct Tracker {
    since: BTreeMap<(&'static str, String), Instant>,
}

impl Tracker {
    pub fn judge(&mut self, observation: Observation, now: Instant) -> Conditions {
        let Observation { working, mut problems } = observation;
        if working.is_none() && problems.is_empty() {
            problems.push(Problem::new("NoHosts", "The cluster", "has no host for it yet"));
        }
        let key = |problem: &Problem| (problem.reason, problem.object.clone());
        let since = |problem| (key(problem), self.since.get(&key(problem)).copied().unwrap_or(now));
        self.since = problems.iter().map(since).collect();
        let aged: Vec<_> =
            problems.iter().map(|problem| (problem, now - self.since[&key(problem)])).collect();
        let (lasting, recent): (Vec<_>, Vec<_>) =
            aged.iter().copied().partition(|(problem, age)| *age >= problem.patience);

        let condition =
            |kind, holds_with_problems: bool, problems: &[(&Problem, Duration)]| match problems
                .first()
            {
                Some((first, _)) => Condition {
                    facts: facts(problems),
                    ..Condition::new(kind, holds_with_problems, first.reason, message(problems))
                },
                None => Condition::new(kind, !holds_with_problems, "AsExpected", ""),
            };
        let available = match working {
            Some(seen) => Condition::new(ConditionType::Available, true, "AsExpected", seen),
            None => condition(ConditionType::Available, false, &aged),
        };
        Conditions(vec![
            available,
            condition(ConditionType::Progressing, true, &recent),
            condition(ConditionType::Degraded, true, &lasting),
        ])
    }

    pub fn newest_problem(&self) -> Option<Instant> {
        self.since.values().max().copied()
    }
}

fn message(problems: &[(&Problem, Duration)]) -> String {
    let sentence = |(problem, age): &(&Problem, Duration)| {
        format!("{} {} (for {})", problem.object, problem.detail, roughly(*age))
    };
    let mut lines: Vec<_> = problems.iter().take(MOST_PROBLEMS_SHOWN).map(sentence).collect();
    if problems.len() > lines.len() {
        lines.push(format!("and {} more", problems.len() - lines.len()));
    }
    lines.join("\n")
}

fn facts(problems: &[(&Problem, Duration)]) -> Vec<LastingFact> {
    let lasting = |(problem, age): &(&Problem, Duration)| {
        Some(LastingFact { seconds: coarse_seconds(*age), fact: *problem.fact.clone()? })
    };
    problems.iter().take(MOST_PROBLEMS_SHOWN).filter_map(lasting).collect()
}

/// Coarse, since each new status is a write to etcd.
fn coarse_seconds(age: Duration) -> u64 {
    let step = match age.as_secs() {
        0..120 => 10,
        120..7200 => 60,
        _ => 3600,
    };
    age.as_secs() / step * step
}

fn roughly(age: Duration) -> String {
    match coarse_seconds(age) {
        0 => "under 10s".into(),
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds => format!("{}h", seconds / 3600),
    }
}

#[cfg(test)]
mod tests {
    use ConditionType::*;

    use super::*;

    fn stuck() -> Observation {
        Observation {
            working: Some("1 of 2".into()),
            problems: vec![Problem::new("Stuck", "Pod a/b", "is stuck")],
        }
    }

    #[test]
    fn a_problem_is_progress_until_it_lasts() {
        let (mut tracker, start) = (Tracker::default(), Instant::now());
        let early = tracker.judge(stuck(), start);
        assert!(early.holds(Available) && early.holds(Progressing) && !early.holds(Degraded));
        let late = tracker.judge(stuck(), start + Duration::from_secs(200));
        assert!(late.holds(Degraded) && !late.holds(Progressing));
        assert_eq!(late.headline().unwrap().message, "Pod a/b is stuck (for 3m)");
    }

    #[test]
    fn a_problem_that_healed_starts_afresh() {
        let (mut tracker, start) = (Tracker::default(), Instant::now());
        tracker.judge(stuck(), start);
        assert!(
            tracker.judge(Observation { problems: Vec::new(), ..stuck() }, start).are_settled()
        );
        assert!(!tracker.judge(stuck(), start + Duration::from_secs(200)).holds(Degraded));
    }

    #[test]
    fn seeing_nothing_is_not_health() {
        assert!(!Tracker::default().judge(Observation::default(), Instant::now()).holds(Available));
    }
}
