//! Deletes all that has the cluster's tag, and the records that lead there.

use anyhow::Result;
use async_trait::async_trait;
use garboard_config::Role;
use serde_json::json;

use super::account::{
    ADDRESS, Account, ENDPOINT, GATEWAY, GROUP, Kind, NAT, ROUTES, SUBNET, VOLUME, VPC,
};
use super::api::Tolerate;
use super::resources::bucket::Bucket;
use super::resources::{balancers, dns, firewall, instances, roles};
use crate::cloud::teardown::{Round, until_gone};
use crate::{Progress, Remains};

/// Each is in use until those before it are gone.
const IN_ORDER: [&Kind; 9] =
    [&NAT, &ENDPOINT, &VOLUME, &ADDRESS, &GROUP, &SUBNET, &ROUTES, &GATEWAY, &VPC];

#[async_trait]
impl Remains for Account {
    async fn holders_of_data(&self) -> Result<Vec<String>> {
        let hosts = instances::list(self).await?.into_iter().map(|instance| instance.member.name);
        Ok(hosts.chain(super::disks::list(self).await?.into_iter().map(|disk| disk.id)).collect())
    }

    async fn destroy(&self, progress: Progress<'_>) -> Result<()> {
        until_gone(progress, || delete_everything(self)).await
    }
}

async fn delete_everything(account: &Account) -> Result<Round> {
    let mut round = Round::default();
    for instance in instances::describe(account, &[], None).await? {
        match instance.text("instanceState/name") {
            "terminated" => continue,
            "shutting-down" => {}
            _ => instances::terminate(account, instance.text("instanceId")).await?,
        }
        round.found += 1;
    }
    // A record is known to be the cluster's only while its balancer is there.
    if round.note(withdraw_records(account).await)?.is_some() {
        round.found += round.note(balancers::delete(account, |_| true).await)?.unwrap_or(0);
    }
    for kind in IN_ORDER {
        delete_all(account, kind, &mut round).await?;
    }
    if let Some(zone) = dns::own_zone(account).await? {
        round.found += 1;
        dns::delete_zone(account, &zone).await?;
    }
    for role in [Role::Master, Role::Worker] {
        roles::delete(account, role).await?;
    }
    round.note(Bucket(account).destroy().await)?;
    Ok(round)
}

async fn delete_all(account: &Account, kind: &Kind, round: &mut Round) -> Result<()> {
    let found = account.owned(kind).await?;
    round.found += found.len();
    for resource in &found {
        if kind.name == GROUP.name {
            round.note(firewall::untangle(account, resource).await)?;
        }
        for attachment in
            resource.items("attachmentSet").iter().filter(|_| kind.name == GATEWAY.name)
        {
            let pair =
                json!({kind.parameter: resource.text(kind.id), "VpcId": attachment.text("vpcId")});
            round.note(account.ec2("DetachInternetGateway", pair).await)?;
        }
    }
    for resource in found.iter().filter(|it| !it.text("state").eq_ignore_ascii_case("deleting")) {
        let deleted = account
            .ec2(kind.delete, json!({kind.parameter: resource.text(kind.id)}))
            .await
            .unless_absent();
        // So EC2 answers for an address that a NAT gateway still holds.
        let is_held = kind.name == ADDRESS.name;
        round.note(deleted.tolerate(if is_held { &["AuthFailure"] } else { &[] }))?;
    }
    Ok(())
}

async fn withdraw_records(account: &Account) -> Result<()> {
    let (balancers, _) = balancers::owned(account).await?;
    if balancers.is_empty() {
        return Ok(());
    }
    for zone in dns::public_zone(account).await?.iter().chain(&account.spec.hosted_zone) {
        dns::withdraw(account, zone, |record| {
            balancers.iter().any(|it| dns::leads_to(record, it.text("DNSName")))
        })
        .await?;
    }
    Ok(())
}
