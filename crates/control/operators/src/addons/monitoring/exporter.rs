//! What this host's add-on server gives Prometheus: the operators' and nodes' state, and its programs' own metrics.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::routing::get;
use garboard_cluster::{Cache, ClusterOperator, ConditionType, node_problem, trim_node};
use garboard_pki::tls;
use k8s_openapi::api::core::v1::Node;
use kube::{Api, ResourceExt};

use super::platform_jobs::{PROGRAMS, with_process_series};
use super::reading::SharedReading;
use super::stack::Stack;
use crate::serving::Failure;
use crate::serving::http::{client, local_url, send};

pub fn routes(stack: &Stack) -> Result<Router> {
    let config = &stack.server.config;
    let operators = Cache::<ClusterOperator>::all(Api::all(stack.client.clone()));
    let caches =
        Arc::new((operators, Cache::<Node>::trimmed(Api::all(stack.client.clone()), trim_node)));
    let mut routes = Router::new()
        .route("/metrics", get(async move || state(&caches.0.list(), &caches.1.list())));
    for (name, port, series) in PROGRAMS {
        let tls = match name {
            "etcd" => tls::client(&config.etcd_ca, Some(&config.etcd_client))?,
            _ => tls::client(&config.cluster_ca.certificate, Some(&stack.api_identity))?,
        };
        let client = client(&tls)?;
        let reading = Arc::new(SharedReading::keeping(&with_process_series(series))?);
        let pass_on = async move || {
            let read =
                async { Ok(send(client.get(local_url(port, "metrics"))).await?.text().await?) };
            reading.get(read).await.map_err(|error| Failure::unavailable(format!("{error:#}")))
        };
        routes = routes.route(&format!("/metrics/{name}"), get(pass_on));
    }
    Ok(routes)
}

fn state(operators: &[Arc<ClusterOperator>], nodes: &[Arc<Node>]) -> String {
    let mut text = String::new();
    for operator in operators {
        for kind in [ConditionType::Available, ConditionType::Progressing, ConditionType::Degraded]
        {
            let (name, holds) =
                (operator.name_any(), u8::from(operator.status().conditions.holds(kind)));
            text += &format!(
                "cluster_operator_conditions{{name=\"{name}\",condition=\"{kind:?}\"}} {holds}\n"
            );
        }
    }
    for node in nodes {
        text += &format!(
            "garboard_node_ready{{node=\"{}\"}} {}\n",
            node.name_any(),
            u8::from(node_problem(Some(node)).is_none())
        );
    }
    text
}
