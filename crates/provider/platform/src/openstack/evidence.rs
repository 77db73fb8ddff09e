//! What only OpenStack can say about a cluster, for the log bundle.

use std::path::Path;

use anyhow::Result;
use garboard_assets::Record;
use garboard_config::OpenStackPlatform;
use serde_json::json;

use super::api::Service;
use super::project::Project;
use super::resources::firewall::Groups;
use super::resources::{balancers, network, servers};
use crate::cloud::evidence::{Log, save_console};

const CONSOLE_LINES: u32 = 5000;

pub async fn fetch(
    project: &Project,
    record: &Record,
    settings: &OpenStackPlatform,
    dir: &Path,
) -> Result<()> {
    let mut log = Log::new(dir, "openstack");
    for server in servers::owned(project).await? {
        let (host, flavor, zone) = (
            server.host(),
            &server.flavor.original_name,
            server.zone.as_deref().unwrap_or("no zone"),
        );
        log.instance(
            record,
            host,
            server.down(),
            &format!(
                "The server {} of {host}, a {flavor} in {zone}, is {}",
                server.id,
                server.state()
            ),
        );
        let request = Service::Compute.post(
            format!("/servers/{}/action", server.id),
            json!({"os-getConsoleOutput": {"length": CONSOLE_LINES}}),
        );
        match project.api.read::<Option<String>>(request, "output").await {
            Ok(output) => save_console(dir, host, output.unwrap_or_default())?,
            Err(error) => log.note(&format!("The console of {host} cannot be read: {error:#}")),
        }
    }
    log.save()?;
    if record.endpoints.is_some() {
        describe_paths(project, record, settings, &mut log).await?;
    }
    log.save()
}

/// The balancers' members, and the rules that the security groups lack.
async fn describe_paths(
    project: &Project,
    record: &Record,
    settings: &OpenStackPlatform,
    log: &mut Log,
) -> Result<()> {
    for balancer in balancers::owned(project).await? {
        let name = balancer.name();
        log.note(&format!("The load balancer {name} is {}", balancer.provisioning_status));
        for listener in balancers::listeners(project, &balancer).await? {
            for it in listener.members(project).await? {
                log.note(&format!(
                    "The member {}:{} of {name} is {}",
                    it.address, it.protocol_port, it.operating_status
                ));
            }
        }
    }
    let (subnet, groups) = tokio::try_join!(
        network::subnet(project, settings.machines_subnet.as_deref()),
        Groups::find(project)
    )?;
    for opening in
        groups.iter().flat_map(|it| it.missing(record.cluster.networking.network_type, subnet.cidr))
    {
        log.missing_rule("security group", project.name(&opening.to.to_string()), &opening);
    }
    Ok(())
}
