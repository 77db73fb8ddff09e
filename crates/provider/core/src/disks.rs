//! Disks that outlive a machine, and move between those of one zone.

use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;

#[derive(Clone, Debug, PartialEq)]
pub struct Disk {
    /// That of its PersistentVolume.
    pub name: String,
    pub id: String,
    pub zone: String,
    /// Where a node finds it once it is attached.
    pub device: PathBuf,
    /// An [`Instance`](crate::Instance)'s id ends in this.
    pub attached_to: Option<String>,
    /// It is being made, attached or detached.
    pub is_busy: bool,
}

pub struct DiskOrder<'a> {
    pub name: &'a str,
    pub zone: &'a str,
    pub size_gib: u64,
}

#[async_trait]
pub trait Disks: Send + Sync {
    async fn list(&self) -> Result<Vec<Disk>>;

    async fn create(&self, order: &DiskOrder<'_>) -> Result<Disk>;

    /// `instance` is a Node's `providerID`.
    async fn attach(&self, disk: &Disk, instance: &str) -> Result<()>;

    async fn detach(&self, disk: &Disk) -> Result<()>;

    async fn delete(&self, id: &str) -> Result<()>;
}
