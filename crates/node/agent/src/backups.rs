//! Scheduled backups. Each control-plane host takes and keeps its own, so any one survivor has them.

use std::convert::Infallible;
use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use garboard_api::HostBundle;
use garboard_backup::{Backup, HOST_BUNDLE, TIME_FORMAT, file_name};
use garboard_config::BackupSchedule;
use garboard_sys::files;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::etcd;
use crate::state::Host;

const CHECK: Duration = Duration::from_secs(5);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);
/// Left on the disk, which etcd may share.
const SPARE_BYTES: u64 = 512 << 20;

pub async fn forever(host: &Host) -> Infallible {
    let mut bundles = host.watch_bundle();
    loop {
        let bundle = bundles.borrow_and_update().clone();
        let schedule = bundle.config.cluster.backups.schedule.as_ref();
        let Some(schedule) = schedule.filter(|_| bundle.control_plane.is_some()) else {
            host.backup_failure.send_replace(None);
            let _ = bundles.changed().await;
            continue;
        };
        let failure =
            take_if_due(host, &bundle, schedule).await.err().map(|error| format!("{error:#}"));
        if let Some(why) = &failure {
            tracing::warn!("Cannot take the scheduled backup: {why}");
        }
        let pause = if failure.is_some() { PAUSE_AFTER_FAILURE } else { CHECK };
        host.backup_failure.send_replace(failure);
        let _ = tokio::time::timeout(pause, bundles.changed()).await;
    }
}

async fn take_if_due(host: &Host, bundle: &HostBundle, schedule: &BackupSchedule) -> Result<()> {
    let (cluster, name) = (&bundle.config.cluster, &bundle.config.host.name);
    let dir = schedule.directory.clone().unwrap_or_else(|| host.layout.data.join("backups"));
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&dir)
        .with_context(|| format!("cannot make {}", dir.display()))?;
    // The directory may be shared with other hosts and clusters.
    let prefix = format!("backup-{:.8}-{name}-", cluster.id);
    let now = Timestamp::now();
    let earlier = taken_before(&dir, &prefix, now)?;
    host.last_backup.send_replace(earlier.last().map(|(time, _)| *time).unwrap_or_default());
    if earlier.last().is_some_and(|(time, _)| *time + schedule.interval > now) {
        return Ok(());
    }
    // An etcd that is down is reported by its health check.
    let size =
        async { etcd::Client::local(host).ok()?.status().await.ok().map(|status| status.size) };
    let Some(size) = size.await.filter(|_| etcd::data::is_voters(&host.layout)) else {
        return Ok(());
    };
    // The snapshot, the archive, and its copy that is read back or encrypted.
    for disk in [&dir, &host.layout.scratch()] {
        ensure_room(disk, 3 * size + SPARE_BYTES)?;
    }
    let scratch = tempfile::tempdir_in(host.layout.scratch())?;
    let snapshot = scratch.path().join("snapshot");
    etcd::snapshot::save(host, &snapshot).await?;
    let files = [(HOST_BUNDLE.to_owned(), serde_json::to_vec(bundle)?)].into();
    let backup = Backup { time: now, files, snapshot: File::open(snapshot)? };
    let recipients = cluster.backups.recipients.clone();
    let path = dir.join(file_name(&prefix, now, &recipients));
    let written = path.clone();
    tokio::task::spawn_blocking(move || backup.save(&written, &recipients)).await??;
    tracing::info!("Wrote and verified {}", path.display());
    earlier.iter().rev().skip(schedule.keep - 1).try_for_each(|(_, old)| files::remove(old))
}

/// Oldest first. One from the future, as after the clock was set back, neither delays a backup nor is deleted.
fn taken_before(dir: &Path, prefix: &str, now: Timestamp) -> Result<Vec<(Timestamp, PathBuf)>> {
    let time_of = |name: &str| {
        let (time, ending) = name.strip_prefix(prefix)?.split_once('.')?;
        let time = Offset::UTC.to_timestamp(DateTime::strptime(TIME_FORMAT, time).ok()?).ok()?;
        (matches!(ending, "tar.gz" | "tar.gz.age") && time <= now).then_some(time)
    };
    let entries =
        std::fs::read_dir(dir).with_context(|| format!("cannot read {}", dir.display()))?;
    let mut found: Vec<_> = entries
        .flatten()
        .filter_map(|entry| Some((time_of(entry.file_name().to_str()?)?, entry.path())))
        .collect();
    found.sort();
    Ok(found)
}

fn ensure_room(dir: &Path, needed: u64) -> Result<()> {
    let disk = nix::sys::statvfs::statvfs(dir)?;
    let free = disk.blocks_available() * disk.fragment_size();
    ensure!(
        free >= needed,
        "{} has {} MiB free, and a backup needs {}",
        dir.display(),
        free >> 20,
        needed >> 20
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_hosts_own_backups_count() {
        let dir = tempfile::tempdir().unwrap();
        let own = ["b-m-20270101000000.tar.gz.age", "b-m-20270102000000.tar.gz"];
        let others = [
            "b-m-1-20270101000000.tar.gz",
            "b-m-20270101000000.tar.gz.keep",
            "b-m-20990101000000.tar.gz",
            "notes",
        ];
        for name in own.iter().chain(&others) {
            File::create(dir.path().join(name)).unwrap();
        }
        let found =
            taken_before(dir.path(), "b-m-", "2027-02-01T00:00:00Z".parse().unwrap()).unwrap();
        assert_eq!(
            found.into_iter().map(|(_, path)| path).collect::<Vec<_>>(),
            own.map(|name| dir.path().join(name))
        );
    }
}
