//! Instances. One is launched with no key, and waits for its bundle. That lies in the bucket under a random name that is only in
//! the instance's metadata, so it takes both to read it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use garboard_api::{HostBundle, Member};
use garboard_config::{GcpMachines, Role};
use garboard_provider::{Instance, Refusal, refusal_of};
use garboard_remote::quote;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::accounts;
use super::bucket::{Bucket, seeds};
use super::network::Network;
use crate::cloud::Listed;
use crate::cloud::boot::{self, Files};
use crate::cloud::fleet::labels;
use crate::cloud::waiting::wait_for;
use crate::gcp::api::{Service, items, link, persist, text};
use crate::gcp::project::{INSTANCE, Project, compute, name_of};

const HOST_LABEL: &str = "garboard-host";
const ROLE_LABEL: &str = "garboard-role";
const SEEDED_LABEL: &str = "garboard-seeded";
const POD_SUBNET_KEY: &str = "garboard-pod-subnet";
const SEED_KEY: &str = "garboard-seed";
const START_PATIENCE: Duration = Duration::from_secs(10 * 60);

/// All that a launch needs of the rest of the infrastructure.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub network: Network,
    /// With their zones and images settled.
    pub pools: BTreeMap<String, GcpMachines>,
    pub ssh_keys: Vec<String>,
}

pub struct Order<'a> {
    pub name: &'a str,
    pub role: Role,
    pub pod_subnet: Ipv4Net,
    pub machines: &'a GcpMachines,
}

pub fn host_name(instance: &Value) -> &str {
    text(&instance["labels"][HOST_LABEL])
}

fn is_starting(instance: &Value) -> bool {
    matches!(text(&instance["status"]), "PENDING" | "PROVISIONING" | "STAGING")
}

/// In GCP's words, unless it is running or starting.
pub fn down(instance: &Value) -> Option<String> {
    match (text(&instance["status"]), text(&instance["statusMessage"])) {
        (status, _) if status == "RUNNING" || is_starting(instance) => None,
        (status, "") => Some(status.into()),
        (status, why) => Some(format!("{status} ({why})")),
    }
}

fn metadata<'a>(instance: &'a Value, key: &str) -> &'a str {
    items(&instance["metadata"]["items"])
        .iter()
        .find(|it| it["key"] == key)
        .map_or("", |it| text(&it["value"]))
}

/// Nothing until it has its address.
fn read(project: &Project, found: &Value) -> Option<Instance> {
    let role = if found["labels"][ROLE_LABEL] == "master" { Role::Master } else { Role::Worker };
    let address = text(&found["networkInterfaces"][0]["networkIP"]).parse().ok()?;
    let pod_subnet = metadata(found, POD_SUBNET_KEY).parse().ok()?;
    let (zone, is_spot) =
        (name_of(text(&found["zone"])), found["scheduling"]["provisioningModel"] == "SPOT");
    Some(Instance {
        member: Member { name: host_name(found).into(), role, address, pod_subnet, is_node: true },
        id: format!("gce://{}/{zone}/{}", project.spec.project_id, text(&found["name"])),
        stopped: down(found),
        labels: labels(&project.spec.region, zone, name_of(text(&found["machineType"])), is_spot),
    })
}

/// Its zone and its name in GCP.
pub fn place(instance: &Instance) -> (&str, &str) {
    place_of(&instance.id)
}

fn place_of(provider_id: &str) -> (&str, &str) {
    (provider_id.rsplit('/').nth(1).unwrap_or_default(), name_of(provider_id))
}

/// Of a provider id, or of its end.
pub fn link_of(project: &Project, provider_id: &str) -> String {
    let (zone, name) = place_of(provider_id);
    project.zonal_link(zone, "instances", name)
}

pub async fn list_with_marks(project: &Project) -> Result<Vec<Listed>> {
    let listed = |found: &Value| {
        Some(Listed {
            instance: read(project, found)?,
            is_seeded: found["labels"][SEEDED_LABEL] == "true",
        })
    };
    Ok(project.owned(INSTANCE).await?.iter().filter_map(listed).collect())
}

pub async fn list(project: &Project) -> Result<Vec<Instance>> {
    Ok(list_with_marks(project).await?.into_iter().map(|it| it.instance).collect())
}

/// In whichever zone.
async fn find(project: &Project, host: &str) -> Result<Option<Value>> {
    Ok(project
        .list(INSTANCE, format!("name eq {}", project.name(host)))
        .await?
        .into_iter()
        .find(|it| project.owns(it)))
}

