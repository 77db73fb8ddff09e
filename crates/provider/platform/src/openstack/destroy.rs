//! Deletes all that has the cluster's tag.

use anyhow::Result;
use async_trait::async_trait;
use garboard_provider::Disks;

use super::api::Service;
use super::project::{Kind, Project};
use super::resources::firewall::SecurityGroup;
use super::resources::network::{self, Floating, Network, Port, Router, Subnet};
use super::resources::{balancers, credentials, images, servers};
use crate::cloud::teardown::{Round, until_gone};
use crate::{Progress, Remains};

#[async_trait]
impl Remains for Project {
    async fn holders_of_data(&self) -> Result<Vec<String>> {
        let hosts = servers::owned(self).await?.into_iter().map(|it| it.host().to_owned());
        Ok(hosts.chain(Disks::list(self).await?.into_iter().map(|disk| disk.id)).collect())
    }

    async fn destroy(&self, progress: Progress<'_>) -> Result<()> {
        self.check_is_home().await?;
        // With only metadata.json left, these are what tells the cluster's project.
        let own = credentials::owned(self).await?;
        for credential in &own {
            self.check_is(&credential.project_id).await?;
        }
        until_gone(progress, || delete_everything(self)).await?;
        for credential in &own {
            credentials::delete(self, credential).await?;
        }
        Ok(())
    }
}

async fn delete_everything(project: &Project) -> Result<Round> {
    let mut round = Round::default();
    let (servers, balancers) =
        tokio::try_join!(servers::owned(project), balancers::owned(project))?;
    for server in &servers {
        round.note(servers::start_deleting(project, server).await)?;
    }
    for balancer in &balancers {
        round.note(balancers::start_deleting(project, balancer).await)?;
    }
    round.found = servers.len() + balancers.len();
    // All else is in use until these are gone.
    if round.found > 0 {
        return Ok(round);
    }
    let (disks, images, groups) =
        tokio::try_join!(Disks::list(project), images::owned(project), servers::groups(project))?;
    round.found += disks.len() + images.len() + groups.len();
    for disk in &disks {
        round.note(Disks::delete(project, &disk.id).await)?;
    }
    for image in &images {
        round.note(images::delete(project, image).await)?;
    }
    for group in &groups {
        round.note(
            project.api.delete(Service::Compute, format!("/os-server-groups/{}", group.id)).await,
        )?;
    }
    delete_all::<Floating>(project, &mut round).await?;
    delete_all::<Port>(project, &mut round).await?;
    delete_all::<SecurityGroup>(project, &mut round).await?;
    for router in project.owned::<Router>().await? {
        for subnet in project.owned::<Subnet>().await? {
            round.note(network::unlink(project, &router, &subnet).await)?;
        }
    }
    delete_all::<Router>(project, &mut round).await?;
    delete_all::<Subnet>(project, &mut round).await?;
    delete_all::<Network>(project, &mut round).await?;
    Ok(round)
}

async fn delete_all<K: Kind>(project: &Project, round: &mut Round) -> Result<()> {
    for found in project.owned::<K>().await? {
        round.found += 1;
        round.note(project.delete(&found).await)?;
    }
    Ok(())
}
