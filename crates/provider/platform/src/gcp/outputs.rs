//! What the installer has made, as the cluster's own control plane needs to know it. It lies in the bucket.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use garboard_api::ClusterSpec;
use garboard_provider::Instance;
use garboard_sys::files;
use serde::{Deserialize, Serialize};

use super::api::Body;
use super::project::Project;
use super::resources::balancers::Balancer;
use super::resources::bucket::Bucket;
use super::resources::instances::Launch;
use crate::cloud::firewall::may_serve;

const KEY: &str = "outputs.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    version: u32,
    pub launch: Launch,
    /// The cluster's own.
    pub balancers: Vec<Balancer>,
    /// That of the balancer which the installer reaches.
    pub relay: Ipv4Addr,
}

impl Outputs {
    pub fn new(launch: Launch, balancers: Vec<Balancer>, relay: Ipv4Addr) -> Self {
        Self { version: FORMAT_VERSION, launch, balancers, relay }
    }

    pub async fn load(project: &Project) -> Result<Self> {
        let json = Bucket(project)
            .get(KEY)
            .await?
            .context("the cluster's infrastructure is not whole: run `garboard create cluster`")?;
        files::parse_versioned(json.as_bytes(), FORMAT_VERSION, KEY)
    }

    pub async fn save(&self, project: &Project) -> Result<()> {
        Bucket(project).put(KEY, Body::Text(serde_json::to_string(self)?)).await
    }

    pub fn is_internal(&self) -> bool {
        self.balancers.iter().all(|it| it.is_internal)
    }

    /// Puts each host behind the ports that it may serve.
    pub async fn register(
        &self,
        project: &Project,
        cluster: &ClusterSpec,
        hosts: &[&Instance],
    ) -> Result<()> {
        let each = self.balancers.iter().flat_map(Balancer::listeners).map(|listener| async move {
            let serving: Vec<_> = hosts
                .iter()
                .copied()
                .filter(|it| may_serve(cluster, &it.member, listener.port))
                .collect();
            listener.add(project, &self.launch.network, &serving).await
        });
        try_join_all(each.collect::<Vec<_>>()).await.map(drop)
    }
}
