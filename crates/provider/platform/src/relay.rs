//! Reaches hosts in a private network, through whichever control-plane agent a load balancer leads to.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use futures::future::BoxFuture;
use garboard_api::agent::routes;
use garboard_api::ports;
use garboard_assets::catalog::{InstallerCertificate, Keys};
use garboard_assets::{InstallDir, State};
use garboard_pki::tls;
use garboard_sys::net::{Connection, Dial, Endpoint};
use tokio::sync::OnceCell;

pub struct Relay {
    dir: InstallDir,
    endpoint: OnceCell<Endpoint>,
}

impl Relay {
    pub fn new(dir: &InstallDir) -> Self {
        Self { dir: dir.clone(), endpoint: OnceCell::new() }
    }

    async fn endpoint(&self) -> Result<Endpoint> {
        let state = State::read(&self.dir)?.context("the state file is gone")?;
        let name =
            state.record.as_ref().and_then(|record| record.endpoints.as_ref()?.relay.as_ref());
        let identity = state.existing::<InstallerCertificate>()?.0;
        let tls = tls::client(&state.existing::<Keys>()?.0.agent_ca.certificate, Some(&identity))?;
        let named = Endpoint::named(
            name.context("the cluster has no load balancer yet")?,
            ports::AGENT,
            Some(tls),
        );
        // Every agent's certificate has this name. What is relayed has TLS of its own, to the host that is meant.
        Ok(Endpoint { name: "localhost".into(), ..named })
    }
}

impl Dial for Relay {
    fn dial(&self, address: SocketAddr) -> BoxFuture<'_, Result<Connection>> {
        Box::pin(async move {
            let endpoint = self.endpoint.get_or_try_init(|| self.endpoint()).await?;
            let path = routes::RELAY.replace("{address}", &address.to_string());
            endpoint.upgrade(&path).await.context("through the load balancer")
        })
    }
}
