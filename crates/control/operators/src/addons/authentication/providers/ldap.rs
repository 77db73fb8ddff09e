//! A directory: the user's entry is searched for, and then bound as.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kube::Client;
use ldap3::{LdapConnAsync, LdapConnSettings, Scope, SearchEntry, get_url_params, ldap_escape};
use url::Url;

use super::references;
use crate::addons::authentication::objects::{Attributes, Ldap};
use crate::addons::authentication::users::Identity;

const INVALID_CREDENTIALS: u32 = 49;

pub async fn verify(
    client: &Client,
    settings: &Ldap,
    name: &str,
    password: &str,
) -> Result<Option<Identity>> {
    // With no password a bind is anonymous, and succeeds.
    if password.is_empty() {
        return Ok(None);
    }
    let url = Url::parse(&settings.url)?;
    let search = get_url_params(&url)?;
    let attribute = search.attrs.first().filter(|it| **it != "*").unwrap_or(&"uid");
    let filter = if search.filter.starts_with('(') {
        search.filter.to_string()
    } else {
        format!("({})", search.filter)
    };
    let filter = format!("(&{filter}({attribute}={}))", ldap_escape(name));
    let Attributes { id, preferred_username, name: full_name, email, groups } =
        &settings.attributes;
    let wanted: Vec<_> = [id, preferred_username, full_name, email, groups]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();

    let mut directory = connect(client, settings, &url).await?;
    let (found, _) =
        directory.search(&search.base, search.scope, &filter, wanted).await?.success()?;
    let mut found: Vec<_> =
        found.into_iter().filter(|it| !it.is_ref()).map(SearchEntry::construct).collect();
    ensure!(found.len() < 2, "{} entries have that {attribute}", found.len());
    let Some(entry) = found.pop() else { return Ok(None) };
    let bound = directory.simple_bind(&entry.dn, password).await?;
    if bound.rc == INVALID_CREDENTIALS {
        return Ok(None);
    }
    bound.success()?;
    identity(&entry, &settings.attributes).map(Some)
}

pub async fn check(client: &Client, settings: &Ldap) -> Result<()> {
    let url = Url::parse(&settings.url)?;
    let base = get_url_params(&url)?.base;
    let mut directory = connect(client, settings, &url).await?;
    let found = directory.search(&base, Scope::Base, "(objectClass=*)", ["1.1"]).await?;
    found.success().map(drop).with_context(|| format!("cannot search {base}"))
}

async fn connect(client: &Client, settings: &Ldap, url: &Url) -> Result<ldap3::Ldap> {
    let mut options = LdapConnSettings::new();
    if !settings.insecure || url.scheme() == "ldaps" {
        let tls = Arc::new(references::trust(client, &settings.ca).await?);
        options = options.set_config(tls).set_starttls(url.scheme() == "ldap");
    }
    let connected = LdapConnAsync::from_url_with_settings(options, url).await;
    let (connection, mut directory) =
        connected.with_context(|| format!("cannot connect to {}", url.authority()))?;
    tokio::spawn(connection.drive());
    if !settings.bind_dn.is_empty() {
        let password = references::secret(client, &settings.bind_password, "bindPassword").await?;
        let bound = directory.simple_bind(&settings.bind_dn, &password).await?;
        bound.success().with_context(|| format!("cannot bind as {}", settings.bind_dn))?;
    }
    Ok(directory)
}

fn identity(entry: &SearchEntry, attributes: &Attributes) -> Result<Identity> {
    let values_of = |name: &str| {
        if name.eq_ignore_ascii_case("dn") {
            return vec![entry.dn.clone()];
        }
        let text = entry
            .attrs
            .iter()
            .filter(|(key, _)| key.eq_ignore_ascii_case(name))
            .flat_map(|(_, values)| values.clone());
        let binary = entry
            .bin_attrs
            .iter()
            .filter(|(key, _)| key.eq_ignore_ascii_case(name))
            .flat_map(|(_, values)| values.iter().map(hex::encode));
        text.chain(binary).collect()
    };
    let id = match &attributes.id[..] {
        [] => entry.dn.clone(),
        names => names
            .iter()
            .flat_map(|name| values_of(name))
            .next()
            .context("the entry has none of attributes.id")?,
    };
    Ok(Identity::read(id, attributes, values_of))
}
