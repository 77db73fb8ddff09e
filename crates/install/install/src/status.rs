//! `garboard status`: the cluster as its hosts and its operators see it now.

use std::net::Ipv4Addr;

use anyhow::Result;
use garboard_api::Member;
use garboard_api::agent::{Component, Health, HostStatus};
use garboard_assets::InstallDir;
use garboard_cluster::{Alert, ClusterOperator, ClusterVersion, ConditionType, names, promptly};
use garboard_config::{KubernetesVersion, Role};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Node};
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use serde::Serialize;

use crate::backup::source;
use crate::cluster::{Cluster, ensure_not_restoring, on_each};
use crate::{Session, summary};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub schema_version: u32,
    pub domain: String,
    /// The API answers, every host is well, and every operator has settled.
    pub healthy: bool,
    pub message: String,
    /// What to do, where etcd cannot recover by itself.
    pub recovery: Option<String>,
    /// The oldest that a host runs.
    pub kubernetes: KubernetesVersion,
    pub end_of_life: Option<String>,
    pub api: Option<String>,
    pub kubeconfig: String,
    pub curl: Option<String>,
    /// Where people sign in, and push images.
    pub login: Option<String>,
    pub console: Option<String>,
    pub next_expiry: Option<Expiry>,
    pub hosts: Vec<HostLine>,
    pub operators: Vec<OperatorLine>,
    pub alerts: Vec<Alert>,
}

#[derive(Serialize)]
pub struct Expiry {
    pub time: Timestamp,
    pub renews: Timestamp,
    pub certificate: String,
    pub host: String,
}

#[derive(Serialize)]
pub struct HostLine {
    pub name: String,
    pub role: Role,
    pub address: Ipv4Addr,
    pub problem: Option<String>,
    /// Its Node is cordoned.
    pub unschedulable: bool,
}

#[derive(Serialize)]
pub struct OperatorLine {
    pub name: String,
    pub available: bool,
    pub progressing: bool,
    pub degraded: bool,
    pub message: String,
}

pub async fn status(session: &Session) -> Result<Status> {
    let cluster = Cluster::open(&session.dir).await?;
    let members = cluster.members().await.unwrap_or_default();
    let ask_agents = on_each(&members, |member| async { cluster.agents.on(member).status().await });
    let (answers, objects, cordoned, alerts) =
        tokio::join!(ask_agents, ask_api(&cluster), cordoned(&cluster), alerts(&cluster));
    let host_line = |(member, answer): (&Member, &Result<HostStatus>)| HostLine {
        name: member.name.clone(),
        role: member.role,
        address: member.address,
        problem: match answer {
            Ok(status) => status.problem().map(|it| it.to_string()),
            Err(_) if cluster.platform.is_stopped(member) => {
                Some("Stopped. `garboard start cluster` starts it".into())
            }
            Err(error) => Some(format!("{error:#}")),
        },
        unschedulable: cordoned.contains(&member.name),
    };
    let hosts: Vec<_> = members.iter().zip(&answers).map(host_line).collect();
    let (settled, message, operators) = match objects {
        Ok((version, operators)) => {
            let conditions = version.status.unwrap_or_default().conditions;
            (
                conditions.are_settled(),
                conditions.headline().map(|headline| headline.message.clone()).unwrap_or_default(),
                operators,
            )
        }
        Err(error) => (false, format!("The API does not answer: {error:#}"), Vec::new()),
    };
    let recovery = recovery(&cluster, &members, &answers).await;
    let answered = members
        .iter()
        .zip(&answers)
        .filter_map(|(member, answer)| Some((member, answer.as_ref().ok()?)));
    let runs =
        |status: &HostStatus| Some(status.revision.as_ref()?.current.as_ref()?.software.kubernetes);
    let oldest = answers.iter().flatten().filter_map(runs).min();
    let kubernetes = oldest.unwrap_or(cluster.record.cluster.kubernetes());
    Ok(Status {
        schema_version: 1,
        domain: cluster.record.cluster.domain.clone(),
        healthy: settled && recovery.is_none() && hosts.iter().all(|host| host.problem.is_none()),
        message,
        recovery,
        kubernetes,
        end_of_life: summary::end_of_life(kubernetes),
        api: cluster
            .record
            .endpoints
            .as_ref()
            .and_then(|endpoints| endpoints.api.first())
            .map(|(_, url)| url.clone()),
        kubeconfig: session.dir.join(InstallDir::KUBECONFIG).display().to_string(),
        curl: summary::curl_example(&session.dir, &cluster.record),
        login: (cluster.record.endpoints.as_ref())
            .and_then(|it| Some(format!("https://{}", it.login.as_ref()?))),
        console: summary::console_url(&cluster.record),
        alerts: alerts.unwrap_or_default(),
        next_expiry: answered
            .flat_map(|(member, status)| expiries(member, status))
            .min_by_key(|expiry| expiry.time),
        hosts,
        operators: operators.iter().map(operator_line).collect(),
    })
}

async fn recovery(
    cluster: &Cluster,
    members: &[Member],
    answers: &[Result<HostStatus>],
) -> Option<String> {
    if let Err(advice) = ensure_not_restoring(&cluster.record) {
        return Some(advice.to_string());
    }
    let has_healthy_etcd =
        |status: &HostStatus| status.components.get(&Component::Etcd) == Some(&Health::Healthy);
    if !cluster.record.has_etcd || answers.iter().flatten().any(has_healthy_etcd) {
        return None;
    }
    let masters: Vec<_> = members.iter().filter(|member| member.is_master()).cloned().collect();
    source::recovery_advice(&source::candidates(cluster, &masters).await, masters.len())
}

async fn ask_api(cluster: &Cluster) -> Result<(ClusterVersion, Vec<ClusterOperator>)> {
    cluster.tunnel.check_ready().await?;
    let version = promptly(Api::all(cluster.reader.clone()).get(names::CLUSTER_VERSION)).await?;
    Ok((version, promptly(Api::all(cluster.reader.clone()).list(&Default::default())).await?.items))
}

async fn cordoned(cluster: &Cluster) -> Vec<String> {
    let (nodes, selection) = (
        Api::<Node>::all(cluster.reader.clone()),
        ListParams::default().fields("spec.unschedulable=true"),
    );
    let found = promptly(nodes.list_metadata(&selection)).await;
    found.into_iter().flatten().map(|node| node.name_any()).collect()
}

async fn alerts(cluster: &Cluster) -> Option<Vec<Alert>> {
    let maps = Api::<ConfigMap>::namespaced(cluster.reader.clone(), names::MONITORING_NAMESPACE);
    let map = promptly(maps.get(names::ALERTS_CONFIG_MAP)).await.ok()?;
    serde_json::from_str(map.data?.get(names::ALERTS_CONFIG_MAP)?).ok()
}

fn operator_line(operator: &ClusterOperator) -> OperatorLine {
    let conditions = &operator.status().conditions;
    OperatorLine {
        name: operator.name_any(),
        available: conditions.holds(ConditionType::Available),
        progressing: conditions.holds(ConditionType::Progressing),
        degraded: conditions.holds(ConditionType::Degraded),
        message: conditions.headline().map(|headline| headline.message.clone()).unwrap_or_default(),
    }
}

fn expiries(host: &Member, status: &HostStatus) -> Vec<Expiry> {
    let expiry = |(name, validity): (&str, garboard_pki::Validity)| Expiry {
        time: validity.not_after,
        renews: validity.renewal_time(),
        certificate: name.into(),
        host: host.name.clone(),
    };
    status.all_certificates().into_iter().map(expiry).collect()
}
