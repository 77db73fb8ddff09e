//! What a run is about to do. Nothing is removed that the plan does not name.

use anyhow::anyhow;
use garboard_api::{ManifestFile, Member};
use garboard_assets::{Record, Retiring, Store};
use garboard_cluster::ClusterConfig;
use garboard_config::InstallConfig;
use garboard_platform::settings_of;
use garboard_sys::files;

use super::change::Change;
use super::generation::Live;
use super::options::Options;
use super::record::{PoolSizes, next_record};
use super::snapshot::Restore;
use super::{generation, retire};
use crate::assets::load_manifests;
use crate::cluster::Cluster;
use crate::failure::During;
use crate::volumes::Inventory;
use crate::{Failure, FailureKind, Session, volumes};

pub struct Plan {
    pub earlier: Option<Record>,
    pub record: Record,
    pub change: Change,
    pub manifests: Vec<ManifestFile>,
    /// Those on the hosts that are removed.
    pub volumes: Inventory,
}

impl Plan {
    /// Changes no host, and not the record.
    pub async fn make(
        session: &Session,
        store: &mut Store,
        config: InstallConfig,
        options: &Options<'_>,
        restore: Option<&Restore>,
    ) -> Result<Self, Failure> {
        let mut earlier = store.state.record.clone();
        let mut cluster = None;
        if let Some(earlier) = &mut earlier {
            let connected = &*cluster.insert(Cluster::of(&session.dir, &store.state).await?);
            let live = Live::of(connected).await;
            if live.is_all_known_to(earlier) || options.take_over {
                follow_provider(earlier, connected).await.during(FailureKind::Infrastructure)?;
            }
            if options.take_over {
                live.adopt_into(earlier);
            } else if restore.is_some_and(|restore| restore.made_the_directory) {
                // A backup is older than its cluster by nature.
                earlier.generations.extend(&live.generations);
                // No disk here was made from the cluster's first release.
                if let Some(revision) = &earlier.cluster.revision {
                    earlier.release_digest = Some(revision.software.release_digest.clone());
                }
            }
            *earlier = current_record(session, store, &config, earlier, connected, &live).await?;
        }

        let sizes = if options.take_over { PoolSizes::AsConfigured } else { PoolSizes::AsScaled };
        let mut record = next_record(store, config, earlier.as_ref(), sizes)?;
        if restore.is_some() {
            record.unregistered = record.members.iter().map(|host| host.name.clone()).collect();
        }
        if record.members.is_empty() {
            return Err(FailureKind::InstallConfig.because(anyhow!(
                "platform.none lists no hosts: add platform.none.hosts to install over SSH, or run `garboard create ignition-configs`"
            )));
        }
        let change = Change::between(earlier.as_ref(), &record, restore.is_some())
            .during(FailureKind::InstallConfig)?;
        record.retiring.clone_from(&change.removed);
        let remembered = restore.map_or(&record.departed, |restore| &restore.hosts);
        let has_left = |name: &&String| record.hosts().all(|host| host.name != **name);
        record.departed = remembered.iter().filter(has_left).cloned().collect();
        let manifests = load_manifests(session, store, &record.cluster)?;
        record.manifests_digest = files::digest_of(&manifests);
        generation::advance(earlier.as_ref(), &mut record, restore.is_some() || options.take_over);

        let removed: Vec<_> = change.removed.iter().map(|host| host.member.clone()).collect();
        let volumes = match &cluster {
            Some(cluster) => volumes::on(cluster, &removed, false).await,
            None => Inventory::default(),
        };
        Ok(Self { earlier, record, change, manifests, volumes })
    }

    pub fn describe(&self) -> Vec<String> {
        self.change.describe(self.earlier.as_ref(), &self.record, &self.volumes)
    }

    /// Refuses a plan that would lose etcd's quorum, or data that is meant to be kept.
    pub async fn check(
        &self,
        session: &Session,
        store: &Store,
        options: &Options<'_>,
        restoring: bool,
    ) -> anyhow::Result<()> {
        let removed = &self.change.removed;
        if !restoring && removed.iter().any(|host| host.member.is_master()) {
            retire::check_quorum(&Cluster::of(&session.dir, &store.state).await?, removed).await?;
        }
        if !options.delete_volumes && !options.dry_run {
            self.volumes.ensure_none_is_retained()?;
        }
        Ok(())
    }

    /// What the user must agree to, if anything.
    pub fn question(&self) -> Option<String> {
        let removed = self.change.removed.iter().map(|host| &host.member.name);
        let names: Vec<_> = removed.chain(&self.record.departed).map(String::as_str).collect();
        (!names.is_empty()).then(|| {
            format!("Remove {} from the cluster, with any data stored there?", names.join(", "))
        })
    }
}

/// Takes in the workers that the cluster has scaled, and the control-plane hosts that the provider has lost.
async fn follow_provider(record: &mut Record, cluster: &Cluster) -> anyhow::Result<()> {
    let Some(existing) = cluster.platform.hosts().await? else { return Ok(()) };
    record.follow_workers(&existing);
    if record.has_etcd && !settings_of(&record.config).chooses_addresses() {
        let is_lost = |host: &mut Member| {
            host.is_master()
                && !record.unregistered.contains(&host.name)
                && !existing.contains(host)
        };
        let lost: Vec<_> = record.members.extract_if(.., is_lost).collect();
        record.retiring.extend(lost.into_iter().map(|member| Retiring { member, entry: None }));
    }
    Ok(())
}

/// `earlier`, unless the cluster has moved on without this directory. It then catches up, or is refused.
pub async fn current_record(
    session: &Session,
    store: &mut Store,
    config: &InstallConfig,
    earlier: &Record,
    cluster: &Cluster,
    live: &Live,
) -> Result<Record, Failure> {
    let Err(stale) = live.ensure_known_to(earlier) else { return Ok(earlier.clone()) };
    let caught_up = catch_up(session, store, config, earlier, cluster, live).await;
    caught_up.ok_or(stale).during(FailureKind::InstallConfig)
}

/// A directory whose config and manifests say just what the cluster has can undo nothing, whoever changed the
/// cluster. Returns the record that it would have if the change had been its own.
async fn catch_up(
    session: &Session,
    store: &mut Store,
    config: &InstallConfig,
    earlier: &Record,
    cluster: &Cluster,
    live: &Live,
) -> Option<Record> {
    let present = ClusterConfig::get(&cluster.api).await.ok()??.read(&cluster.api).await.ok()?;
    let mut record =
        next_record(store, config.clone(), Some(earlier), PoolSizes::AsConfigured).ok()?;
    record.cluster.generation = present.cluster.generation;
    let is_same = record.cluster == present.cluster
        && live.generations.last() == Some(&present.cluster.generation)
        && live.has_hosts_of(earlier)
        && live.has_hosts_of(&record)
        && load_manifests(session, store, &record.cluster).ok()? == present.manifests;
    record.manifests_digest = files::digest_of(&present.manifests);
    record.generations = &earlier.generations | &live.generations;
    is_same.then_some(record)
}
