//! The waits of an install. Each says what it is waiting for, and has a deadline.

pub(crate) mod hosts;
mod readiness;
mod step;

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use garboard_api::ClusterSpec;
use garboard_assets::Store;
use garboard_cluster::{
    Cache, Changes, ClusterOperator, ConditionType, Truth, Watch, names, trim_node,
};
use garboard_sys::BackOff;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, ResourceExt};

use crate::cluster::{Cluster, ensure_not_restoring};
use crate::events::go_duration;
use crate::failure::During;
use crate::{Failure, FailureKind, Level, Phase, Session, explain, summary};

pub(crate) use self::step::Step;

const API_DEADLINE: Duration = Duration::from_secs(10 * 60);
const BOOTSTRAP_DEADLINE: Duration = Duration::from_secs(15 * 60);
const INSTALL_DEADLINE: Duration = Duration::from_secs(30 * 60);
/// What each host adds to the deadline of an upgrade.
const HOST_UPGRADE: Duration = Duration::from_secs(10 * 60);
/// Where nothing that is watched changes, a wait still looks this often.
const RECHECK: Duration = Duration::from_secs(1);
const POLL: BackOff = BackOff::millis(40, 1000);
/// The agent knows why the API is not up, but a starting host should not pay much for telling.
const AGENT_INTERVAL: Duration = Duration::from_secs(5);

/// `wait-for bootstrap-complete`.
pub async fn bootstrap_complete(session: &Session) -> Result<(), Failure> {
    let cluster = Cluster::open(&session.dir).await?;
    ensure_not_restoring(&cluster.record)?;
    let waits = async {
        session.reporter.phase(Phase::Api, api(session, &cluster)).await?;
        session.reporter.phase(Phase::Bootstrap, bootstrap(session, &cluster)).await
    };
    explain::watching(session, waits).await
}

/// `wait-for install-complete`.
pub async fn install_complete(session: &Session) -> Result<(), Failure> {
    let cluster = Cluster::open(&session.dir).await?;
    ensure_not_restoring(&cluster.record)?;
    let waits = async {
        session.reporter.phase(Phase::Api, api(session, &cluster)).await?;
        session.reporter.phase(Phase::Operators, operators(session, &cluster, || None)).await
    };
    explain::watching(session, waits).await?;
    // A `create cluster` that holds the lock is about to record the same.
    if let Ok(mut store) = Store::lock(&session.dir) {
        mark_completed(&mut store)?;
    }
    summary::complete(session, &cluster.record, summary::Work::Install);
    Ok(())
}

pub(crate) fn mark_completed(store: &mut Store) -> Result<()> {
    if let Some(record) = &mut store.state.record {
        (record.has_etcd, record.completed) = (true, true);
    }
    store.save()
}

/// A deadline that has been announced.
pub(crate) struct Wait<'a> {
    session: &'a Session,
    subject: &'static str,
    limit: Duration,
}

impl<'a> Wait<'a> {
    pub fn quietly(session: &'a Session, default: Duration, subject: &'static str) -> Self {
        Self { session, subject, limit: session.timeout.unwrap_or(default) }
    }

    /// `goal` completes the sentence "Waiting up to … for".
    pub fn announce(
        session: &'a Session,
        default: Duration,
        subject: &'static str,
        goal: &str,
    ) -> Self {
        let wait = Self::quietly(session, default, subject);
        let until = jiff::Zoned::now().saturating_add(wait.limit).strftime("%-I:%M%p %Z");
        session.reporter.info(format!(
            "Waiting up to {} (until {until}) for {goal}...",
            go_duration(wait.limit)
        ));
        wait
    }

