//! Route 53: a private zone for the cluster, and two records in the user's public one.

use std::time::Duration;

use anyhow::{Result, ensure};
use garboard_provider::{CloudError, Refusal};
use reqwest::Method;

use super::balancers::Balancer;
use crate::aws::account::{Account, client_token};
use crate::aws::api::{Request, Service, Tolerate, Xml};
use crate::cloud::http::escape;
use crate::cloud::waiting::wait_for;

pub const PRIVATE_NAMES: [&str; 3] = ["api", "api-int", "*.apps"];
pub const PUBLIC_NAMES: [&str; 2] = ["api", "*.apps"];

async fn get(account: &Account, action: &str, path: &str) -> Result<Xml> {
    let request =
        Request::new(Service::Route53, action, Method::GET, format!("/2013-04-01/{path}"));
    Xml::parse(&account.api.send(request).await?)
}

async fn post(account: &Account, action: &str, path: &str, content: &str) -> Result<Xml> {
    let xml = format!(
        "<{action}Request xmlns=\"https://route53.amazonaws.com/doc/2013-04-01/\">{content}</{action}Request>"
    );
    let request =
        Request::new(Service::Route53, action, Method::POST, format!("/2013-04-01/{path}"));
    Xml::parse(
        &account.api.send(request.header("content-type", "application/xml").with(xml)).await?,
    )
}

fn last_part(id: &str) -> String {
    id.rsplit('/').next().unwrap_or_default().into()
}

/// As Route 53 writes one, but for the last dot and the escaped star.
fn plain(name: &str) -> String {
    name.trim_end_matches('.').replace("\\052", "*").to_lowercase()
}

/// Zones are listed in order of name, from this one on.
async fn zones_named(account: &Account, name: &str) -> Result<Vec<Xml>> {
    let (mut zones, mut query) = (Vec::new(), format!("dnsname={name}"));
    loop {
        let page =
            get(account, "ListHostedZonesByName", &format!("hostedzonesbyname?{query}")).await?;
        zones.extend(
            page.items("HostedZones")
                .iter()
                .filter(|zone| plain(zone.text("Name")) == name)
                .cloned(),
        );
        if plain(page.text("NextDNSName")) != name {
            return Ok(zones);
        }
        query = format!("dnsname={name}&hostedzoneid={}", page.text("NextHostedZoneId"));
    }
}

/// That of the base domain: the nearest public one above the cluster's own.
pub async fn public_zone(account: &Account) -> Result<Option<String>> {
    let domain = &account.spec.cluster_domain;
    for (dot, _) in domain.match_indices('.') {
        let zones = zones_named(account, &domain[dot + 1..]).await?;
        if let Some(zone) = zones.iter().find(|zone| zone.text("Config/PrivateZone") != "true") {
            return Ok(Some(last_part(zone.text("Id"))));
        }
    }
    Ok(None)
}

/// A zone cannot be tagged as it is made, so it is known by the reference that it was made with.
pub async fn own_zone(account: &Account) -> Result<Option<String>> {
    let zones = zones_named(account, &account.spec.cluster_domain).await?;
    let own = zones
        .iter()
        .find(|zone| zone.text("CallerReference").starts_with(&format!("{}.", account.cluster_id)));
    Ok(own.map(|zone| last_part(zone.text("Id"))))
}

pub async fn private_zone(account: &Account, vpc: &str) -> Result<String> {
    let (domain, region, name) =
        (&account.spec.cluster_domain, &account.spec.region, account.name("zone"));
    let create = || async {
        let content = format!(
            "<Name>{domain}</Name><VPC><VPCRegion>{region}</VPCRegion><VPCId>{vpc}</VPCId></VPC>\
             <CallerReference>{}.{}</CallerReference><HostedZoneConfig><PrivateZone>true</PrivateZone></HostedZoneConfig>",
            account.cluster_id,
            client_token()?
        );
        match post(account, "CreateHostedZone", "hostedzone", &content)
            .await
            .tolerate(&["HostedZoneAlreadyExists"])?
        {
            Some(answer) => Ok(last_part(answer.text("HostedZone/Id"))),
            None => {
                wait_for("the private zone to be listed", Duration::from_secs(60), || {
                    own_zone(account)
                })
                .await
            }
        }
    };
    let id = account.attempts.once(&name, || own_zone(account), create).await?;
    let tags = format!("<AddTags>{}</AddTags>", account.tag_elements(&name));
    post(account, "ChangeTagsForResource", &format!("tags/hostedzone/{id}"), &tags)
        .await
        .map(|_| id)
}

