//! `platform.aws`.

use anyhow::Result;
use garboard_api::{AwsSpec, Member, ProviderSpec, Routing};
use garboard_assets::catalog::ClusterId;
use garboard_config::{AwsPlatform, InstallConfig, Platform};

use crate::{Settings, WantedHost, cloud};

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
        Ok(cloud::settings::hosts(config, workers, present))
    }

    fn fixed_fields_changed(
        &self,
        config: &InstallConfig,
        next: &InstallConfig,
    ) -> Vec<&'static str> {
        let Platform::Aws(after) = &next.platform else { return vec!["platform"] };
        let fields = [
            (self.is_internal != after.is_internal, "publish"),
            (self.region != after.region, "platform.aws.region"),
            (self.subnets != after.subnets, "platform.aws.subnets"),
            (self.hosted_zone != after.hosted_zone, "platform.aws.hostedZone"),
            (self.user_tags != after.user_tags, "platform.aws.userTags"),
            cloud::settings::pools_differ(&self.pools, &after.pools),
        ];
        cloud::settings::changed(config, next, &fields)
    }
}
