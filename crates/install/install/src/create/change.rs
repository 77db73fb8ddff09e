//! What a changed install config asks of a cluster, and whether it can be done.

use anyhow::{Result, ensure};
use garboard_api::{ClusterSpec, Member};
use garboard_assets::{Record, Retiring};
use garboard_config::InstallConfig;
use garboard_platform::settings_of;

use crate::volumes::Inventory;

pub const NO_CHANGE: &str = "change nothing, and check that the cluster is healthy";

#[derive(Debug, Default)]
pub struct Change {
    pub added: Vec<Member>,
    pub removed: Vec<Retiring>,
    restoring: bool,
}

/// Every host that may hold a part of the cluster.
pub fn present(record: &Record) -> Vec<Retiring> {
    let entry = |member: &Member| settings_of(&record.config).entry(&member.name).cloned();
    let members = record
        .members
        .iter()
        .map(|member| Retiring { member: member.clone(), entry: entry(member) });
    members.chain(record.retiring.iter().cloned()).collect()
}

impl Change {
    /// A restore starts etcd afresh, so it has no quorum to lose.
    pub fn between(earlier: Option<&Record>, next: &Record, restoring: bool) -> Result<Self> {
        let Some(earlier) = earlier else {
            return Ok(Self { added: next.members.clone(), removed: Vec::new(), restoring });
        };
        let fixed = fixed_fields_changed(&earlier.config, &next.config);
        ensure!(
            fixed.is_empty(),
            "{} cannot change once the cluster has hosts: put it back, or run `garboard destroy cluster` first",
            fixed.join(", ")
        );
        let present = present(earlier);
        let added = next
            .members
            .iter()
            .filter(|member| present.iter().all(|host| host.member != **member))
            .cloned()
            .collect();
        let removed: Vec<_> =
            present.iter().filter(|host| !next.members.contains(&host.member)).cloned().collect();

        if restoring {
            return Ok(Self { added, removed, restoring });
        }
        let masters = present.iter().filter(|host| host.member.is_master()).count();
        let leaving = removed.iter().filter(|host| host.member.is_master()).count();
        ensure!(
            next.config.control_plane_replicas >= earlier.config.control_plane_replicas,
            "controlPlane.replicas cannot go down from {}: etcd would lose its quorum",
            earlier.config.control_plane_replicas
        );
        ensure!(
            leaving == 0 || leaving * 2 < masters,
            "removing {leaving} of {masters} control-plane hosts would lose etcd's quorum: replace one of three at a time, \
             or move the cluster with `garboard backup` and `garboard restore`"
        );
        Ok(Self { added, removed, restoring })
    }

    /// etcd takes no new member while an old one is down, and a name or address cannot be
    /// shared. Other hosts leave last, when their pods have somewhere to go.
    pub fn must_leave_first(&self, host: &Retiring) -> bool {
        let old = &host.member;
        old.is_master()
            || self.added.iter().any(|new| new.name == old.name || new.address == old.address)
    }

    pub fn describe(
        &self,
        earlier: Option<&Record>,
        next: &Record,
        volumes: &Inventory,
    ) -> Vec<String> {
        let host = |member: &Member| match member.address.is_unspecified() {
            true => format!("{} {}", member.role, member.name),
            false => format!("{} {} at {}", member.role, member.name, member.address),
        };
        let mut steps: Vec<_> =
            self.added.iter().map(|member| format!("add {}", host(member))).collect();
        steps.extend(
            self.removed.iter().map(|old| format!("drain and remove {}", host(&old.member))),
        );
        steps.extend(volumes.volumes.iter().map(|volume| format!("delete {volume}")));
        steps.extend(volumes.unknown_nodes.iter().map(|node| {
            format!("look for volumes on {node} once the API is up, and stop if it has any")
        }));
        steps.extend(
            next.departed
                .iter()
                .map(|name| format!("forget {name}, which is in the backup but not in the config")),
        );
        if let Some(earlier) = earlier {
            let restore = "set the control-plane hosts' etcd data aside, and restore the backup";
            steps.extend(self.restoring.then(|| restore.into()));
            steps.extend(changed_settings(&earlier.cluster, &next.cluster).map(String::from));
            let manifests_differ = earlier.manifests_digest != next.manifests_digest;
            steps.extend(manifests_differ.then(|| "apply the changed manifests".into()));
            steps.extend((!earlier.completed).then(|| "finish the install".into()));
        }
        if steps.is_empty() {
            steps.push(NO_CHANGE.into());
        }
        steps.into_iter().map(|step| format!("Plan: {step}")).collect()
    }
}

