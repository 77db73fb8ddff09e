//! Reaches hosts in a private network, through whichever control-plane agent a load balancer leads to.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::{BoxFuture, select_ok};
use garboard_api::agent::routes;
use garboard_api::ports;
use garboard_assets::catalog::{InstallerCertificate, Keys};
use garboard_assets::{InstallDir, State};
use garboard_pki::tls;
use garboard_sys::net::{Connection, Dial, Endpoint};
use tokio::sync::OnceCell;

/// How long the usual way has before the spare one is tried too.
const HEAD_START: Duration = Duration::from_secs(1);

pub struct Relay {
    dir: InstallDir,
    endpoints: OnceCell<Vec<Endpoint>>,
}

impl Relay {
    pub fn new(dir: &InstallDir) -> Self {
        Self { dir: dir.clone(), endpoints: OnceCell::new() }
    }

    /// At least one.
    async fn endpoints(&self) -> Result<Vec<Endpoint>> {
        let state = State::read(&self.dir)?.context("the state file is gone")?;
        let known =
            state.record.as_ref().and_then(|record| record.endpoints.clone()).unwrap_or_default();
        let name = known.relay.context("the cluster has no load balancer yet")?;
        let identity = state.existing::<InstallerCertificate>()?.0;
        let tls = tls::client(&state.existing::<Keys>()?.0.agent_ca.certificate, Some(&identity))?;
        // Every agent's certificate has this name. What is relayed has TLS of its own, to the host that is meant.
        let endpoint = |name: String| Endpoint {
            name: "localhost".into(),
            ..Endpoint::named(&name, ports::AGENT, Some(tls.clone()))
        };
        Ok([name].into_iter().chain(known.spare_relay).map(endpoint).collect())
    }
}

impl Dial for Relay {
    fn dial(&self, address: SocketAddr) -> BoxFuture<'_, Result<Connection>> {
        Box::pin(async move {
            let endpoints = self.endpoints.get_or_try_init(|| self.endpoints()).await?;
            let path = &routes::RELAY.replace("{address}", &address.to_string());
            let mut ways = Vec::new();
            for (endpoint, turn) in endpoints.iter().zip(0..) {
                ways.push(Box::pin(async move {
                    tokio::time::sleep(HEAD_START * turn).await;
                    endpoint.upgrade(path).await
                }));
            }
            Ok(select_ok(ways).await.context("through the load balancer")?.0)
        })
    }
}
