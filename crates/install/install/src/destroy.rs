//! `destroy cluster`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use garboard_api::Member;
use garboard_assets::InstallDir;
use garboard_release::Release;
use garboard_sys::files;

use crate::cluster::{Cluster, on_each};
use crate::volumes::Inventory;
use crate::wait::{Step, Wait};
use crate::{Confirm, Session, volumes};

const START_DEADLINE: Duration = Duration::from_secs(3 * 60);

pub struct Options<'a> {
    /// Nothing where there is nobody to ask.
    pub confirm: Option<Confirm<'a>>,
    pub delete_volumes: bool,
}

pub async fn cluster(session: &Session, options: &Options<'_>) -> Result<()> {
    let store = session.lock().await?;
    if store.state.record.is_none() {
        let site = session.dir.local_site();
        ensure!(
            options.delete_volumes || !site.join("plan.json").exists(),
            "the state file records no cluster, but {} holds one's disks. Put the state file back, or pass --delete-volumes",
            site.display()
        );
        if destroy_remains(session, options).await? {
            session.reporter.info("Uninstallation complete!");
            return store.clear();
        }
        session.reporter.info(format!("There is no cluster in {}", session.dir.path().display()));
        return store.clear();
    }
    let cluster = Cluster::of(&session.dir, &store.state).await?;
    if options.confirm.is_some() || !options.delete_volumes {
        check(session, &cluster, options).await?;
    }
    let destroyed = cluster.platform.destroy(&|message| session.reporter.waiting(message)).await;
    destroyed.context("failed to destroy cluster (running this again finishes the job)")?;
    crate::ignition::forget(session, &store.state)?;
    store.clear()?;
    session.reporter.info("Uninstallation complete!");
    Ok(())
}

/// With the state gone, `metadata.json` still leads to a cluster on a cloud. Returns whether it did.
async fn destroy_remains(session: &Session, options: &Options<'_>) -> Result<bool> {
    let path = session.dir.join(InstallDir::METADATA);
    let Some(json) = files::read(&path)? else { return Ok(false) };
    let open = || garboard_platform::remains(&session.dir, &serde_json::from_slice(&json)?);
    let Some(remains) = open().with_context(|| format!("cannot use {}", path.display()))? else {
        return Ok(false);
    };
    let holders = remains.holders_of_data().await?.join(", ");
    ensure!(
        options.delete_volumes || holders.is_empty(),
        "with no state file nobody can say whether there are Retain volumes on {holders}. Put it back, or pass --delete-volumes"
    );
    if let Some(confirm) = options.confirm {
        confirm(&format!("Destroy the cluster that {} names, with {holders}?", path.display()))?;
    }
    let destroyed = remains.destroy(&|message| session.reporter.waiting(message)).await;
    destroyed.context("failed to destroy cluster (running this again finishes the job)")?;
    files::remove(&path).map(|()| true)
}

/// Leaves a stopped cluster stopped, unless it is to be destroyed.
pub(crate) async fn check(
    session: &Session,
    cluster: &Cluster,
    options: &Options<'_>,
) -> Result<()> {
    let must_start = cluster.record.has_etcd && cluster.platform.is_switched_off()?;
    if must_start && let Err(error) = start(session, cluster).await {
        session.reporter.warn(format!("The cluster did not start: {error:#}"));
    }
    let hosts = hosts(cluster).await;
    let inventory = volumes::on(cluster, &hosts, true).await;
    let decision = decide(cluster, &hosts, &inventory, options);
    if must_start && decision.is_err() {
        cluster.platform.power_off(None).await?;
    }
    decision
}

fn decide(
    cluster: &Cluster,
    hosts: &[Member],
    inventory: &Inventory,
    options: &Options<'_>,
) -> Result<()> {
    if !options.delete_volumes {
        inventory.ensure_none_is_retained()?;
        ensure!(
            inventory.unknown_nodes.is_empty(),
            "neither the API nor {} answers, so there may be Retain volumes there. Bring either back, or pass --delete-volumes",
            inventory.unknown_nodes.join(", ")
        );
    }
    let Some(confirm) = options.confirm else { return Ok(()) };
    let mut lines =
        vec![format!("This destroys {}, with its keys and:", cluster.record.cluster.domain)];
    for Member { role, name, address, .. } in hosts {
        lines.push(format!("  {role} {name} at {address}"));
    }
    lines.extend(inventory.volumes.iter().map(|volume| format!("  {volume}")));
    lines.extend(inventory.unknown_nodes.iter().map(|node| format!("  any volumes on {node}")));
    lines.push("Destroy it?".into());
    confirm(&lines.join("\n"))
}

/// The directory may be an older copy, so the cluster is asked too.
async fn hosts(cluster: &Cluster) -> Vec<Member> {
    let mut hosts: Vec<_> = cluster.record.hosts().cloned().collect();
    // Hosts that only booted from Ignition files are not touched.
    if !hosts.is_empty() && cluster.tunnel.check_ready().await.is_ok() {
        for host in cluster.registered_hosts().await.unwrap_or_default() {
            if hosts.iter().all(|known| known.name != host.name) {
                hosts.push(host);
            }
        }
    }
    hosts
}

/// Only a running cluster can say which volumes it has.
async fn start(session: &Session, cluster: &Cluster) -> Result<()> {
    session.reporter.info("Starting the cluster to look for Retain volumes");
    let release =
        Release::open(session.dir.release()).or_else(|_| Release::open(&cluster.record.release))?;
    ensure!(cluster.platform.runs_release(&release).await?, "its release is gone");
    cluster.platform.provision(&[], &release, &|_| {}).await?;
    let nodes: Vec<_> = cluster.record.hosts().filter(|host| host.is_node).collect();
    let look = async || {
        if let Err(error) = cluster.tunnel.check_ready().await {
            return Step::waiting_in_detail("the API is not ready", error);
        }
        let listings = on_each(&nodes, |node| volumes::directories(cluster, node)).await;
        match nodes.iter().zip(listings).find(|(_, listing)| listing.is_none()) {
            Some((node, _)) => Step::waiting(format!("{} is booting", node.name)),
            None => Step::Done,
        }
    };
    Wait::quietly(session, START_DEADLINE, "the cluster to start").until(None, look).await
}
