//! Diagnoses an install again and again while it runs.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use garboard_diagnose::Finding;
use garboard_gather::Follower;

use super::bundle;
use super::diagnosis::analyze;
use super::suspicion::{Suspicion, Suspicions};
use crate::cluster::Cluster;
use crate::{Event, Failure, FailureKind, Phase, Session};

const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(12);
/// The pause is this many times an analysis, so that watching leaves the processor to the hosts.
const PAUSE_FACTOR: u32 = 15;

/// Returns only when waiting longer is pointless. A fault of its own never ends an install.
pub async fn until_hopeless(session: &Session) -> Failure {
    match watch(session).await {
        Ok(cause) => {
            let kind = match session.reporter.present_phase() {
                Some(Phase::Api | Phase::Bootstrap) => FailureKind::Bootstrap,
                Some(Phase::Operators) => FailureKind::Initialization,
                _ => FailureKind::Infrastructure,
            };
            kind.because(anyhow!("stopped early, since waiting cannot help: {}", headline(&cause)))
        }
        Err(error) => {
            session.reporter.debug(format!("The install is no longer watched: {error:#}"));
            std::future::pending().await
        }
    }
}

async fn watch(session: &Session) -> Result<Finding> {
    let (mut follower, mut suspicions) = (Follower::default(), Suspicions::default());
    let (mut shown, mut pause, mut is_first) = (None, SHORTEST_PAUSE, true);
    tokio::time::sleep(pause).await;
    let cluster = Cluster::open(&session.dir).await?;
    loop {
        let evidence = follower.look(&bundle::sources(session, &cluster).await).await;
        let started = Instant::now();
        let causes = analyze(evidence.into_inputs()).await?.causes;
        // The first analysis also loads the rules.
        if !std::mem::take(&mut is_first) {
            pause = (started.elapsed() * PAUSE_FACTOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
        let ids: Vec<_> = causes.iter().map(|cause| cause.id.as_str()).collect();
        session
            .reporter
            .debug(format!("Analysed in {:.2?}; candidates: {ids:?}", started.elapsed()));

        let suspects = suspicions.update(causes, Instant::now());
        for suspect in &suspects {
            match suspect.suspicion {
                Suspicion::Hopeless if !session.keep_waiting => return Ok(suspect.cause.clone()),
                _ if suspect.is_new => session.reporter.warn(warning(&suspect.cause, session)),
                _ => {}
            }
        }
        let first = suspects.into_iter().next().map(|suspect| suspect.cause);
        if first.as_ref().map(headline) != shown {
            shown = first.as_ref().map(headline);
            session.reporter.emit(Event::Suspect { suspect: first.map(Box::new) });
        }
        let wanted = if suspicions.has_candidates() { SHORTEST_PAUSE } else { pause };
        tokio::time::sleep(wanted.max(follower.rest())).await;
    }
}

fn warning(cause: &Finding, session: &Session) -> String {
    let outlook = match cause.certain && session.keep_waiting {
        true => "It will not heal by itself.",
        false => "The install goes on, in case it heals.",
    };
    format!("Suspect: {}. {outlook} Fix: {}", headline(cause), cause.fix)
}

fn headline(cause: &Finding) -> String {
    let hosts: Vec<_> = cause
        .hosts
        .iter()
        .filter(|host| !cause.summary.contains(*host))
        .map(String::as_str)
        .collect();
    match hosts.is_empty() || hosts.len() < cause.hosts.len() {
        true => cause.summary.clone(),
        false => format!("{} (seen on {})", cause.summary, hosts.join(", ")),
    }
}
