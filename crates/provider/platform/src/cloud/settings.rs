//! What follows from the install config on any cloud.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use garboard_api::Member;
use garboard_config::{InstallConfig, Role};

use crate::WantedHost;

/// A new host has no address yet.
pub fn hosts(config: &InstallConfig, workers: Vec<String>, present: &[Member]) -> Vec<WantedHost> {
    let masters = (0..config.control_plane_replicas).map(|n| (format!("master-{n}"), Role::Master));
    let host = |(name, role): (String, Role)| {
        let address = present
            .iter()
            .find(|it| it.name == name)
            .map_or(Ipv4Addr::UNSPECIFIED, |it| it.address);
        WantedHost { name, role, address, is_node: true }
    };
    masters.chain(workers.into_iter().map(|name| (name, Role::Worker))).map(host).collect()
}

/// The fixed fields that `next` changes. `own` are the provider's, each with whether it differs.
pub fn changed(
    config: &InstallConfig,
    next: &InstallConfig,
    own: &[(bool, &'static str)],
) -> Vec<&'static str> {
    let common = [
        (
            config.networking.machine_networks != next.networking.machine_networks,
            "networking.machineNetwork",
        ),
        (config.ssh_keys != next.ssh_keys, "sshKey"),
    ];
    common.iter().chain(own).filter_map(|(differs, field)| differs.then_some(*field)).collect()
}

/// One of the fields for [`changed`].
pub fn pools_differ<T: PartialEq>(
    before: &BTreeMap<String, T>,
    after: &BTreeMap<String, T>,
) -> (bool, &'static str) {
    let is_changed = |(name, pool)| after.get(name).is_some_and(|it| it != pool);
    (before.iter().any(is_changed), "the machines of a pool (a new pool can have others)")
}
