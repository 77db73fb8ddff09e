//! `platform: openstack`.
//!
//! All that the cloud has is found again by the cluster's tag, as [`project`] says. [`survey`] and [`preflight`] read, [`build`]
//! makes the [`resources`], the [`entrances`] and the [`hosts`], and [`destroy`] deletes them. [`machines`], [`services`] and
//! [`disks`] are what the cluster's own operators call.

mod api;
mod build;
mod destroy;
mod disks;
mod entrances;
mod evidence;
mod hosts;
mod machines;
mod preflight;
mod project;
mod resources;
mod services;
mod settings;
mod survey;

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use garboard_api::{HostBundle, Layout, Member, OpenStackSpec, Software, ports};
use garboard_assets::catalog::{ClusterId, Keys};
use garboard_assets::{Endpoints, InstallDir, Record, State};
use garboard_config::OpenStackPlatform;
use garboard_pki::ClusterKeys;
use garboard_provider::{Disk, Disks, Instance, Provider};
use garboard_release::Release;
use garboard_remote::Finding;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use self::api::{Api, clouds};
use self::build::Build;
use self::entrances::Entrance;
use self::project::Project;
use self::resources::credentials::Access;
use self::resources::{images, network, servers};
use self::survey::Survey;
use crate::cloud::boot::Archives;
use crate::cloud::{Cloud, Listed};
use crate::{Progress, Remains};

/// What `metadata.json` has: enough to find the cluster with the user's `clouds.yaml`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Whereabouts {
    cloud: Option<String>,
    region: Option<String>,
    #[serde(rename = "infraID")]
    infra_id: String,
}

impl Whereabouts {
    pub(crate) fn of(spec: &OpenStackSpec) -> Self {
        Self {
            cloud: spec.platform.cloud.clone(),
            region: spec.platform.region.clone(),
            infra_id: spec.infra_id.clone(),
        }
    }

    pub(crate) fn project(self, dir: &InstallDir, cluster_id: &str) -> Project {
        let api = Api::new(move || clouds::load(self.cloud.as_deref(), self.region.as_deref()));
        Project::new(api, &self.infra_id, cluster_id, dir.private().join("openstack"))
    }
}

pub(crate) fn provider(spec: &OpenStackSpec, cluster_id: &str, layout: &Layout) -> Provider {
    let own = layout.clone();
    let api = Api::new(move || Access::load(&own).map(|it| (it.site, it.operators)));
    let project =
        Arc::new(Project::new(api, &spec.infra_id, cluster_id, layout.data.join("openstack")));
    Provider {
        machines: Arc::new(machines::Fleet {
            project: project.clone(),
            layout: layout.clone(),
            listing: Default::default(),
        }),
        balancers: Some(Arc::new(services::Services {
            project: project.clone(),
            settings: spec.platform.clone(),
        })),
        disks: Some(project),
    }
}

pub(crate) struct OpenStack {
    project: Project,
    dir: InstallDir,
    record: Record,
    spec: OpenStackSpec,
    access: OnceCell<Access>,
}

impl OpenStack {
    pub(crate) fn new(dir: &InstallDir, record: &Record, settings: &OpenStackPlatform) -> Self {
        let spec = settings::spec(settings, &record.config, &ClusterId(record.cluster.id.clone()));
        let project = Whereabouts::of(&spec).project(dir, &record.cluster.id);
        Self { project, dir: dir.clone(), record: record.clone(), spec, access: OnceCell::new() }
    }

    async fn survey(&self) -> Result<Survey> {
        Box::pin(Survey::of(&self.project, &self.spec.platform, &self.record.cluster)).await
    }

    fn keys(&self) -> Result<ClusterKeys> {
        Ok(State::read(&self.dir)?.context("the state file is gone")?.existing::<Keys>()?.0)
    }
}

#[async_trait]
impl Cloud for OpenStack {
    const NAME: &str = "OpenStack";

    async fn preflight(&self) -> Vec<Finding> {
        Box::pin(preflight::check(&self.project, &self.record, &self.spec.platform)).await
    }

    async fn describe(&self) -> Result<Vec<String>> {
        Ok(build::describe(&self.project, &self.record, &self.spec.platform, &self.survey().await?))
    }

    async fn build(
        &self,
        release: &Release,
        patience: Duration,
        progress: Progress<'_>,
    ) -> Result<Vec<Member>> {
        let build = Build {
            project: &self.project,
            record: &self.record,
            spec: &self.spec,
            survey: self.survey().await?,
            patience,
            progress,
        };
        let session = self.project.api.session().await?;
        progress(format!(
            "Making the infrastructure of {} in the project {}",
            self.spec.infra_id, session.grant.project.name
        ));
        build.run(release, &self.keys()?).await
    }

    async fn instances(&self) -> Result<Vec<Listed>> {
        self.project.check_is_home().await?;
        let (region, all) =
            (servers::region(&self.project).await?, servers::owned(&self.project).await?);
        Ok(all
            .iter()
            .filter_map(|it| {
                Some(Listed { instance: it.instance(&region)?, is_seeded: it.is_seeded() })
            })
            .collect())
    }

    async fn disks(&self) -> Result<Vec<Disk>> {
        Disks::list(&self.project).await
    }

    async fn seed(&self, instance: &Instance, bundle: &HostBundle) -> Result<bool> {
        let access = self
            .access
            .get_or_try_init(|| async { Access::ensure(&self.project, &self.keys()?).await })
            .await?;
        hosts::seed(&self.project, access, instance, bundle).await
    }

    async fn register(&self, hosts: &[&Instance]) -> Result<String> {
        entrances::register(
            &self.project,
            &self.record.cluster,
            &Vec::from_iter(hosts.iter().map(|it| &it.member)),
        )
        .await?;
        Ok(Entrance::Api.address(&self.project).await?.to_string())
    }

    async fn add_endpoints(&self, endpoints: &mut Endpoints) -> Result<()> {
        let (project, router) = (&self.project, Entrance::Ingress.address(&self.project).await?);
        (endpoints.http, endpoints.https) =
            (Some((router, ports::HTTP).into()), Some((router, ports::HTTPS).into()));
        let is_balanced =
            network::reached_at(project, &Entrance::Api.balancer_part()).await?.is_some();
        if let Some(first) = self
            .record
            .masters()
            .next()
            .filter(|_| !is_balanced && self.record.cluster.control_plane_replicas > 1)
        {
            endpoints.spare_relay = network::reached_at(project, &hosts::port_part(&first.name))
                .await?
                .map(|it| it.to_string());
        }
        Ok(())
    }

    async fn upload(&self, software: &Software, archives: &Archives) -> Result<()> {
        images::upload(&self.project, software, archives).await
    }

    async fn fetch_evidence(&self, dir: &Path) -> Result<()> {
        evidence::fetch(&self.project, &self.record, &self.spec.platform, dir).await
    }

    async fn remove(&self, instance: &Instance) -> Result<()> {
        hosts::remove(&self.project, &instance.member.name).await
    }

    async fn forget(&self, address: Ipv4Addr) -> Result<()> {
        match hosts::at(&self.project, address).await? {
            Some(host) => hosts::remove(&self.project, &host).await,
            None => Ok(()),
        }
    }

    async fn destroy(&self, progress: Progress<'_>) -> Result<()> {
        self.project.destroy(progress).await
    }
}
