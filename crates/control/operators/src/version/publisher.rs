//! Writes the operators' conditions, and their sum, to the API.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use garboard_cluster::{
    Cache, Changes, ClusterOperator, ClusterVersion, ConditionType, Conditions, DesiredRelease,
    Extension, OperandVersion, OperatorStatus, VersionStatus, apply_status, names,
};
use garboard_sys::files;
use jiff::Timestamp;
use kube::Api;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::Progress;
use super::summary::{Operators, summarize};
use crate::framework::readiness::mark_ready;
use crate::framework::{Account, Context, Reports};

/// After a restart the operators get this long to look, before the old status is replaced.
const FIRST_LOOK: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(200);
/// Lets the caches see a pass's own writes.
const SHORTEST_REST: Duration = Duration::from_millis(30);
const LONGEST_REST: Duration = Duration::from_secs(5);

struct Publisher {
    operator_api: Api<ClusterOperator>,
    version_api: Api<ClusterVersion>,
    operators: Cache<ClusterOperator>,
    versions: Cache<ClusterVersion>,
    desired: DesiredRelease,
    digest: String,
    generation: u64,
}

pub async fn publish(
    context: Arc<Context>,
    reports: Reports,
    mut progress: watch::Receiver<Progress>,
) {
    let client = context.accounts.client(Account::CLUSTER_VERSION);
    let cluster = context.cluster();
    let (operator_api, version_api) = (Api::all(client.clone()), Api::all(client));
    let publisher = Publisher {
        operators: Cache::all(operator_api.clone()),
        versions: Cache::all(version_api.clone()),
        desired: DesiredRelease {
            version: cluster.version(),
            image: cluster.revision.as_ref().map(|it| it.software.id()).unwrap_or_default(),
        },
        digest: files::digest_of(&context.config.config.manifests),
        generation: cluster.generation,
        operator_api,
        version_api,
    };
    let mut reports = reports.subscribe();
    let mut changes = Changes::of(&[publisher.operators.watch(), publisher.versions.watch()]);
    let first_look = async {
        let _ = reports.wait_for(|reports| reports.values().all(Option::is_some)).await.map(drop);
        let _ = progress.wait_for(|progress| progress.first_pass_done).await.map(drop);
    };
    let _ = tokio::time::timeout(FIRST_LOOK, first_look).await;
    let mut last_error = String::new();
    loop {
        let (operators, payload) =
            (reports.borrow_and_update().clone(), progress.borrow_and_update().clone());
        let started = Instant::now();
        let written = publisher.write(&operators, &payload).await;
        // Conditions change most when the API is slow, and writing without a rest would keep it so.
        let rested = Instant::now() + started.elapsed().min(LONGEST_REST);
        if let Err(error) = written {
            let error = format!("Cannot publish the cluster's status yet: {error:#}");
            if error != last_error {
                tracing::info!("{error}");
            }
            last_error = error;
            sleep_until(rested.max(Instant::now() + RETRY)).await;
            continue;
        }
        mark_ready(&context.config.ready_file);
        tokio::select! {
            _ = reports.changed() => {}
            _ = progress.changed() => {}
            () = changes.next() => {}
        }
        sleep_until(rested.max(Instant::now() + SHORTEST_REST)).await;
    }
}

impl Publisher {
    async fn write(&self, operators: &Operators, progress: &Progress) -> Result<()> {
        let now = Timestamp::from_second(Timestamp::now().as_second())?;
        let version =
            self.versions.get(names::CLUSTER_VERSION).context("there is no ClusterVersion")?;
        let status = VersionStatus {
            config_generation: self.generation,
            ..summarize(version.status(), &self.desired, &self.digest, progress, operators, now)
        };
        let running = &status.latest_completed().unwrap_or(&self.desired).version;
        for (name, conditions) in operators {
            if let Some(conditions) = conditions {
                self.write_operator(name, conditions, running, now).await?;
            }
        }
        if status != *version.status() {
            apply_status(&self.version_api, names::CLUSTER_VERSION, json!(status)).await?;
        }
        Ok(())
    }

    async fn write_operator(
        &self,
        name: &str,
        conditions: &Conditions,
        version: &str,
        now: Timestamp,
    ) -> Result<()> {
        let operator = self
            .operators
            .get(name)
            .with_context(|| format!("there is no ClusterOperator {name}"))?;
        let earlier = operator.status();
        let versions = match conditions.holds(ConditionType::Available) {
            true => vec![OperandVersion { name: "operator".into(), version: version.into() }],
            false => earlier.versions.clone(),
        };
        let trouble = conditions.headline().filter(|_| !conditions.are_settled());
        let extension = Extension {
            message: trouble.map(|trouble| trouble.message.clone()).unwrap_or_default(),
        };
        let status = OperatorStatus {
            conditions: conditions.clone().since(&earlier.conditions, now),
            versions,
            extension,
        };
        if status == *earlier {
            return Ok(());
        }
        let gist = |conditions: &Conditions| {
            conditions.headline().map(|headline| (headline.kind, headline.reason.clone()))
        };
        if let Some(headline) =
            conditions.headline().filter(|_| gist(conditions) != gist(&earlier.conditions))
        {
            let (kind, status) = (headline.kind, headline.status);
            tracing::info!(
                "Cluster operator {name} {kind:?} is {status:?} with {}: {}",
                headline.reason,
                headline.message
            );
        }
        apply_status(&self.operator_api, name, json!(status)).await.map(drop)
    }
}
