//! One cluster's share of a GCP project: how its resources are named, marked, found and made once.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use garboard_api::GcpSpec;
use garboard_sys::files;
use reqwest::Method;
use serde_json::Value;

use super::api::{ABSENT, Api, EXISTS, Request, Service, Tolerate, persist};

const LONGEST_NAME: usize = 63;

pub struct Project {
    pub api: Api,
    pub spec: GcpSpec,
    pub cluster_id: String,
}

/// A kind of Compute Engine's resources, with the name of its collection.
#[derive(Clone, Copy)]
pub enum Kind {
    Global(&'static str),
    Regional(&'static str),
    Zonal(&'static str),
}

pub const ADDRESS: Kind = Kind::Regional("addresses");
pub const BACKEND: Kind = Kind::Regional("backendServices");
pub const DISK: Kind = Kind::Zonal("disks");
pub const ENDPOINTS: Kind = Kind::Zonal("networkEndpointGroups");
pub const FIREWALL: Kind = Kind::Global("firewalls");
pub const FORWARDING: Kind = Kind::Regional("forwardingRules");
pub const HEALTH_CHECK: Kind = Kind::Regional("healthChecks");
pub const INSTANCE: Kind = Kind::Zonal("instances");
pub const NETWORK: Kind = Kind::Global("networks");
pub const PROXY: Kind = Kind::Regional("targetTcpProxies");
pub const ROUTER: Kind = Kind::Regional("routers");
pub const SUBNET: Kind = Kind::Regional("subnetworks");

/// The last part of a link or a URL.
pub fn name_of(link: &str) -> &str {
    link.rsplit('/').next().unwrap_or_default()
}

/// A call to Compute Engine about what `link` names. A `verb` that is no plain method is added to the path.
pub fn compute<'a>(verb: &str, link: &str) -> Request<'a> {
    let (parent, collection) =
        (link.rsplit_once('/').unwrap_or_default().0, link.rsplit('/').nth(1).unwrap_or_default());
    let (method, path) = match verb {
        "get" => (Method::GET, link.into()),
        "insert" => (Method::POST, parent.into()),
        "patch" => (Method::PATCH, link.into()),
        "delete" => (Method::DELETE, link.into()),
        "serialPort" => (Method::GET, format!("{link}/{verb}")),
        _ => (Method::POST, format!("{link}/{verb}")),
    };
    Request::new(
        Service::Compute,
        &format!("{collection}.{verb}"),
        method,
        format!("compute/v1/{path}"),
    )
}

impl Project {
    pub fn new(spec: GcpSpec, cluster_id: &str) -> Self {
        Self { api: Api::new(&spec.service_endpoints), spec, cluster_id: cluster_id.into() }
    }

    /// It starts with a letter, and one that would be too long ends in a digest.
    pub fn name(&self, part: &str) -> String {
        let start =
            if self.spec.infra_id.starts_with(|c: char| c.is_ascii_digit()) { "c" } else { "" };
        match format!("{start}{}-{part}", self.spec.infra_id) {
            name if name.len() <= LONGEST_NAME => name,
            name => format!("{name:.50}-{:.12}", files::digest(&name)),
        }
    }

    /// The description of all that the cluster has made. Only some kinds take labels.
    pub fn mark(&self) -> String {
        format!("Made by Garboard for the cluster {}", self.cluster_id)
    }

    pub fn owns(&self, resource: &Value) -> bool {
        resource["description"] == self.mark()
    }

    pub fn labels(&self, more: &[(&str, &str)]) -> BTreeMap<String, String> {
        let owner = (format!("kubernetes-io-cluster-{}", self.spec.infra_id), "owned".into());
        let more = more.iter().map(|(key, value)| (key.to_string(), value.to_string()));
        self.spec.user_labels.clone().into_iter().chain([owner]).chain(more).collect()
    }

    pub fn root(&self) -> String {
        format!("projects/{}", self.spec.project_id)
    }

    pub fn region(&self) -> String {
        format!("{}/regions/{}", self.root(), self.spec.region)
    }

    /// For a zonal kind, that of all zones together.
    fn collection(&self, kind: Kind) -> String {
        match kind {
            Kind::Global(name) => format!("{}/global/{name}", self.root()),
            Kind::Regional(name) => format!("{}/{name}", self.region()),
            Kind::Zonal(name) => format!("{}/aggregated/{name}", self.root()),
        }
    }

    /// Of a global or regional resource, whoever has made it.
    pub fn link(&self, kind: Kind, name: &str) -> String {
        format!("{}/{name}", self.collection(kind))
    }

    pub fn own_link(&self, kind: Kind, part: &str) -> String {
        self.link(kind, &self.name(part))
    }

    pub fn zonal_link(&self, zone: &str, collection: &str, name: &str) -> String {
        format!("{}/zones/{zone}/{collection}/{name}", self.root())
    }

    /// `filter` is in Compute Engine's own language.
    pub async fn list(&self, kind: Kind, filter: String) -> Result<Vec<Value>> {
        let (Kind::Global(name) | Kind::Regional(name) | Kind::Zonal(name)) = kind;
        let path = format!("compute/v1/{}", self.collection(kind));
        let request = Request::new(Service::Compute, &format!("{name}.list"), Method::GET, path)
            .query("filter", filter);
        self.api.list(request, if matches!(kind, Kind::Zonal(_)) { name } else { "items" }).await
    }

    pub async fn owned(&self, kind: Kind) -> Result<Vec<Value>> {
        let mut found = self.list(kind, format!("name eq {}.*", self.name(""))).await?;
        found.retain(|it| self.owns(it));
        Ok(found)
    }

    pub async fn get(&self, link: &str) -> Result<Option<Value>> {
        self.api.call(compute("get", link)).await.tolerate(ABSENT)
    }

    pub async fn require(&self, link: &str) -> Result<Value> {
        self.get(link).await?.with_context(|| format!("GCP has no {link}"))
    }

    pub async fn change(&self, request: Request<'_>) -> Result<()> {
        persist(|| self.api.operate(request.clone())).await
    }

    /// The resource at `link`, which is made of `body` if there is none.
    pub async fn ensure(&self, link: &str, mut body: Value) -> Result<Value> {
        let found = match self.get(link).await? {
            Some(found) => found,
            None => {
                (body["name"], body["description"]) = (name_of(link).into(), self.mark().into());
                self.change(compute("insert", link).json(&body)).await.tolerate(EXISTS)?;
                self.require(link).await?
            }
        };
        ensure!(self.owns(&found), "{link} exists, and this cluster has not made it");
        Ok(found)
    }

    pub async fn delete(&self, link: &str) -> Result<()> {
        self.change(compute("delete", link)).await.tolerate(ABSENT).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_start_with_a_letter_and_stay_apart_when_they_are_cut() {
        let spec = serde_json::json!({"projectID": "p", "region": "r", "infraID": "4th-floor-of-the-main-1a2b3", "clusterDomain": "d",
            "serviceEndpoints": {}, "userLabels": {}});
        let project = Project::new(serde_json::from_value(spec).unwrap(), "id");
        assert_eq!(project.name("m"), "c4th-floor-of-the-main-1a2b3-m");
        let [first, second] = [0, 1].map(|n| project.name(&format!("{}-{n}", "a".repeat(40))));
        assert_eq!((first.len(), second.len()), (63, 63));
        assert_ne!(first, second);
    }
}
