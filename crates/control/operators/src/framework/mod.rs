//! What all operators share: a view of the cluster, and one way to turn what they see into
//! conditions.

mod accounts;
mod add_on;
mod add_on_servers;
mod aggregation;
mod back_off;
mod checks;
mod context;
pub mod endpoints;
mod fleet;
mod leadership;
pub mod policies;
pub mod quantity;
pub mod readiness;
mod report;
pub mod secrets;
mod taints;
mod warnings;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use garboard_cluster::{Changes, Conditions, Watch};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;

pub use accounts::{Account, Accounts};
pub(crate) use add_on::manifest;
pub use add_on::{AddOn, Manifest, Presence};
pub use aggregation::AggregatedApi;
pub use checks::{FAN_OUT, NodeChecks, Recheck, probe_from, problems_of};
pub use context::Context;
pub use leadership::Leadership;
pub use report::{Observation, Problem};
pub use taints::api_taint;
pub use warnings::{Warning, Warnings};
pub use workload::{RunningPod, Workload, running_address};

/// With no change to wake it, a healthy operator still looks this often.
const RESYNC: Duration = Duration::from_secs(30);
/// Changes come in bursts.
const DEBOUNCE: Duration = Duration::from_millis(20);
/// A look takes longer in a larger cluster, so it gathers more changes.
const DEBOUNCE_PER_HOST: Duration = Duration::from_micros(500);
const STALL: Duration = Duration::from_secs(2);

pub trait Operator: Send + 'static {
    /// Whether it rests after a slow look, whatever changes meanwhile. That suits one that tests the add-on
    /// servers: on busy hosts their APIs come and go, and a test after each change would keep the hosts busy.
    const RESTS: bool = false;

    /// The name of its ClusterOperator, which the release's manifests create.
    fn name(&self) -> &'static str;

    /// All that it reads besides the list of hosts. Only these wake it, and one that fails is reported.
    fn watches(&self, context: &Context) -> Vec<Watch>;

    /// Does what needs doing, and says what it saw. It must not wait long.
    fn observe(&mut self, context: &Context) -> impl Future<Output = Result<Observation>> + Send;
}

/// Each operator's conditions, or nothing before its first look.
pub type Reports = watch::Sender<BTreeMap<&'static str, Option<Conditions>>>;

/// Runs each operator as a task of its own.
pub struct Starter<'a> {
    pub context: &'a Arc<Context>,
    pub tasks: &'a mut JoinSet<()>,
    pub reports: Reports,
}

impl Starter<'_> {
    pub fn start(&mut self, operator: impl Operator) {
        self.reports.send_modify(|reports| drop(reports.insert(operator.name(), None)));
        self.tasks.spawn(run(operator, self.context.clone(), self.reports.clone()));
    }
}

async fn run<O: Operator>(mut operator: O, context: Arc<Context>, reports: Reports) {
    let name = operator.name();
    let mut tracker = report::Tracker::default();
    let mut report = |observation| {
        let conditions = Some(tracker.judge(observation, Instant::now()));
        reports.send_if_modified(|reports| {
            reports.insert(name, conditions.clone()) != Some(conditions)
        });
        tracker.newest_problem()
    };
    reporting_stalls(context.filled(), &context.watches(), &mut report).await;
    loop {
        let own = operator.watches(&context);
        let watches = [&[context.hosts.watch()], &own[..]].concat();
        let mut changes = Changes::of(&watches);
        let started = Instant::now();
        let observed = reporting_stalls(operator.observe(&context), &watches, &mut report).await;
        let mut observation = observed.unwrap_or_else(|error| Observation {
            problems: vec![Problem::new(
                "OperatorError",
                format!("The {name} operator"),
                format!("failed: {error:#}"),
            )],
            ..Observation::default()
        });
        // They come first, since the others may only follow from a stale cache.
        observation.problems.splice(0..0, watches.iter().filter_map(watch_problem));
        let retry = |since: Instant| back_off::after_look(since.elapsed(), started.elapsed());
        let pause = report(observation).map_or(RESYNC, retry);
        let rest = if O::RESTS { back_off::rest_after(started.elapsed()) } else { Duration::ZERO };
        tokio::time::sleep(rest).await;
        let pause = pause.saturating_sub(rest);
        let has_new_watches = operator.watches(&context).len() != own.len();
        if has_new_watches || tokio::time::timeout(pause, changes.next()).await.is_ok() {
            tokio::time::sleep(DEBOUNCE.max(DEBOUNCE_PER_HOST * context.fleet.size())).await;
        }
    }
}

/// Awaits `work`, and meanwhile reports the caches that cannot be filled, which it may wait for.
async fn reporting_stalls<T>(
    work: impl Future<Output = T>,
    watches: &[Watch],
    report: &mut impl FnMut(Observation) -> Option<Instant>,
) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        if let Ok(outcome) = tokio::time::timeout(STALL, &mut work).await {
            return outcome;
        }
        let unfilled = watches.iter().filter(|watch| !watch.is_filled());
        let problems: Vec<_> = unfilled.filter_map(watch_problem).collect();
        if !problems.is_empty() {
            report(Observation { working: None, problems });
        }
    }
}

fn watch_problem(watch: &Watch) -> Option<Problem> {
    let object = format!("The watch of {}", watch.subject());
    Some(Problem::new("WatchFailed", object, format!("fails: {}", watch.failure()?)))
}
