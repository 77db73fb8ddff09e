//! Calls to agents.

mod etcd;
mod images;
mod machine;
mod revision;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use garboard_api::agent::{
    Activity, Evidence, EvidenceRequest, HostStatus, NodeCredentialsUpdate, Probe, routes,
};
use garboard_api::{HostConfig, Member, ports};
use garboard_pki::{KeyPair, tls};
use garboard_sys::net::{
    Body, Dialer, Endpoint, Refusal, RequestError, body_of_file, body_of_json,
};
use http::{Method, StatusCode};
use rustls::ClientConfig;
use serde::Serialize;
use serde::de::DeserializeOwned;

const STATUS_TIMEOUT: Duration = Duration::from_secs(9);
const CALL_TIMEOUT: Duration = Duration::from_secs(20);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);

/// Whether the agent has refused the request, so that repeating it cannot help.
pub fn is_refusal(error: &anyhow::Error) -> bool {
    Refusal::of(error, StatusCode::CONFLICT).is_some()
}

/// The way to any agent of one cluster.
#[derive(Clone)]
pub struct Agents {
    dialer: Dialer,
    tls: Arc<ClientConfig>,
}

impl Agents {
    pub fn new(dialer: Dialer, agent_ca: &str, identity: &KeyPair) -> Result<Self> {
        Ok(Self { dialer, tls: tls::client(agent_ca, Some(identity))? })
    }

    pub fn on(&self, host: &Member) -> Agent {
        Agent(Endpoint {
            dialer: self.dialer.clone(),
            address: (host.address, ports::AGENT).into(),
            name: host.address.to_string(),
            tls: Some(self.tls.clone()),
        })
    }
}

pub struct Agent(Endpoint);

impl Agent {
    pub async fn status(&self) -> Result<HostStatus> {
        self.call(Method::GET, routes::STATUS, &(), STATUS_TIMEOUT).await
    }

    pub async fn activity(&self) -> Result<Activity> {
        self.call(Method::GET, routes::ACTIVITY, &(), STATUS_TIMEOUT).await
    }

    pub async fn set_config(&self, config: &HostConfig) -> Result<()> {
        self.call(Method::PUT, routes::CONFIG, config, CALL_TIMEOUT).await
    }

    pub async fn set_members(&self, members: &[Member]) -> Result<()> {
        self.call(Method::PUT, routes::MEMBERS, &members, CALL_TIMEOUT).await
    }

    pub async fn set_node_credentials(&self, update: &NodeCredentialsUpdate) -> Result<()> {
        self.call(Method::PUT, routes::NODE_CREDENTIALS, update, CALL_TIMEOUT).await
    }

    /// Starts crashed programs now, instead of after their back-off.
    pub async fn retry(&self) -> Result<()> {
        self.call(Method::POST, routes::RETRY, &(), CALL_TIMEOUT).await
    }

    /// The outer error is a failure to ask the agent; the inner one is the probe's.
    pub async fn probe(&self, probe: &Probe) -> Result<Result<(), RequestError>> {
        self.call(Method::POST, routes::PROBE, probe, CALL_TIMEOUT).await
    }

    pub async fn evidence(&self, request: &EvidenceRequest, timeout: Duration) -> Result<Evidence> {
        self.call(Method::POST, routes::EVIDENCE, request, timeout).await
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        request: &impl Serialize,
        timeout: Duration,
    ) -> Result<T> {
        let body = if method == Method::GET { Body::default() } else { body_of_json(request)? };
        Ok(serde_json::from_slice(&self.0.call(method, route, body, timeout).await?)?)
    }

    async fn upload<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        path: &Path,
    ) -> Result<T> {
        let file = tokio::fs::File::open(path)
            .await
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(serde_json::from_slice(
            &self.0.call(method, route, body_of_file(file), UPLOAD_TIMEOUT).await?,
        )?)
    }
}
