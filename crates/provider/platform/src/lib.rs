//! Where a cluster's hosts come from. A platform gives each host the release, the agent and its
//! bundle, and a way to reach it. All else is the same everywhere.

mod aws;
mod cloud;
mod gcp;
pub mod local;
pub mod members;
mod none;
mod openstack;
mod payload;
mod platform;
mod relay;
mod settings;
pub mod staging;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use garboard_api::{ClusterSpec, HostBundle, Layout, ProviderSpec};
use garboard_assets::{InstallDir, Record, State};
use garboard_provider::Provider;
use garboard_sys::net::Connection;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;

use self::cloud::OnCloud;
pub use garboard_remote::Finding;
pub use none::endpoints as user_hosts_endpoints;
pub use payload::AgentPayload;
pub use platform::{Platform, Progress, Provisioned, Remains};
pub use settings::{Settings, WantedHost, cluster_spec, platform_digest, settings_of};

pub fn open(dir: &InstallDir, record: &Record) -> Arc<dyn Platform> {
    match &record.config.platform {
        garboard_config::Platform::Aws(settings) => {
            Arc::new(OnCloud::new(aws::Aws::new(dir, record, settings), dir, record))
        }
        garboard_config::Platform::Gcp(settings) => {
            Arc::new(OnCloud::new(gcp::Gcp::new(record, settings), dir, record))
        }
        garboard_config::Platform::OpenStack(settings) => {
            Arc::new(OnCloud::new(openstack::OpenStack::new(dir, record, settings), dir, record))
        }
        garboard_config::Platform::Local(settings) => {
            Arc::new(local::Local::new(dir, record, settings))
        }
        garboard_config::Platform::None(settings) => {
            Arc::new(none::UserHosts::new(record, settings))
        }
    }
}

/// For the operators of the control-plane host whose files lie at `layout`.
pub fn provider(layout: &Layout) -> Result<Option<Provider>> {
    let bundle = HostBundle::load(&layout.bundle())?;
    let cluster = &bundle.config.cluster;
    Ok(match cluster.provider() {
        Some(ProviderSpec::Aws(spec)) => Some(aws::provider(spec, &cluster.id, layout)),
        Some(ProviderSpec::Gcp(spec)) => Some(gcp::provider(spec, &cluster.id)),
        Some(ProviderSpec::OpenStack(spec)) => Some(openstack::provider(spec, &cluster.id, layout)),
        Some(ProviderSpec::Local) => Some(local::machines::provider(layout, &bundle)?),
        None => None,
    })
}

/// What `metadata.json` says under the platform's name.
pub fn metadata(cluster: &ClusterSpec) -> serde_json::Value {
    match cluster.provider() {
        Some(ProviderSpec::Aws(spec)) => serde_json::json!(spec),
        Some(ProviderSpec::Gcp(spec)) => serde_json::json!(spec),
        Some(ProviderSpec::OpenStack(spec)) => serde_json::json!(openstack::Whereabouts::of(spec)),
        Some(ProviderSpec::Local) | None => serde_json::json!({}),
    }
}

/// The cluster that a `metadata.json` is enough to find, if its platform has such clusters.
pub fn remains(dir: &InstallDir, metadata: &serde_json::Value) -> Result<Option<Box<dyn Remains>>> {
    let id = || metadata["clusterID"].as_str().context("it has no clusterID");
    Ok(if let Some(spec) = metadata.get("aws") {
        Some(Box::new(aws::account(dir, Deserialize::deserialize(spec)?, id()?)))
    } else if let Some(spec) = metadata.get("gcp") {
        Some(Box::new(gcp::Project::new(Deserialize::deserialize(spec)?, id()?)))
    } else if let Some(place) = metadata.get("openstack") {
        Some(Box::new(openstack::Whereabouts::deserialize(place)?.project(dir, id()?)))
    } else {
        None
    })
}

/// Joins standard input and output to an address in a cluster, as SSH's `ProxyCommand`.
pub async fn dial_standard_streams(dir: &Path, address: SocketAddr) -> Result<()> {
    let dir = InstallDir::new(dir)?;
    let record =
        State::read(&dir)?.and_then(|state| state.record).context("there is no cluster")?;
    join_standard_streams(open(&dir, &record).dialer().dial(address).await?).await
}

async fn join_standard_streams(connection: Connection) -> Result<()> {
    let (mut incoming, mut outgoing) = tokio::io::split(connection);
    tokio::spawn(async move {
        tokio::io::copy(&mut tokio::io::stdin(), &mut outgoing).await?;
        outgoing.shutdown().await
    });
    tokio::io::copy(&mut incoming, &mut tokio::io::stdout()).await?;
    Ok(())
}
