//! Unix sockets, the only way into and out of a local cluster's network.

use std::fs::File;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use futures::future::BoxFuture;
use garboard_sys::files;
use garboard_sys::net::{Connection, Dial};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use super::plan::Site;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Once answered, the socket carries a TCP connection to this address.
    Dial(SocketAddr),
    /// Follow the plan as it now is.
    Apply,
    /// Switch all hosts off in order.
    ShutDown,
}

#[derive(Clone)]
pub struct Socket {
    dir: PathBuf,
    name: &'static str,
}

impl Socket {
    /// Served by the network, and takes a [`Request`].
    pub fn network(site: &Site) -> Self {
        Self { dir: site.0.clone(), name: "network.sock" }
    }

    /// Served by the gateway, and takes a DNS question for this machine's resolver.
    pub fn resolver(site: &Site) -> Self {
        Self { dir: site.0.clone(), name: "resolver.sock" }
    }

    pub fn qmp(site: &Site, host: &str) -> Self {
        Self { dir: site.host(host), name: "qmp.sock" }
    }

    pub fn listen(&self) -> Result<UnixListener> {
        files::remove(&self.dir.join(self.name))?;
        let dir = File::open(&self.dir)?;
        UnixListener::bind(self.short_path(&dir))
            .with_context(|| format!("cannot listen in {}", self.dir.display()))
    }

    pub async fn connect(&self) -> Result<UnixStream> {
        let connect = async { UnixStream::connect(self.short_path(&File::open(&self.dir)?)).await };
        connect
            .await
            .map_err(|_| anyhow!("the cluster is not running (`garboard start cluster` starts it)"))
    }

    pub async fn ask(&self, request: &Request) -> Result<UnixStream> {
        let mut stream = self.connect().await?;
        send(&mut stream, request).await?;
        let answer: Result<(), String> =
            receive(&mut stream).await.context("the cluster's network has stopped")?;
        answer.map(|()| stream).map_err(|error| anyhow!(error))
    }

    /// The listening process, by its id in the caller's namespace.
    pub async fn owner(&self) -> Result<i32> {
        self.connect()
            .await?
            .peer_cred()?
            .pid()
            .context("the cluster runs in a namespace that cannot be seen from here")
    }

    /// A socket's path has about a hundred bytes, which an install directory's can exceed.
    fn short_path(&self, dir: &File) -> String {
        format!("/proc/self/fd/{}/{}", dir.as_raw_fd(), self.name)
    }
}

impl Dial for Socket {
    fn dial(&self, address: SocketAddr) -> BoxFuture<'_, Result<Connection>> {
        Box::pin(
            async move { Ok(Box::new(self.ask(&Request::Dial(address)).await?) as Connection) },
        )
    }
}

pub async fn send(stream: &mut UnixStream, message: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(message)?;
    Ok(stream.write_all(&[&u16::try_from(json.len())?.to_be_bytes(), &json[..]].concat()).await?)
}

pub async fn receive<T: DeserializeOwned>(stream: &mut UnixStream) -> Result<T> {
    let mut json = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut json).await?;
    Ok(serde_json::from_slice(&json)?)
}

/// Joins standard input and output to an address in the cluster, as SSH's `ProxyCommand`.
pub async fn dial_standard_streams(site: &Path, address: SocketAddr) -> Result<()> {
    crate::join_standard_streams(Socket::network(&Site(site.into())).dial(address).await?).await
}
