//! What a provider's settings name in `openshift-config`.

use anyhow::{Context, Result};
use garboard_cluster::promptly;
use garboard_pki::trust;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, Client};
use rustls::ClientConfig;

use crate::addons::authentication::objects::{CONFIG_NAMESPACE, Reference};
use crate::framework::secrets::text_of;

pub async fn secret(client: &Client, Reference { name }: &Reference, key: &str) -> Result<String> {
    let secret =
        promptly(Api::<Secret>::namespaced(client.clone(), CONFIG_NAMESPACE).get_opt(name)).await?;
    let secret = secret.with_context(|| format!("there is no Secret {CONFIG_NAMESPACE}/{name}"))?;
    let text = text_of(&secret, key)
        .with_context(|| format!("the Secret {CONFIG_NAMESPACE}/{name} has no key {key}"))?;
    // One that was made from a file has the editor's marks.
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}

pub async fn trust(client: &Client, Reference { name }: &Reference) -> Result<ClientConfig> {
    if name.is_empty() {
        return trust::client(None);
    }
    let map =
        promptly(Api::<ConfigMap>::namespaced(client.clone(), CONFIG_NAMESPACE).get_opt(name))
            .await?;
    let bundle = map.and_then(|map| map.data?.remove("ca.crt"));
    let bundle = bundle.with_context(|| {
        format!("there is no ConfigMap {CONFIG_NAMESPACE}/{name} with the key ca.crt")
    })?;
    trust::client(Some(bundle.trim_start_matches('\u{feff}')))
}
