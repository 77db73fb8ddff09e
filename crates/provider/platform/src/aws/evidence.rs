//! What only AWS can say about a cluster, for the log bundle.

use std::path::Path;

use anyhow::Result;
use base64::prelude::*;
use futures::future::try_join_all;
use garboard_assets::Record;
use serde_json::json;

use super::account::Account;
use super::api::Xml;
use super::outputs::Outputs;
use super::resources::{balancers, firewall, instances};
use crate::cloud::evidence::{Log, save_console};

pub async fn fetch(account: &Account, record: &Record, dir: &Path) -> Result<()> {
    let (mut all, mut log) = (instances::describe(account, &[], None).await?, Log::new(dir, "aws"));
    // AWS goes on listing an instance that another has replaced.
    all.sort_by_key(|it| {
        (instances::host_name(it).to_owned(), it.text("instanceState/name") == "terminated")
    });
    all.dedup_by(|later, first| instances::host_name(later) == instances::host_name(first));
    for instance in &all {
        let (host, state) = (instances::host_name(instance), instances::state(instance));
        let message = format!(
            "The instance {} of {host}, a {} in {}, is {state}",
            instance.text("instanceId"),
            instance.text("instanceType"),
            instance.text("placement/availabilityZone")
        );
        let is_down = !matches!(instance.text("instanceState/name"), "pending" | "running");
        log.instance(record, host, is_down.then_some(state), &message);
    }
    log.save()?;
    try_join_all(Vec::from_iter(all.iter().map(|instance| fetch_console(account, instance, dir))))
        .await?;
    if record.endpoints.is_some() {
        describe_paths(account, record, &mut log).await?;
    }
    log.save()
}

async fn fetch_console(account: &Account, instance: &Xml, dir: &Path) -> Result<()> {
    let is_running = instance.text("instanceState/name") == "running";
    let parameters =
        json!({"InstanceId": instance.text("instanceId"), "Latest": is_running.then_some(true)});
    let encoded = account
        .ec2("GetConsoleOutput", parameters)
        .await?
        .text("output")
        .replace(char::is_whitespace, "");
    save_console(dir, instances::host_name(instance), BASE64_STANDARD.decode(encoded)?)
}

/// The balancers' targets, and the rules that the security groups lack.
async fn describe_paths(account: &Account, record: &Record, log: &mut Log) -> Result<()> {
    let outputs = Outputs::load(account).await?;
    for (port, group) in &outputs.target_groups {
        let name = group.split('/').nth(1).unwrap_or(group);
        for target in balancers::health(account, group).await? {
            let [address, state, reason] =
                ["Target/Id", "TargetHealth/State", "TargetHealth/Reason"]
                    .map(|it| target.text(it));
            log.note(
                format!("The target {address}:{port} of {name} is {state} {reason}").trim_end(),
            );
        }
    }
    for rule in
        firewall::missing(account, &outputs.launch.groups, record.cluster.networking.network_type)
            .await?
    {
        log.missing_rule(
            "security group",
            account.name(&firewall::part(rule.opening.to)),
            &rule.opening,
        );
    }
    Ok(())
}
