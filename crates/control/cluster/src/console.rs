//! The console's address, where `oc whoami --show-console` looks for it.

use anyhow::Result;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};
use serde_json::json;

pub const CONFIG_MAP: &str = "console-public";

pub fn config_maps(client: &Client) -> Api<ConfigMap> {
    Api::namespaced(client.clone(), "openshift-config-managed")
}

/// `login` is where people sign in, as `host:port`.
pub fn url(login: &str) -> String {
    format!("https://{login}/console/")
}

pub async fn publish(client: &Client, url: &str) -> Result<()> {
    crate::apply(&config_maps(client), CONFIG_MAP, json!({"data": {"consoleURL": url}})).await?;
    Ok(())
}
