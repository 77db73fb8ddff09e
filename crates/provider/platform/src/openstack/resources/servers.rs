//! Nova's servers, their flavours and their groups.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use garboard_api::Member;
use garboard_config::{Role, ServerGroupPolicy};
use garboard_provider::Instance;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::cloud::fleet;
use crate::cloud::waiting::wait_for;
use crate::openstack::api::Service;
use crate::openstack::project::Project;

const HOST: &str = "garboard-host";
const ROLE: &str = "garboard-role";
const ADDRESS: &str = "garboard-address";
const POD_SUBNET: &str = "garboard-pod-subnet";
/// The id of the image that its bundle is to be.
const SEED: &str = "garboard-seed";
/// When the token in its user data ends.
const DEADLINE: &str = "garboard-seed-deadline";
/// It has been given its bundle, and so gets no other.
const SEEDED: &str = "garboard-seeded";
const DOWN: [&str; 6] = ["ERROR", "SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED"];
const DELETING_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
pub struct Server {
    pub id: String,
    pub status: String,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    metadata: BTreeMap<String, String>,
    #[serde(rename = "OS-EXT-AZ:availability_zone")]
    pub zone: Option<String>,
    #[serde(rename = "hostId")]
    host_id: Option<String>,
    pub flavor: OwnFlavor,
    fault: Option<Fault>,
}

#[derive(Deserialize)]
pub struct OwnFlavor {
    pub original_name: String,
}

#[derive(Deserialize)]
struct Fault {
    message: String,
}

#[derive(Clone, Deserialize)]
pub struct Flavor {
    pub id: String,
    pub name: String,
    pub vcpus: usize,
    pub ram: usize,
    pub disk: u32,
}

#[derive(Deserialize)]
pub struct ServerGroup {
    pub id: String,
    pub name: String,
}

pub fn metadata(host: &Member, seed: &str, deadline: Timestamp) -> serde_json::Value {
    json!({HOST: host.name, ROLE: host.role.to_string(), ADDRESS: host.address, POD_SUBNET: host.pod_subnet, SEED: seed, DEADLINE: deadline})
}

/// OpenStack's names may have any characters.
pub fn label(name: &str) -> String {
    let plain =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || "._".contains(c) { c } else { '-' });
    String::from_iter(plain.take(63)).trim_matches(['-', '.', '_']).into()
}

/// Nova's id, of a provider id.
pub fn id_of(provider_id: &str) -> &str {
    provider_id.rsplit('/').next().unwrap_or_default()
}

impl Server {
    fn note(&self, key: &str) -> &str {
        self.metadata.get(key).map_or("", String::as_str)
    }

    pub fn host(&self) -> &str {
        self.note(HOST)
    }

    pub fn seed(&self) -> &str {
        self.note(SEED)
    }

    pub fn is_seeded(&self) -> bool {
        !self.note(SEEDED).is_empty()
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.note(DEADLINE).parse().ok()
    }

    pub fn is_placed(&self) -> bool {
        self.status != "BUILD" || self.host_id.as_ref().is_some_and(|it| !it.is_empty())
    }

    pub fn failure(&self) -> Option<&str> {
        (self.status == "ERROR")
            .then(|| self.fault.as_ref().map_or("Nova gives no reason", |it| it.message.trim()))
    }

    pub fn state(&self) -> String {
        match self.failure() {
            Some(why) => format!("{} ({why})", self.status),
            None if self.status == "ACTIVE" => "running".into(),
            None => self.status.clone(),
        }
    }

    pub fn down(&self) -> Option<String> {
        DOWN.contains(&self.status.as_str()).then(|| self.state())
    }

    /// Nothing for one that somebody else has given the cluster's tag.
    pub fn instance(&self, region: &str) -> Option<Instance> {
        let role = if self.note(ROLE) == "master" { Role::Master } else { Role::Worker };
        let (address, pod_subnet) =
            (self.note(ADDRESS).parse().ok()?, self.note(POD_SUBNET).parse().ok()?);
        let zone = label(self.zone.as_deref().unwrap_or_default());
        Some(Instance {
            member: Member { name: self.host().into(), role, address, pod_subnet, is_node: true },
            id: format!("openstack:///{}", self.id),
            stopped: self.down(),
            labels: fleet::labels(&label(region), &zone, &label(&self.flavor.original_name), false),
        })
    }
}

