//! `platform.gcp`.

use anyhow::Result;
use garboard_api::{GcpSpec, Member, ProviderSpec, Routing};
use garboard_assets::catalog::ClusterId;
use garboard_config::{GcpPlatform, InstallConfig, Platform};

use crate::{Settings, WantedHost, cloud};

pub fn spec(settings: &GcpPlatform, config: &InstallConfig, id: &ClusterId) -> GcpSpec {
    GcpSpec {
        project_id: settings.project_id.clone(),
        region: settings.region.clone(),
        infra_id: id.infra_id(&config.name),
        cluster_domain: config.domain(),
        service_endpoints: settings.service_endpoints.clone(),
        user_labels: settings.user_labels.clone(),
    }
}

impl Settings for GcpPlatform {
    fn name(&self) -> &'static str {
        "gcp"
    }

    fn routing(&self) -> Routing {
        Routing::LoadBalancer
    }

    fn provider(&self, config: &InstallConfig, id: &ClusterId) -> Option<ProviderSpec> {
        Some(ProviderSpec::Gcp(spec(self, config, id)))
    }

    fn chooses_addresses(&self) -> bool {
        false
    }

    fn caveat(&self) -> Option<&'static str> {
        Some(
            "Garboard has not been run on GCP itself, only against a simulation of it. What it makes there costs money until `garboard destroy cluster`",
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
        let Platform::Gcp(after) = &next.platform else { return vec!["platform"] };
        let fields = [
            (self.is_internal != after.is_internal, "publish"),
            (self.project_id != after.project_id, "platform.gcp.projectID"),
            (self.region != after.region, "platform.gcp.region"),
            (self.network != after.network, "platform.gcp.network and its subnets"),
            (self.user_labels != after.user_labels, "platform.gcp.userLabels"),
            cloud::settings::pools_differ(&self.pools, &after.pools),
        ];
        cloud::settings::changed(config, next, &fields)
    }
}
