//! `clouds.yaml` and `secure.yaml`, found and read as the `openstack` client does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use garboard_config::Secret;
use serde::Deserialize;

use super::login::{Login, Reference, Site};
use super::service::Service;

#[derive(Default, Deserialize)]
struct File {
    clouds: Option<BTreeMap<String, Option<Entry>>>,
}

/// Other programs keep their own settings here too, so any key that changes nothing for Garboard is passed over.
#[derive(Default, Deserialize)]
struct Entry {
    auth: Option<BTreeMap<String, Option<String>>>,
    #[serde(alias = "auth-type")]
    auth_type: Option<String>,
    #[serde(alias = "region-name")]
    region_name: Option<String>,
    #[serde(alias = "endpoint_type")]
    interface: Option<String>,
    cacert: Option<String>,
    verify: Option<bool>,
    insecure: Option<bool>,
    cert: Option<String>,
    compute_endpoint_override: Option<String>,
    network_endpoint_override: Option<String>,
    image_endpoint_override: Option<String>,
    block_storage_endpoint_override: Option<String>,
    load_balancer_endpoint_override: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|it| !it.is_empty())
}

pub fn load(cloud: Option<&str>, region: Option<&str>) -> Result<(Site, Login)> {
    let cloud = cloud.map(String::from).or_else(|| variable("OS_CLOUD"));
    let cloud = cloud
        .context("name an entry of clouds.yaml in platform.openstack.cloud, or in OS_CLOUD")?;
    let main = find("clouds", "OS_CLIENT_CONFIG_FILE");
    let main = main.context("there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack, and OS_CLIENT_CONFIG_FILE is not set")?;
    let mut entries = read(&main)?;
    let known = Vec::from_iter(entries.keys().cloned()).join(", ");
    let entry = entries
        .remove(&cloud)
        .with_context(|| format!("{} has no cloud {cloud}, but only: [{known}]", main.display()))?;
    let secure = find("secure", "OS_CLIENT_SECURE_FILE").map(|path| read(&path)).transpose()?;
    let mut entry = secure.and_then(|mut it| it.remove(&cloud)).unwrap_or_default().or(entry);
    entry.region_name = region.map(String::from).or(entry.region_name);
    let ca = entry
        .cacert
        .take()
        .filter(|it| !it.is_empty())
        .or_else(|| variable("OS_CACERT"))
        .map(|path| read_ca(&path));
    let settled = entry.settle(ca.transpose()?, variable("OS_PASSWORD"));
    settled.with_context(|| format!("the cloud {cloud} of {} cannot be used", main.display()))
}

fn find(stem: &str, chosen_by: &str) -> Option<PathBuf> {
    let home = variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")? + "/.config"));
    let folders =
        [Some(".".into()), home.map(|it| it + "/openstack"), Some("/etc/openstack".into())];
    let in_folder = |folder: String| {
        ["yaml", "yml", "json"].map(|ending| PathBuf::from(format!("{folder}/{stem}.{ending}")))
    };
    variable(chosen_by)
        .map(PathBuf::from)
        .or_else(|| folders.into_iter().flatten().flat_map(in_folder).find(|it| it.exists()))
}

