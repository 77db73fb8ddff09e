//! The snapshot from which a control plane is rebuilt.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use garboard_backup::from_start;

use crate::Session;
use crate::cluster::Cluster;
use crate::wait::{Step, Wait};

const AGENT_DEADLINE: Duration = Duration::from_secs(5 * 60);

/// A backup that has been read and checked.
pub(crate) struct Restore {
    pub file: PathBuf,
    /// The hosts that the cluster had then.
    pub hosts: Vec<String>,
    /// The directory had no cluster, and now has the backup's state.
    pub made_the_directory: bool,
    pub snapshot: File,
}

impl Restore {
    pub async fn send_snapshot(&self, session: &Session, cluster: &Cluster) -> Result<()> {
        let first =
            cluster.record.masters().next().context("the cluster has no control-plane host")?;
        let agent = cluster.agents.on(first);
        let look = async || match agent.status().await {
            Ok(_) => Step::Done,
            Err(error) => Step::waiting_in_detail("its agent does not answer", error),
        };
        let wait = Wait::quietly(session, AGENT_DEADLINE, "the first control-plane host");
        wait.until(None, look).await?;
        let sent = agent.restore_etcd_snapshot(from_start(&self.snapshot)?.into()).await;
        sent.with_context(|| format!("{} could not restore the snapshot", first.name))?;
        session.reporter.info(format!("Restored etcd on {}", first.name));
        Ok(())
    }
}
