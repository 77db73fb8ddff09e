//! `platform.local`.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use garboard_api::{Member, ProviderSpec, Routing, nth_address};
use garboard_assets::catalog::ClusterId;
use garboard_config::{InstallConfig, LocalPlatform, Platform, Role, VirtualAddresses};
use ipnet::Ipv4Net;

use crate::settings::{Settings, WantedHost};

const FIRST_MASTER: u32 = 10;
const FIRST_WORKER: u32 = 20;

impl Settings for LocalPlatform {
    fn name(&self) -> &'static str {
        "local"
    }

    fn routing(&self) -> Routing {
        Routing::LoadBalancer
    }

    fn publishes_services(&self) -> bool {
        true
    }

    fn provider(&self, _: &InstallConfig, _: &ClusterId) -> Option<ProviderSpec> {
        Some(ProviderSpec::Local)
    }

    fn hosts(
        &self,
        config: &InstallConfig,
        workers: Vec<String>,
        present: &[Member],
    ) -> Result<Vec<WantedHost>> {
        let network =
            *config.networking.machine_networks.first().context("there is no machine network")?;
        let master = |n| WantedHost {
            name: format!("master-{n}"),
            role: Role::Master,
            address: nth_address(network, FIRST_MASTER + n),
            is_node: false,
        };
        let worker =
            |(name, address)| WantedHost { name, role: Role::Worker, address, is_node: true };
        let workers = place_workers(workers, network, &config.virtual_addresses, present)?
            .into_iter()
            .map(worker);
        Ok((0..config.control_plane_replicas).map(master).chain(workers).collect())
    }

    fn fixed_fields_changed(
        &self,
        config: &InstallConfig,
        next: &InstallConfig,
    ) -> Vec<&'static str> {
        let Platform::Local(after) = &next.platform else { return vec!["platform"] };
        let fields = [
            (
                config.networking.machine_networks != next.networking.machine_networks,
                "networking.machineNetwork",
            ),
            (config.ssh_keys != next.ssh_keys, "sshKey"),
            (self.egress != after.egress, "platform.local.egress"),
            (self.worker.disk_gib != after.worker.disk_gib, "platform.local.worker.diskGiB"),
        ];
        fields.into_iter().filter_map(|(changed, field)| changed.then_some(field)).collect()
    }
}

/// A worker that is there keeps its address, whatever becomes of the other pools.
pub(super) fn place_workers(
    names: Vec<String>,
    network: Ipv4Net,
    kept_free: &VirtualAddresses,
    present: &[Member],
) -> Result<Vec<(String, Ipv4Addr)>> {
    let is_virtual = |address: &Ipv4Addr| {
        kept_free
            .api
            .iter()
            .chain(&kept_free.ingress)
            .chain(&kept_free.pool)
            .any(|it| it == address)
    };
    let mut free = (FIRST_WORKER..)
        .map(|n| nth_address(network, n))
        .take_while(|address| *address < network.broadcast())
        .filter(|address| {
            !is_virtual(address) && present.iter().all(|member| member.address != *address)
        });
    let place = |name: String| {
        let kept = present.iter().find(|member| member.name == name).map(|member| member.address);
        let address = kept.or_else(|| free.next());
        let address = address
            .with_context(|| format!("networking.machineNetwork has no address left for {name}"))?;
        Ok((name, address))
    };
    names.into_iter().map(place).collect()
}