fn read(path: &Path) -> Result<BTreeMap<String, Entry>> {
    let read = || parse(&std::fs::read(path)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn parse(bytes: &[u8]) -> Result<BTreeMap<String, Entry>> {
    // This follows a byte order mark.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed, "it is not UTF-8 text");
    // The parser's own words could quote a password.
    let file: Option<File> =
        serde_saphyr::from_str(&text).map_err(|error| match error.location() {
            Some(place) => anyhow!("line {} is not YAML of the expected shape", place.line()),
            None => anyhow!("it is not YAML of the expected shape"),
        })?;
    let entries = file.unwrap_or_default().clouds.into_iter().flatten();
    Ok(entries.map(|(name, entry)| (name, entry.unwrap_or_default())).collect())
}

fn read_ca(path: &str) -> Result<String> {
    let at_home =
        path.strip_prefix("~/").and_then(|rest| Some(format!("{}/{rest}", variable("HOME")?)));
    let pem = std::fs::read_to_string(at_home.as_deref().unwrap_or(path))
        .with_context(|| format!("cannot read the cacert {path}"))?;
    ensure!(pem.contains("BEGIN CERTIFICATE"), "the cacert {path} has no certificate in PEM");
    // Servers are given this text.
    ensure!(
        !pem.contains("PRIVATE KEY"),
        "the cacert {path} has a private key: keep only certificates in it"
    );
    Ok(pem)
}

impl Entry {
    fn or(self, other: Self) -> Self {
        let auth =
            other.auth.into_iter().chain(self.auth).flatten().filter(|(_, value)| value.is_some());
        Self {
            auth: Some(
                auth.map(|(key, value)| {
                    (key.replace('-', "_").replace("tenant", "project"), value)
                })
                .collect(),
            ),
            auth_type: self.auth_type.or(other.auth_type),
            region_name: self.region_name.or(other.region_name),
            interface: self.interface.or(other.interface),
            cacert: self.cacert.or(other.cacert),
            verify: self.verify.or(other.verify),
            insecure: self.insecure.or(other.insecure),
            cert: self.cert.or(other.cert),
            ..other
        }
    }

    fn auth(&self, key: &str) -> Option<String> {
        self.auth.as_ref()?.get(key)?.clone().filter(|it| !it.is_empty())
    }

    fn required(&self, key: &str) -> Result<String> {
        self.auth(key).with_context(|| format!("it has no auth.{key}"))
    }

    fn settle(self, ca: Option<String>, password: Option<String>) -> Result<(Site, Login)> {
        ensure!(
            self.verify != Some(false) && self.insecure != Some(true),
            "Garboard always verifies certificates: replace verify or insecure with a cacert"
        );
        let unsupported = [
            ("cert", &self.cert),
            ("compute_endpoint_override", &self.compute_endpoint_override),
            ("network_endpoint_override", &self.network_endpoint_override),
            ("image_endpoint_override", &self.image_endpoint_override),
            ("block_storage_endpoint_override", &self.block_storage_endpoint_override),
            ("load_balancer_endpoint_override", &self.load_balancer_endpoint_override),
        ];
        if let Some((key, _)) = unsupported.iter().find(|(_, value)| value.is_some()) {
            bail!("Garboard does not support {key}");
        }
        let url = self.required("auth_url")?;
        let is_web = reqwest::Url::parse(&url)
            .is_ok_and(|it| matches!(it.scheme(), "http" | "https") && it.username().is_empty());
        ensure!(is_web, "auth.auth_url is not an http or https URL");
        ensure!(
            !url.trim_end_matches('/').ends_with("/v2.0"),
            "auth.auth_url must be that of Keystone's version 3"
        );
        let login = self.login(password)?;
        let site = Site {
            url: Service::Identity.versioned(&url),
            ca,
            region: self.region_name.filter(|it| !it.is_empty()),
            interface: self.interface.as_deref().unwrap_or("public").trim_end_matches("URL").into(),
        };
        Ok((site, login))
    }

    fn login(&self, password: Option<String>) -> Result<Login> {
        let implied = if self.auth("application_credential_secret").is_some() {
            "v3applicationcredential"
        } else {
            "password"
        };
        match self.auth_type.as_deref().unwrap_or(implied) {
            "password" | "v3password" => Ok(Login::Password {
                user: self.reference("user", "username")?,
                password: Secret(self.auth("password").or(password).context(
                    "it has no auth.password, and neither secure.yaml nor OS_PASSWORD gives one",
                )?),
                project: self.reference("project", "project_name")?,
            }),
            "v3applicationcredential" => {
                let secret = Secret(self.required("application_credential_secret")?);
                Ok(
                    match self
                        .auth("application_credential_name")
                        .filter(|_| self.auth("application_credential_id").is_none())
                    {
                        Some(name) => Login::NamedCredential {
                            name,
                            user: self.reference("user", "username")?,
                            secret,
                        },
                        None => Login::Credential {
                            id: self.required("application_credential_id")?,
                            secret,
                        },
                    },
                )
            }
            other => bail!(
                "Garboard does not support the auth_type {other}: use a password or an application credential"
            ),
        }
    }

    fn reference(&self, kind: &str, name_key: &str) -> Result<Reference> {
        if let Some(id) = self.auth(&format!("{kind}_id")) {
            return Ok(Reference::Id { id });
        }
        let domain = |prefix: &str| {
            let by_name = || {
                self.auth(&format!("{prefix}domain_name"))
                    .map(|name| Reference::Name { name, domain: None })
            };
            self.auth(&format!("{prefix}domain_id")).map(|id| Reference::Id { id }).or_else(by_name)
        };
        let domain =
            domain(&format!("{kind}_")).or_else(|| domain("")).or_else(|| domain("default_"));
        let domain = domain.unwrap_or(Reference::Id { id: "default".into() });
        Ok(Reference::Name { name: self.required(name_key)?, domain: Some(domain.into()) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settle(main: &str, secure: &str) -> Result<(Site, Login)> {
        let entry = |text: &str| {
            anyhow::Ok(
                parse(format!("clouds:\n  demo: {text}\n").as_bytes())?.remove("demo").unwrap(),
            )
        };
        entry(secure)?.or(entry(main)?).settle(None, None)
    }

    #[test]
    fn a_password_of_digits_comes_whole_from_the_secure_file() {
        let main = "{auth: {auth_url: 'https://id.test:5000/', username: ann, project_id: 0012, user_domain_name: Staff}, identity_api_version: 3}";
        let (site, login) = settle(main, "{auth: {password: 007e1}}").unwrap();
        assert_eq!(site.url, "https://id.test:5000/v3");
        let user = json!({"name": "ann", "domain": {"name": "Staff"}, "password": "007e1"});
        let identity = json!({"methods": ["password"], "password": {"user": user}});
        assert_eq!(
            login.request(),
            json!({"auth": {"identity": identity, "scope": {"project": {"id": "0012"}}}})
        );
    }

    #[test]
    fn what_cannot_be_honoured_is_named_and_no_secret_is() {
        let auth = "auth: {auth_url: 'https://id.test', application_credential_id: a, application_credential_secret: hush}";
        assert!(settle(&format!("{{{auth}}}"), "").is_ok());
        for (more, expected) in [
            ("verify: false", "always verifies"),
            ("auth_type: v3oidcpassword", "auth_type v3oidcpassword"),
            ("auth_type: password", "no auth.username"),
            ("image_endpoint_override: x", "image_endpoint_override"),
            ("verify: hush", "line 2"),
        ] {
            let error = format!("{:#}", settle(&format!("{{{auth}, {more}}}"), "").unwrap_err());
            assert!(error.contains(expected) && !error.contains("hush"), "{error}");
        }
    }
}
