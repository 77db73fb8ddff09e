//! Checks that are made of every host.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::anyhow;
use futures::StreamExt;
use garboard_api::Member;
use garboard_api::agent::Probe;
use garboard_sys::net::RequestError;
use tokio::time::Instant;

use super::{Context, Problem, RunningPod};

/// How many hosts an operator talks to at once.
pub const FAN_OUT: usize = 16;

/// For each node in the cluster, a check that has passed holds this much longer.
const VALIDITY_PER_NODE: Duration = Duration::from_millis(300);

/// Tests the pod on each node. One that has passed is left alone for a while, so that a change to one node costs no
/// traffic to the others, and a large cluster no more traffic than a small one.
#[derive(Default)]
pub struct NodeChecks {
    passed: BTreeMap<RunningPod, Instant>,
}

impl NodeChecks {
    /// Returns one problem for each node that has any, in the nodes' order.
    pub async fn run<'a, F>(
        &mut self,
        pods: &'a [(Member, Result<RunningPod, Problem>)],
        check: impl Fn(&'a Member, &'a RunningPod) -> F,
    ) -> Vec<Problem>
    where
        F: Future<Output = Result<(), Problem>>,
    {
        let validity = VALIDITY_PER_NODE * u32::try_from(pods.len()).unwrap_or(u32::MAX);
        let (mut earlier, mut problems, mut due) =
            (std::mem::take(&mut self.passed), BTreeMap::new(), Vec::new());
        for (node, pod) in pods {
            match pod.as_ref().map(|pod| (pod, earlier.remove_entry(pod))) {
                Err(problem) => drop(problems.insert(node, problem.clone())),
                Ok((_, Some((pod, time)))) if time.elapsed() < validity => {
                    self.passed.insert(pod, time);
                }
                Ok((pod, _)) => due.push((node, pod)),
            }
        }
        let checks: Vec<_> = due.iter().map(|(node, pod)| check(node, pod)).collect();
        let outcomes: Vec<_> = futures::stream::iter(checks).buffered(FAN_OUT).collect().await;
        for ((node, pod), outcome) in due.into_iter().zip(outcomes) {
            match outcome {
                Ok(()) => drop(self.passed.insert(pod.clone(), Instant::now())),
                Err(problem) => drop(problems.insert(node, problem)),
            }
        }
        problems.into_values().collect()
    }
}

/// Spaces out work that is too dear for every look. `K` is what the work was done with.
pub struct Recheck<K> {
    interval: Duration,
    done: Option<(K, Instant)>,
}

impl<K: PartialEq> Recheck<K> {
    pub fn every(interval: Duration) -> Self {
        Self { interval, done: None }
    }

    pub fn is_due(&self, key: &K) -> bool {
        self.done.as_ref().is_none_or(|(done, at)| done != key || at.elapsed() > self.interval)
    }

    /// Work that failed is due again at once.
    pub fn record(&mut self, key: K, has_passed: bool) {
        self.done = has_passed.then(|| (key, Instant::now()));
    }
}

/// Runs one check for each host, a few at a time, and returns the problems in the hosts' order.
pub async fn problems_of<F>(checks: Vec<F>) -> Vec<Problem>
where
    F: Future<Output = Result<(), Problem>>,
{
    let outcomes: Vec<_> = futures::stream::iter(checks).buffered(FAN_OUT).collect().await;
    outcomes.into_iter().filter_map(Result::err).collect()
}

/// Has a host's agent send test traffic.
pub async fn probe_from(
    context: &Context,
    host: &Member,
    probe: Probe,
) -> Result<(), RequestError> {
    let asked = context.agents.on(host).probe(&probe).await;
    asked.unwrap_or_else(|error| Err(anyhow!("its agent does not answer: {error:#}").into()))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use garboard_testkit::worker;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_check_is_due_when_it_failed_or_its_subject_changed_or_it_is_old() {
        let mut check = Recheck::every(Duration::from_secs(60));
        check.record("a", false);
        assert!(check.is_due(&"a"));
        check.record("a", true);
        assert!(!check.is_due(&"a") && check.is_due(&"b"));
        tokio::time::advance(Duration::from_secs(61)).await;
        assert!(check.is_due(&"a"));
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_pod_that_is_new_failing_or_long_unchecked_is_checked() {
        let pod =
            |label: &str| Ok(RunningPod { label: label.into(), address: [10, 0, 0, 1].into() });
        let mut pods: Vec<_> = (0..100).map(|n| (worker(n), pod(&format!("pod-{n}")))).collect();
        let mut checks = NodeChecks::default();
        let mut checked = async |pods: &[_]| {
            let labels = RefCell::new(Vec::new());
            let check = |_, pod: &RunningPod| {
                labels.borrow_mut().push(pod.label.clone());
                let failure = (pod.label == "pod-7").then(|| Problem::new("Broken", "It", "fails"));
                std::future::ready(failure.map_or(Ok(()), Err))
            };
            assert_eq!(checks.run(pods, check).await.len(), 1);
            labels.into_inner()
        };
        assert_eq!(checked(&pods).await.len(), 100);
        pods[3].1 = pod("replacement");
        assert_eq!(checked(&pods).await, ["replacement", "pod-7"]);
        tokio::time::advance(VALIDITY_PER_NODE * 100).await;
        assert_eq!(checked(&pods).await.len(), 100);
    }
}
