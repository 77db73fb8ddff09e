//! One HTTP request on a connection of its own, so that each request also tests the path.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use futures::TryStreamExt;
use http::request::Builder;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use serde::{Deserialize, Serialize};
use tokio_rustls::TlsConnector;
use tokio_util::io::ReaderStream;

use super::{ByName, Connection, Dialer, Direct};

/// The most that is read into memory from one response.
const MAX_BODY: usize = 256 << 20;

pub type Body = UnsyncBoxBody<Bytes, std::io::Error>;

pub fn body_of_json(value: &impl Serialize) -> Result<Body> {
    Ok(Full::from(serde_json::to_vec(value)?).map_err(|never| match never {}).boxed_unsync())
}

pub fn body_of_file(file: tokio::fs::File) -> Body {
    StreamBody::new(ReaderStream::with_capacity(file, 256 << 10).map_ok(Frame::data)).boxed_unsync()
}

pub async fn read_body(response: Response<Incoming>) -> Result<Bytes> {
    let body = Limited::new(response.into_body(), MAX_BODY).collect().await;
    Ok(body.map_err(|error| anyhow!(error))?.to_bytes())
}

/// A server's answer that is not a success.
#[derive(Debug, thiserror::Error)]
#[error("{url} answered {status}: {reason}")]
pub struct Refusal {
    url: String,
    status: StatusCode,
    pub reason: String,
}

impl Refusal {
    /// The error as a refusal, if it is one with this status.
    pub fn of(error: &anyhow::Error, status: StatusCode) -> Option<&Self> {
        error.downcast_ref::<Self>().filter(|refusal| refusal.status == status)
    }
}

/// No whole answer came in time.
#[derive(Debug, thiserror::Error)]
#[error("{url}: i/o timeout after {limit:?}")]
struct Timeout {
    url: String,
    limit: Duration,
}

/// Why a request failed, for a caller that acts on the difference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct RequestError {
    pub kind: RequestErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RequestErrorKind {
    TimedOut,
    Answered { status: u16 },
    Other,
}

impl From<anyhow::Error> for RequestError {
    fn from(error: anyhow::Error) -> Self {
        let kind = match error.downcast_ref::<Refusal>() {
            Some(refusal) => RequestErrorKind::Answered { status: refusal.status.as_u16() },
            None if error.is::<Timeout>() => RequestErrorKind::TimedOut,
            None => RequestErrorKind::Other,
        };
        Self { kind, message: format!("{error:#}") }
    }
}

/// Whether the server answered, and one side would not take the other's certificate.
pub fn is_certificate_error(error: &anyhow::Error) -> bool {
    use rustls::Error::{AlertReceived, InvalidCertificate};
    let mut causes =
        error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>()?.get_ref());
    causes
        .any(|cause| matches!(cause.downcast_ref(), Some(InvalidCertificate(_) | AlertReceived(_))))
}

/// An HTTP server.
#[derive(Clone)]
pub struct Endpoint {
    pub dialer: Dialer,
    pub address: SocketAddr,
    /// Sent as the `Host` header, and expected in the server's certificate.
    pub name: String,
    pub tls: Option<Arc<ClientConfig>>,
}

impl Endpoint {
    pub fn direct(address: impl Into<SocketAddr>, tls: Option<Arc<ClientConfig>>) -> Self {
        let address = address.into();
        Self { dialer: Arc::new(Direct), address, name: address.ip().to_string(), tls }
    }

    /// A server that is known only by its name, which each connection looks up.
    pub fn named(name: &str, port: u16, tls: Option<Arc<ClientConfig>>) -> Self {
        let address = (Ipv4Addr::UNSPECIFIED, port).into();
        Self { dialer: Arc::new(ByName(name.into())), address, name: name.into(), tls }
    }

    /// Returns the answer, whatever its status.
    pub async fn request(&self, request: Builder, body: Body) -> Result<Response<Incoming>> {
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(self.connect().await?)).await?;
        tokio::spawn(connection.with_upgrades());
        let request = request
            .header(header::HOST, &self.name)
            .header(header::CONTENT_TYPE, "application/json")
            .body(body)?;
        let url = self.url(&request.uri().to_string());
        sender.send_request(request).await.context(url)
    }

    /// The connection itself, once the server has agreed to stop speaking HTTP on it.
    pub async fn upgrade(&self, path: &str) -> Result<Connection> {
        let request =
            Request::get(path).header(header::CONNECTION, "upgrade").header(header::UPGRADE, "tcp");
        let response = self.request(request, Body::default()).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            bail!("{}", gist(&String::from_utf8_lossy(&read_body(response).await?)));
        }
        Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await?)))
    }

    /// Any answer but a success is an error, which quotes it.
    pub async fn send(&self, method: Method, path: &str, body: Body) -> Result<Response<Incoming>> {
        let response = self.request(Request::builder().method(method).uri(path), body).await?;
        let status = response.status();
        if !status.is_success() {
            let text = read_body(response).await.unwrap_or_default();
            let reason = gist(&String::from_utf8_lossy(&text));
            bail!(Refusal { url: self.url(path), status, reason });
        }
        Ok(response)
    }

    pub async fn call(
        &self,
        method: Method,
        path: &str,
        body: Body,
        timeout: Duration,
    ) -> Result<Bytes> {
        let exchange = async { read_body(self.send(method, path, body).await?).await };
        tokio::time::timeout(timeout, exchange)
            .await
            .map_err(|_| Timeout { url: self.url(path), limit: timeout })?
    }

    pub async fn get(&self, path: &str, timeout: Duration) -> Result<Bytes> {
        self.call(Method::GET, path, Body::default(), timeout).await
    }

    async fn connect(&self) -> Result<Connection> {
        let connection = self.dialer.dial(self.address).await?;
        let Some(tls) = &self.tls else { return Ok(connection) };
        let secured =
            TlsConnector::from(tls.clone()).connect(self.name.clone().try_into()?, connection);
        Ok(Box::new(
            secured.await.with_context(|| format!("TLS handshake with {}", self.authority()))?,
        ))
    }

    fn url(&self, path: &str) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{path}", self.authority())
    }

    fn authority(&self) -> String {
        match self.address.ip().is_unspecified() {
            true => format!("{}:{}", self.name, self.address.port()),
            false => self.address.to_string(),
        }
    }
}

/// A body on one line. Kubernetes' health pages list every check, and only the failed ones matter.
fn gist(body: &str) -> String {
    let lines = body.lines().filter(|line| !line.starts_with("[+]"));
    lines.collect::<Vec<_>>().join("; ").chars().take(600).collect()
}
