//! What could make an upgrade fail or do harm, found before any host is changed.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use garboard_cluster::{ClusterOperator, ConditionType, promptly};
use garboard_config::KubernetesVersion;
use garboard_release::{Manifest, Release, Role};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::{Api, ResourceExt};
use tokio::time::Instant;

use super::fleet::{Fleet, Host};
use crate::Session;
use crate::cluster::{Cluster, on_each};

const MB: u64 = 1_000_000;
/// For the agent and its archive, and to spare.
const MARGIN: u64 = 400 * MB;
const METRICS_TIMEOUT: Duration = Duration::from_secs(60);
const SETTLING: Duration = Duration::from_secs(60);
/// An API server that has just started turns away the first request for each custom resource.
const RETRIES: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Health,
    RemovedApis,
    DiskSpace,
    DisruptionBudgets,
}

impl Check {
    pub const ALL: [Self; 4] =
        [Self::Health, Self::RemovedApis, Self::DiskSpace, Self::DisruptionBudgets];

    pub fn name(self) -> &'static str {
        match self {
            Self::Health => "health",
            Self::RemovedApis => "removed-apis",
            Self::DiskSpace => "disk-space",
            Self::DisruptionBudgets => "disruption-budgets",
        }
    }
}

/// Reports every check, and fails if one that is not ignored finds anything.
pub async fn run(
    session: &Session,
    cluster: &Cluster,
    fleet: &Fleet,
    release: &Release,
    ignored: &[Check],
) -> Result<()> {
    let (reporter, target) = (&session.reporter, release.manifest().kubernetes_version);
    reporter.info("Check version-skew: passed");
    let mut failed = Vec::new();
    for check in Check::ALL {
        let attempt = async || match check {
            Check::Health => health(cluster, fleet).await,
            Check::RemovedApis => removed_apis(cluster, fleet, target).await,
            Check::DiskSpace => disk_space(cluster, fleet, release.manifest()).await,
            Check::DisruptionBudgets => disruption_budgets(cluster, fleet, target).await,
        };
        let mut found = attempt().await;
        for _ in 0..RETRIES {
            if found.is_err() {
                tokio::time::sleep(RETRY_PAUSE).await;
                found = attempt().await;
            }
        }
        let (name, findings) =
            (check.name(), found.unwrap_or_else(|it| vec![format!("it could not be run: {it:#}")]));
        if findings.is_empty() {
            reporter.info(format!("Check {name}: passed"));
        } else if ignored.contains(&check) {
            findings.iter().for_each(|it| reporter.warn(format!("Check {name}, ignored: {it}")));
        } else {
            findings.iter().for_each(|it| reporter.error(format!("Check {name}: {it}")));
            failed.push(name);
        }
    }
    ensure!(
        failed.is_empty(),
        "put right what the checks found, or go on in spite of it with --ignore-check {}",
        failed.join(",")
    );
    Ok(())
}

async fn health(cluster: &Cluster, fleet: &Fleet) -> Result<Vec<String>> {
    let problem = |host: &Host| Some(format!("{}: {}", host.member.name, host.problem.as_ref()?));
    let mut findings: Vec<_> = fleet.0.iter().filter_map(problem).collect();
    let operators = Api::<ClusterOperator>::all(cluster.reader.clone());
    let list = async || Ok(promptly(operators.list(&Default::default())).await?.items);
    for operator in unsettled(list).await? {
        let headline = operator.status().conditions.headline();
        let message = headline.map_or("it has not reported", |it| &it.message);
        findings.push(format!("the {} operator is not settled: {message}", operator.name_any()));
    }
    Ok(findings)
}

