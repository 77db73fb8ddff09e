//! Security groups. Each rule lets one group call another on the ports that the cluster needs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::Result;
use futures::future::try_join_all;
use garboard_api::ports;
use garboard_config::NetworkType;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::balancers::ENTRANCES;
use crate::aws::account::{Account, GROUP};
use crate::aws::api::{Tolerate, Xml};

const NODE_PORTS: RangeInclusive<u16> = 30000..=32767;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// The cluster's own load balancers.
    Balancer,
    Master,
    /// Every instance, those of the control plane too.
    Node,
    /// The load balancers of Services.
    Service,
}

impl Group {
    pub const ALL: [Self; 4] = [Self::Balancer, Self::Master, Self::Node, Self::Service];

    pub fn part(self) -> String {
        format!("{self:?}-sg").to_lowercase()
    }
}

/// Their ids.
pub type Groups = BTreeMap<Group, String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub protocol: String,
    pub ports: Option<(u16, u16)>,
    /// A group's id, or a network.
    source: String,
}

pub struct Rule {
    pub group: Group,
    pub permission: Permission,
    pub purpose: &'static str,
}

pub fn rules(groups: &Groups, network: NetworkType) -> Vec<Rule> {
    use Group::*;
    let one = |port| port..=port;
    let mut rules = vec![
        (Master, Some(Master), "tcp", ports::ETCD_CLIENT..=ports::ETCD_PEER, "etcd"),
        (Master, Some(Node), "tcp", ports::API..=ports::ADD_ONS, "the API and the add-on server"),
        (Master, Some(Master), "tcp", one(ports::CONTROLLER_MANAGER), "the controller manager"),
        (Master, Some(Master), "tcp", one(ports::SCHEDULER), "the scheduler"),
        (Master, Some(Master), "tcp", one(ports::ALERTMANAGER_PEER), "Alertmanager"),
        (Master, Some(Master), "udp", one(ports::ALERTMANAGER_PEER), "Alertmanager"),
        (Master, Some(Balancer), "tcp", ports::API..=ports::LOGIN, "the API and sign-in"),
        (Master, Some(Balancer), "tcp", one(ports::AGENT), "the installer"),
        (Node, Some(Master), "tcp", one(ports::SSH), "SSH"),
        (
            Node,
            Some(Master),
            "tcp",
            ports::AGENT..=ports::IMAGE_REGISTRY,
            "the agent, node-exporter and the registry",
        ),
        (Node, Some(Node), "tcp", one(ports::KUBELET), "the kubelet"),
        (Node, Some(Node), "udp", one(ports::VXLAN), "the pod network"),
        (Node, Some(Node), "tcp", NODE_PORTS, "node ports"),
        (Node, Some(Node), "udp", NODE_PORTS, "node ports"),
        (Node, Some(Service), "tcp", NODE_PORTS, "LoadBalancer Services"),
        (Service, None, "tcp", 1..=u16::MAX, "LoadBalancer Services"),
    ];
    for port in [ports::HTTP, ports::HTTPS] {
        rules.extend(
            [Balancer, Master].map(|source| (Node, Some(source), "tcp", one(port), "the router")),
        );
    }
    rules.extend(
        ENTRANCES.map(|port| (Balancer, None, "tcp", one(port), "the ways into the cluster")),
    );
    if network == NetworkType::None {
        rules.push((Node, Some(Node), "-1", one(0), "your own pod network"));
    }
    let rule = |(group, source, protocol, ports, purpose): (
        _,
        Option<Group>,
        &str,
        RangeInclusive<u16>,
        _,
    )| {
        let source = source.map_or("0.0.0.0/0".into(), |source| groups[&source].clone());
        let ports = (protocol != "-1").then(|| ports.into_inner());
        Rule { group, permission: Permission { protocol: protocol.into(), ports, source }, purpose }
    };
    rules.into_iter().map(rule).collect()
}

