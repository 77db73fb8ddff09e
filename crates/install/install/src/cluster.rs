//! An installed or half-installed cluster, and the ways to reach it.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures::StreamExt;
use garboard_agent_client::Agents;
use garboard_api::{Member, ports};
use garboard_assets::catalog::{AdminCertificate, InstallerCertificate, Keys};
use garboard_assets::{InstallDir, Record, State};
use garboard_cluster::Host;
use garboard_pki::tls;
use garboard_platform::Platform;
use garboard_sys::net::Endpoint;

use crate::summary::shell_word;
use crate::tunnel::ApiTunnel;

/// How many hosts are talked to at once.
const FAN_OUT: usize = 16;
const LISTING_TIMEOUT: std::time::Duration = std::time::Duration::from_millis(2500);

pub(crate) struct Cluster {
    pub record: Record,
    pub platform: Arc<dyn Platform>,
    pub agents: Agents,
    pub api: kube::Client,
    /// For reads that are made only once.
    pub reader: kube::Client,
    pub tunnel: ApiTunnel,
    /// For calls to one API server in particular.
    as_admin: Endpoint,
}

impl Cluster {
    /// Touches no host yet.
    pub async fn open(dir: &InstallDir) -> Result<Self> {
        Self::of(dir, &State::read(dir)?.ok_or_else(|| no_cluster(dir))?).await
    }

    pub async fn of(dir: &InstallDir, state: &State) -> Result<Self> {
        let mut record = state.record.clone().ok_or_else(|| no_cluster(dir))?;
        let keys = state.existing::<Keys>()?.0;
        let platform = garboard_platform::open(dir, &record);
        if let Some(existing) = existing_hosts(&*platform).await {
            record.follow_workers(&existing);
        }
        let tls = tls::client(&keys.cluster_ca.certificate, None)?;
        let server = |master: &Member| Endpoint {
            dialer: platform.dialer(),
            ..Endpoint::direct((master.address, ports::API), Some(tls.clone()))
        };
        let servers = match record.members.is_empty() {
            true => {
                vec![Endpoint::named(&record.cluster.api_name(), ports::API, Some(tls.clone()))]
            }
            false => record.masters().map(server).collect(),
        };
        let tunnel = ApiTunnel::open(servers).await?;
        let admin = state.existing::<AdminCertificate>()?.0;
        let as_admin = tls::client(&keys.cluster_ca.certificate, Some(&admin))?;
        Ok(Self {
            as_admin: Endpoint {
                dialer: platform.dialer(),
                ..Endpoint::direct(tunnel.address, Some(as_admin))
            },
            agents: Agents::new(
                platform.dialer(),
                &keys.agent_ca.certificate,
                &state.existing::<InstallerCertificate>()?.0,
            )?,
            api: garboard_cluster::client(tunnel.address, &keys.cluster_ca.certificate, &admin)?,
            reader: garboard_cluster::retrying_client(
                tunnel.address,
                &keys.cluster_ca.certificate,
                &admin,
            )?,
            record,
            platform,
            tunnel,
        })
    }

    #[cfg(test)]
    pub async fn scripted(scene: &garboard_testkit::Scene) -> Result<Self> {
        let tunnel = ApiTunnel::open(Vec::new()).await?;
        Ok(Self {
            record: scene.record.clone(),
            platform: scene.provider.clone(),
            agents: scene.agents_client()?,
            api: scene.api.client(),
            reader: scene.api.client(),
            as_admin: Endpoint::direct(tunnel.address, None),
            tunnel,
        })
    }

    pub fn api_server(&self, master: &Member) -> Endpoint {
        let (address, name) = ((master.address, ports::API).into(), master.address.to_string());
        Endpoint { address, name, ..self.as_admin.clone() }
    }

    /// The hosts in the config, as the cluster has scaled them, or, where it lists none, those that the cluster knows.
    pub async fn members(&self) -> Result<Vec<Member>> {
        if self.record.members.is_empty() {
            return self.registered_hosts().await;
        }
        let mut record = self.record.clone();
        if let Some(existing) = existing_hosts(&*self.platform).await {
            record.follow_workers(&existing);
        }
        Ok(record.members)
    }

    /// The hosts that the API knows.
    pub async fn registered_hosts(&self) -> Result<Vec<Member>> {
        Host::members(&self.reader).await
    }

    pub async fn member(&self, name: &str) -> Result<Member> {
        let members = self.members().await?;
        let names =
            members.iter().map(|member| member.name.as_str()).collect::<Vec<_>>().join(", ");
        let found =
            members.iter().find(|member| member.name == name || member.address.to_string() == name);
        found
            .cloned()
            .with_context(|| format!("the cluster has no host {name:?}; its hosts are {names}"))
    }
}

/// A cloud that cannot be asked must not keep anyone from the hosts that were last known.
async fn existing_hosts(platform: &dyn Platform) -> Option<Vec<Member>> {
    tokio::time::timeout(LISTING_TIMEOUT, platform.hosts()).await.ok()?.ok()?
}

/// Runs a job for each host, a few at a time. The results are in the hosts' order.
pub(crate) async fn on_each<'a, H, F: Future>(
    hosts: &'a [H],
    job: impl Fn(&'a H) -> F,
) -> Vec<F::Output> {
    futures::stream::iter(hosts).map(job).buffered(FAN_OUT).collect().await
}

/// Nothing but that restore can bring the cluster back, so no wait would end.
pub(crate) fn ensure_not_restoring(record: &Record) -> Result<()> {
    match &record.restoring {
        Some(backup) => Err(anyhow!(
            "a restore was interrupted, so etcd has no data: run `garboard restore {}` again",
            shell_word(&backup.display().to_string())
        )),
        None => Ok(()),
    }
}

fn no_cluster(dir: &InstallDir) -> anyhow::Error {
    anyhow!(
        "no cluster has been created in {}: name its directory with --dir, or run `garboard create cluster`",
        dir.path().display()
    )
}
