//! What follows from a platform's part of the install config, before there is any cluster.

use std::net::Ipv4Addr;

use anyhow::Result;
use garboard_api::{AddOnSettings, ClusterSpec, Member, ProviderSpec, Registries, Routing};
use garboard_assets::catalog::ClusterId;
use garboard_config::{Capability, Host, InstallConfig, Platform, Role};
use garboard_sys::files;

pub trait Settings {
    /// As in the install config.
    fn name(&self) -> &'static str;

    fn routing(&self) -> Routing;

    /// `workers` are the names for a platform that makes them. `present` are the hosts that exist, which keep their
    /// addresses.
    fn hosts(
        &self,
        config: &InstallConfig,
        workers: Vec<String>,
        present: &[Member],
    ) -> Result<Vec<WantedHost>>;

    /// Nothing if the platform makes no machines.
    fn provider(&self, _config: &InstallConfig, _id: &ClusterId) -> Option<ProviderSpec> {
        None
    }

    /// Otherwise a new host's address is unspecified until [`make_hosts`](crate::Platform::make_hosts).
    fn chooses_addresses(&self) -> bool {
        true
    }

    /// What the user must know before an install.
    fn caveat(&self) -> Option<&'static str> {
        None
    }

    /// The fields that `next` changes, of those that cannot change.
    fn fixed_fields_changed(
        &self,
        config: &InstallConfig,
        next: &InstallConfig,
    ) -> Vec<&'static str>;

    /// The user made them. So they are checked before they are used, and may be out of reach when they are removed.
    fn hosts_are_the_users(&self) -> bool {
        false
    }

    /// It gives each LoadBalancer Service a port on the user's machine.
    fn publishes_services(&self) -> bool {
        false
    }

    /// How to log in to a host that the config lists.
    fn entry(&self, _name: &str) -> Option<&Host> {
        None
    }

    /// Where a host that boots from Ignition files fetches the release.
    fn release_url(&self) -> Result<&str> {
        anyhow::bail!(
            "Ignition files are for hosts of your own: set `platform: {{none: {{releaseURL: ...}}}}`"
        )
    }
}

pub struct WantedHost {
    pub name: String,
    pub role: Role,
    pub address: Ipv4Addr,
    pub is_node: bool,
}

pub fn settings_of(config: &InstallConfig) -> &dyn Settings {
    match &config.platform {
        Platform::Aws(settings) => settings,
        Platform::Gcp(settings) => settings,
        Platform::Local(settings) => settings,
        Platform::None(settings) => settings,
        Platform::OpenStack(settings) => settings,
    }
}

/// The part of the install config that hosts are told.
pub fn cluster_spec(config: &InstallConfig, id: &ClusterId) -> ClusterSpec {
    let provider = settings_of(config).provider(config, id);
    let mut capabilities = config.capabilities.clone();
    capabilities.retain(|it| *it != Capability::MachineAPI || provider.is_some());
    ClusterSpec {
        id: id.0.clone(),
        domain: config.domain(),
        control_plane_replicas: config.control_plane_replicas,
        worker_replicas: config.worker_replicas,
        networking: config.networking.clone(),
        routing: settings_of(config).routing(),
        certificate_lifetime: config.certificate_lifetime,
        join_lifetime: config.join_lifetime,
        registries: Registries::of(config),
        generation: 0,
        revision: None,
        worker_pools: config.worker_pools.clone(),
        masters_schedulable: config.masters_schedulable,
        backups: config.backups.clone(),
        admin_certificates: Vec::new(),
        platform_digest: platform_digest(config),
        add_ons: Some(AddOnSettings {
            capabilities,
            provider,
            virtual_addresses: config.virtual_addresses.clone(),
            platform_publishes_services: settings_of(config).publishes_services(),
            kubeadmin_hash: None,
        }),
    }
}

pub fn platform_digest(config: &InstallConfig) -> String {
    files::digest_of(&(&config.platform, &config.ssh_keys))
}
