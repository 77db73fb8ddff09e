//! `platform: gcp`.
//!
//! Every resource has a name that follows from the cluster's, and a description that marks it as the cluster's. [`survey`] and
//! [`preflight`] read, [`build`] makes the [`resources`], and [`destroy`] deletes them. [`machines`], [`services`] and [`disks`]
//! are what the cluster's own operators call.

mod api;
mod build;
mod destroy;
mod disks;
mod evidence;
mod machines;
mod outputs;
mod preflight;
mod project;
mod resources;
mod services;
mod settings;
mod survey;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use garboard_api::{GcpSpec, HostBundle, Member, Software};
use garboard_assets::Record;
use garboard_assets::catalog::ClusterId;
use garboard_config::GcpPlatform;
use garboard_provider::{Disk, Instance, Provider};
use garboard_release::Release;
use garboard_remote::Finding;

use self::build::Build;
use self::outputs::Outputs;
pub(crate) use self::project::Project;
use self::resources::bucket::Bucket;
use self::resources::instances;
use self::survey::Survey;
use crate::cloud::boot::Archives;
use crate::cloud::{Cloud, Listed};
use crate::{Progress, Remains};

pub(crate) struct Gcp {
    project: Project,
    record: Record,
    settings: GcpPlatform,
}

pub(crate) fn provider(spec: &GcpSpec, cluster_id: &str) -> Provider {
    let project = Arc::new(Project::new(spec.clone(), cluster_id));
    Provider {
        machines: Arc::new(machines::Fleet::new(project.clone())),
        balancers: Some(project.clone()),
        disks: Some(project),
    }
}

impl Gcp {
    pub(crate) fn new(record: &Record, settings: &GcpPlatform) -> Self {
        let spec = settings::spec(settings, &record.config, &ClusterId(record.cluster.id.clone()));
        Self {
            project: Project::new(spec, &record.cluster.id),
            record: record.clone(),
            settings: settings.clone(),
        }
    }

    async fn survey(&self) -> Result<Survey> {
        Survey::of(&self.project, &self.settings, &self.record.cluster.networking.machine_networks)
            .await
    }
}

#[async_trait]
impl Cloud for Gcp {
    const NAME: &str = "GCP";

    async fn preflight(&self) -> Vec<Finding> {
        preflight::check(&self.project, &self.record, &self.settings).await
    }

    async fn describe(&self) -> Result<Vec<String>> {
        Ok(build::describe(&self.project, &self.settings, &self.survey().await?))
    }

    async fn build(
        &self,
        release: &Release,
        patience: Duration,
        progress: Progress<'_>,
    ) -> Result<Vec<Member>> {
        let (project, survey) = (&self.project, self.survey().await?);
        progress(format!(
            "Making the infrastructure of {} in {}",
            project.spec.infra_id, project.spec.region
        ));
        let (record, settings, parts) = (&self.record, &self.settings, Default::default());
        Build { project, record, settings, survey, release, patience, progress, parts }.run().await
    }

    async fn instances(&self) -> Result<Vec<Listed>> {
        instances::list_with_marks(&self.project).await
    }

    async fn disks(&self) -> Result<Vec<Disk>> {
        disks::list(&self.project).await
    }

    async fn seed(&self, instance: &Instance, bundle: &HostBundle) -> Result<bool> {
        instances::seed(&self.project, instance, bundle).await
    }

    async fn register(&self, hosts: &[&Instance]) -> Result<String> {
        let outputs = Outputs::load(&self.project).await?;
        outputs.register(&self.project, &self.record.cluster, hosts).await?;
        Ok(outputs.relay.to_string())
    }

    async fn upload(&self, software: &Software, archives: &Archives) -> Result<()> {
        Bucket(&self.project).upload(software, archives).await
    }

    async fn fetch_evidence(&self, dir: &Path) -> Result<()> {
        evidence::fetch(&self.project, &self.record, dir).await
    }

    async fn remove(&self, instance: &Instance) -> Result<()> {
        instances::delete(&self.project, &instance.member.name).await
    }

    async fn destroy(&self, progress: Progress<'_>) -> Result<()> {
        self.project.destroy(progress).await
    }
}
