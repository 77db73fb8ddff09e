//! The first upgrade of a cluster that the first release installed. Its agents cannot be sent another, and its pods
//! were admitted with no Pod Security.

use std::time::Duration;

use anyhow::{Context, Result};
use garboard_api::{Layout, Member};
use garboard_cluster::promptly;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{ListParams, Patch};
use kube::{Api, ResourceExt};
use serde_json::json;

use crate::Session;
use crate::cluster::Cluster;
use crate::wait::{Step, Wait, hosts};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const HOST_DEADLINE: Duration = Duration::from_secs(10 * 60);

/// All of them, since a workload that has no pod now may still need the rights.
pub async fn exempt_namespaces(session: &Session, cluster: &Cluster) -> Result<()> {
    let api = Api::<Namespace>::all(cluster.api.clone());
    let label = Patch::Merge(json!({"metadata": {"labels": {ENFORCE: "privileged"}}}));
    let mut names = Vec::new();
    for namespace in
        promptly(api.list(&ListParams::default().labels(&format!("!{ENFORCE}")))).await?
    {
        promptly(api.patch(&namespace.name_any(), &Default::default(), &label)).await?;
        names.push(namespace.name_any());
    }
    if !names.is_empty() {
        session.reporter.warn(format!(
            "These namespaces admit any pod, as before, until you remove their label {ENFORCE}: {}",
            names.join(", ")
        ));
    }
    Ok(())
}

/// One host at a time, each healthy again before the next.
pub async fn replace_agents(session: &Session, cluster: &Cluster, hosts: &[&Member]) -> Result<()> {
    for host in hosts {
        session.reporter.info(format!("Replacing the agent on {}", host.name));
        let replaced = cluster.platform.replace_agent(host).await;
        replaced.with_context(|| format!("cannot replace the agent on {}", host.name))?;
        let look = async || match hosts::ask(cluster, host).await {
            Ok(status) if status.revision.as_ref().is_some_and(|it| !it.is_new) => Step::Done,
            Ok(status) => hosts::problem_in(host, &status)
                .unwrap_or_else(|| Step::waiting(format!("{} is starting", host.name))),
            Err(silence) => silence,
        };
        Wait::quietly(session, HOST_DEADLINE, "the host to come back").until(None, look).await?;
    }
    Ok(())
}

/// On the disk that holds the host's programs.
pub async fn free_bytes(cluster: &Cluster, host: &Member) -> Result<u64> {
    // A host that is no node is a directory of this machine, and its shell starts there.
    let dir = if host.is_node { Layout::PROGRAMS } else { "." };
    let df =
        cluster.platform.shell(host, &[format!("df --block-size=1 --output=avail {dir}")]).await?;
    let output = garboard_sys::command::run(&mut df.into(), "").await?;
    output.split_whitespace().last().and_then(|it| it.parse().ok()).context("df printed no number")
}
