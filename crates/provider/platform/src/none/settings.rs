//! `platform.none`.

use anyhow::{Context, Result};
use garboard_api::{Member, Routing};
use garboard_config::{Host, InstallConfig, NonePlatform, Platform};

use crate::settings::{Settings, WantedHost};

impl Settings for NonePlatform {
    fn name(&self) -> &'static str {
        "none"
    }

    fn routing(&self) -> Routing {
        if self.user_load_balancer { Routing::LoadBalancer } else { Routing::Direct }
    }

    fn hosts(&self, _: &InstallConfig, _: Vec<String>, _: &[Member]) -> Result<Vec<WantedHost>> {
        let wanted = |host: &Host| WantedHost {
            name: host.name.clone(),
            role: host.role,
            address: host.address,
            is_node: true,
        };
        Ok(self.hosts.iter().map(wanted).collect())
    }

    fn fixed_fields_changed(&self, _: &InstallConfig, next: &InstallConfig) -> Vec<&'static str> {
        let Platform::None(after) = &next.platform else { return vec!["platform"] };
        Vec::from_iter(
            (self.user_load_balancer != after.user_load_balancer)
                .then_some("platform.none.loadBalancer"),
        )
    }

    fn hosts_are_the_users(&self) -> bool {
        true
    }

    fn entry(&self, name: &str) -> Option<&Host> {
        self.hosts.iter().find(|host| host.name == name)
    }

    fn release_url(&self) -> Result<&str> {
        self.release_url.as_deref().context("platform.none.releaseURL is not set: write the URL at which you will serve the release file")
    }
}
