//! Sends hosts the programs and the agent that they are to run, beside those that they run.

use std::convert::Infallible;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use garboard_api::{Member, Software};
use garboard_platform::AgentPayload;
use garboard_platform::staging::{Supplies, is_lacking};
use garboard_release::Release;
use garboard_sys::net::Refusal;
use tempfile::NamedTempFile;

use crate::cluster::{Cluster, on_each};
use crate::{Session, release};

const RETRY: Duration = Duration::from_secs(3);
const ATTEMPTS: u32 = 6;

pub struct Staging<'a> {
    session: &'a Session,
    release: &'a Release,
    software: &'a Software,
    agent: NamedTempFile,
}

impl<'a> Staging<'a> {
    pub fn new(session: &'a Session, release: &'a Release, software: &'a Software) -> Result<Self> {
        let mut agent = tempfile::NamedTempFile::new_in(session.dir.scratch()?)?;
        agent.write_all(&AgentPayload::of_this_program()?.archive()?)?;
        Ok(Self { session, release, software, agent })
    }

    /// A busy host may miss a call. One that has answered with an error is not asked again.
    pub async fn send_patiently(&self, cluster: &Cluster, host: &Member) -> Result<()> {
        for _ in 1..ATTEMPTS {
            match self.send(cluster, host).await {
                Err(error) if !error.is::<Refusal>() => {
                    self.session.reporter.debug(format!("{error:#}"))
                }
                outcome => return outcome,
            }
            tokio::time::sleep(RETRY).await;
        }
        self.send(cluster, host).await
    }

    /// Nothing is sent to a host that has it all.
    async fn send(&self, cluster: &Cluster, host: &Member) -> Result<()> {
        let (agent, version) = (cluster.agents.on(host), self.software.version());
        let send = async {
            if !is_lacking(&agent, self.software).await? {
                return Ok(());
            }
            self.session.reporter.info(format!("Sending {version} to {}", host.name));
            let (software, release, scratch) =
                (self.software, self.release, &self.session.dir.scratch()?);
            Supplies { software, release, agent: self.agent.path(), scratch }
                .send(&agent, host)
                .await
        };
        send.await.with_context(|| format!("cannot send {version} to {}", host.name))
    }
}

/// Hosts that are made from a cluster's first release start no program until they have the one that it runs. This
/// sends that as each comes up, beside the waits, which decide when to give up. A restore may have had to take
/// another build, which the workers that are left need too.
pub async fn supply_new_hosts(session: &Session, is_restore: bool) -> Result<Infallible> {
    let cluster = Cluster::open(&session.dir).await?;
    let record = &cluster.record;
    let software = record.cluster.revision.as_ref().map(|revision| &revision.software);
    let may_be_lacking =
        |it: &&Software| is_restore || Some(&it.release_digest) != record.release_digest.as_ref();
    let Some(software) = software.filter(may_be_lacking) else {
        return std::future::pending().await;
    };
    let release = release::running(&session.dir, record)?;
    let staging = Staging::new(session, &release, software)?;
    let mut hosts = record.members.clone();
    while !hosts.is_empty() {
        let outcomes = on_each(&hosts, |host| staging.send(&cluster, host)).await;
        let mut outcomes = outcomes.into_iter();
        hosts.retain(|_| {
            let error = outcomes.next().and_then(Result::err);
            error.inspect(|error| session.reporter.debug(format!("{error:#}"))).is_some()
        });
        tokio::time::sleep(RETRY).await;
    }
    std::future::pending().await
}