/// Fails unless the user's zone can hold the cluster's records, and serves its VPC.
pub async fn check_brought_zone(account: &Account, id: &str, vpc: &str) -> Result<()> {
    let answer = get(account, "GetHostedZone", &format!("hostedzone/{id}")).await?;
    let (name, domain) = (plain(answer.text("HostedZone/Name")), &account.spec.cluster_domain);
    ensure!(
        format!(".{domain}").ends_with(&format!(".{name}")),
        "platform.aws.hostedZone is {name}, which does not hold {domain}"
    );
    let serves = answer.items("VPCs").iter().any(|it| it.text("VPCId") == vpc);
    ensure!(serves, "platform.aws.hostedZone is not a private zone of {vpc}: associate the two");
    Ok(())
}

/// The A or CNAME record of a name under the cluster's domain.
pub async fn record(account: &Account, zone: &str, name: &str) -> Result<Option<Xml>> {
    let name = format!("{name}.{}", account.spec.cluster_domain);
    let path = format!("hostedzone/{zone}/rrset?maxitems=5&name={}", escape(&name));
    let page = get(account, "ListResourceRecordSets", &path).await?;
    let is_it =
        |it: &&Xml| plain(it.text("Name")) == name && matches!(it.text("Type"), "A" | "CNAME");
    Ok(page.items("ResourceRecordSets").iter().find(is_it).cloned())
}

pub fn leads_to(record: &Xml, dns_name: &str) -> bool {
    plain(record.text("AliasTarget/DNSName")) == plain(dns_name)
}

fn change(action: &str, name: &str, zone: &str, target: &str) -> String {
    format!(
        "<Change><Action>{action}</Action><ResourceRecordSet><Name>{name}</Name><Type>A</Type><AliasTarget>\
         <HostedZoneId>{zone}</HostedZoneId><DNSName>{target}</DNSName><EvaluateTargetHealth>false</EvaluateTargetHealth>\
         </AliasTarget></ResourceRecordSet></Change>"
    )
}

async fn submit(account: &Account, zone: &str, changes: &str) -> Result<String> {
    let batch = format!("<ChangeBatch><Changes>{changes}</Changes></ChangeBatch>");
    let answer =
        post(account, "ChangeResourceRecordSets", &format!("hostedzone/{zone}/rrset/"), &batch)
            .await?;
    Ok(last_part(answer.text("ChangeInfo/Id")))
}

/// Returns once all of Route 53's servers have the records: a host that asked sooner would remember for minutes that
/// there are none. With `is_settled`, records that are there are taken to have spread.
pub async fn publish(
    account: &Account,
    (zone, names): (&str, &[&str]),
    balancer: &Balancer,
    is_settled: bool,
    patience: Duration,
) -> Result<()> {
    let (domain, mut changes) = (&account.spec.cluster_domain, String::new());
    for name in names {
        let present = record(account, zone, name).await?;
        ensure!(
            present.as_ref().is_none_or(|it| leads_to(it, &balancer.dns_name)),
            "{name}.{domain} has a record in the zone {zone} already, which is not this cluster's: delete it, or rename the cluster"
        );
        if present.is_none() || !is_settled {
            changes +=
                &change("UPSERT", &format!("{name}.{domain}"), &balancer.zone, &balancer.dns_name);
        }
    }
    if changes.is_empty() {
        return Ok(());
    }
    let path = &format!("change/{}", submit(account, zone, &changes).await?);
    let look = || async {
        let answer = get(account, "GetChange", path).await.unless_absent()?;
        Ok(answer.filter(|it| it.text("ChangeInfo/Status") == "INSYNC").map(drop))
    };
    wait_for("Route 53 to spread the record", patience, look).await.map_err(|error| match error
        .is::<CloudError>(
    ) {
        true => error,
        false => {
            let (action, message) = (format!("api.{domain}"), error.to_string());
            CloudError { action, code: "PENDING".into(), message, refusal: Refusal::LateRecord }
                .into()
        }
    })
}

/// Deletes the cluster's names from a zone, where `is_ours` says so of the record.
pub async fn withdraw(account: &Account, zone: &str, is_ours: impl Fn(&Xml) -> bool) -> Result<()> {
    let mut changes = String::new();
    for name in PRIVATE_NAMES {
        if let Some(it) =
            record(account, zone, name).await.unless_absent()?.flatten().filter(&is_ours)
        {
            changes += &change(
                "DELETE",
                it.text("Name"),
                it.text("AliasTarget/HostedZoneId"),
                it.text("AliasTarget/DNSName"),
            );
        }
    }
    if !changes.is_empty() {
        submit(account, zone, &changes).await?;
    }
    Ok(())
}

/// Route 53 refuses while it holds a record of the user's.
pub async fn delete_zone(account: &Account, zone: &str) -> Result<()> {
    withdraw(account, zone, |record| record.at("AliasTarget").is_some()).await?;
    let request = Request::new(
        Service::Route53,
        "DeleteHostedZone",
        Method::DELETE,
        format!("/2013-04-01/hostedzone/{zone}"),
    );
    account.api.send(request).await.unless_absent().map(drop)
}
