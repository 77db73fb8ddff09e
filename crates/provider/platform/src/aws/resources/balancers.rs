//! Network load balancers. Their targets are addresses: so a host can reach itself through one.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use garboard_api::ports;
use garboard_sys::files;
use serde_json::{Value, json};

use super::network::Subnets;
use crate::aws::account::Account;
use crate::aws::api::{Service, Tolerate, Xml};
use crate::cloud::waiting::wait_for;

/// On a target group: the name of its balancer.
const BALANCER_TAG: &str = "garboard.io/balancer";
const MOST_ARNS_PER_CALL: usize = 20;

pub struct Order<'a> {
    pub name: String,
    pub is_internal: bool,
    pub subnets: &'a Subnets,
    pub group: &'a str,
    /// For each port, the one that it leads to.
    pub ports: BTreeMap<u16, u16>,
}

#[derive(Clone)]
pub struct Balancer {
    arn: String,
    pub dns_name: String,
    /// The zone of that name, which an alias record needs.
    pub zone: String,
    /// ARNs, by the port on their targets.
    pub target_groups: BTreeMap<u16, String>,
}

async fn elb(account: &Account, action: &str, parameters: Value) -> Result<Xml> {
    account.api.call(Service::Elb, action, parameters).await
}

/// A name has at most 32 characters.
pub fn short_name(account: &Account, mark: char, of: &str) -> String {
    format!("{}{mark}{:.12}", prefix(account), files::digest_of(&(&account.cluster_id, of)))
}

fn prefix(account: &Account) -> String {
    format!("{}-", format!("{:.17}", account.spec.infra_id).trim_end_matches('-'))
}

/// AWS answers a repeated call with what the first one made.
pub async fn ensure(account: &Account, order: &Order<'_>) -> Result<Balancer> {
    let groups = order
        .ports
        .values()
        .map(|port| async move { anyhow::Ok((*port, target_group(account, order, *port).await?)) });
    let (made, groups) =
        tokio::try_join!(create(account, order), try_join_all(groups.collect::<Vec<_>>()))?;
    let (arn, target_groups) = (made.required("LoadBalancerArn")?, BTreeMap::from_iter(groups));

    let mut lacking = order.ports.clone();
    let listeners = account
        .api
        .list(Service::Elb, "DescribeListeners", json!({"LoadBalancerArn": arn}), "Listeners")
        .await;
    for listener in listeners.unless_absent()?.unwrap_or_default() {
        let port = listener.text("Port").parse()?;
        let wanted = order.ports.get(&port).map(|target| target_groups[target].as_str());
        if wanted == Some(listener.text("DefaultActions/member/TargetGroupArn")) {
            lacking.remove(&port);
        } else {
            elb(account, "DeleteListener", json!({"ListenerArn": listener.text("ListenerArn")}))
                .await
                .unless_absent()?;
        }
    }
    let listen = lacking.iter().map(|(port, target)| {
        let actions = json!([{"Type": "forward", "TargetGroupArn": target_groups[target]}]);
        let tags = account.tag_list(&order.name, &[]);
        elb(account, "CreateListener", json!({"LoadBalancerArn": arn, "Protocol": "TCP", "Port": port, "DefaultActions": actions, "Tags": tags}))
    });
    try_join_all(listen.collect::<Vec<_>>()).await?;
    Ok(Balancer {
        arn,
        dns_name: made.required("DNSName")?,
        zone: made.required("CanonicalHostedZoneId")?,
        target_groups,
    })
}

async fn create(account: &Account, order: &Order<'_>) -> Result<Xml> {
    let (scheme, subnets) = if order.is_internal {
        ("internal", &order.subnets.private)
    } else {
        ("internet-facing", &order.subnets.public)
    };
    ensure!(!subnets.is_empty(), "the cluster has no public subnet for a load balancer");
    let parameters = json!({"Name": order.name, "Type": "network", "Scheme": scheme, "SecurityGroups": [order.group],
        "Subnets": Vec::from_iter(subnets.values()), "Tags": account.tag_list(&order.name, &[])});
    let answer = elb(account, "CreateLoadBalancer", parameters).await?;
    let made =
        answer.items("LoadBalancers").first().context("AWS's answer has no load balancer")?;
    // Or else a zone with no target of its own would answer nobody.
    let across_zones = json!([{"Key": "load_balancing.cross_zone.enabled", "Value": true}]);
    let parameters =
        json!({"LoadBalancerArn": made.text("LoadBalancerArn"), "Attributes": across_zones});
    elb(account, "ModifyLoadBalancerAttributes", parameters).await.map(|_| made.clone())
}

