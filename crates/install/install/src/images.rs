//! `image load`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use garboard_api::Member;
use garboard_api::agent::{Load, LoadedImages, Stamp};
use garboard_images::Archive;

use crate::Session;
use crate::cluster::{Cluster, on_each};
use crate::wait::{Step, Wait};

const COPY_DEADLINE: Duration = Duration::from_secs(30 * 60);

/// Imports an OCI or Docker archive on every node, and leaves it with the control-plane hosts for
/// the nodes to come.
pub async fn load_image(session: &Session, file: &Path) -> Result<()> {
    let metadata = file.metadata().with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(
        metadata.is_file(),
        "{} is not a file: give an archive, as `podman save` or `docker save` writes",
        file.display()
    );
    let cluster = Cluster::open(&session.dir).await?;
    let (path, scratch) = (file.to_owned(), session.dir.private());
    let archive = tokio::task::spawn_blocking(move || Archive::open(&path, &scratch)).await?;
    let loaded = async { send_to_all(session, &cluster, &archive?).await };
    loaded.await.with_context(|| format!("cannot load {}", file.display()))
}

async fn send_to_all(session: &Session, cluster: &Cluster, archive: &Archive) -> Result<()> {
    let hosts = cluster.members().await?;
    let answers =
        on_each(&hosts, |host| async { cluster.agents.on(host).loaded_images().await }).await;
    let last = answers.iter().flatten().flatten().map(LoadedImages::last_sequence).max();
    let stamp = Stamp { sequence: last.unwrap_or(0) + 1, sha256: archive.sha256.clone() };
    let load = Load { stamp, names: archive.names.clone() };
    let names = names_of(&load);

    let (mut workers, mut masters, mut failed) = (Vec::new(), Vec::new(), Vec::new());
    for (host, answer) in hosts.iter().zip(&answers) {
        match answer {
            Ok(images) if host.is_master() => masters.push((host, images.is_some())),
            Ok(images) => workers.push((host, images.is_some())),
            Err(error) => failed.push(format!("{}: {error:#}", host.name)),
        }
    }
    let send = async |&(host, records_loads): &(&Member, bool)| {
        let agent = cluster.agents.on(host);
        if records_loads {
            agent.load_images(&load, &archive.path()).await?;
        } else if host.is_node {
            agent.import_images(&archive.path()).await?;
        }
        anyhow::Ok(())
    };
    // Workers first, so that an archive that containerd refuses is not kept and passed on.
    let worker_count = hosts.iter().filter(|host| !host.is_master()).count();
    for group in [&workers, &masters] {
        let mut is_taken = false;
        for ((host, _), outcome) in group.iter().zip(on_each(group, &send).await) {
            is_taken |= outcome.is_ok();
            match outcome {
                Ok(()) if host.is_node => {
                    session.reporter.info(format!("Loaded {names} on {}", host.name))
                }
                Ok(()) => {}
                Err(error) => failed.push(format!("{}: {error:#}", host.name)),
            }
        }
        if worker_count > 0 && !is_taken {
            break;
        }
    }
    ensure!(failed.is_empty(), "{}", failed.join("\n"));
    if masters.iter().any(|(_, records_loads)| !records_loads) {
        session
            .reporter
            .warn("This cluster's agents keep no archives: load it again after you add a node");
    }
    Ok(())
}

/// Returns once the control-plane hosts have sent every loaded image to every node.
pub(crate) async fn wait_for_copies(session: &Session, cluster: &Cluster) -> Result<()> {
    let look = async || match first_gap(cluster).await {
        Ok(None) => Step::Done,
        Ok(Some(gap)) => Step::waiting(gap),
        Err(error) => Step::waiting_in_detail("a host has not said what it holds", error),
    };
    Wait::quietly(session, COPY_DEADLINE, "loaded images").until(None, look).await
}

async fn first_gap(cluster: &Cluster) -> Result<Option<String>> {
    let hosts = cluster.members().await?;
    let ask = async |host: &Member| cluster.agents.on(host).loaded_images().await;
    let mut all = LoadedImages::default();
    for master in hosts.iter().filter(|host| host.is_master()) {
        for load in ask(master).await?.unwrap_or_default().kept {
            all.keep(&load);
        }
    }
    if all.kept.is_empty() {
        return Ok(None);
    }
    for (host, images) in hosts.iter().zip(on_each(&hosts, &ask).await) {
        let Some(images) = images? else { continue };
        if let Some(load) = all.kept.iter().find(|load| images.lack(load, host)) {
            return Ok(Some(format!("{} does not have {} yet", host.name, names_of(load))));
        }
    }
    Ok(None)
}

fn names_of(load: &Load) -> String {
    Vec::from_iter(load.names.iter().map(String::as_str)).join(", ")
}
