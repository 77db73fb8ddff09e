//! `platform.aws`.

use std::net::Ipv4Addr;

use anyhow::Result;
use garboard_api::{AwsSpec, Member, ProviderSpec, Routing};
use garboard_assets::catalog::ClusterId;
use garboard_config::{AwsPlatform, InstallConfig, Platform, Role};

use crate::{Settings, WantedHost};

pub fn spec(settings: &AwsPlatform, config: &InstallConfig, id: &ClusterId) -> AwsSpec {
    AwsSpec {
        region: settings.region.clone(),
        infra_id: id.infra_id(&config.name),
        cluster_domain: config.domain(),
        hosted_zone: settings.hosted_zone.clone(),
        service_endpoints: settings.service_endpoints.clone(),
        user_tags: settings.user_tags.clone(),
    }
}

impl Settings for AwsPlatform {
    fn name(&self) -> &'static str {
        "aws"
    }

    fn routing(&self) -> Routing {
        Routing::LoadBalancer
    }

    fn provider(&self, config: &InstallConfig, id: &ClusterId) -> Option<ProviderSpec> {
        Some(ProviderSpec::Aws(spec(self, config, id)))
    }

    fn chooses_addresses(&self) -> bool {
        false
    }

    fn caveat(&self) -> Option<&'static str> {
        Some(
            "Garboard has not been run on AWS itself, only against a simulation of it. What it makes there costs money until `garboard destroy cluster`",
        )
    }

    fn hosts(
        &self,
        config: &InstallConfig,
        workers: Vec<String>,
        present: &[Member],
    ) -> Result<Vec<WantedHost>> {
        let masters =
            (0..config.control_plane_replicas).map(|n| (format!("master-{n}"), Role::Master));
        let host = |(name, role): (String, Role)| {
            let address = present
                .iter()
                .find(|it| it.name == name)
                .map_or(Ipv4Addr::UNSPECIFIED, |it| it.address);
            WantedHost { name, role, address, is_node: true }
        };
        Ok(masters.chain(workers.into_iter().map(|name| (name, Role::Worker))).map(host).collect())
    }

    fn fixed_fields_changed(
        &self,
        config: &InstallConfig,
        next: &InstallConfig,
    ) -> Vec<&'static str> {
        let Platform::Aws(after) = &next.platform else { return vec!["platform"] };
        let is_changed = |(name, pool)| after.pools.get(name).is_some_and(|it| it != pool);
        let fields = [
            (
                config.networking.machine_networks != next.networking.machine_networks,
                "networking.machineNetwork",
            ),
            (config.ssh_keys != next.ssh_keys, "sshKey"),
            (self.is_internal != after.is_internal, "publish"),
            (self.region != after.region, "platform.aws.region"),
            (self.subnets != after.subnets, "platform.aws.subnets"),
            (self.hosted_zone != after.hosted_zone, "platform.aws.hostedZone"),
            (self.user_tags != after.user_tags, "platform.aws.userTags"),
            (
                self.pools.iter().any(is_changed),
                "the machines of a pool (a new pool can have others)",
            ),
        ];
        fields.into_iter().filter_map(|(changed, field)| changed.then_some(field)).collect()
    }
}