async fn target_group(account: &Account, order: &Order<'_>, port: u16) -> Result<String> {
    let name = short_name(account, 't', &format!("{}:{port}", order.name));
    let mut parameters = json!({"Name": name, "Protocol": "TCP", "Port": port, "VpcId": order.subnets.vpc, "TargetType": "ip",
        "HealthCheckProtocol": "TCP", "HealthCheckIntervalSeconds": 10, "HealthCheckTimeoutSeconds": 8, "HealthyThresholdCount": 2,
        "UnhealthyThresholdCount": 2, "Tags": account.tag_list(&name, &[(BALANCER_TAG, order.name.clone())])});
    if port == ports::API {
        (parameters["HealthCheckProtocol"], parameters["HealthCheckPath"]) =
            ("HTTPS".into(), "/readyz".into());
    }
    elb(account, "CreateTargetGroup", parameters)
        .await?
        .required("TargetGroups/member/TargetGroupArn")
}

pub async fn wait_until_active(
    account: &Account,
    balancer: &Balancer,
    patience: Duration,
) -> Result<()> {
    let look = || async {
        let answer =
            elb(account, "DescribeLoadBalancers", json!({"LoadBalancerArns": [balancer.arn]}))
                .await;
        let answer = answer.unless_absent()?.unwrap_or_default();
        let (state, reason) = (
            answer.text("LoadBalancers/member/State/Code"),
            answer.text("LoadBalancers/member/State/Reason"),
        );
        ensure!(state != "failed", "the load balancer {} failed: {reason}", balancer.dns_name);
        Ok(state.starts_with("active").then_some(()))
    };
    wait_for(&format!("the load balancer {}", balancer.dns_name), patience, look).await
}

pub async fn health(account: &Account, group: &str) -> Result<Vec<Xml>> {
    let answer = elb(account, "DescribeTargetHealth", json!({"TargetGroupArn": group}))
        .await
        .unless_absent()?;
    Ok(answer.unwrap_or_default().items("TargetHealthDescriptions").to_vec())
}

/// `action` registers or deregisters them.
pub async fn change_targets(
    account: &Account,
    action: &str,
    group: &str,
    addresses: &[Ipv4Addr],
) -> Result<()> {
    if !addresses.is_empty() {
        let targets: Vec<_> = addresses.iter().map(|address| json!({"Id": address})).collect();
        let changed =
            elb(account, action, json!({"TargetGroupArn": group, "Targets": targets})).await;
        changed.tolerate(if action == "DeregisterTargets" {
            &["InvalidTarget", "TargetGroupNotFound"]
        } else {
            &[]
        })?;
    }
    Ok(())
}

pub async fn set_targets(
    account: &Account,
    group: &str,
    wanted: &BTreeSet<Ipv4Addr>,
) -> Result<()> {
    let listed = health(account, group).await?;
    let staying = listed.iter().filter(|it| it.text("TargetHealth/State") != "draining");
    let present: BTreeSet<_> = staying.filter_map(|it| it.text("Target/Id").parse().ok()).collect();
    change_targets(account, "RegisterTargets", group, &Vec::from_iter(wanted - &present)).await?;
    change_targets(account, "DeregisterTargets", group, &Vec::from_iter(&present - wanted)).await
}

/// The cluster's balancers and its target groups, each with its tags.
pub async fn owned(account: &Account) -> Result<(Vec<Xml>, Vec<Xml>)> {
    tokio::try_join!(owned_of(account, "LoadBalancer"), owned_of(account, "TargetGroup"))
}

async fn owned_of(account: &Account, kind: &str) -> Result<Vec<Xml>> {
    let (arn, name, prefix) = (format!("{kind}Arn"), format!("{kind}Name"), prefix(account));
    let mut all = account
        .api
        .list(Service::Elb, &format!("Describe{kind}s"), json!({}), &format!("{kind}s"))
        .await?;
    all.retain(|it| it.text(&name).starts_with(&prefix));
    for batch in all.chunks_mut(MOST_ARNS_PER_CALL) {
        let arns: Vec<_> = batch.iter().map(|it| it.text(&arn)).collect();
        let answer = elb(account, "DescribeTags", json!({"ResourceArns": arns})).await?;
        for resource in batch {
            let tagged = answer
                .items("TagDescriptions")
                .iter()
                .find(|it| it.text("ResourceArn") == resource.text(&arn));
            resource.children.extend(tagged.and_then(|it| it.at("Tags")).cloned());
        }
    }
    all.retain(|it| account.owns(it));
    Ok(all)
}

/// Deletes the balancers that `is_unwanted` picks by name, and their target groups. Returns how many of both it found.
pub async fn delete(account: &Account, is_unwanted: impl Fn(&str) -> bool) -> Result<usize> {
    let (mut balancers, mut groups) = owned(account).await?;
    balancers.retain(|it| is_unwanted(it.text("LoadBalancerName")));
    groups.retain(|it| is_unwanted(it.tag(BALANCER_TAG)));
    for balancer in &balancers {
        elb(
            account,
            "DeleteLoadBalancer",
            json!({"LoadBalancerArn": balancer.text("LoadBalancerArn")}),
        )
        .await?;
    }
    for group in &groups {
        elb(account, "DeleteTargetGroup", json!({"TargetGroupArn": group.text("TargetGroupArn")}))
            .await
            .unless_absent()?;
    }
    Ok(balancers.len() + groups.len())
}