impl Launch {
    /// A zone with no capacity is followed by the next.
    pub async fn run(
        &self,
        project: &Project,
        order: &Order<'_>,
        files: &Files,
        zones: &[String],
    ) -> Result<Instance> {
        // One that an interrupted run asked for may still fail, and then it is gone.
        let settled = || async {
            Ok(Some(find(project, order.name).await?)
                .filter(|it| !it.as_ref().is_some_and(is_starting)))
        };
        let launch = async {
            if let Some(found) = wait_for("the instance to start", START_PATIENCE, settled).await? {
                return Ok(found);
            }
            let mut failure = anyhow!("its pool has no zone");
            for zone in zones {
                let link = project.zonal_link(zone, "instances", &project.name(order.name));
                match project.ensure(&link, self.body(project, order, files, zone)?).await {
                    Err(error) if refusal_of(&error) == Some(Refusal::Capacity) => failure = error,
                    outcome => return outcome,
                }
            }
            Err(failure.context(format!("none of the zones {} has room", zones.join(", "))))
        };
        let instance = launch
            .await
            .and_then(|found| read(project, &found).context("the instance has no address"));
        instance.with_context(|| format!("cannot launch {}", order.name))
    }

    fn body(&self, project: &Project, order: &Order, files: &Files, zone: &str) -> Result<Value> {
        let (machines, role) = (order.machines, order.role);
        let seed = seeds(role) + &hex::encode(garboard_pki::random_bytes::<16>()?);
        let bucket = format!(
            "{}/storage/v1/b/{}",
            project.api.endpoint(Service::Storage),
            Bucket(project).name()
        );
        let script = format!(
            "{}{}start {} {} {} {seed}\n",
            boot::SCRIPT,
            include_str!("boot.sh"),
            quote(&bucket),
            files.agent,
            files.programs
        );
        let ssh_keys = String::from_iter(self.ssh_keys.iter().map(|key| format!("admin:{key}\n")));
        let metadata = [
            ("startup-script", &*script),
            ("user-data", &script),
            ("ssh-keys", &ssh_keys),
            ("block-project-ssh-keys", "TRUE"),
            ("enable-oslogin", "FALSE"),
            (POD_SUBNET_KEY, &order.pod_subnet.to_string()),
            (SEED_KEY, &seed),
        ]
        .map(|(key, value)| json!({"key": key, "value": value}));
        let disk = json!({"sourceImage": machines.image, "diskSizeGb": machines.disk_size_gb.to_string(), "labels": project.labels(&[]),
            "diskType": project.zonal_link(zone, "diskTypes", &machines.disk_type)});
        let mut body = json!({
            "machineType": project.zonal_link(zone, "machineTypes", &machines.machine_type),
            "labels": project.labels(&[(HOST_LABEL, order.name), (ROLE_LABEL, &role.to_string())]),
            "tags": {"items": machines.tags},
            "disks": [{"boot": true, "autoDelete": true, "initializeParams": disk}],
            "networkInterfaces": [{"subnetwork": self.network.subnet(role)}],
            "serviceAccounts": [{"email": accounts::email(project, role), "scopes": ["https://www.googleapis.com/auth/cloud-platform"]}],
            "metadata": {"items": metadata},
        });
        if machines.secure_boot {
            body["shieldedInstanceConfig"] = json!({"enableSecureBoot": true});
        }
        if machines.is_spot {
            body["scheduling"] = json!({"provisioningModel": "SPOT", "instanceTerminationAction": "DELETE", "automaticRestart": false, "onHostMaintenance": "TERMINATE"});
        }
        Ok(body)
    }
}

/// Returns whether the instance gets this bundle, and not one from an earlier attempt.
pub async fn seed(project: &Project, instance: &Instance, bundle: &HostBundle) -> Result<bool> {
    let link = link_of(project, &instance.id);
    let is_new = Bucket(project)
        .put_new(metadata(&project.require(&link).await?, SEED_KEY), serde_json::to_string(bundle)?)
        .await?;
    let mark = || async {
        let mut found = project.require(&link).await?;
        found["labels"][SEEDED_LABEL] = "true".into();
        let body =
            json!({"labels": found["labels"], "labelFingerprint": found["labelFingerprint"]});
        project.api.operate(compute("setLabels", &link).json(&body)).await
    };
    persist(mark).await.map(|()| is_new)
}

/// Returns the instance, if there is one.
pub async fn delete_seed(project: &Project, host: &str) -> Result<Option<Value>> {
    let Some(found) = find(project, host).await? else { return Ok(None) };
    // Whoever can edit the metadata must not thereby have another object deleted.
    if let Some(key) = Some(metadata(&found, SEED_KEY)).filter(|it| it.starts_with("seeds/")) {
        Bucket(project).delete(key).await?;
    }
    Ok(Some(found))
}

/// GCP takes it from behind the balancers.
pub async fn delete(project: &Project, host: &str) -> Result<()> {
    match delete_seed(project, host).await? {
        Some(found) => project.delete(link(&found["selfLink"])).await,
        None => Ok(()),
    }
}
