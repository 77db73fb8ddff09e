//! The identity providers. Each reads its settings afresh, so a change takes effect at the next sign-in.

pub mod htpasswd;
mod ldap;
pub mod open_id;
mod references;

use std::time::Duration;

use anyhow::{Context, Result};
use kube::Client;

use super::objects::{Provider, ProviderKind};
use super::users::Identity;

const TIMEOUT: Duration = Duration::from_secs(15);

/// Nothing for a name that the provider does not know, or a wrong password.
pub async fn verify(
    client: &Client,
    provider: &Provider,
    name: &str,
    password: &str,
) -> Result<Option<Identity>> {
    let attempt = async {
        match &provider.kind {
            ProviderKind::Htpasswd { htpasswd } => {
                htpasswd::verify(client, htpasswd, name, password).await
            }
            ProviderKind::Ldap { ldap } => ldap::verify(client, ldap, name, password).await,
            ProviderKind::OpenId { .. } => Ok(None),
        }
    };
    tokio::time::timeout(TIMEOUT, attempt).await.ok().context("it does not answer")?
}

/// Goes as far as it can with no one's password.
pub async fn check(client: &Client, provider: &Provider) -> Result<()> {
    let attempt = async {
        match &provider.kind {
            ProviderKind::Htpasswd { htpasswd } => htpasswd::check(client, htpasswd).await,
            ProviderKind::Ldap { ldap } => ldap::check(client, ldap).await,
            ProviderKind::OpenId { open_id } => {
                open_id::Discovered::fetch(client, open_id).await.map(drop)
            }
        }
    };
    tokio::time::timeout(TIMEOUT, attempt).await.ok().context("it does not answer")?
}