/// A step of the plan for each kind of setting that differs.
pub fn changed_settings(
    old: &ClusterSpec,
    new: &ClusterSpec,
) -> impl Iterator<Item = &'static str> {
    let components =
        |spec: &ClusterSpec| spec.revision.clone().map(|it| it.settings).unwrap_or_default();
    let steps = [
        (
            old.registries != new.registries,
            "give the nodes the changed registry and proxy settings, one at a time",
        ),
        (
            (old.certificate_lifetime, old.join_lifetime)
                != (new.certificate_lifetime, new.join_lifetime),
            "apply the changed lifetimes",
        ),
        (
            components(old) != components(new),
            "apply the changed feature gates and components, a host at a time",
        ),
        (old.worker_pools != new.worker_pools, "give the nodes their pools' labels and taints"),
        (
            old.masters_schedulable != new.masters_schedulable,
            "apply the changed mastersSchedulable",
        ),
        (old.backups != new.backups, "apply the changed backup settings"),
        (old.capabilities() != new.capabilities(), "add the new capabilities"),
        (old.virtual_addresses() != new.virtual_addresses(), "apply the changed virtual addresses"),
    ];
    steps.into_iter().filter_map(|(applies, step)| applies.then_some(step))
}

/// As in OpenShift. An add-on's objects and data would stay, with nothing to look after them.
pub fn ensure_no_capability_goes(present: &ClusterSpec, config: &InstallConfig) -> Result<()> {
    let going =
        present.capabilities().into_iter().flatten().filter(|it| !config.capabilities.contains(it));
    let going: Vec<_> = going.map(ToString::to_string).collect();
    ensure!(
        going.is_empty(),
        "capabilities can be added to a cluster, but not taken away: put {} back",
        going.join(", ")
    );
    Ok(())
}

fn fixed_fields_changed(old: &InstallConfig, new: &InstallConfig) -> Vec<&'static str> {
    let (a, b) = (&old.networking, &new.networking);
    let fields = [
        (old.name != new.name, "metadata.name"),
        (old.base_domain != new.base_domain, "baseDomain"),
        (a.network_type != b.network_type, "networking.networkType"),
        (
            (a.cluster_network, a.host_prefix) != (b.cluster_network, b.host_prefix),
            "networking.clusterNetwork",
        ),
        (a.service_network != b.service_network, "networking.serviceNetwork"),
    ];
    let changed = fields.into_iter().filter_map(|(changed, field)| changed.then_some(field));
    changed.chain(settings_of(old).fixed_fields_changed(old, new)).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use garboard_assets::catalog::ClusterId;
    use garboard_platform::cluster_spec;

    use super::*;

    /// A host list of `name:last-octet` words. Names that start with `m` are control-plane hosts.
    pub fn record(hosts: &str, extra: &str, earlier: Option<&Record>) -> Record {
        let entry = |word: &str| {
            let (name, octet) = word.split_once(':').unwrap();
            format!(
                "{{name: {name}, address: 192.0.2.{octet}, role: {}}}",
                if name.starts_with('m') { "master" } else { "worker" }
            )
        };
        let hosts = hosts.split(' ').map(entry).collect::<Vec<_>>().join(", ");
        let yaml = format!(
            "apiVersion: v1\nmetadata: {{name: a}}\nbaseDomain: b.test\nplatform: {{none: {{hosts: [{hosts}]}}}}\n{extra}"
        );
        let config = garboard_config::parse(yaml.as_bytes()).config.unwrap();
        let cluster = cluster_spec(&config, &ClusterId("id".into()));
        let members = garboard_platform::members::plan(
            &config,
            &cluster,
            earlier.map_or(&[], |earlier| &earlier.members),
            &[],
            None,
        )
        .unwrap();
        Record { has_etcd: true, completed: true, ..Record::new(config, cluster, members) }
    }

    fn plan(before: &str, after: &str, extra: &str) -> Result<String> {
        let earlier = record(before, "", None);
        let next = record(after, extra, Some(&earlier));
        Ok(Change::between(Some(&earlier), &next, false)?
            .describe(Some(&earlier), &next, &Inventory::default())
            .join("\n"))
    }

    #[test]
    fn one_host_of_three_can_be_replaced() {
        assert_eq!(
            plan("m1:1 m2:2 m3:3", "m1:1 m2:2 m3:9", "").unwrap(),
            "Plan: add master m3 at 192.0.2.9\nPlan: drain and remove master m3 at 192.0.2.3"
        );
        assert!(plan("m1:1 w:2", "w:2 m1:1", "").unwrap().contains("change nothing"));
    }

    #[test]
    fn a_restore_is_part_of_the_plan() {
        let same = record("m1:1", "", None);
        let plan = Change::between(Some(&same), &same, true).unwrap().describe(
            Some(&same),
            &same,
            &Inventory::default(),
        );
        assert_eq!(
            plan,
            ["Plan: set the control-plane hosts' etcd data aside, and restore the backup"]
        );
    }

    #[test]
    fn a_step_that_loses_the_quorum_is_refused() {
        for (before, after) in
            [("m1:1 m2:2 m3:3", "m1:1 m4:4 m5:5"), ("m1:1 m2:2 m3:3", "m1:1"), ("m1:1", "m2:2")]
        {
            assert!(plan(before, after, "").unwrap_err().to_string().contains("quorum"), "{after}");
        }
    }

    #[test]
    fn a_field_that_cannot_change_is_named() {
        let error =
            plan("m1:1", "m1:1", "networking: {serviceNetwork: [172.29.0.0/16]}").unwrap_err();
        assert!(error.to_string().starts_with("networking.serviceNetwork cannot change"));
    }
}
