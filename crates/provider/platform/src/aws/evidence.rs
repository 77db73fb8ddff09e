//! What only AWS can say about a cluster, for the log bundle.

use std::path::Path;

use anyhow::Result;
use base64::prelude::*;
use futures::future::try_join_all;
use garboard_api::Fact;
use garboard_assets::Record;
use garboard_sys::{files, logfmt};
use jiff::Timestamp;
use serde_json::json;

use super::account::Account;
use super::api::Xml;
use super::outputs::Outputs;
use super::resources::{balancers, firewall, instances};

/// Writes `serial/HOST.log` and `infrastructure/aws.log` under `dir`.
pub async fn fetch(account: &Account, record: &Record, dir: &Path) -> Result<()> {
    files::remove(dir)?;
    let (mut all, mut log) = (instances::describe(account, &[], None).await?, String::new());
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
        let is_wanted = record.members.iter().any(|member| member.name == host);
        let is_down = !matches!(instance.text("instanceState/name"), "pending" | "running");
        log += &line(
            (is_wanted && is_down).then(|| Fact::InstanceNotRunning { host: host.into(), state }),
            &message,
        );
    }
    let path = dir.join("infrastructure/aws.log");
    files::write(&path, &log, files::PRIVATE)?;
    try_join_all(Vec::from_iter(all.iter().map(|instance| save_console(account, instance, dir))))
        .await?;
    if record.endpoints.is_some() {
        log += &describe_paths(account, record).await?;
    }
    files::write(&path, log, files::PRIVATE)
}

fn line(fact: Option<Fact>, message: &str) -> String {
    match fact {
        Some(fact) => logfmt::line_with(&fact, Timestamp::now(), "error", message),
        None => logfmt::line(Timestamp::now(), "info", message),
    }
}

async fn save_console(account: &Account, instance: &Xml, dir: &Path) -> Result<()> {
    let is_running = instance.text("instanceState/name") == "running";
    let parameters =
        json!({"InstanceId": instance.text("instanceId"), "Latest": is_running.then_some(true)});
    let encoded = account
        .ec2("GetConsoleOutput", parameters)
        .await?
        .text("output")
        .replace(char::is_whitespace, "");
    // The tag is anyone's to write, and here it names a file.
    let name = instances::host_name(instance).replace(['/', '.'], "-");
    files::write(
        &dir.join(format!("serial/{name}.log")),
        BASE64_STANDARD.decode(encoded)?,
        files::PRIVATE,
    )
}

/// The balancers' targets, and the rules that the security groups lack.
async fn describe_paths(account: &Account, record: &Record) -> Result<String> {
    let (outputs, mut log) = (Outputs::load(account).await?, String::new());
    for (port, group) in &outputs.target_groups {
        let name = group.split('/').nth(1).unwrap_or(group);
        for target in balancers::health(account, group).await? {
            let [address, state, reason] =
                ["Target/Id", "TargetHealth/State", "TargetHealth/Reason"]
                    .map(|it| target.text(it));
            log += &line(
                None,
                format!("The target {address}:{port} of {name} is {state} {reason}").trim_end(),
            );
        }
    }
    for rule in
        firewall::missing(account, &outputs.launch.groups, record.cluster.networking.network_type)
            .await?
    {
        let (group, purpose) = (account.name(&rule.group.part()), rule.purpose.to_owned());
        let ports = match (&rule.permission.protocol, rule.permission.ports) {
            (protocol, Some((first, last))) if first == last => format!("{first}/{protocol}"),
            (protocol, Some((first, last))) => format!("{first}-{last}/{protocol}"),
            (_, None) => "all ports".into(),
        };
        let message =
            format!("The security group {group} lacks its rule for {purpose}, on {ports}");
        log += &line(Some(Fact::FirewallRuleMissing { group, ports, purpose }), &message);
    }
    Ok(log)
}
