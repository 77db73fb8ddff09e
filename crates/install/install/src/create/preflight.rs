//! The checks that come before any host is changed.

use anyhow::{Result, anyhow};
use garboard_assets::Record;
use garboard_config::Severity;
use garboard_platform::Platform;

use super::change;
use super::record::{PoolSizes, next_record};
use crate::assets::load_config;
use crate::failure::During;
use crate::{Failure, FailureKind, Level, Phase, Session};

pub use garboard_platform::Finding;

/// `garboard preflight`. Errors come first.
pub async fn preflight(session: &Session) -> Result<Vec<Finding>, Failure> {
    let mut store = session.lock().await?;
    let config = load_config(session, &store)?;
    let earlier = store.state.record.clone();
    let record = next_record(&mut store, config, earlier.as_ref(), PoolSizes::AsScaled)?;
    let platform = garboard_platform::open(&session.dir, &record);
    platform.check_this_machine().await.during(FailureKind::Infrastructure)?;
    Ok(check(session, &*platform, &record, earlier.as_ref()).await?)
}

/// Stops an install whose hosts would fail it.
pub async fn gate(
    session: &Session,
    platform: &dyn Platform,
    record: &Record,
    earlier: Option<&Record>,
) -> Result<(), Failure> {
    let findings = check(session, platform, record, earlier).await?;
    for finding in &findings {
        let level = if finding.severity == Severity::Error { Level::Error } else { Level::Warning };
        session.reporter.log(level, finding.to_string());
    }
    match findings.iter().find(|finding| finding.severity == Severity::Error) {
        Some(first) => {
            crate::explain::preflight_failed(session, &findings);
            Err(FailureKind::Infrastructure
                .because(anyhow!("preflight failed, and no host was changed: {first}")))
        }
        None => Ok(()),
    }
}

async fn check(
    session: &Session,
    platform: &dyn Platform,
    record: &Record,
    earlier: Option<&Record>,
) -> Result<Vec<Finding>> {
    let present: Vec<_> =
        earlier.into_iter().flat_map(change::present).map(|host| host.member.address).collect();
    let members = record
        .members
        .iter()
        .filter(|member| !member.address.is_unspecified() && present.contains(&member.address));
    session
        .reporter
        .phase(
            Phase::Preflight,
            platform.preflight(members.map(|member| member.name.clone()).collect()),
        )
        .await
}