    /// Looks after each change. With nothing to watch it polls, ever more slowly.
    pub async fn until(
        &self,
        watches: Option<&[Watch]>,
        mut look: impl AsyncFnMut() -> Step,
    ) -> Result<()> {
        let (started, mut changed) = (Instant::now(), watches.map(Changes::of));
        let mut awaited = String::from("no answer yet");
        let wait = async {
            loop {
                let (plain, full) = match look().await {
                    Step::Done => return Ok(()),
                    Step::Failed(why) if !self.session.keep_waiting => return Err(anyhow!(why)),
                    Step::Failed(why) => (why.clone(), why),
                    Step::Waiting(it) => (it.plain, it.full),
                };
                let line = |what: &str| format!("Still waiting for {}: {what}", self.subject);
                self.session.reporter.waiting_in_detail(line(&plain), line(&full));
                awaited = full;
                match &mut changed {
                    Some(changed) => drop(tokio::time::timeout(RECHECK, changed.next()).await),
                    None => tokio::time::sleep(POLL.after(started.elapsed())).await,
                }
            }
        };
        let outcome = tokio::time::timeout(self.limit, wait).await;
        outcome.unwrap_or_else(|_| {
            Err(anyhow!(
                "timed out after {} waiting for {}: {awaited}",
                go_duration(self.limit),
                self.subject
            ))
        })
    }
}

pub(crate) async fn api(session: &Session, cluster: &Cluster) -> Result<(), Failure> {
    let url = cluster.record.endpoints.as_ref().and_then(|endpoints| endpoints.api.first());
    let goal =
        format!("the Kubernetes API at {}", url.map_or("the control-plane hosts", |(_, url)| url));
    let wait = Wait::announce(session, API_DEADLINE, "the Kubernetes API", &goal);
    let (mut asked, mut explanation) = (Instant::now(), None);
    let look = async || {
        let Err(error) = cluster.tunnel.check_ready().await else { return Step::Done };
        if let Some(first) = cluster.record.masters().next()
            && asked.elapsed() > AGENT_INTERVAL
        {
            explanation = hosts::problem(cluster, first).await;
            asked = Instant::now();
        }
        explanation.clone().unwrap_or_else(|| Step::waiting_in_detail("it is not ready", error))
    };
    wait.until(None, look).await.during(FailureKind::Bootstrap)?;
    session.reporter.info(format!("API v{} up", cluster.record.cluster.kubernetes()));
    Ok(())
}

pub(crate) async fn bootstrap(session: &Session, cluster: &Cluster) -> Result<(), Failure> {
    let goal = if cluster.record.completed {
        "etcd to have its members"
    } else {
        "bootstrapping to complete"
    };
    let wait = Wait::announce(session, BOOTSTRAP_DEADLINE, goal, goal);
    let config_maps = Api::<ConfigMap>::namespaced(cluster.api.clone(), "kube-system");
    let marks =
        Cache::selecting(config_maps, &format!("metadata.name={}", names::BOOTSTRAP_CONFIG_MAP));
    let operators = Cache::<ClusterOperator>::all(Api::all(cluster.api.clone()));
    let watches = [marks.watch(), operators.watch()];
    let look = async || {
        if let Some(step) = failed_watch(&watches) {
            return step;
        }
        readiness::bootstrap(
            marks.get(names::BOOTSTRAP_CONFIG_MAP).as_deref(),
            operators.get("etcd").as_deref(),
        )
    };
    wait.until(Some(&watches), look)
        .await
        .inspect_err(|_| log_operators(session, &operators))
        .during(FailureKind::Bootstrap)?;
    if !cluster.record.completed {
        session.reporter.info("Bootstrap status: complete");
    }
    Ok(())
}

/// `unfinished` names work of the installer's own that must end first.
pub(crate) async fn operators(
    session: &Session,
    cluster: &Cluster,
    unfinished: impl Fn() -> Option<Step>,
) -> Result<(), Failure> {
    let url = cluster.record.endpoints.as_ref().and_then(|endpoints| endpoints.api.first());
    let goal = format!(
        "the cluster{} to initialize",
        url.map(|(_, url)| format!(" at {url}")).unwrap_or_default()
    );
    let wait = Wait::announce(session, INSTALL_DEADLINE, "the cluster to initialize", &goal);
    settle(session, cluster, &wait, unfinished).await.during(FailureKind::Initialization)?;
    publish_console(session, cluster).await;
    Ok(())
}

/// The cluster cannot know by which address this machine reaches it.
async fn publish_console(session: &Session, cluster: &Cluster) {
    if let Some(url) = summary::console_url(&cluster.record)
        && let Err(error) = garboard_cluster::console::publish(&cluster.api, &url).await
    {
        session.reporter.warn(format!("`oc whoami --show-console` may not give {url}: {error:#}"));
    }
}

