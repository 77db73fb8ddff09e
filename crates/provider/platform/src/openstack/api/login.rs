//! Who signs in to which cloud, and what Keystone then says.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use garboard_config::Secret;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::service::Service;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Site {
    /// Keystone's, with its `/v3`.
    pub url: String,
    /// PEM.
    pub ca: Option<String>,
    pub region: Option<String>,
    pub interface: String,
}

/// A user, a project or a domain, as Keystone takes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reference {
    Id {
        id: String,
    },
    Name {
        name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        domain: Option<Box<Reference>>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Login {
    Password { user: Reference, password: Secret, project: Reference },
    Credential { id: String, secret: Secret },
    NamedCredential { name: String, user: Reference, secret: Secret },
}

impl Login {
    pub fn request(&self) -> Value {
        let (method, proof, scope) = match self {
            Self::Password { user, password, project } => {
                let mut user = json!(user);
                user["password"] = json!(password);
                ("password", json!({"user": user}), Some(json!({"project": project})))
            }
            Self::Credential { id, secret } => {
                ("application_credential", json!({"id": id, "secret": secret}), None)
            }
            Self::NamedCredential { name, user, secret } => (
                "application_credential",
                json!({"name": name, "user": user, "secret": secret}),
                None,
            ),
        };
        let mut auth = json!({"identity": {"methods": [method], method: proof}});
        if let Some(scope) = scope {
            auth["scope"] = scope;
        }
        json!({"auth": auth})
    }
}

/// What a token is good for.
#[derive(Deserialize)]
pub struct Grant {
    pub expires_at: Timestamp,
    pub user: Named,
    pub project: Named,
    pub roles: Vec<Named>,
    application_credential: Option<Credential>,
    catalog: Vec<Entry>,
}

#[derive(Deserialize)]
pub struct Named {
    pub id: String,
    pub name: String,
}

#[derive(Deserialize)]
struct Credential {
    restricted: bool,
}

#[derive(Deserialize)]
struct Entry {
    r#type: String,
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    interface: String,
    region_id: Option<String>,
    url: String,
}

impl Grant {
    pub fn may_make_credentials(&self) -> bool {
        self.application_credential.as_ref().is_none_or(|it| !it.restricted)
    }

    fn endpoints<'a>(
        &'a self,
        site: &'a Site,
        service: Service,
    ) -> impl Iterator<Item = &'a Endpoint> {
        let entries =
            self.catalog.iter().filter(move |it| service.types().contains(&it.r#type.as_str()));
        entries.flat_map(|it| &it.endpoints).filter(|it| it.interface == site.interface)
    }

    /// The one that was asked for, or else the only one that has Nova.
    pub fn region(&self, site: &Site) -> Result<String> {
        let regions = self
            .endpoints(site, Service::Compute)
            .map(|it| it.region_id.as_deref().unwrap_or_default());
        let regions = Vec::from_iter(BTreeSet::from_iter(regions));
        match (site.region.as_deref(), &regions[..]) {
            (_, []) => bail!("the catalogue has no {} endpoint for compute", site.interface),
            (Some(region), all) if all.contains(&region) => Ok(region.into()),
            (None, [only]) => Ok(only.to_string()),
            (_, all) => bail!("region_name must be one of the cloud's regions: {}", all.join(", ")),
        }
    }

    /// With its version. Nothing if the region lacks the service.
    pub fn url(&self, site: &Site, service: Service) -> Result<Option<String>> {
        if service == Service::Identity {
            return Ok(Some(site.url.clone()));
        }
        let region = self.region(site)?;
        let found = self
            .endpoints(site, service)
            .find(|it| it.region_id.as_ref().is_none_or(|it| *it == region));
        Ok(found.map(|it| service.versioned(&it.url)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_is_found_by_region_and_interface() {
        let at = |interface, region, url| json!({"interface": interface, "region_id": region, "url": url});
        let named = json!({"id": "1", "name": "one"});
        let grant: Grant = serde_json::from_value(json!({
            "expires_at": "2027-01-01T00:00:00.000000Z", "user": named, "project": named, "roles": [],
            "catalog": [
                {"type": "compute", "endpoints": [at("public", "east", "https://e.test/v2.1"), at("public", "west", "https://w.test")]},
                {"type": "volumev3", "endpoints": [at("internal", "west", "http://i.test/v3/1"), at("public", "west", "https://v.test/v3/1")]},
            ],
        }))
        .unwrap();
        let site = |region: Option<&str>| Site {
            url: String::new(),
            ca: None,
            region: region.map(Into::into),
            interface: "public".into(),
        };
        let url = |region, service| grant.url(&site(Some(region)), service).unwrap();
        assert_eq!(url("west", Service::Compute).unwrap(), "https://w.test/v2.1");
        assert_eq!(url("west", Service::Volume).unwrap(), "https://v.test/v3/1");
        assert_eq!(url("east", Service::Volume), None);
        for region in [None, Some("north")] {
            assert!(grant.region(&site(region)).unwrap_err().to_string().ends_with("east, west"));
        }
    }
}
