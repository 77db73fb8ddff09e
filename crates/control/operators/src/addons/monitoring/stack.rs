//! This host's Prometheus and Alertmanager, as the rest of the add-on reaches them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use garboard_api::{Member, ports};
use garboard_cluster::{Cache, Host, promptly};
use garboard_pki::{KeyPair, tls};
use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;
use tokio::sync::{Mutex, watch};

use super::files::Files;
use crate::framework::Account;
use crate::serving::Server;
use crate::serving::http::{self, fetch, local_url};

pub const ACCOUNT: Account = Account("monitoring");
pub const PROMETHEUS: &str = "prometheus";
pub const ALERTMANAGER: &str = "alertmanager";
/// Both give way to the control plane and the kubelet.
pub const NICENESS: i32 = 7;

pub struct Stack {
    pub server: Arc<Server>,
    pub client: Client,
    pub api_identity: KeyPair,
    pub files: Files,
    pub http: reqwest::Client,
    pub hosts: Cache<Host>,
    /// The uids of the namespaces whose names are known to have no earlier series.
    cleared: Mutex<BTreeSet<Option<String>>>,
    /// Why Alertmanager does not take the administrator's configuration.
    pub refused_config: watch::Sender<Option<String>>,
}

#[derive(Deserialize)]
pub struct Sample {
    pub metric: BTreeMap<String, String>,
    /// The time, and the value as text.
    pub value: (f64, String),
}

impl Stack {
    pub fn new(server: &Arc<Server>) -> Result<Self> {
        let (config, client) = (&server.config, server.accounts.client(ACCOUNT));
        let api_identity = ACCOUNT.certificate(&config.cluster_ca, config.serving.validity()?)?;
        let tls = tls::client(&config.agent_ca, Some(&config.monitoring))?;
        Ok(Self {
            server: server.clone(),
            files: Files::write(config, &api_identity)?,
            http: http::builder(&tls).timeout(Duration::from_secs(60)).build()?,
            hosts: Cache::all(Api::all(client.clone())),
            cleared: Mutex::default(),
            refused_config: watch::Sender::default(),
            api_identity,
            client,
        })
    }

    /// A release file may be older than the add-on.
    pub fn is_in_release(&self) -> bool {
        self.server.config.layout.program(PROMETHEUS).exists()
    }

    pub fn members(&self) -> Vec<Member> {
        self.hosts.list().iter().map(|host| host.member()).collect()
    }

    pub async fn query(&self, query: &str) -> Result<Vec<Sample>> {
        let mut answer: serde_json::Value = fetch(
            self.http.get(local_url(ports::PROMETHEUS, "api/v1/query")).query(&[("query", query)]),
        )
        .await?;
        Ok(serde_json::from_value(answer["data"]["result"].take())?)
    }

    /// Series have only a namespace's name. So before a project reads any, those of an earlier one of that name go.
    pub async fn forget_predecessor(&self, project: &str) -> Result<()> {
        let namespace = promptly(Api::<Namespace>::all(self.client.clone()).get(project)).await?;
        let mut cleared = self.cleared.lock().await;
        if let Some(created) =
            namespace.creation_timestamp().filter(|_| !cleared.contains(&namespace.uid()))
        {
            let selection =
                [("match[]", format!("{{namespace={project:?}}}")), ("end", created.0.to_string())];
            let url = local_url(ports::PROMETHEUS, "api/v1/admin/tsdb/delete_series");
            http::send(self.http.post(url).query(&selection)).await?;
            cleared.insert(namespace.uid());
        }
        Ok(())
    }

    /// Has the program on `port` read its files again. The inner error is its refusal of them.
    pub async fn reload(&self, port: u16) -> Result<Result<(), String>> {
        let answer = self.http.post(local_url(port, "-/reload")).send().await?;
        let (status, text) = (answer.status(), answer.text().await?);
        ensure!(
            status.is_success() || status == ::http::StatusCode::INTERNAL_SERVER_ERROR,
            "it answered {status}"
        );
        Ok(if status.is_success() { Ok(()) } else { Err(text.trim().into()) })
    }
}
