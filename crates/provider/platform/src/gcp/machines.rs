//! The machine API on GCP.

use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use garboard_api::HostBundle;
use garboard_config::Role;
use garboard_provider::{Instance, MachineOrder, Machines};
use serde::Deserialize;

use super::outputs::Outputs;
use super::project::Project;
use super::resources::bucket::Bucket;
use super::resources::instances::{self, Order};
use crate::cloud::fleet::Listing;

pub struct Fleet {
    project: Arc<Project>,
    listing: Listing,
}

/// The part of OpenShift's `GCPMachineProviderSpec` that may differ from the pool's settings.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Overrides {
    #[serde(rename = "apiVersion")]
    _api_version: Option<String>,
    #[serde(rename = "kind")]
    _kind: Option<String>,
    machine_type: Option<String>,
    zone: Option<String>,
    provisioning_model: Option<ProvisioningModel>,
}

#[derive(Deserialize)]
enum ProvisioningModel {
    Spot,
}

impl Fleet {
    pub fn new(project: Arc<Project>) -> Self {
        Self { project, listing: Listing::default() }
    }
}

#[async_trait]
impl Machines for Fleet {
    async fn list(&self) -> Result<Vec<Instance>> {
        self.listing.get(instances::list(&self.project)).await
    }

    async fn create(&self, order: &MachineOrder<'_>) -> Result<Instance> {
        let overrides = Option::<Overrides>::deserialize(order.settings)
            .context("providerSpec is not supported")?
            .unwrap_or_default();
        let (project, software) = (&*self.project, order.cluster.software()?);
        let (outputs, files) =
            tokio::try_join!(Outputs::load(project), Bucket(project).files_of(software))?;
        let files = files
            .context("the bucket lacks the cluster's release: run `garboard create cluster`")?;

        let mut machines =
            outputs.launch.pools.get(order.pool).context("its pool has no settings yet")?.clone();
        machines.machine_type = overrides.machine_type.unwrap_or(machines.machine_type);
        machines.is_spot = overrides.provisioning_model.is_some();
        if let Some(zone) = overrides.zone {
            // It becomes part of a URL.
            let is_of_region = matches!(
                zone.strip_prefix(&project.spec.region).map(str::as_bytes),
                Some([b'-', b'a'..=b'z'])
            );
            anyhow::ensure!(is_of_region, "{zone:?} is not a zone of {}", project.spec.region);
            machines.zones = vec![zone];
        }
        let zones = self.listing.spread.zones_for(order.name, &machines.zones);
        let order = Order {
            name: order.name,
            role: Role::Worker,
            pod_subnet: order.pod_subnet,
            machines: &machines,
        };
        let instance = outputs.launch.run(project, &order, &files, &zones).await?;
        self.listing.forget().await;
        Ok(instance)
    }

    async fn admit(&self, instance: &Instance, bundle: &HostBundle) -> Result<()> {
        Outputs::load(&self.project)
            .await?
            .register(&self.project, &bundle.config.cluster, &[instance])
            .await?;
        instances::seed(&self.project, instance, bundle).await.map(drop)
    }

    async fn seal(&self, instance: &Instance) -> Result<()> {
        instances::delete_seed(&self.project, &instance.member.name).await.map(drop)
    }

    async fn delete(&self, name: &str) -> Result<()> {
        instances::delete(&self.project, name).await?;
        self.listing.forget().await;
        Ok(())
    }
}
