//! `garboard backup` and `garboard restore`.

mod archive;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use garboard_assets::catalog::ClusterId;
use garboard_assets::{InstallDir, State, manifests};
use garboard_host::files;
use jiff::Timestamp;
use tempfile::NamedTempFile;

use self::archive::Backup;
use crate::assets::load_config;
use crate::cluster::Cluster;
use crate::wait::{Step, Wait};
use crate::{Failure, Session, create};

const AGENT_DEADLINE: Duration = Duration::from_secs(5 * 60);

/// Writes the file, reads it back, and only then gives it its name.
pub async fn backup(session: &Session, output: Option<&Path>) -> Result<()> {
    let cluster = Cluster::open(&session.dir).await?;
    let time = Timestamp::now();
    let default = || session.dir.join(format!("backup-{}.tar.gz", time.strftime("%Y%m%d%H%M%S")));
    let output: PathBuf = std::path::absolute(output.map_or_else(default, Path::to_path_buf))?;
    ensure!(
        output.symlink_metadata().is_err(),
        "{} exists, and a backup overwrites nothing",
        output.display()
    );
    let scratch = output.parent().context("a backup needs a file name")?;
    let draft = NamedTempFile::new_in(scratch)
        .with_context(|| format!("cannot write in {}", scratch.display()))?;

    let mut user_files = std::collections::BTreeMap::new();
    for name in manifests::file_names(&session.dir)?.into_iter().chain([InstallDir::CONFIG.into()])
    {
        user_files.extend(files::read(&session.dir.join(&name))?.map(|content| (name, content)));
    }
    let state = State::read(&session.dir)?.context("the state file is gone")?;
    Backup { time, state, user_files, snapshot: take_snapshot(&cluster, scratch).await? }
        .write(draft.as_file())?;
    Backup::read(draft.path(), scratch)?;
    draft.persist_noclobber(&output)?;
    session.reporter.info(format!(
        "Wrote and verified {}. It holds the cluster's keys: keep it as safe as they are.",
        output.display()
    ));
    Ok(())
}

async fn take_snapshot(cluster: &Cluster, scratch: &Path) -> Result<NamedTempFile> {
    let mut failures = Vec::new();
    for master in cluster.members().await?.iter().filter(|member| member.is_master()) {
        let attempt = async {
            let agent = cluster.agents.on(master);
            // A member that is cut off would give a stale snapshot.
            let health =
                agent.status().await?.components.remove(&garboard_host::agent::Component::Etcd);
            ensure!(
                health == Some(garboard_host::agent::Health::Healthy),
                "its etcd is not healthy"
            );
            let snapshot = NamedTempFile::new_in(scratch)?;
            agent.save_etcd_snapshot(&mut tokio::fs::File::from_std(snapshot.reopen()?)).await?;
            Ok(snapshot)
        };
        match attempt.await {
            Ok(snapshot) => return Ok(snapshot),
            Err(error) => failures.push(format!("{}: {error:#}", master.name)),
        }
    }
    Err(anyhow!("no host gave an etcd snapshot: {}", failures.join("; ")))
}

/// Rebuilds the control plane from a backup, in the cluster's directory or an empty one.
pub async fn restore(
    session: &Session,
    file: &Path,
    options: &create::Options<'_>,
) -> Result<(), Failure> {
    let mut store = session.lock().await?;
    let backup = Backup::read(file, session.dir.path())?;
    let domain = backup
        .state
        .record
        .as_ref()
        .map(|record| record.cluster.domain.clone())
        .context("the backup holds no cluster")?;
    let is_own_directory = store.state.record.is_some();
    if is_own_directory
        && store.state.existing::<ClusterId>()?.0 != backup.state.existing::<ClusterId>()?.0
    {
        return Err(anyhow!(
            "{} is a backup of another cluster: restore it with --dir and an empty directory",
            file.display()
        )
        .into());
    }
    (options.confirm)(&format!(
        "Replace all of {domain}'s objects with those of {:.0}?",
        backup.time
    ))?;
    if !is_own_directory {
        for (name, content) in
            backup.user_files.iter().filter(|(name, _)| !session.dir.join(name).exists())
        {
            files::write(&session.dir.join(name), content, files::PRIVATE)?;
        }
        store.state = backup.state.clone();
        store.save()?;
    }
    let config = load_config(session, &store)?;
    create::run(session, store, config, options, Some(backup.snapshot.path())).await
}

pub(crate) async fn send_snapshot(
    session: &Session,
    cluster: &Cluster,
    snapshot: &Path,
) -> Result<()> {
    let first = cluster.record.masters().next().context("the cluster has no control-plane host")?;
    let agent = cluster.agents.on(first);
    let look = async || {
        agent
            .status()
            .await
            .map_or_else(|error| Step::Waiting(format!("{error:#}")), |_| Step::Done)
    };
    Wait::quietly(session, AGENT_DEADLINE, "the first control-plane host")
        .until(None, look)
        .await?;
    agent
        .restore_etcd_snapshot(snapshot)
        .await
        .with_context(|| format!("{} could not restore the snapshot", first.name))?;
    session.reporter.info(format!("Restored etcd on {}", first.name));
    Ok(())
}
