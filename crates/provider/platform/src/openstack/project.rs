//! The cluster's part of a project: how its resources are named, marked, made once and found again.

use std::ops::Deref;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use garboard_sys::files;
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::{Api, Body, Request, Service};
use crate::cloud::attempts::Attempts;

const FORMAT_VERSION: u32 = 1;

pub struct Project {
    pub api: Api,
    pub infra_id: String,
    pub cluster_id: String,
    pub attempts: Attempts,
    home: PathBuf,
}

/// The project in which this directory has made the cluster.
#[derive(Serialize, Deserialize)]
struct Home {
    version: u32,
    project: String,
}

/// A kind of Neutron's or Octavia's resources, with those of its fields that matter here.
pub trait Kind: DeserializeOwned + Send + Sync {
    const SERVICE: Service = Service::Network;
    const PATH: &str;
    const KEY: &str;
}

#[derive(Deserialize)]
pub struct Found<K> {
    pub id: String,
    name: Option<String>,
    description: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(flatten)]
    fields: K,
}

impl<K> Deref for Found<K> {
    type Target = K;

    fn deref(&self) -> &K {
        &self.fields
    }
}

impl<K: Kind> Found<K> {
    pub fn path(&self) -> String {
        format!("{}/{}", K::PATH, self.id)
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }
}

impl Project {
    pub fn new(api: Api, infra_id: &str, cluster_id: &str, dir: PathBuf) -> Self {
        let (attempts, home) = (Attempts::new(dir.join("attempts")), dir.join("project.json"));
        Self { api, infra_id: infra_id.into(), cluster_id: cluster_id.into(), attempts, home }
    }

    pub async fn id(&self) -> Result<String> {
        Ok(self.api.session().await?.grant.project.id.clone())
    }

    /// Credentials of another project would find nothing, and that would pass for a cluster that is gone.
    pub async fn check_is_home(&self) -> Result<()> {
        match files::read_versioned::<Home>(&self.home, FORMAT_VERSION)? {
            Some(home) => self.check_is(&home.project).await,
            None => Ok(()),
        }
    }

    pub async fn check_is(&self, home: &str) -> Result<()> {
        let id = self.id().await?;
        ensure!(id == home, "the cluster is in the project {home}, and clouds.yaml leads to {id}");
        Ok(())
    }

    pub async fn make_home(&self) -> Result<()> {
        self.check_is_home().await?;
        files::write_json(&self.home, &Home { version: FORMAT_VERSION, project: self.id().await? })
    }

    pub fn tag(&self) -> String {
        format!("garboard-cluster={}", self.cluster_id)
    }

    pub fn name(&self, part: &str) -> String {
        format!("{}-{part}", self.infra_id)
    }

    /// For what can have no tag.
    pub fn unique_name(&self, part: &str) -> String {
        format!("{}-{}", self.name(part), self.cluster_id)
    }

    pub fn is_unique_name(&self, name: &str) -> bool {
        name.starts_with(&self.infra_id) && name.ends_with(&self.cluster_id)
    }

    /// Nothing if it is not the cluster's. Neutron takes a tag only in a second call, so the description has it from the first.
    pub fn part_of<'a, K: Kind>(&self, found: &'a Found<K>) -> Option<&'a str> {
        let described = found
            .description
            .as_deref()
            .and_then(|it| it.strip_suffix(&self.tag())?.strip_suffix(" of "));
        let named = || found.name().strip_prefix(&self.name("")).unwrap_or_default();
        described.or_else(|| found.tags.contains(&self.tag()).then(named))
    }

    pub async fn list<K: Kind>(&self, request: Request<'_>) -> Result<Vec<Found<K>>> {
        self.api.list(request, &format!("{}s", K::KEY)).await
    }

    /// The project's, whoever made them.
    pub async fn all<K: Kind>(&self) -> Result<Vec<Found<K>>> {
        self.list(K::SERVICE.get(K::PATH).with("project_id", self.id().await?)).await
    }

    pub async fn owned<K: Kind>(&self) -> Result<Vec<Found<K>>> {
        Ok(self.all().await?.into_iter().filter(|it| self.part_of(it).is_some()).collect())
    }

    pub async fn find<K: Kind>(&self, part: &str) -> Result<Option<Found<K>>> {
        Ok(self.all().await?.into_iter().find(|it| self.part_of(it) == Some(part)))
    }

    pub async fn get<K: Kind>(&self, id: &str) -> Result<Found<K>> {
        self.api.read(K::SERVICE.get(format!("{}/{id}", K::PATH)), K::KEY).await
    }

    /// The cluster's resource for `part`, which is made if there is none.
    pub async fn ensure<K: Kind>(&self, part: &str, mut fields: Value) -> Result<Found<K>> {
        fields["description"] = format!("{part} of {}", self.tag()).into();
        let create = || self.api.read(K::SERVICE.post(K::PATH, json!({K::KEY: fields})), K::KEY);
        let found: Found<K> =
            self.attempts.once(&format!("{}-{part}", K::KEY), || self.find(part), create).await?;
        if K::SERVICE == Service::Network && !found.tags.contains(&self.tag()) {
            self.api
                .call(K::SERVICE.request(
                    Method::PUT,
                    format!("{}/tags/{}", found.path(), self.tag()),
                    Body::None,
                ))
                .await?;
        }
        Ok(found)
    }

    pub async fn delete<K: Kind>(&self, found: &Found<K>) -> Result<()> {
        self.api.delete(K::SERVICE, found.path()).await?;
        self.forget(found)
    }

    /// It has been deleted, so a new one need not wait for it to show.
    pub fn forget<K: Kind>(&self, found: &Found<K>) -> Result<()> {
        self.attempts.forget(&format!("{}-{}", K::KEY, self.part_of(found).unwrap_or_default()))
    }
}