pub(crate) async fn upgrade(session: &Session, cluster: &Cluster) -> Result<(), Failure> {
    let spec = &cluster.record.cluster;
    let deadline =
        INSTALL_DEADLINE + HOST_UPGRADE * (spec.control_plane_replicas + spec.worker_replicas);
    let wait = Wait::announce(
        session,
        deadline,
        "the upgrade",
        &format!("the upgrade to {}", spec.version()),
    );
    settle(session, cluster, &wait, || None).await.during(FailureKind::Upgrade)?;
    publish_console(session, cluster).await;
    Ok(())
}

/// For one who cannot ask the hosts: until the operators say that all of them have `spec`, and are well.
pub(crate) async fn generation(
    session: &Session,
    client: &Client,
    spec: &ClusterSpec,
) -> Result<(), Failure> {
    let hosts = spec.control_plane_replicas + spec.worker_replicas;
    let wait = Wait::announce(
        session,
        INSTALL_DEADLINE + HOST_UPGRADE * hosts,
        "the change",
        "the cluster to take the change",
    );
    let (versions, operators) =
        (Cache::all(Api::all(client.clone())), Cache::all(Api::all(client.clone())));
    let watches = [versions.watch(), operators.watch()];
    let look = async || {
        let version = versions.get(names::CLUSTER_VERSION);
        failed_watch(&watches).unwrap_or_else(|| {
            readiness::generation(spec.generation, version.as_deref(), &operators.list())
        })
    };
    let outcome = wait.until(Some(&watches), look).await;
    outcome.inspect_err(|_| log_operators(session, &operators)).during(FailureKind::Initialization)
}

/// Until every host runs the cluster's revision and is well, and every operator has settled.
async fn settle(
    session: &Session,
    cluster: &Cluster,
    wait: &Wait<'_>,
    unfinished: impl Fn() -> Option<Step>,
) -> Result<()> {
    let versions = Cache::all(Api::all(cluster.api.clone()));
    let operators = Cache::all(Api::all(cluster.api.clone()));
    let nodes = Cache::trimmed(Api::all(cluster.api.clone()), trim_node);
    let watches = [versions.watch(), operators.watch(), nodes.watch()];
    let look = async || {
        // What a cache holds then is out of date.
        if let Some(step) = failed_watch(&watches) {
            return step;
        }
        let by_objects = || {
            let version = versions.get(names::CLUSTER_VERSION);
            readiness::install(
                &cluster.record,
                version.as_deref(),
                &operators.list(),
                &nodes.list(),
            )
        };
        if let Some(refusal @ Step::Failed(_)) = unfinished() {
            return refusal;
        }
        let has_rolled_back =
            operators.list().iter().any(|it| it.status().conditions.report_a_rollback());
        // After a restart the API still holds the status from before it, so the hosts are asked too.
        if by_objects() == Step::Done || has_rolled_back {
            let step = match unfinished() {
                Some(step) => step,
                None => hosts::first_unready(cluster).await,
            };
            if step != Step::Done {
                return step;
            }
        }
        by_objects()
    };
    wait.until(Some(&watches), look).await.inspect_err(|_| log_operators(session, &operators))
}

fn failed_watch(watches: &[Watch]) -> Option<Step> {
    let why = watches.iter().find_map(Watch::failure)?;
    Some(Step::waiting_because("cannot watch the cluster", why))
}

/// The lines with which OpenShift ends a failed wait.
fn log_operators(session: &Session, operators: &Cache<ClusterOperator>) {
    for operator in operators.list() {
        for condition in &operator.status().conditions.0 {
            let level = match (condition.kind, condition.status) {
                (ConditionType::Available, Truth::False)
                | (ConditionType::Degraded, Truth::True) => Level::Error,
                (ConditionType::Progressing, Truth::True) => Level::Info,
                _ => continue,
            };
            let (name, kind, status) = (operator.name_any(), condition.kind, condition.status);
            session.reporter.log(
                level,
                format!(
                    "Cluster operator {name} {kind:?} is {status:?} with {}: {}",
                    condition.reason, condition.message
                ),
            );
        }
    }
}
