//! Machines that become hosts.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use garboard_api::{ClusterSpec, HostBundle, Member};
use ipnet::Ipv4Net;

/// The label of an instance that the provider may take back at any time.
pub const INTERRUPTIBLE: &str = "machine.openshift.io/interruptible-instance";

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub member: Member,
    /// As a Node's `providerID`.
    pub id: String,
    /// In the provider's words, why it is not running or starting.
    pub stopped: Option<String>,
    /// For its Node and its Machine: its zone and its type.
    pub labels: BTreeMap<String, String>,
}

pub struct MachineOrder<'a> {
    pub cluster: &'a ClusterSpec,
    pub name: &'a str,
    pub pool: &'a str,
    pub pod_subnet: Ipv4Net,
    /// A Machine's `providerSpec.value`, or null. A field that is not honoured is refused.
    pub settings: &'a serde_json::Value,
}

#[async_trait]
pub trait Machines: Send + Sync {
    /// All of the cluster's, however they were made. A new one may be missing for some seconds.
    async fn list(&self) -> Result<Vec<Instance>>;

    /// Makes a worker, which then waits for its bundle.
    async fn create(&self, order: &MachineOrder<'_>) -> Result<Instance>;

    /// Puts the bundle where that instance alone can take it.
    async fn admit(&self, instance: &Instance, bundle: &HostBundle) -> Result<()>;

    /// Called again and again until the instance has joined. It must not wait.
    fn assist(&self, _instance: &Instance, _cluster: &ClusterSpec) {}

    /// The instance has joined, so its bundle can be had no more.
    async fn seal(&self, _instance: &Instance) -> Result<()> {
        Ok(())
    }

    /// Removes whatever is left of the host, with its own disk.
    async fn delete(&self, name: &str) -> Result<()>;
}