impl Permission {
    pub fn all_of(group: &Xml) -> BTreeSet<Self> {
        let of_entry = |entry: &Xml| {
            let protocol = entry.text("ipProtocol");
            let ports = entry.text("fromPort").parse().ok().zip(entry.text("toPort").parse().ok());
            let groups = entry.items("groups").iter().map(|it| it.text("groupId"));
            let sources = groups.chain(entry.items("ipRanges").iter().map(|it| it.text("cidrIp")));
            let ports = ports.filter(|_| protocol != "-1");
            Vec::from_iter(sources.map(|source| Self {
                protocol: protocol.into(),
                ports,
                source: source.into(),
            }))
        };
        group.items("ipPermissions").iter().flat_map(of_entry).collect()
    }

    fn is_for_a_group(&self) -> bool {
        self.source.starts_with("sg-")
    }

    fn parameter(&self, purpose: Option<&str>) -> Value {
        let (list, key) =
            if self.is_for_a_group() { ("Groups", "GroupId") } else { ("IpRanges", "CidrIp") };
        json!({"IpProtocol": self.protocol, "FromPort": self.ports.map(|it| it.0), "ToPort": self.ports.map(|it| it.1),
            list: [{key: self.source, "Description": purpose}]})
    }
}

pub async fn groups(account: &Account, vpc: &str) -> Result<Groups> {
    let each = Group::ALL.map(|group| async move {
        let (part, name) = (group.part(), account.name(&group.part()));
        let parameters = json!({"GroupName": name, "GroupDescription": name, "VpcId": vpc});
        anyhow::Ok((group, account.ensure(&GROUP, &part, parameters, &[]).await?))
    });
    Ok(try_join_all(each).await?.into_iter().collect())
}

pub async fn missing(
    account: &Account,
    groups: &Groups,
    network: NetworkType,
) -> Result<Vec<Rule>> {
    let present = account.owned(&GROUP).await?;
    let of_group =
        |id: &String| present.iter().find(|it| it.text(GROUP.id) == id).map(Permission::all_of);
    let mut rules = rules(groups, network);
    rules.retain(|rule| {
        of_group(&groups[&rule.group]).is_none_or(|it| !it.contains(&rule.permission))
    });
    Ok(rules)
}

/// Adds the rules that are missing, and leaves any of the user's.
pub async fn authorize(account: &Account, groups: &Groups, network: NetworkType) -> Result<()> {
    let rules = &missing(account, groups, network).await?;
    let each = groups.iter().map(|(group, id)| async move {
        let own = rules.iter().filter(|rule| rule.group == *group);
        let permissions: Vec<_> =
            own.map(|rule| rule.permission.parameter(Some(rule.purpose))).collect();
        // AWS takes none of a batch if it has one already, as it may though it does not list it yet.
        if !permissions.is_empty() && !add(account, id, &permissions).await? {
            for permission in permissions {
                add(account, id, &[permission]).await?;
            }
        }
        anyhow::Ok(())
    });
    try_join_all(each.collect::<Vec<_>>()).await.map(drop)
}

async fn add(account: &Account, group: &str, permissions: &[Value]) -> Result<bool> {
    let added = account
        .ec2(
            "AuthorizeSecurityGroupIngress",
            json!({"GroupId": group, "IpPermissions": permissions}),
        )
        .await;
    Ok(added.tolerate(&["InvalidPermission.Duplicate"])?.is_some())
}

/// A group cannot be deleted while another names it.
pub async fn untangle(account: &Account, group: &Xml) -> Result<()> {
    let all = Permission::all_of(group);
    let links: Vec<_> =
        all.iter().filter(|it| it.is_for_a_group()).map(|it| it.parameter(None)).collect();
    if !links.is_empty() {
        let parameters = json!({"GroupId": group.text(GROUP.id), "IpPermissions": links});
        account.ec2("RevokeSecurityGroupIngress", parameters).await.unless_absent()?;
    }
    Ok(())
}
