//! Tokens, and the codes that buy them. Each is a Secret that is named by its hash, so any host can check it and none
//! can tell it.

use std::time::Duration;

use anyhow::Result;
use base64::prelude::*;
use garboard_cluster::promptly;
use garboard_pki::random_text;
use garboard_sys::files;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ListParams, ObjectMeta};
use kube::{Api, Client, ResourceExt};
use serde::{Deserialize, Serialize};

use super::objects::NAMESPACE;
use super::request::AuthorizationRequest;
use super::users::Holder;
use crate::framework::secrets::text_of;

const FORMAT_VERSION: u32 = 1;
const KEY: &str = "grant";
/// As in OpenShift, of both a token and its name.
const PREFIX: &str = "sha256~";

#[derive(Clone, Copy, PartialEq)]
pub enum GrantKind {
    Code,
    Token,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    version: u32,
    pub holder: Holder,
    pub request: AuthorizationRequest,
    pub created: Timestamp,
    pub expires: Timestamp,
}

/// SHA-256, in hexadecimal.
#[derive(Clone)]
pub struct Hash(String);

impl Hash {
    pub fn of(secret: &str) -> Option<Self> {
        Some(Self(files::digest(secret.strip_prefix(PREFIX)?)))
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Some(Self(hex::encode(BASE64_URL_SAFE_NO_PAD.decode(name.strip_prefix(PREFIX)?).ok()?)))
    }

    /// As `oc logout` works it out.
    pub fn name(&self) -> String {
        format!(
            "{PREFIX}{}",
            BASE64_URL_SAFE_NO_PAD.encode(hex::decode(&self.0).unwrap_or_default())
        )
    }
}

pub struct Grants {
    api: Api<Secret>,
    prefix: &'static str,
}

impl Grants {
    pub fn new(client: &Client, kind: GrantKind) -> Self {
        let prefix = if kind == GrantKind::Code { "code-" } else { "token-" };
        Self { api: Api::namespaced(client.clone(), NAMESPACE), prefix }
    }

    /// Returns the secret, which is kept nowhere.
    pub async fn issue(
        &self,
        holder: Holder,
        request: AuthorizationRequest,
        lifetime: Duration,
    ) -> Result<String> {
        let (random, now) = (random_text()?, Timestamp::from_second(Timestamp::now().as_second())?);
        let grant = Grant {
            version: FORMAT_VERSION,
            holder,
            request,
            created: now,
            expires: now + lifetime,
        };
        let secret = Secret {
            metadata: ObjectMeta {
                name: Some(self.name(&Hash(files::digest(&random)))),
                ..ObjectMeta::default()
            },
            string_data: Some([(KEY.into(), serde_json::to_string(&grant)?)].into()),
            ..Secret::default()
        };
        promptly(self.api.create(&Default::default(), &secret)).await?;
        Ok(format!("{PREFIX}{random}"))
    }

    /// Nothing if it has expired.
    pub async fn get(&self, hash: &Hash) -> Result<Option<Grant>> {
        let secret = promptly(self.api.get_opt(&self.name(hash))).await?;
        Ok(secret.as_ref().and_then(grant_in).filter(|grant| grant.expires > Timestamp::now()))
    }

    /// Of two callers at once, only one is told true.
    pub async fn revoke(&self, hash: &Hash) -> Result<bool> {
        let deletion = async {
            match self.api.delete(&self.name(hash), &Default::default()).await {
                Err(kube::Error::Api(status)) if status.is_not_found() => Ok(false),
                outcome => outcome.map(|_| true),
            }
        };
        promptly(deletion).await
    }

    /// Expired ones too.
    pub async fn list(&self) -> Result<Vec<(Hash, Grant)>> {
        let entry = |secret: Secret| {
            Some((Hash(secret.name_any().strip_prefix(self.prefix)?.into()), grant_in(&secret)?))
        };
        Ok(promptly(self.api.list(&ListParams::default()))
            .await?
            .into_iter()
            .filter_map(entry)
            .collect())
    }

    pub async fn delete_expired(&self) -> Result<()> {
        for (hash, grant) in self.list().await? {
            if grant.expires < Timestamp::now() {
                self.revoke(&hash).await?;
            }
        }
        Ok(())
    }

    fn name(&self, hash: &Hash) -> String {
        format!("{}{}", self.prefix, hash.0)
    }
}

fn grant_in(secret: &Secret) -> Option<Grant> {
    files::parse_versioned(text_of(secret, KEY)?.as_bytes(), FORMAT_VERSION, KEY).ok()
}
