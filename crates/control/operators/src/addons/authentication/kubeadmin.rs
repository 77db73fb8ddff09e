//! The first administrator, whose password's hash is in a Secret, as in OpenShift.

use anyhow::Result;
use garboard_cluster::{apply, promptly};
use garboard_sys::files;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, Client};
use serde_json::json;

use super::objects::NAMESPACE;
use super::users::Holder;
use crate::framework::secrets::text_of;

pub const LOGIN: &str = "kubeadmin";
pub const USER: &str = "kube:admin";
pub const GROUP: &str = "system:cluster-admins";

/// Nothing once the Secret is deleted.
pub async fn hash(client: &Client) -> Result<Option<String>> {
    let secret = promptly(secrets(client).get_opt(LOGIN)).await?;
    Ok(secret.and_then(|secret| text_of(&secret, LOGIN)))
}

/// A new password ends the tokens of the old one.
pub fn holder(hash: &str) -> Holder {
    Holder { name: USER.into(), uid: files::digest(hash) }
}

/// Writes the Secret once for each password, and never again after it was deleted.
pub async fn issue(client: &Client, wanted: &str) -> Result<()> {
    let (records, digest) =
        (Api::<ConfigMap>::namespaced(client.clone(), NAMESPACE), files::digest(wanted));
    let issued =
        promptly(records.get_opt(LOGIN)).await?.and_then(|record| record.data?.remove("issued"));
    if issued.as_ref() == Some(&digest) {
        return Ok(());
    }
    if issued.is_none() || hash(client).await?.is_some() {
        apply(&secrets(client), LOGIN, json!({"stringData": {LOGIN: wanted}})).await?;
    }
    apply(&records, LOGIN, json!({"data": {"issued": digest}})).await.map(drop)
}

fn secrets(client: &Client) -> Api<Secret> {
    Api::namespaced(client.clone(), "kube-system")
}
