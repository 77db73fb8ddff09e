//! The machine API on OpenStack.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use garboard_api::{HostBundle, Layout, ProviderSpec};
use garboard_config::Role;
use garboard_provider::{Instance, MachineOrder, Machines};
use serde::Deserialize;

use super::entrances;
use super::hosts::{self, Launch, Order};
use super::project::Project;
use super::resources::credentials::Access;
use super::resources::firewall::Groups;
use super::resources::{images, network, servers};
use crate::cloud::fleet::Listing;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Fleet {
    pub project: Arc<Project>,
    pub layout: Layout,
    pub listing: Listing,
}

/// The part of OpenShift's `OpenstackProviderSpec` that may differ from the pool's settings.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Overrides {
    #[serde(rename = "apiVersion")]
    _api_version: Option<String>,
    #[serde(rename = "kind")]
    _kind: Option<String>,
    flavor: Option<String>,
    availability_zone: Option<String>,
}

#[async_trait]
impl Machines for Fleet {
    async fn list(&self) -> Result<Vec<Instance>> {
        self.listing.get(servers::instances(&self.project)).await
    }

    async fn create(&self, order: &MachineOrder<'_>) -> Result<Instance> {
        let overrides = Option::<Overrides>::deserialize(order.settings)
            .context("providerSpec is not supported")?
            .unwrap_or_default();
        let (project, cluster, name) = (&*self.project, order.cluster, order.name);
        let Some(ProviderSpec::OpenStack(spec)) = cluster.provider() else {
            bail!("the cluster is not on OpenStack")
        };
        let (settings, access) = (&spec.platform, &Access::load(&self.layout)?);
        let machines = settings.pools.get(order.pool).context("its pool has no settings yet")?;
        let software = cluster.software()?;
        let (subnet, groups, system, release, flavors, group) = &tokio::try_join!(
            network::subnet(project, settings.machines_subnet.as_deref()),
            Groups::find(project),
            images::system(project, settings.image.as_deref()),
            images::release(project, software),
            servers::flavors(project),
            servers::group(project, order.pool, machines.policy),
        )?;
        let groups = groups
            .as_ref()
            .context("the cluster's security groups are gone: run `garboard create cluster`")?;
        let release = release
            .as_ref()
            .context("Glance lacks the cluster's release: run `garboard create cluster`")?;
        let flavor =
            servers::flavor(flavors, overrides.flavor.as_ref().unwrap_or(&machines.flavor))?;
        let zones = overrides.availability_zone.map_or_else(
            || self.listing.spread.zones_for(name, &machines.zones),
            |zone| vec![zone],
        );
        let order = Order {
            name,
            role: Role::Worker,
            pod_subnet: order.pod_subnet,
            machines,
            flavor,
            server_group: &group.id,
            zones,
        };
        let made = Launch {
            project,
            spec,
            cluster,
            access,
            subnet,
            groups,
            system,
            release,
            patience: PATIENCE,
        }
        .run(&order)
        .await;
        self.listing.forget().await;
        made
    }

    async fn admit(&self, instance: &Instance, bundle: &HostBundle) -> Result<()> {
        entrances::register(&self.project, &bundle.config.cluster, &[&instance.member]).await?;
        hosts::seed(&self.project, &Access::load(&self.layout)?, instance, bundle).await?;
        Ok(())
    }

    async fn seal(&self, instance: &Instance) -> Result<()> {
        images::delete_seed(&self.project, &instance.member.name).await
    }

    async fn delete(&self, name: &str) -> Result<()> {
        let removed = hosts::remove(&self.project, name).await;
        self.listing.forget().await;
        removed
    }
}
