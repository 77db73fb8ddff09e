//! What the installer has made, as the cluster's own control plane needs to know it. It lies in the bucket, so that
//! a cluster with no way to IAM or Route 53 can still make machines.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use garboard_api::{ClusterSpec, Member};
use garboard_provider::Instance;
use garboard_sys::files;
use serde::{Deserialize, Serialize};

use super::account::Account;
use super::resources::balancers::change_targets;
use super::resources::bucket::{Bucket, OUTPUTS};
use super::resources::instances::{self, Launch};
use crate::cloud::firewall::may_serve;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    version: u32,
    pub launch: Launch,
    pub is_internal: bool,
    /// The name of the balancer that the installer reaches.
    pub relay: String,
    /// Those of the cluster's own balancers: each one's port, and its ARN.
    pub target_groups: Vec<(u16, String)>,
}

impl Outputs {
    pub fn new(
        launch: Launch,
        is_internal: bool,
        relay: String,
        target_groups: Vec<(u16, String)>,
    ) -> Self {
        Self { version: FORMAT_VERSION, launch, is_internal, relay, target_groups }
    }

    pub async fn load(account: &Account) -> Result<Self> {
        let json = Bucket(account).get(OUTPUTS).await?;
        let json = json
            .context("the cluster's infrastructure is not whole: run `garboard create cluster`")?;
        files::parse_versioned(json.as_bytes(), FORMAT_VERSION, OUTPUTS)
    }

    pub async fn save(&self, account: &Account) -> Result<()> {
        Bucket(account).put(OUTPUTS, serde_json::to_string(self)?).await
    }

    /// Puts each host behind the ports that it may serve.
    pub async fn register(
        &self,
        account: &Account,
        cluster: &ClusterSpec,
        hosts: &[&Member],
    ) -> Result<()> {
        let each = self.target_groups.iter().map(|(port, group)| {
            let serves = |host: &&&Member| may_serve(cluster, host, *port);
            let addresses: Vec<Ipv4Addr> =
                hosts.iter().filter(serves).map(|host| host.address).collect();
            async move { change_targets(account, "RegisterTargets", group, &addresses).await }
        });
        try_join_all(each.collect::<Vec<_>>()).await.map(drop)
    }

    /// The instance goes last, for only it tells what else there was.
    pub async fn remove(&self, account: &Account, instance: &Instance) -> Result<()> {
        self.deregister(account, instance.member.address).await?;
        self.launch.delete_seed(account, instance).await?;
        instances::terminate(account, instances::id_of(&instance.id)).await
    }

    pub async fn deregister(&self, account: &Account, address: Ipv4Addr) -> Result<()> {
        let addresses = &[address];
        let each = self
            .target_groups
            .iter()
            .map(|(_, group)| change_targets(account, "DeregisterTargets", group, addresses));
        try_join_all(each.collect::<Vec<_>>()).await.map(drop)
    }
}
