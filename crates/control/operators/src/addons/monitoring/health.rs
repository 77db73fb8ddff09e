//! What each host's add-on server tells the operator of its Prometheus and Alertmanager.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use garboard_api::ports;
use garboard_cluster::Alert;
use serde::{Deserialize, Serialize};

use super::objects::{ORIGIN, PLATFORM};
use super::stack::{ALERTMANAGER, PROMETHEUS, Stack};
use crate::serving::http::{fetch, local_url};

pub const PATH: &str = "/monitoring";
const WATCHDOG: &str = "Watchdog";

#[derive(Serialize, Deserialize)]
pub enum Health {
    NotInRelease,
    Unwell(String),
    /// A scrape was stored, and a rule's alert reached Alertmanager.
    Working {
        alerts: Vec<Alert>,
        refused_config: Option<String>,
    },
}

#[derive(Deserialize)]
struct Firing {
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    status: FiringStatus,
}

#[derive(Deserialize)]
struct FiringStatus {
    state: String,
}

pub fn routes(stack: Arc<Stack>) -> Router {
    let answer = async |State(stack): State<Arc<Stack>>| {
        Json(check(&stack).await.unwrap_or_else(|error| Health::Unwell(error.to_string())))
    };
    Router::new().route(PATH, get(answer)).with_state(stack)
}

async fn check(stack: &Stack) -> Result<Health> {
    if !stack.is_in_release() {
        return Ok(Health::NotInRelease);
    }
    for program in [PROMETHEUS, ALERTMANAGER] {
        if let garboard_supervisor::State::BackingOff { why, .. } =
            stack.server.supervisor.state(program)
        {
            bail!("{program} {why}");
        }
    }
    let scraped = stack
        .query(&format!("up{{job=\"operators\",{ORIGIN}=\"{PLATFORM}\"}} == 1"))
        .await
        .context("Prometheus is starting")?;
    ensure!(!scraped.is_empty(), "Prometheus has yet to scrape the operators");
    let request = stack
        .http
        .get(local_url(ports::ALERTMANAGER, "api/v2/alerts"))
        .query(&[("filter", format!("{ORIGIN}=\"{PLATFORM}\""))]);
    let firing: Vec<Firing> = fetch(request).await.context("Alertmanager is starting")?;
    let is_watchdog = |it: &Firing| it.labels.get("alertname").is_some_and(|name| name == WATCHDOG);
    ensure!(firing.iter().any(is_watchdog), "the first alert has yet to reach Alertmanager");
    let shown = firing.into_iter().filter(|it| it.status.state == "active" && !is_watchdog(it));
    let alert = |Firing { mut labels, mut annotations, .. }| Alert {
        name: labels.remove("alertname").unwrap_or_default(),
        severity: labels.remove("severity").unwrap_or_default(),
        summary: annotations.remove("summary").unwrap_or_default(),
        description: annotations.remove("description").unwrap_or_default(),
    };
    Ok(Health::Working {
        alerts: shown.map(alert).collect(),
        refused_config: stack.refused_config.borrow().clone(),
    })
}
