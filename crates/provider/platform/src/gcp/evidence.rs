//! What only GCP can say about a cluster, for the log bundle.

use std::path::Path;

use anyhow::Result;
use garboard_assets::Record;

use super::api::{link, text};
use super::outputs::Outputs;
use super::project::{INSTANCE, Project, compute, name_of};
use super::resources::balancers::{self, Balancer};
use super::resources::{firewall, instances};
use crate::cloud::evidence::{Log, save_console};

pub async fn fetch(project: &Project, record: &Record, dir: &Path) -> Result<()> {
    let mut log = Log::new(dir, "gcp");
    for instance in project.owned(INSTANCE).await? {
        let host = instances::host_name(&instance);
        let [name, kind, zone, status] =
            ["name", "machineType", "zone", "status"].map(|key| name_of(text(&instance[key])));
        log.instance(
            record,
            host,
            instances::down(&instance),
            &format!("The instance {name} of {host}, a {kind} in {zone}, is {status}"),
        );
        // One that is stopped has no console.
        match project.api.call(compute("serialPort", link(&instance["selfLink"]))).await {
            Ok(console) => save_console(dir, host, text(&console["contents"]))?,
            Err(error) => log.note(&format!("The console of {host} cannot be read: {error:#}")),
        }
    }
    log.save()?;
    if record.endpoints.is_some() {
        describe_paths(project, record, &mut log).await?;
    }
    log.save()
}

/// The balancers' endpoints, and what the firewall lacks.
async fn describe_paths(project: &Project, record: &Record, log: &mut Log) -> Result<()> {
    for listener in
        Vec::from_iter(Outputs::load(project).await?.balancers.iter().flat_map(Balancer::listeners))
    {
        for group in listener.groups(project).await? {
            for it in balancers::endpoints(project, &group).await? {
                let (endpoint, state) = (
                    &it["networkEndpoint"],
                    it["healths"][0]["healthState"].as_str().unwrap_or("UNKNOWN"),
                );
                log.note(&format!(
                    "The endpoint {}:{} of {} is {state}",
                    text(&endpoint["ipAddress"]),
                    endpoint["port"],
                    listener.name
                ));
            }
        }
    }
    for (name, opening) in
        firewall::missing(project, record.cluster.networking.network_type).await?
    {
        log.missing_rule("firewall", name, &opening);
    }
    Ok(())
}
