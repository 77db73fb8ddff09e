//! `platform.openstack`.

use anyhow::Result;
use garboard_api::{Member, OpenStackSpec, ProviderSpec, Routing};
use garboard_assets::catalog::ClusterId;
use garboard_config::{InstallConfig, OpenStackPlatform, Platform};

use crate::{Settings, WantedHost, cloud};

pub fn spec(settings: &OpenStackPlatform, config: &InstallConfig, id: &ClusterId) -> OpenStackSpec {
    OpenStackSpec {
        infra_id: id.infra_id(&config.name),
        ssh_keys: config.ssh_keys.clone(),
        platform: settings.clone(),
    }
}

impl Settings for OpenStackPlatform {
    fn name(&self) -> &'static str {
        "openstack"
    }

    /// OpenStack's core has no DNS that the hosts could count on.
    fn routing(&self) -> Routing {
        Routing::Direct
    }

    fn provider(&self, config: &InstallConfig, id: &ClusterId) -> Option<ProviderSpec> {
        Some(ProviderSpec::OpenStack(spec(self, config, id).into()))
    }

    fn chooses_addresses(&self) -> bool {
        false
    }

    fn caveat(&self) -> Option<&'static str> {
        Some(
            "Garboard has been run against OpenStack's own services with their fake drivers, but not on a cloud with hypervisors",
        )
    }

    fn hosts(
        &self,
        config: &InstallConfig,
        workers: Vec<String>,
        present: &[Member],
    ) -> Result<Vec<WantedHost>> {
        Ok(cloud::settings::hosts(config, workers, present))
    }

    fn fixed_fields_changed(
        &self,
        config: &InstallConfig,
        next: &InstallConfig,
    ) -> Vec<&'static str> {
        let Platform::OpenStack(after) = &next.platform else { return vec!["platform"] };
        let is_changed = |(name, pool)| after.pools.get(name).is_some_and(|it| it != pool);
        let has_other_addresses = config.virtual_addresses != next.virtual_addresses
            || self.insists_on_virtual_addresses != after.insists_on_virtual_addresses;
        let fields = [
            (self.region != after.region, "platform.openstack.region"),
            (self.external_network != after.external_network, "platform.openstack.externalNetwork"),
            (self.external_dns != after.external_dns, "platform.openstack.externalDNS"),
            (self.machines_subnet != after.machines_subnet, "platform.openstack.machinesSubnet"),
            (self.api_floating_ip != after.api_floating_ip, "platform.openstack.apiFloatingIP"),
            (
                self.ingress_floating_ip != after.ingress_floating_ip,
                "platform.openstack.ingressFloatingIP",
            ),
            (has_other_addresses, "platform.openstack.apiVIPs and ingressVIPs"),
            (
                self.pools.iter().any(is_changed),
                "the machines of a pool (a new pool can have others)",
            ),
        ];
        cloud::settings::changed(config, next, &fields)
    }
}
