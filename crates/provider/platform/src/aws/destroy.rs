//! Deletes all that has the cluster's tag, and the records that lead there.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use garboard_config::Role;
use garboard_provider::Refusal;
use serde_json::json;
use tokio::time::Instant;

use super::account::{
    ADDRESS, Account, ENDPOINT, GATEWAY, GROUP, Kind, NAT, ROUTES, SUBNET, VOLUME, VPC,
};
use super::api::{Tolerate, refusal_of};
use super::resources::bucket::Bucket;
use super::resources::{balancers, dns, firewall, instances, roles};
use crate::{Progress, Remains};

const PATIENCE: Duration = Duration::from_secs(20 * 60);
const PAUSE: Duration = Duration::from_secs(2);
/// Each is in use until those before it are gone.
const IN_ORDER: [&Kind; 9] =
    [&NAT, &ENDPOINT, &VOLUME, &ADDRESS, &GROUP, &SUBNET, &ROUTES, &GATEWAY, &VPC];

#[async_trait]
impl Remains for Account {
    async fn holders_of_data(&self) -> Result<Vec<String>> {
        let hosts = instances::list(self).await?.into_iter().map(|instance| instance.member.name);
        Ok(hosts.chain(super::disks::list(self).await?.into_iter().map(|disk| disk.id)).collect())
    }

    /// AWS deletes slowly and lists late, and the cluster makes things until its control plane is gone. So this goes
    /// round until it has twice found nothing.
    async fn destroy(&self, progress: Progress<'_>) -> Result<()> {
        let (started, mut empty_rounds) = (Instant::now(), 0);
        loop {
            let mut round = Round { account: self, found: 0, obstacle: None };
            round.run().await?;
            empty_rounds =
                if round.found == 0 && round.obstacle.is_none() { empty_rounds + 1 } else { 0 };
            if empty_rounds == 2 {
                return Ok(());
            } else if started.elapsed() > PATIENCE {
                return Err(round.obstacle.unwrap_or_else(|| {
                    anyhow::anyhow!("AWS still lists {} of its resources", round.found)
                }));
            }
            match round.obstacle {
                Some(obstacle) => {
                    progress(format!("Waiting to delete what is still in use: {obstacle:#}"))
                }
                None if round.found > 0 => progress("Deleting the cluster's resources".into()),
                None => {}
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}

struct Round<'a> {
    account: &'a Account,
    found: usize,
    /// The first thing that could not be deleted yet.
    obstacle: Option<anyhow::Error>,
}

impl Round<'_> {
    /// Fails only where another round cannot help.
    fn note<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(error) if refusal_of(&error) == Some(Refusal::Other) => {
                self.obstacle.get_or_insert(error);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    async fn run(&mut self) -> Result<()> {
        let account = self.account;
        for instance in instances::describe(account, &[], None).await? {
            match instance.text("instanceState/name") {
                "terminated" => continue,
                "shutting-down" => {}
                _ => instances::terminate(account, instance.text("instanceId")).await?,
            }
            self.found += 1;
        }
        // A record is known to be the cluster's only while its balancer is there.
        if self.note(withdraw_records(account).await)?.is_some() {
            self.found += self.note(balancers::delete(account, |_| true).await)?.unwrap_or(0);
        }
        for kind in IN_ORDER {
            self.delete_all(kind).await?;
        }
        if let Some(zone) = dns::own_zone(account).await? {
            self.found += 1;
            dns::delete_zone(account, &zone).await?;
        }
        for role in [Role::Master, Role::Worker] {
            roles::delete(account, role).await?;
        }
        self.note(Bucket(account).destroy().await).map(drop)
    }

    async fn delete_all(&mut self, kind: &Kind) -> Result<()> {
        let (account, found) = (self.account, self.account.owned(kind).await?);
        self.found += found.len();
        for resource in &found {
            if kind.name == GROUP.name {
                self.note(firewall::untangle(account, resource).await)?;
            }
            for attachment in
                resource.items("attachmentSet").iter().filter(|_| kind.name == GATEWAY.name)
            {
                let pair = json!({kind.parameter: resource.text(kind.id), "VpcId": attachment.text("vpcId")});
                self.note(account.ec2("DetachInternetGateway", pair).await)?;
            }
        }
        for resource in found.iter().filter(|it| !it.text("state").eq_ignore_ascii_case("deleting"))
        {
            let deleted = account
                .ec2(kind.delete, json!({kind.parameter: resource.text(kind.id)}))
                .await
                .unless_absent();
            // So EC2 answers for an address that a NAT gateway still holds.
            let is_held = kind.name == ADDRESS.name;
            self.note(deleted.tolerate(if is_held { &["AuthFailure"] } else { &[] }))?;
        }
        Ok(())
    }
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
