//! The course of a trial. The host checks itself, and rolls back unless the operators accept it in time.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use garboard_api::Revision;

use crate::health;
use crate::state::Host;
use garboard_supervisor::State;

/// Long enough for a slow node to import new images, and for the operators to change their leader.
const DEADLINE: Duration = Duration::from_secs(10 * 60);
/// A program that is going to fail usually does so at once.
const SETTLE: Duration = Duration::from_secs(3);
const HOPELESS_RESTARTS: u32 = 4;
const POLL: Duration = Duration::from_secs(1);

/// Returns when the agent must stop its programs and end, so that those of another tree can run.
pub async fn until_restart(host: &Host) {
    let mut changes = host.revisions.changes();
    while host.revisions.tree_to_switch_to().is_none() {
        tokio::select! {
            biased;
            _ = changes.changed() => {}
            outcome = advance(host) => if let Err(error) = outcome {
                tracing::error!("Cannot record the host's revision: {error:#}");
                tokio::time::sleep(POLL).await;
            }
        }
    }
}

async fn advance(host: &Host) -> Result<()> {
    let revisions = &host.revisions;
    if let Some(attempt) = revisions.attempt() {
        return revisions.roll_back(&objection(host, &attempt.revision).await);
    }
    if !revisions.is_new() {
        return std::future::pending().await;
    }
    tokio::time::sleep(POLL).await;
    revisions.take_awaited_release(&host.bundle().config)
}

/// Returns only with a reason to give `revision` up.
async fn objection(host: &Host, revision: &Revision) -> String {
    let (started, crashed_before) = (Instant::now(), crash_loops(host));
    let mut last_unhealthy = started;
    loop {
        tokio::time::sleep(POLL).await;
        if let Some(crash) = crash_loops(host).into_iter().find(|it| !crashed_before.contains(it)) {
            return crash;
        }
        let is_applied = host.applied_revision.borrow().as_ref() == Some(revision);
        let problem = match health::status(host).await {
            Ok(status) => status.problem().map(|it| it.to_string()),
            Err(error) => Some(format!("{error:#}")),
        };
        if problem.is_some() || !is_applied {
            last_unhealthy = Instant::now();
        }
        let has_passed = last_unhealthy.elapsed() >= SETTLE;
        host.revisions.trial_has_passed.store(has_passed, Ordering::Relaxed);
        if started.elapsed() > DEADLINE {
            return problem.unwrap_or("the cluster did not see the host come back".into());
        }
    }
}

fn crash_loops(host: &Host) -> Vec<String> {
    let crash_loop = |name: &str| match host.supervisor.state(name) {
        State::BackingOff { restarts: HOPELESS_RESTARTS.., why } => Some(format!("{name} {why}")),
        _ => None,
    };
    host.supervisor.units().iter().filter_map(|unit| crash_loop(&unit.name)).collect()
}
