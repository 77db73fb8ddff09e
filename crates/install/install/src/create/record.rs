//! The record of the cluster that the config asks for.

use anyhow::{Result, ensure};
use garboard_api::{ClusterSpec, Member, Revision};
use garboard_assets::catalog::{
    AdminCertificate, ClusterId, InstallerCertificate, Keys, KubeadminPassword,
};
use garboard_assets::{Record, Store};
use garboard_config::{Capability, InstallConfig};
use garboard_platform::{cluster_spec, members};

use super::change;
use crate::failure::During;
use crate::{Failure, FailureKind};

/// Who decides the size of a pool for which the config gives the same size as before.
#[derive(Clone, Copy, PartialEq)]
pub enum PoolSizes {
    AsScaled,
    AsConfigured,
}

/// Generates the assets that the config decides, without recording any change to the cluster.
pub fn next_record(
    store: &mut Store,
    config: InstallConfig,
    earlier: Option<&Record>,
    sizes: PoolSizes,
) -> Result<Record, Failure> {
    if let Some(earlier) = earlier {
        change::ensure_no_capability_goes(&earlier.cluster, &config)
            .during(FailureKind::InstallConfig)?;
    }
    let mut cluster = wanted_cluster(store, &config, earlier)?;
    let keys = store.get::<Keys>(&())?;
    cluster.admin_certificates = store.get::<AdminCertificate>(&&keys)?.trust_anchors();
    store.get::<InstallerCertificate>(&&keys)?;
    let members =
        plan_members(&config, &cluster, earlier, sizes).during(FailureKind::InstallConfig)?;
    let is_unregistered = |host: &&Member| {
        earlier.is_none_or(|it| it.unregistered.contains(&host.name) || !it.members.contains(host))
    };
    let unregistered = members.iter().filter(is_unregistered).map(|it| it.name.clone()).collect();
    let mut record = Record { unregistered, ..Record::new(config, cluster, members) };
    if let Some(earlier) = earlier {
        record.endpoints.clone_from(&earlier.endpoints);
        record.departed.clone_from(&earlier.departed);
        record.release.clone_from(&earlier.release);
        record.release_digest.clone_from(&earlier.release_digest);
        (record.has_etcd, record.completed) = (earlier.has_etcd, earlier.completed);
    }
    record.cluster.revision =
        next_revision(earlier, &record.config).during(FailureKind::InstallConfig)?;
    Ok(record)
}

fn plan_members(
    config: &InstallConfig,
    cluster: &ClusterSpec,
    earlier: Option<&Record>,
    sizes: PoolSizes,
) -> Result<Vec<Member>> {
    let Some(earlier) = earlier else { return members::plan(config, cluster, &[], &[], None) };
    let leaving: Vec<_> = earlier.retiring.iter().map(|host| host.member.clone()).collect();
    let scaled = (sizes == PoolSizes::AsScaled).then_some(&earlier.cluster);
    members::plan(config, cluster, &earlier.members, &leaving, scaled)
}

/// The cluster that the config asks for. One of the first release gets its add-ons only with new agents, in an upgrade.
pub fn wanted_cluster(
    store: &mut Store,
    config: &InstallConfig,
    earlier: Option<&Record>,
) -> Result<ClusterSpec> {
    let mut cluster = cluster_spec(config, &store.get::<ClusterId>(&())?);
    if earlier.is_some_and(|earlier| earlier.cluster.add_ons.is_none()) {
        cluster.add_ons = None;
    }
    if let Some(add_ons) = &mut cluster.add_ons
        && add_ons.capabilities.contains(&Capability::Authentication)
    {
        add_ons.kubeadmin_hash = Some(store.get::<KubeadminPassword>(&())?.hash);
    }
    Ok(cluster)
}

/// The config's settings, with the software that the cluster has. A new cluster's comes with its release.
fn next_revision(earlier: Option<&Record>, config: &InstallConfig) -> Result<Option<Revision>> {
    let Some(spec) = earlier.map(|earlier| &earlier.cluster) else { return Ok(None) };
    let present = spec.kubernetes();
    if let Some(wanted) = config.kubernetes_version {
        let is_installed = earlier.is_some_and(|earlier| earlier.completed);
        let command = if is_installed { "upgrade" } else { "destroy cluster" };
        ensure!(
            wanted == present,
            "kubernetesVersion is {wanted}, and the cluster has {present}: only `garboard {command}` changes that"
        );
    }
    ensure!(
        spec.revision.is_some()
            || (config.components == Default::default()
                && config.worker_pools.is_empty()
                && !config.masters_schedulable
                && config.virtual_addresses == Default::default()
                && config.backups.schedule.is_none()),
        "the cluster's agents are too old for featureGates, components, pools, mastersSchedulable, virtual addresses and scheduled backups: run `garboard upgrade` without them first"
    );
    Ok(spec.revision.clone().map(|revision| Revision::new(revision.software, config)))
}