pub async fn owned(project: &Project) -> Result<Vec<Server>> {
    let tag = project.tag();
    let all: Vec<Server> = project
        .api
        .list(Service::Compute.get("/servers/detail").with("tags", &tag), "servers")
        .await?;
    // The tag is checked here too, for what is returned may be deleted.
    Ok(all.into_iter().filter(|it| it.tags.contains(&tag)).collect())
}

pub async fn find(project: &Project, host: &str) -> Result<Option<Server>> {
    Ok(owned(project).await?.into_iter().find(|it| it.host() == host))
}

pub async fn get(project: &Project, id: &str) -> Result<Server> {
    project.api.read(Service::Compute.get(format!("/servers/{id}")), "server").await
}

pub async fn region(project: &Project) -> Result<String> {
    let session = project.api.session().await?;
    session.grant.region(&session.site)
}

pub async fn instances(project: &Project) -> Result<Vec<Instance>> {
    let region = region(project).await?;
    Ok(owned(project).await?.iter().filter_map(|it| it.instance(&region)).collect())
}

pub async fn mark_seeded(project: &Project, server: &Server) -> Result<()> {
    project
        .api
        .call(Service::Compute.put(
            format!("/servers/{}/metadata/{SEEDED}", server.id),
            json!({"meta": {SEEDED: "true"}}),
        ))
        .await?;
    Ok(())
}

pub async fn start_deleting(project: &Project, server: &Server) -> Result<()> {
    project.api.delete(Service::Compute, format!("/servers/{}", server.id)).await
}

/// Its port is free only once it is gone.
pub async fn delete(project: &Project, server: &Server) -> Result<()> {
    start_deleting(project, server).await?;
    let is_gone =
        || async { Ok(owned(project).await?.iter().all(|it| it.id != server.id).then_some(())) };
    wait_for(
        &format!("Nova to delete the server of {}", server.host()),
        DELETING_PATIENCE,
        is_gone,
    )
    .await?;
    project.attempts.forget(&project.name(server.host()))
}

pub async fn flavors(project: &Project) -> Result<Vec<Flavor>> {
    project.api.list(Service::Compute.get("/flavors/detail"), "flavors").await
}

/// `wanted` is a name or an id.
pub fn flavor<'a>(all: &'a [Flavor], wanted: &str) -> Result<&'a Flavor> {
    let found = all.iter().find(|it| it.name == wanted || it.id == wanted);
    found.with_context(|| {
        format!(
            "there is no flavour {wanted}, but only: {}",
            garboard_remote::some_of(all.iter().map(|it| &it.name))
        )
    })
}

/// Those of Nova or of Cinder that are in service.
pub async fn zones(project: &Project, service: Service) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Zone {
        zone_name: String,
    }
    let all: Vec<Zone> =
        project.api.read(service.get("/os-availability-zone"), "availabilityZoneInfo").await?;
    Ok(all.into_iter().map(|it| it.zone_name).collect())
}

pub async fn groups(project: &Project) -> Result<Vec<ServerGroup>> {
    let mut all = Vec::<ServerGroup>::new();
    // This list has no links to its pages.
    loop {
        let request =
            Service::Compute.get("/os-server-groups").with("offset", all.len().to_string());
        let mut page: Vec<ServerGroup> = project.api.read(request, "server_groups").await?;
        page.retain(|new| all.iter().all(|it| it.id != new.id));
        if page.is_empty() {
            return Ok(all.into_iter().filter(|it| project.is_unique_name(&it.name)).collect());
        }
        all.extend(page);
    }
}

pub async fn group(
    project: &Project,
    pool: &str,
    policy: ServerGroupPolicy,
) -> Result<ServerGroup> {
    let name = project.unique_name(pool);
    let find = || async { Ok(groups(project).await?.into_iter().find(|it| it.name == name)) };
    let body = json!({"server_group": {"name": name, "policy": policy.name()}});
    let create = || {
        project.api.read(Service::Compute.post("/os-server-groups", body.clone()), "server_group")
    };
    project.attempts.once(&format!("group-{pool}"), find, create).await
}
