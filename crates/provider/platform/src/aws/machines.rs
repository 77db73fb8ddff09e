//! The machine API on AWS.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use garboard_api::HostBundle;
use garboard_config::{Role, Spot};
use garboard_provider::{Instance, MachineOrder, Machines};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::account::Account;
use super::outputs::Outputs;
use super::resources::bucket::Bucket;
use super::resources::instances::{self, Order};
use crate::cloud::fleet::Listing;

pub struct Fleet {
    account: Arc<Account>,
    listing: Listing,
    /// Each host's last address. One whose instance has ended by itself is still behind the balancers.
    addresses: Mutex<BTreeMap<String, Ipv4Addr>>,
}

/// The part of OpenShift's `AWSMachineProviderConfig` that may differ from the pool's settings.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Overrides {
    #[serde(rename = "apiVersion")]
    _api_version: Option<String>,
    #[serde(rename = "kind")]
    _kind: Option<String>,
    instance_type: Option<String>,
    placement: Placement,
    spot_market_options: Option<Spot>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Placement {
    availability_zone: Option<String>,
}

impl Fleet {
    pub fn new(account: Arc<Account>) -> Self {
        Self { account, listing: Listing::default(), addresses: Mutex::default() }
    }
}

#[async_trait]
impl Machines for Fleet {
    async fn list(&self) -> Result<Vec<Instance>> {
        let instances = self.listing.get(instances::list(&self.account)).await?;
        self.addresses
            .lock()
            .await
            .extend(instances.iter().map(|it| (it.member.name.clone(), it.member.address)));
        Ok(instances)
    }

    async fn create(&self, order: &MachineOrder<'_>) -> Result<Instance> {
        let overrides = Option::<Overrides>::deserialize(order.settings)
            .context("providerSpec is not supported")?;
        let (account, overrides) = (&*self.account, overrides.unwrap_or_default());
        let software = order.cluster.software()?;
        let (outputs, files) =
            tokio::try_join!(Outputs::load(account), Bucket(account).files_of(software))?;
        let files = files
            .context("the bucket lacks the cluster's release: run `garboard create cluster`")?;

        let mut pool =
            outputs.launch.pools.get(order.pool).context("its pool has no settings yet")?.clone();
        let machines = &mut pool.machines;
        overrides.instance_type.inspect(|it| machines.instance_type.clone_from(it));
        overrides.placement.availability_zone.inspect(|zone| machines.zones = vec![zone.clone()]);
        machines.spot = overrides.spot_market_options.or(machines.spot.take());
        let zones = self.listing.spread.zones_for(order.name, &machines.zones);
        let order = Order {
            name: order.name,
            role: Role::Worker,
            pod_subnet: order.pod_subnet,
            pool: &pool,
        };
        let instance = outputs.launch.run(account, &order, &files, &zones).await?;
        self.listing.forget().await;
        Ok(instance)
    }

    async fn admit(&self, instance: &Instance, bundle: &HostBundle) -> Result<()> {
        let outputs = Outputs::load(&self.account).await?;
        outputs.register(&self.account, &bundle.config.cluster, &[&instance.member]).await?;
        outputs.launch.seed(&self.account, instance, bundle).await.map(drop)
    }

    async fn seal(&self, instance: &Instance) -> Result<()> {
        Outputs::load(&self.account).await?.launch.delete_seed(&self.account, instance).await
    }

    async fn delete(&self, name: &str) -> Result<()> {
        let account = &*self.account;
        let (outputs, all) = tokio::try_join!(Outputs::load(account), instances::list(account))?;
        for instance in all.iter().filter(|it| it.member.name == name) {
            outputs.remove(account, instance).await?;
        }
        let last = self.addresses.lock().await.remove(name);
        if let Some(address) =
            last.filter(|address| all.iter().all(|it| it.member.address != *address))
        {
            outputs.deregister(account, address).await?;
        }
        self.listing.forget().await;
        Ok(())
    }
}
