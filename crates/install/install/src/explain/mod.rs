//! An install that explains itself: it is diagnosed while it waits, and again if it fails.

mod bundle;
mod diagnosis;
mod preflight;
mod suspicion;
mod watcher;

use anyhow::Result;
use garboard_diagnose::Input;

use self::diagnosis::{DIAGNOSIS_FILE, analyze, forget, save};
use crate::{Failure, FailureKind, InstallDir, Session};

pub use bundle::{GatherOptions, evidence, gather};

/// Runs `work`, which waits on a recorded cluster, and ends it early if it is sure to fail.
pub(crate) async fn watching(
    session: &Session,
    work: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    let watched = async {
        tokio::select! {
            biased;
            outcome = work => outcome,
            failure = watcher::until_hopeless(session) => Err(failure),
        }
    };
    afterwards(session, watched).await
}

/// Runs `work`, and if it fails, gathers the hosts' logs and says why.
pub(crate) async fn afterwards(
    session: &Session,
    work: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    forget(session);
    let outcome = work.await;
    if let Err(failure) = &outcome {
        note(session, failure);
        if let Err(error) = bundle::after_failure(session).await {
            session.reporter.warn(format!("The failure could not be diagnosed: {error:#}"));
        }
    }
    outcome
}

/// Runs all of `create cluster`. A failure from before any host was touched says why by itself,
/// so its diagnosis is only saved.
pub(crate) async fn recording(
    session: &Session,
    work: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    forget(session);
    let outcome = work.await;
    if let Err(failure) = &outcome
        && !session.dir.join(DIAGNOSIS_FILE).exists()
    {
        note(session, failure);
        if let Ok(diagnosis) = analyze(vec![Input::Path(session.dir.join(InstallDir::LOG))]).await {
            save(session, &diagnosis);
        }
    }
    outcome
}

pub(crate) fn preflight_failed(session: &Session, findings: &[garboard_platform::Finding]) {
    let log = std::fs::read(session.dir.join(InstallDir::LOG)).unwrap_or_default();
    save(session, &preflight::diagnosis(findings, &String::from_utf8_lossy(&log)));
}

/// The analyser learns from the log when the installer gave up.
fn note(session: &Session, failure: &Failure) {
    if let Some(fact) = garboard_provider::fact_of(&failure.error) {
        session.reporter.record_fact(&fact, &failure.error.root_cause().to_string());
    }
    if failure.kind != FailureKind::Other {
        session.reporter.debug(failure.to_string());
    }
}
