//! Firewall rules. They know hosts by their service accounts, which, unlike tags, not everyone who can edit an instance can give it.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::future::try_join_all;
use garboard_config::{NetworkType, Role};
use serde_json::{Value, json};

use super::accounts;
use super::network::Network;
use crate::cloud::firewall::{Group, Opening, openings};
use crate::gcp::api::items;
use crate::gcp::project::{FIREWALL, Project, compute};

/// Where Google's health checks come from.
const PROBERS: [&str; 2] = ["35.191.0.0/16", "130.211.0.0/22"];

/// By the rule's name. A balancer has no firewall of its own.
fn rules(project: &Project, network: NetworkType) -> BTreeMap<String, Vec<Opening>> {
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for opening in openings(network) {
        if let Some(from) = opening.from {
            rules
                .entry(project.name(&format!("{from}-to-{}", opening.to)))
                .or_default()
                .push(opening);
        }
    }
    rules
}

fn allowed(opening: &Opening) -> Value {
    match opening.traffic.ports() {
        Some((protocol, it)) if it.start() == it.end() => {
            json!({"IPProtocol": protocol, "ports": [it.start().to_string()]})
        }
        Some((protocol, it)) => {
            json!({"IPProtocol": protocol, "ports": [format!("{}-{}", it.start(), it.end())]})
        }
        None => json!({"IPProtocol": "all"}),
    }
}

/// The console joins the ports of a protocol into one entry when a rule is edited there.
fn allows(rule: &Value, opening: &Opening) -> bool {
    let wanted = allowed(opening);
    let covers = |entry: &Value| {
        entry["IPProtocol"] == "all"
            || (entry["IPProtocol"] == wanted["IPProtocol"]
                && (entry["ports"].is_null()
                    || items(&entry["ports"]).contains(&wanted["ports"][0])))
    };
    rule["disabled"] != true && items(&rule["allowed"]).iter().any(covers)
}

/// Makes the rules, and mends those that lack an opening.
pub async fn ensure(project: &Project, network: &Network, network_type: NetworkType) -> Result<()> {
    let accounts = |group| match group {
        Group::Master => vec![accounts::email(project, Role::Master)],
        _ => [Role::Master, Role::Worker].map(|role| accounts::email(project, role)).into(),
    };
    let each = rules(project, network_type).into_iter().map(|(name, openings)| async move {
        let (link, entries) = (project.link(FIREWALL, &name), Vec::from_iter(openings.iter().map(allowed)));
        let mut rule = json!({"network": network.vpc, "direction": "INGRESS", "allowed": entries, "targetServiceAccounts": accounts(openings[0].to)});
        match openings[0].from {
            Some(hosts @ (Group::Master | Group::Node)) => rule["sourceServiceAccounts"] = json!(accounts(hosts)),
            _ => rule["sourceRanges"] = json!([PROBERS[0], PROBERS[1], network.proxy_range]),
        }
        let found = project.ensure(&link, rule).await?;
        if openings.iter().all(|opening| allows(&found, opening)) {
            return Ok(());
        }
        project.change(compute("patch", &link).json(&json!({"allowed": entries, "disabled": false}))).await
    });
    try_join_all(each.collect::<Vec<_>>()).await.map(drop)
}

/// Each with the name of the rule that should have it.
pub async fn missing(project: &Project, network: NetworkType) -> Result<Vec<(String, Opening)>> {
    let (present, mut missing) = (project.owned(FIREWALL).await?, Vec::new());
    for (name, openings) in rules(project, network) {
        let rule = present.iter().find(|it| it["name"] == name);
        let lacking =
            openings.into_iter().filter(|opening| rule.is_none_or(|rule| !allows(rule, opening)));
        missing.extend(lacking.map(|opening| (name.clone(), opening)));
    }
    Ok(missing)
}
