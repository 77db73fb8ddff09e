//! Cloud DNS: a private zone of the cluster's, and records in the user's public one.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Result, ensure};
use garboard_provider::{CloudError, Refusal, refusal_of};
use reqwest::Method;
use serde_json::{Value, json};

use crate::cloud::waiting::wait_for;
use crate::gcp::api::{ABSENT, EXISTS, Request, Service, Tolerate, items, text};
use crate::gcp::project::Project;

pub const PRIVATE_NAMES: [&str; 3] = ["api", "api-int", "*.apps"];
pub const PUBLIC_NAMES: [&str; 2] = ["api", "*.apps"];

fn request<'a>(project: &Project, action: &str, method: Method, suffix: &str) -> Request<'a> {
    Request::new(
        Service::DNS,
        action,
        method,
        format!("dns/v1/{}/managedZones{suffix}", project.root()),
    )
}

fn full_name(project: &Project, name: &str) -> String {
    format!("{name}.{}.", project.spec.cluster_domain)
}

async fn zones_of(project: &Project, domain: &str) -> Result<Vec<Value>> {
    project
        .api
        .list(
            request(project, "managedZones.list", Method::GET, "")
                .query("dnsName", format!("{domain}.")),
            "managedZones",
        )
        .await
}

/// The name of the one nearest to the cluster's domain.
pub async fn public_zone(project: &Project) -> Result<Option<String>> {
    let domains = std::iter::successors(Some(&*project.spec.cluster_domain), |it| {
        Some(it.split_once('.')?.1)
    });
    for domain in domains {
        if let Some(zone) =
            zones_of(project, domain).await?.iter().find(|it| it["visibility"] != "private")
        {
            return Ok(Some(text(&zone["name"]).into()));
        }
    }
    Ok(None)
}

pub async fn own_zone(project: &Project) -> Result<Option<String>> {
    let zones = zones_of(project, &project.spec.cluster_domain).await?;
    Ok(zones.iter().find(|it| project.owns(it)).map(|it| text(&it["name"]).into()))
}

pub async fn ensure_private_zone(project: &Project, vpc: &str) -> Result<String> {
    if let Some(name) = own_zone(project).await? {
        return Ok(name);
    }
    let name = project.name("private-zone");
    let zone = json!({"name": name, "description": project.mark(), "dnsName": format!("{}.", project.spec.cluster_domain), "labels": project.labels(&[]),
        "visibility": "private", "privateVisibilityConfig": {"networks": [{"networkUrl": format!("https://www.googleapis.com/compute/v1/{vpc}")}]}});
    project
        .api
        .call(request(project, "managedZones.create", Method::POST, "").json(&zone))
        .await
        .tolerate(EXISTS)?;
    Ok(name)
}

/// Of every type. `name` is within the cluster's domain; with none, all of the zone's.
pub async fn records(project: &Project, zone: &str, name: Option<&str>) -> Result<Vec<Value>> {
    let all = request(project, "resourceRecordSets.list", Method::GET, &format!("/{zone}/rrsets"));
    project
        .api
        .list(
            name.iter().fold(all, |all, name| all.query("name", full_name(project, name))),
            "rrsets",
        )
        .await
}

pub fn leads_to(record: &Value, address: &str) -> bool {
    record["type"] == "A" && record["rrdatas"] == json!([address])
}

/// `side` is `additions` or `deletions`.
async fn change(project: &Project, zone: &str, side: &str, records: Vec<Value>) -> Result<()> {
    if !records.is_empty() {
        project
            .api
            .call(
                request(project, "changes.create", Method::POST, &format!("/{zone}/changes"))
                    .json(&json!({side: records})),
            )
            .await?;
    }
    Ok(())
}

/// Returns once Google's name servers have the records. One that leads elsewhere is left alone.
pub async fn publish(
    project: &Project,
    zone: &str,
    names: &[&str],
    address: Ipv4Addr,
    patience: Duration,
) -> Result<()> {
    let (address, mut additions) = (address.to_string(), Vec::new());
    for name in names {
        let (found, name) = (records(project, zone, Some(name)).await?, full_name(project, name));
        if found.iter().all(|it| !leads_to(it, &address)) {
            ensure!(
                found.is_empty(),
                "the zone {zone} has {name} already, and it does not lead to this cluster"
            );
            additions.push(json!({"name": name, "type": "A", "ttl": 60, "rrdatas": [address]}));
        }
    }
    change(project, zone, "additions", additions).await.tolerate(EXISTS)?;

    // The change may be that of an interrupted run.
    let api = full_name(project, "api");
    let is_served = || async {
        let newest = request(project, "changes.list", Method::GET, &format!("/{zone}/changes"))
            .query("sortBy", "changeSequence")
            .query("sortOrder", "descending");
        let is_ours =
            |change: &&Value| items(&change["additions"]).iter().any(|it| it["name"] == api);
        Ok(items(&project.api.call(newest).await?["changes"])
            .iter()
            .filter(is_ours)
            .all(|it| it["status"] == "done")
            .then_some(()))
    };
    wait_for(&format!("Cloud DNS to serve {api}"), patience, is_served).await.map_err(|error| {
        match refusal_of(&error) {
            Some(_) => error,
            None => CloudError {
                action: api.trim_end_matches('.').into(),
                code: "pending".into(),
                message: error.to_string(),
                refusal: Refusal::LateRecord,
            }
            .into(),
        }
    })
}

/// Deletes the cluster's names from the user's zone, where they lead to `address`.
pub async fn withdraw(project: &Project, address: &str) -> Result<()> {
    let Some(zone) = public_zone(project).await? else { return Ok(()) };
    let mut own = Vec::new();
    for name in PUBLIC_NAMES {
        own.extend(
            records(project, &zone, Some(name))
                .await?
                .into_iter()
                .filter(|it| leads_to(it, address)),
        );
    }
    change(project, &zone, "deletions", own).await
}

/// Only an empty zone can be deleted.
pub async fn delete_zone(project: &Project, zone: &str) -> Result<()> {
    let mut all = records(project, zone, None).await?;
    all.retain(|it| !matches!(text(&it["type"]), "NS" | "SOA"));
    change(project, zone, "deletions", all).await?;
    project
        .api
        .call(request(project, "managedZones.delete", Method::DELETE, &format!("/{zone}")))
        .await
        .tolerate(ABSENT)
        .map(drop)
}
