//! Taking a host out of a running cluster.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use garboard_api::Member;
use garboard_api::agent::{Component, Health};
use garboard_assets::Retiring;
use garboard_cluster::{drain, node_problem, promptly};
use garboard_platform::settings_of;
use k8s_openapi::api::core::v1::Node;
use kube::Api;

use crate::cluster::{Cluster, on_each};
use crate::volumes::Volume;
use crate::wait::{Step, Wait};
use crate::{Session, volumes};

const DRAIN_DEADLINE: Duration = Duration::from_secs(10 * 60);
const ETCD_DEADLINE: Duration = Duration::from_secs(2 * 60);
const DRAIN_INTERVAL: Duration = Duration::from_secs(1);

/// The healthy members that stay must be a majority of those that stay.
pub async fn check_quorum(cluster: &Cluster, removed: &[Retiring]) -> Result<()> {
    let stays = |master: &&Member| removed.iter().all(|host| host.member != **master);
    let staying: Vec<_> = cluster.record.masters().filter(stays).collect();
    let statuses =
        on_each(&staying, |master| async { cluster.agents.on(master).status().await }).await;
    let is_healthy = |status: &Result<garboard_api::agent::HostStatus>| {
        status
            .as_ref()
            .is_ok_and(|status| status.components.get(&Component::Etcd) == Some(&Health::Healthy))
    };
    let down: Vec<_> = staying
        .iter()
        .zip(&statuses)
        .filter(|(_, status)| !is_healthy(status))
        .map(|(master, _)| master.name.as_str())
        .collect();
    ensure!(
        (staying.len() - down.len()) * 2 > staying.len(),
        "removing a control-plane host now would lose etcd's quorum, because etcd is not healthy on {}",
        down.join(", ")
    );
    Ok(())
}

/// `planned` are the volumes that the plan named.
pub async fn host(
    session: &Session,
    cluster: &Cluster,
    host: &Retiring,
    planned: &[Volume],
) -> Result<()> {
    let member = &host.member;
    let doomed = async || {
        let found = volumes::on(cluster, std::slice::from_ref(member), false).await;
        ensure!(found.unknown_nodes.is_empty(), "cannot list the volumes on {}", member.name);
        if let Some(volume) = found.volumes.iter().find(|volume| !planned.contains(volume)) {
            bail!(
                "{} stays, for the plan did not name {volume}: run `garboard create cluster` for a new plan",
                member.name
            );
        }
        Ok(found.volumes)
    };
    doomed().await?;
    drain_node(session, cluster, &member.name).await?;
    // A claim may have been bound there until the node was cordoned.
    let doomed = doomed().await?;
    if member.is_master() {
        leave_etcd(session, cluster, member).await?;
    }
    match cluster.platform.remove(host).await {
        Ok(()) => {
            for volume in &doomed {
                volume.forget(&cluster.api).await?;
            }
        }
        // A dead host is the usual reason for removing one.
        Err(error) if settings_of(&cluster.record.config).hosts_are_the_users() => session.reporter.warn(format!(
            "{} leaves the cluster, but could not be cleaned. Wipe it before it is used again: {error:#}",
            member.name
        )),
        Err(error) => return Err(error),
    }
    garboard_cluster::Host::forget(&cluster.api, &member.name).await?;
    session.reporter.info(format!("Removed {}", member.name));
    Ok(())
}

async fn drain_node(session: &Session, cluster: &Cluster, name: &str) -> Result<()> {
    let nodes = Api::<Node>::all(cluster.api.clone());
    let attempt = async || {
        // Pods on a dead node never finish stopping, and go with the Node.
        if node_problem(promptly(nodes.get_opt(name)).await?.as_ref()).is_some() {
            return Ok(Vec::new());
        }
        drain::set_schedulable(&cluster.api, name, false).await?;
        Ok(drain::evict_pods(&cluster.api, name).await?.iter().map(ToString::to_string).collect())
    };
    let look = async || {
        let staying =
            attempt().await.unwrap_or_else(|error: anyhow::Error| vec![format!("{error:#}")]);
        if staying.is_empty() {
            return Step::Done;
        }
        tokio::time::sleep(DRAIN_INTERVAL).await;
        Step::waiting(staying.join("; "))
    };
    Wait::announce(session, DRAIN_DEADLINE, "the node to drain", &format!("{name} to drain"))
        .until(None, look)
        .await
}

async fn leave_etcd(session: &Session, cluster: &Cluster, leaving: &Member) -> Result<()> {
    let attempt = async || {
        let mut failure = None;
        for master in cluster.record.masters().filter(|master| master.address != leaving.address) {
            let agent = cluster.agents.on(master);
            match agent.etcd_members().await {
                Ok(members) => {
                    match members.iter().find(|member| member.address == leaving.address) {
                        Some(member) => return agent.remove_etcd_member(member.id).await,
                        None => return Ok(()),
                    }
                }
                Err(error) => failure = Some(error),
            }
        }
        Err(failure.context("there is no other control-plane host")?)
    };
    let look = async || {
        let Err(error) = attempt().await else { return Step::Done };
        Step::waiting_in_detail("it has not agreed yet", error)
    };
    Wait::quietly(session, ETCD_DEADLINE, "etcd to remove the member").until(None, look).await
}
