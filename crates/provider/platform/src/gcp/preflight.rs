//! What would stop an install on GCP, found before anything is made.

use std::collections::BTreeMap;

use anyhow::Result;
use garboard_assets::Record;
use garboard_config::GcpPlatform;
use garboard_provider::{Refusal, refusal_of};
use garboard_remote::Finding;
use serde_json::{Value, json};

use super::api::{items, text};
use super::project::{ADDRESS, NETWORK, Project};
use super::resources::{accounts, dns, instances};
use super::survey::{Pool, Survey};
use crate::cloud::findings::{self, LEAST_MEMORY_MIB, Quota};

const ROLE: &str = include_str!("installer-role.json");
const MOST_PERMISSIONS_PER_CALL: usize = 100;

pub async fn check(project: &Project, record: &Record, settings: &GcpPlatform) -> Vec<Finding> {
    let mut found = match permissions(project).await {
        Ok(found) => Vec::from_iter(found),
        // The Resource Manager API may be off.
        Err(error) if refusal_of(&error) == Some(Refusal::Permission) => {
            vec![findings::unchecked("the permissions", &error)]
        }
        Err(error) => {
            return vec![findings::no_access(
                "GCP",
                &error,
                "check `gcloud auth application-default print-access-token`",
            )];
        }
    };
    let others = async {
        let survey =
            Survey::of(project, settings, &record.cluster.networking.machine_networks).await?;
        let (quotas, names) =
            tokio::try_join!(quotas(project, record, &survey), names(project, &survey))?;
        anyhow::Ok(Vec::from_iter(
            survey.pools.values().filter_map(unfit).chain(quotas).chain(names),
        ))
    };
    found.extend(others.await.unwrap_or_else(|error| vec![findings::unsuitable("gcp", &error)]));
    found
}

async fn permissions(project: &Project) -> Result<Option<Finding>> {
    let role: Value = serde_json::from_str(ROLE)?;
    // An owner has the other rights to storage through each bucket's own policy, so the project does not tell.
    let is_of_project = |it: &&str| !it.starts_with("storage.") || *it == "storage.buckets.create";
    let (needed, mut denied) = (
        Vec::from_iter(items(&role["includedPermissions"]).iter().map(text).filter(is_of_project)),
        Vec::<&str>::new(),
    );
    for some in needed.chunks(MOST_PERMISSIONS_PER_CALL) {
        let held = project
            .api
            .call(accounts::on_project(
                project,
                "testIamPermissions",
                &json!({"permissions": some}),
            ))
            .await?;
        denied.extend(
            some.iter().filter(|it| items(&held["permissions"]).iter().all(|held| held != *it)),
        );
    }
    Ok((!denied.is_empty()).then(|| {
        findings::lacks_permission(
            "gcp",
            format!("in {} it may not {}", project.spec.project_id, denied.join(", ")),
        )
    }))
}

fn unfit(pool: &Pool) -> Option<Finding> {
    let why = if pool.machine_type["architecture"] == "ARM64" {
        "is not amd64"
    } else if pool.machine_type["memoryMb"].as_u64().is_some_and(|mib| mib < LEAST_MEMORY_MIB) {
        "has less than 4 GiB of memory"
    } else {
        return None;
    };
    Some(findings::unfit_type(format!("{} {why}", pool.machines.machine_type), "n2-standard-4"))
}

/// A quota that the region and the project do not list is not checked.
async fn quotas(project: &Project, record: &Record, survey: &Survey) -> Result<Vec<Finding>> {
    let (root, network, address) =
        (project.root(), project.own_link(NETWORK, "network"), project.own_link(ADDRESS, "ext"));
    let (whole, present, network, address) = tokio::try_join!(
        project.require(&root),
        instances::list(project),
        project.get(&network),
        project.get(&address)
    )?;
    // By the quota's name and what it counts.
    let mut needs = BTreeMap::<(String, &str), usize>::new();
    let mut need = |name: &str, of, amount| *needs.entry((name.into(), of)).or_default() += amount;
    for host in
        record.members.iter().filter(|host| present.iter().all(|it| it.member.name != host.name))
    {
        let Pool { machines, machine_type } = &survey.pools[record.cluster.pool_name(host)];
        let cpus = machine_type["guestCpus"].as_u64().unwrap_or(0) as usize;
        match machines.machine_type.split('-').next().unwrap_or_default() {
            "e2" | "n1" | "custom" => need("CPUS", "vCPUs", cpus),
            family => need(&format!("{}_CPUS", family.to_uppercase()), "vCPUs", cpus),
        }
        need("CPUS_ALL_REGIONS", "vCPUs", cpus);
        need("INSTANCES", "instances", 1);
        match machines.disk_type.as_str() {
            "pd-standard" => need("DISKS_TOTAL_GB", "GB of disks", machines.disk_size_gb as usize),
            "pd-ssd" | "pd-balanced" => {
                need("SSD_TOTAL_GB", "GB of SSD", machines.disk_size_gb as usize)
            }
            _ => {}
        }
    }
    if survey.brought.is_none() && network.is_none() {
        need("NETWORKS", "networks", 1);
        need("SUBNETWORKS", "subnets", 3);
        need("ROUTERS", "routers", 1);
    }
    need(
        "STATIC_ADDRESSES",
        "public addresses",
        usize::from(survey.public_zone.is_some() && address.is_none()),
    );

    let listed = [items(&survey.region["quotas"]), items(&whole["quotas"])].concat();
    let shortage = |((name, of), needed): (&(String, &str), &usize)| {
        let quota = listed.iter().find(|it| it["metric"] == *name)?;
        // -1 stands for no limit.
        let [limit, used] = ["limit", "usage"]
            .map(|key| quota[key].as_f64().filter(|it| *it >= 0.0).map(|it| it as usize));
        Quota { of, name, limit: limit?, used: used.unwrap_or(0) }.shortage(*needed)
    };
    Ok(needs.iter().filter_map(shortage).collect())
}

async fn names(project: &Project, survey: &Survey) -> Result<Vec<Finding>> {
    let Some(zone) = &survey.public_zone else { return Ok(Vec::new()) };
    let (own, mut found) =
        (project.get(&project.own_link(ADDRESS, "ext")).await?.unwrap_or_default(), Vec::new());
    for name in dns::PUBLIC_NAMES {
        let records = dns::records(project, zone, Some(name)).await?;
        if !records.is_empty() && records.iter().all(|it| !dns::leads_to(it, text(&own["address"])))
        {
            found.push(findings::name_taken(
                zone,
                &format!("{name}.{}", project.spec.cluster_domain),
            ));
        }
    }
    Ok(found)
}
