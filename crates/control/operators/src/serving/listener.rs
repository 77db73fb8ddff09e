//! HTTPS on one port.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::{Extension, Router};
use garboard_api::common_name_of;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio_rustls::TlsAcceptor;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);
/// Longer than Go's clients keep an idle connection, so that it is they who close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// In each request's extensions.
#[derive(Clone)]
pub struct Connection {
    pub peer: IpAddr,
    /// For a handler that sends only news: the digest of what it last sent this way.
    pub last_sent: Arc<Mutex<String>>,
}

pub struct Listener(TcpListener, TlsAcceptor);

impl Listener {
    pub async fn bind(port: u16, tls: Arc<ServerConfig>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await;
        Ok(Self(listener.with_context(|| format!("cannot listen on port {port}"))?, tls.into()))
    }

    /// `routes_for` is told the name in the client's certificate.
    pub async fn serve(
        self,
        routes_for: impl Fn(Option<&str>) -> Router + Clone + Send + 'static,
    ) -> Infallible {
        loop {
            match self.0.accept().await {
                Ok((stream, _)) => {
                    drop(tokio::spawn(answer(stream, self.1.clone(), routes_for.clone())))
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}

async fn answer(
    stream: TcpStream,
    acceptor: TlsAcceptor,
    routes_for: impl Fn(Option<&str>) -> Router,
) -> Option<()> {
    let connection = Connection { peer: stream.peer_addr().ok()?.ip(), last_sent: Arc::default() };
    stream.set_nodelay(true).ok()?;
    let stream =
        tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await.ok()?.ok()?;
    let name =
        stream.get_ref().1.peer_certificates().and_then(|chain| common_name_of(chain.first()?));
    let service =
        TowerToHyperService::new(routes_for(name.as_deref()).layer(Extension(connection)));
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok()
}
