//! What would stop an install on AWS, found before anything is made.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use garboard_assets::Record;
use garboard_config::AwsPlatform;
use garboard_remote::{Area, Finding};
use reqwest::Method;
use serde_json::{Value, json};

use super::account::{ADDRESS, Account, ENDPOINT, VPC, filter};
use super::api::{Request, Service, Tolerate, Xml};
use super::resources::network::Brought;
use super::resources::{balancers, dns, instances};
use super::survey::Survey;
use crate::cloud::findings::{self, LEAST_MEMORY_MIB, unchecked};

const POLICY: &str = include_str!("installer-policy.json");

/// A service, its code for the quota, and what that counts.
type Quota = (&'static str, &'static str, &'static str);
const VPCS: Quota = ("vpc", "L-F678F1CE", "VPCs");
const ADDRESSES: Quota = ("ec2", "L-0263D0A3", "elastic IP addresses");
const ON_DEMAND: Quota = ("ec2", "L-1216C47A", "vCPUs of on-demand standard instances");
const SPOT: Quota = ("ec2", "L-34B43A08", "vCPUs of standard spot instances");

pub async fn check(account: &Account, record: &Record, settings: &AwsPlatform) -> Vec<Finding> {
    let identity = match account.api.call(Service::Sts, "GetCallerIdentity", json!({})).await {
        Ok(identity) => identity,
        Err(error) => {
            let fix = "check `aws sts get-caller-identity` with the same profile and variables";
            return vec![findings::no_access("AWS", &error, fix)];
        }
    };
    let others = async {
        let survey =
            Survey::of(account, settings, &record.cluster.networking.machine_networks).await?;
        let (capacity, names, vpc) = tokio::try_join!(
            capacity(account, record, &survey),
            names(account, &survey),
            brought_vpc(account, record, survey.brought.as_ref())
        )?;
        anyhow::Ok([capacity, names, vpc].concat())
    };
    let (permissions, others) = tokio::join!(permissions(account, identity.text("Arn")), others);
    let mut findings =
        permissions.unwrap_or_else(|error| vec![unchecked("the permissions", &error)]);
    findings.extend(others.unwrap_or_else(|error| vec![findings::unsuitable("aws", &error)]));
    findings
}

async fn permissions(account: &Account, caller: &str) -> Result<Vec<Finding>> {
    let principal = match caller.split('/').collect::<Vec<_>>()[..] {
        [root] if root.ends_with(":root") => return Ok(Vec::new()),
        [kind, role, _] if kind.ends_with(":assumed-role") => account
            .api
            .call(Service::Iam, "GetRole", json!({"RoleName": role}))
            .await?
            .required("Role/Arn")?,
        _ => caller.into(),
    };
    let (policy, mut denied) = (serde_json::from_str::<Value>(POLICY)?, Vec::new());
    let region = json!([{"ContextKeyName": "aws:RequestedRegion", "ContextKeyType": "string", "ContextKeyValues": [account.spec.region]}]);
    for statement in policy["Statement"].as_array().into_iter().flatten() {
        let parameters = json!({"PolicySourceArn": principal, "ActionNames": statement["Action"],
            "ResourceArns": [statement["Resource"]], "ContextEntries": region});
        let results = account
            .api
            .list(Service::Iam, "SimulatePrincipalPolicy", parameters, "EvaluationResults")
            .await?;
        let refused = results.iter().filter(|result| result.text("EvalDecision") != "allowed");
        denied.extend(refused.map(|result| result.text("EvalActionName").to_owned()));
    }
    Ok(Vec::from_iter((!denied.is_empty()).then(|| {
        findings::lacks_permission("aws", format!("{principal} may not {}", denied.join(", ")))
    })))
}

/// The families that the two quotas of vCPUs count. Each other family has a quota of its own, which is not checked.
fn is_standard(instance_type: &str) -> bool {
    let family = instance_type.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    ["a", "c", "d", "h", "i", "im", "is", "m", "r", "t", "z"].contains(&family)
}

async fn capacity(account: &Account, record: &Record, survey: &Survey) -> Result<Vec<Finding>> {
    let running = json!({"Filter": [filter("instance-state-name", ["pending", "running"])]});
    let (reservations, vpcs, addresses) = tokio::try_join!(
        account.api.list(Service::Ec2, "DescribeInstances", running, "reservationSet"),
        account.describe(&VPC, Vec::new()),
        account.describe(&ADDRESS, Vec::new()),
    )?;
    let running: Vec<_> = reservations.iter().flat_map(|it| it.items("instancesSet")).collect();
    let wanted: BTreeSet<_> =
        survey.pools.values().map(|pool| pool.machines.instance_type.as_str()).collect();
    let names: BTreeSet<_> =
        running.iter().map(|it| it.text("instanceType")).chain(wanted.clone()).collect();
    let types = account
        .api
        .list(
            Service::Ec2,
            "DescribeInstanceTypes",
            json!({"InstanceType": names}),
            "instanceTypeSet",
        )
        .await?;
    let mut findings: Vec<_> = types
        .iter()
        .filter(|it| wanted.contains(it.text("instanceType")))
        .filter_map(unfit)
        .collect();

    // For each quota, what is in use and what is still to be made.
    let mut counts = BTreeMap::<Quota, (usize, usize)>::new();
    let mut count_vcpus = |name: &str, is_spot: bool, is_new: bool| {
        let described =
            types.iter().find(|it| it.text("instanceType") == name && is_standard(name));
        let vcpus =
            described.and_then(|it| it.text("vCpuInfo/defaultVCpus").parse().ok()).unwrap_or(0);
        let (used, needed) = counts.entry(if is_spot { SPOT } else { ON_DEMAND }).or_default();
        *(if is_new { needed } else { used }) += vcpus;
    };
    running.iter().for_each(|it| {
        count_vcpus(it.text("instanceType"), it.text("instanceLifecycle") == "spot", false)
    });
    let exists =
        |name: &str| running.iter().any(|it| account.owns(it) && instances::host_name(it) == name);
    for host in record.members.iter().filter(|host| !exists(&host.name)) {
        let machines = &survey.pools[record.cluster.pool_name(host)].machines;
        count_vcpus(&machines.instance_type, machines.spot.is_some(), true);
    }
    if survey.brought.is_none() {
        counts.insert(VPCS, (vpcs.len(), usize::from(!survey.has_vpc)));
        let own = addresses.iter().filter(|it| account.owns(it)).count();
        counts.insert(ADDRESSES, (addresses.len(), survey.zones.len().saturating_sub(own)));
    }
    for (quota, (used, needed)) in counts.into_iter().filter(|(_, (_, needed))| *needed > 0) {
        match limit(account, quota).await {
            Ok(limit) => findings.extend(
                findings::Quota { of: quota.2, name: quota.1, limit, used }.shortage(needed),
            ),
            Err(error) => findings.push(unchecked(&format!("the quota of {}", quota.2), &error)),
        }
    }
    Ok(findings)
}

fn unfit(kind: &Xml) -> Option<Finding> {
    let why = if kind
        .items("processorInfo/supportedArchitectures")
        .iter()
        .all(|it| it.value != "x86_64")
    {
        "is not amd64"
    } else if kind.text("memoryInfo/sizeInMiB").parse().is_ok_and(|mib: u64| mib < LEAST_MEMORY_MIB)
    {
        "has less than 4 GiB of memory"
    } else if kind.text("hypervisor") == "xen" {
        "is older than Nitro, and so does not show its disks by their ids"
    } else {
        return None;
    };
    Some(findings::unfit_type(format!("{} {why}", kind.text("instanceType")), "m6i.xlarge"))
}

async fn limit(account: &Account, (service, code, _): Quota) -> Result<usize> {
    let request = Request::new(Service::Quotas, "GetServiceQuota", Method::POST, "/".into())
        .header("content-type", "application/x-amz-json-1.1")
        .header("x-amz-target", "ServiceQuotasV20190624.GetServiceQuota")
        .with(json!({"ServiceCode": service, "QuotaCode": code}).to_string());
    let answer: Value = serde_json::from_str(&account.api.send(request).await?)?;
    answer["Quota"]["Value"]
        .as_f64()
        .map(|value| value as usize)
        .ok_or_else(|| anyhow::anyhow!("AWS's answer has no value"))
}

async fn names(account: &Account, survey: &Survey) -> Result<Vec<Finding>> {
    let ((own, _), mut findings) = (balancers::owned(account).await?, Vec::new());
    for zone in survey.public_zone.iter().chain(&account.spec.hosted_zone) {
        for name in dns::PUBLIC_NAMES {
            let record = dns::record(account, zone, name).await?;
            if record.is_some_and(|record| {
                own.iter().all(|it| !dns::leads_to(&record, it.text("DNSName")))
            }) {
                findings.push(findings::name_taken(
                    zone,
                    &format!("{name}.{}", account.spec.cluster_domain),
                ));
            }
        }
    }
    Ok(findings)
}

async fn brought_vpc(
    account: &Account,
    record: &Record,
    brought: Option<&Brought>,
) -> Result<Vec<Finding>> {
    let Some(brought) = brought else { return Ok(Vec::new()) };
    let (vpc, mut findings) = (&brought.subnets.vpc, Vec::new());
    for attribute in ["enableDnsSupport", "enableDnsHostnames"] {
        let answer = account
            .ec2("DescribeVpcAttribute", json!({"VpcId": vpc, "Attribute": attribute}))
            .await
            .unless_absent()?;
        if answer.is_some_and(|it| it.text(&format!("{attribute}/value")) != "true") {
            let found = format!("{vpc} has {attribute} off");
            findings.push(Finding::error(
                "cloud-vpc",
                Area::Dns,
                "the VPC cannot have a private zone",
                found,
                "turn it on",
            ));
        }
    }
    if brought.is_disconnected {
        let endpoints = account.describe(&ENDPOINT, vec![filter("vpc-id", [vpc])]).await?;
        // A proxy's password may not go into user data, so an instance reaches S3 without it.
        let needed = if record.config.proxy.is_some() {
            &[Service::S3][..]
        } else {
            &[Service::S3, Service::Ec2, Service::Elb]
        };
        let is_reached = |name: &&str| {
            account.spec.service_endpoints.contains_key(*name)
                || endpoints.iter().any(|it| it.text("serviceName").ends_with(&format!(".{name}")))
        };
        let lacking: Vec<_> =
            needed.iter().map(|service| service.name()).filter(|name| !is_reached(name)).collect();
        if !lacking.is_empty() {
            let found = format!(
                "a private subnet has no default route, and {vpc} has no endpoint for {}",
                lacking.join(", ")
            );
            findings.push(Finding::error(
                "cloud-vpc",
                Area::CloudApi,
                "the hosts could not reach AWS",
                found,
                "add those VPC endpoints",
            ));
        }
    }
    Ok(findings)
}
