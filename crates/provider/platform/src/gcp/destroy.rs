//! Deletes all that has the cluster's mark, and the records that lead there.

use anyhow::Result;
use async_trait::async_trait;
use futures::future::join_all;

use super::api::{link, text};
use super::project::{ADDRESS, DISK, FIREWALL, INSTANCE, Kind, NETWORK, Project, ROUTER, SUBNET};
use super::resources::bucket::Bucket;
use super::resources::{accounts, balancers, dns, instances};
use crate::cloud::teardown::{Round, until_gone};
use crate::{Progress, Remains};

#[async_trait]
impl Remains for Project {
    async fn holders_of_data(&self) -> Result<Vec<String>> {
        let hosts = instances::list(self).await?.into_iter().map(|instance| instance.member.name);
        Ok(hosts.chain(super::disks::list(self).await?.into_iter().map(|disk| disk.name)).collect())
    }

    async fn destroy(&self, progress: Progress<'_>) -> Result<()> {
        until_gone(progress, || delete_everything(self)).await
    }
}

async fn delete_everything(project: &Project) -> Result<Round> {
    let mut round = Round::default();
    delete_all(project, &[INSTANCE, DISK], &mut round).await?;
    // A record is known to be the cluster's only while its address is there.
    if round.note(withdraw_records(project).await)?.is_some() {
        delete_all(project, &balancers::KINDS, &mut round).await?;
    }
    if let Some(zone) = dns::own_zone(project).await? {
        round.found += 1;
        round.note(dns::delete_zone(project, &zone).await)?;
    }
    delete_all(project, &[FIREWALL, ROUTER, SUBNET, NETWORK], &mut round).await?;
    round.note(Bucket(project).destroy().await)?;
    round.found += accounts::delete(project).await?;
    Ok(round)
}

async fn delete_all(project: &Project, kinds: &[Kind], round: &mut Round) -> Result<()> {
    for kind in kinds {
        let found = project.owned(*kind).await?;
        round.found += found.len();
        for outcome in
            join_all(Vec::from_iter(found.iter().map(|it| project.delete(link(&it["selfLink"])))))
                .await
        {
            round.note(outcome)?;
        }
    }
    Ok(())
}

async fn withdraw_records(project: &Project) -> Result<()> {
    match project.get(&project.own_link(ADDRESS, "ext")).await?.filter(|it| project.owns(it)) {
        Some(address) => dns::withdraw(project, text(&address["address"])).await,
        None => Ok(()),
    }
}
