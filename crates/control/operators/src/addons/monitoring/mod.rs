//! `monitoring`: Prometheus and Alertmanager on each control-plane host, so that alerts go out while pods do not run.

mod alertmanager;
mod exporter;
mod files;
mod health;
mod objects;
mod platform_jobs;
mod project_jobs;
mod prometheus;
mod promql;
mod queries;
mod reading;
mod resource_metrics;
mod rules;
mod stack;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use garboard_api::{Fact, ports};
use garboard_cluster::{Alert, Watch, apply, names};
use garboard_config::Capability;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};
use serde_json::json;

use self::health::Health;
use self::prometheus::Prometheus;
use self::stack::{ACCOUNT, Stack};
use crate::framework::{
    AddOn, AggregatedApi, Context, Observation, Operator, Presence, Problem, manifest,
};
use crate::serving::http::{fetch, url};
use crate::serving::{Mounts, Server};

const MOST_ALERTS_SHOWN: usize = 50;

pub const ADD_ON: AddOn = AddOn {
    account: ACCOUNT,
    presence: Presence::Optional(Capability::Monitoring),
    manifests: &[
        manifest!("0000_00_monitoring_definitions.yaml"),
        manifest!("0000_50_monitoring.yaml"),
    ],
    values: |_| Vec::new(),
    start: |starter| {
        let client = starter.context.accounts.client(ACCOUNT);
        let metrics_api = AggregatedApi::new(client.clone(), "metrics.k8s.io", "v1beta1");
        starter.start(Monitoring { client, metrics_api, published: None });
    },
    serve,
};

fn serve(server: &Arc<Server>, mounts: &mut Mounts) -> Result<()> {
    let stack = Arc::new(Stack::new(server)?);
    mounts.for_control_plane(health::routes(stack.clone()));
    if stack.is_in_release() {
        tokio::spawn(Prometheus::new(stack.clone())?.run());
        tokio::spawn(alertmanager::run(stack.clone()));
        mounts.for_control_plane(exporter::routes(&stack)?);
        mounts.for_api_server(resource_metrics::routes(stack.clone()));
        mounts.public(queries::routes(stack));
    }
    Ok(())
}

struct Monitoring {
    client: Client,
    metrics_api: AggregatedApi,
    published: Option<Vec<Alert>>,
}

impl Monitoring {
    /// For `garboard status`.
    async fn publish(&mut self, alerts: BTreeSet<Alert>) -> Result<()> {
        let alerts = Some(Vec::from_iter(alerts.into_iter().take(MOST_ALERTS_SHOWN)));
        if alerts != self.published {
            let api =
                Api::<ConfigMap>::namespaced(self.client.clone(), names::MONITORING_NAMESPACE);
            apply(
                &api,
                names::ALERTS_CONFIG_MAP,
                json!({"data": {names::ALERTS_CONFIG_MAP: json!(alerts).to_string()}}),
            )
            .await?;
            self.published = alerts;
        }
        Ok(())
    }
}

impl Operator for Monitoring {
    const RESTS: bool = true;

    fn name(&self) -> &'static str {
        "monitoring"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        vec![self.metrics_api.watch(), context.add_on_servers.watch()]
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        let hosts = match context.add_on_servers.serving() {
            Ok(hosts) => hosts,
            Err(problem) => return Ok(problem.into()),
        };
        let (client, mut problems, mut firing, mut refusal, mut working) =
            (context.http()?, Vec::new(), BTreeSet::new(), None, 0);
        for host in &hosts {
            let health = fetch(client.get(url(host.address, ports::ADD_ONS, health::PATH))).await;
            match health.unwrap_or_else(|error| Health::Unwell(error.root_cause().to_string())) {
                Health::NotInRelease => {}
                Health::Unwell(why) => problems.push(Problem::new(
                    "NotWorking",
                    format!("Monitoring on {}", host.name),
                    format!("does not work yet: {why}"),
                )),
                Health::Working { alerts, refused_config } => {
                    firing.extend(alerts);
                    (refusal, working) = (refusal.or(refused_config), working + 1);
                }
            }
        }
        if working == 0 {
            let absent = "Not running: the cluster's release is older than monitoring. `garboard upgrade` brings one";
            return Ok(Observation {
                working: problems.is_empty().then(|| absent.into()),
                problems,
            });
        }
        self.publish(firing).await?;
        let unserved = self.metrics_api.get(context, "nodes").await.err();
        let has_metrics_api = unserved.is_none();
        problems.extend(unserved);
        problems.extend(refusal.map(|why| {
            let detail = format!("is refused, so Alertmanager keeps its last configuration: {why}");
            Problem::new(
                "AlertmanagerConfigRefused",
                "Secret openshift-monitoring/alertmanager-main",
                detail,
            )
            .with(Fact::AlertmanagerConfigRefused)
        }));
        let working = has_metrics_api.then(|| {
            format!(
                "A scrape was stored and an alert reached Alertmanager on {working} of {} hosts",
                hosts.len()
            )
        });
        Ok(Observation { working, problems })
    }
}
