//! The agent's API.

mod etcd;
mod handling;
mod images;
mod machine;
mod relay;
mod revision;
mod routes;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::{Extension, Router};
use garboard_api::{AgentCaller, ports};
use garboard_pki::tls;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::state::Host;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Answers calls, and passes loaded images on to other agents. Returns only if it cannot listen.
pub async fn serve(host: Arc<Host>) -> Result<()> {
    let bundle = host.bundle();
    let acceptor =
        TlsAcceptor::from(tls::server(&bundle.agent_certificate, Some(&bundle.agent_ca))?);
    let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, ports::AGENT))
        .await
        .with_context(|| format!("cannot listen on port {}", ports::AGENT))?;
    let supplier = host.clone();
    tokio::spawn(async move { crate::node::images::supply::forever(&supplier).await });
    let router = routes::router(host);
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(answer(stream, acceptor.clone(), router.clone()))),
            // Out of descriptors, most likely: they come back as connections end.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn answer(stream: TcpStream, acceptor: TlsAcceptor, router: Router) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let stream =
        tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await.ok()?.ok()?;
    let caller = AgentCaller::of_certificate(stream.get_ref().1.peer_certificates()?.first()?)?;
    let service = TowerToHyperService::new(router.layer(Extension(caller)));
    hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades()
        .await
        .ok()
}
