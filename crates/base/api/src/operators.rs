//! What the agent hands to the operators' process.

use std::path::PathBuf;

use garboard_pki::KeyPair;
use serde::{Deserialize, Serialize};

use crate::HostConfig;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OperatorsConfig {
    pub config: HostConfig,
    pub layout: crate::Layout,
    pub agent_ca: String,
    pub agent_client: KeyPair,
    /// With its key, to sign the operators' own certificates, the router's and kube-proxy's.
    pub cluster_ca: KeyPair,
    /// Made once the process leads and has published what it saw, or finds another leading.
    pub ready_file: PathBuf,
}
