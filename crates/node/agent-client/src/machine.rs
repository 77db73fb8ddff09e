//! The calls that change a node's files, units and volumes.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use garboard_api::agent::{MachineStatus, RenderedConfig, Verdict, routes};
use http::Method;

use crate::Agent;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Each call can be repeated.
impl Agent {
    pub async fn machine_status(&self) -> Result<MachineStatus> {
        self.call(Method::GET, routes::MACHINE_CONFIG, &(), TIMEOUT).await
    }

    /// Returns once the change has begun.
    pub async fn apply_machine_config(&self, config: &RenderedConfig) -> Result<MachineStatus> {
        self.call(Method::PUT, routes::MACHINE_CONFIG, config, TIMEOUT).await
    }

    pub async fn judge_machine_config(&self, verdict: &Verdict) -> Result<MachineStatus> {
        self.call(Method::POST, routes::MACHINE_CONFIG_VERDICT, verdict, TIMEOUT).await
    }

    pub async fn forget_machine_config_failure(&self) -> Result<MachineStatus> {
        self.call(Method::DELETE, routes::MACHINE_CONFIG_FAILURE, &(), TIMEOUT).await
    }

    /// Returns the volume's directory.
    pub async fn create_volume(&self, name: &str) -> Result<PathBuf> {
        self.call(Method::PUT, routes::VOLUMES, &name, TIMEOUT).await
    }

    /// The names of the volumes that hold any file.
    pub async fn volumes(&self) -> Result<Vec<String>> {
        self.call(Method::GET, routes::VOLUMES, &(), TIMEOUT).await
    }

    pub async fn disk_is_in_use(&self, device: &std::path::Path) -> Result<bool> {
        self.call(Method::POST, routes::DISK_IN_USE, &device, TIMEOUT).await
    }

    pub async fn delete_volume(&self, name: &str) -> Result<()> {
        self.call(Method::DELETE, routes::VOLUMES, &name, TIMEOUT).await
    }
}