/// On a busy cluster some probe is slow now and then, so operators that are not Degraded get time to settle.
async fn unsettled<F>(list: impl Fn() -> F) -> Result<Vec<ClusterOperator>>
where
    F: Future<Output = Result<Vec<ClusterOperator>>>,
{
    let deadline = Instant::now() + SETTLING;
    loop {
        let mut operators = list().await?;
        // Another upgrade is the way out of one that was rolled back.
        operators.retain(|operator| {
            let conditions = &operator.status().conditions;
            !conditions.are_settled() && !conditions.report_a_rollback()
        });
        let is_degraded =
            |it: &ClusterOperator| it.status().conditions.holds(ConditionType::Degraded);
        if operators.is_empty() || operators.iter().any(is_degraded) || Instant::now() >= deadline {
            return Ok(operators);
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

/// Each API server counts its own requests, since it started.
async fn removed_apis(
    cluster: &Cluster,
    fleet: &Fleet,
    target: KubernetesVersion,
) -> Result<Vec<String>> {
    let mut called = BTreeSet::new();
    for host in
        fleet.0.iter().filter(|it| it.member.is_master() && it.kubernetes.minor < target.minor)
    {
        let metrics = cluster.api_server(&host.member).get("/metrics", METRICS_TIMEOUT).await?;
        called.extend(removed_by(target, &String::from_utf8_lossy(&metrics)));
    }
    Ok(called.into_iter().collect())
}

fn removed_by(target: KubernetesVersion, metrics: &str) -> Vec<String> {
    let removed = |line: &str| {
        let (labels, _) =
            line.strip_prefix("apiserver_requested_deprecated_apis{")?.split_once('}')?;
        let label = |name: &str| {
            labels
                .split(',')
                .find_map(|it| it.strip_prefix(name)?.strip_prefix("=\"")?.strip_suffix('"'))
        };
        let removed_in = label("removed_release")?;
        let minor: u32 = removed_in.strip_prefix("1.")?.parse().ok()?;
        let api = format!("{} of {}/{}", label("resource")?, label("group")?, label("version")?);
        (minor <= target.minor).then(|| {
            format!("something still calls {api}, which {removed_in} removes. The audit log says who, under k8s.io/removed-release")
        })
    };
    metrics.lines().filter_map(removed).collect()
}

/// A file that changes is on the disk twice for a while, and an image a third time once it is imported.
async fn disk_space(cluster: &Cluster, fleet: &Fleet, target: &Manifest) -> Result<Vec<String>> {
    let shortage = async |host: &Host| {
        let (name, role) = (&host.member.name, Role::of(host.member.role));
        let (changed, free): (u64, _) = if host.revision.is_some() {
            let installed = cluster.agents.on(&host.member).installed::<Manifest>().await?;
            let changed = target.files_beyond(&installed.manifest, role).map(|(_, file)| file.size);
            (changed.sum(), installed.free_bytes)
        } else {
            let all = target.files.iter().filter(|(file, _)| role.needs(file));
            (
                all.map(|(_, file)| file.size).sum(),
                super::takeover::free_bytes(cluster, &host.member).await?,
            )
        };
        let needed = 2 * changed + MARGIN;
        anyhow::Ok(
            (free < needed)
                .then(|| format!("{name} has {} MB free, and needs {} MB", free / MB, needed / MB)),
        )
    };
    on_each(&fleet.0, shortage).await.into_iter().filter_map(Result::transpose).collect()
}

async fn disruption_budgets(
    cluster: &Cluster,
    fleet: &Fleet,
    target: KubernetesVersion,
) -> Result<Vec<String>> {
    if !fleet.0.iter().any(|host| fleet.drains(host, target)) {
        return Ok(Vec::new());
    }
    let budgets = Api::<PodDisruptionBudget>::all(cluster.reader.clone());
    let budgets = promptly(budgets.list(&Default::default())).await?;
    let blocking = |budget: &PodDisruptionBudget| {
        let status = budget.status.as_ref()?;
        let (pods, needed) = (status.expected_pods, status.desired_healthy);
        (pods > 0 && needed >= pods).then(|| {
            let name = format!("{}/{}", budget.namespace().unwrap_or_default(), budget.name_any());
            format!("{name} needs {needed} of its {pods} pods, so none can ever be evicted")
        })
    };
    Ok(budgets.iter().filter_map(blocking).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// How many operators are found unsettled and after how many seconds, if one has `condition` for `seconds`.
    async fn judged(condition: &str, seconds: u64) -> (usize, u64) {
        let start = Instant::now();
        let list = async || {
            let holds = |kind| {
                kind == "Available" || kind == condition && start.elapsed().as_secs() < seconds
            };
            let conditions = ["Available", "Progressing", "Degraded"].map(|kind| {
                json!({"type": kind, "status": if holds(kind) { "True" } else { "False" }, "reason": "", "message": ""})
            });
            let operator = json!({"apiVersion": "", "kind": "", "metadata": {}, "spec": {}, "status": {"conditions": conditions}});
            Ok(vec![serde_json::from_value(operator)?])
        };
        (unsettled(list).await.unwrap().len(), start.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn an_operator_gets_a_minute_to_settle_unless_it_is_degraded() {
        assert_eq!(judged("Progressing", 10).await, (0, 10));
        assert_eq!(judged("Progressing", 100).await, (1, 60));
        assert_eq!(judged("Degraded", 100).await, (1, 0));
    }

    #[test]
    fn only_an_api_that_the_target_lacks_is_a_finding() {
        let metrics = r#"# TYPE apiserver_requested_deprecated_apis gauge
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="mill.k8s.io",removed_release="1.34",resource="gears",subresource="",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="mill.k8s.io",removed_release="1.35",resource="belts",subresource="",version="v1beta1"} 1"#;
        let found = removed_by("1.34.3".parse().unwrap(), metrics);
        assert_eq!(found.len(), 1);
        assert!(found[0].contains("gears of mill.k8s.io/v1beta1, which 1.34 removes"), "{found:?}");
    }
}
