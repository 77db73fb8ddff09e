//! Security groups. Each rule lets one group call another on the ports that the cluster needs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures::future::try_join_all;
use garboard_config::NetworkType;
use serde_json::{Value, json};

use crate::aws::account::{Account, GROUP};
use crate::aws::api::{Tolerate, Xml};
use crate::cloud::firewall::{Group, Opening, openings};

pub fn part(group: Group) -> String {
    format!("{group}-sg")
}

/// Their ids.
pub type Groups = BTreeMap<Group, String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    protocol: String,
    ports: Option<(u16, u16)>,
    /// A group's id, or a network.
    source: String,
}

pub struct Rule {
    pub opening: Opening,
    permission: Permission,
}

fn rules(groups: &Groups, network: NetworkType) -> Vec<Rule> {
    let rule = |opening: Opening| {
        let source = opening.from.map_or("0.0.0.0/0".into(), |source| groups[&source].clone());
        let (protocol, ports) = match opening.traffic.ports() {
            Some((protocol, ports)) => (protocol, Some((*ports.start(), *ports.end()))),
            None => ("-1", None),
        };
        Rule { permission: Permission { protocol: protocol.into(), ports, source }, opening }
    };
    openings(network).into_iter().map(rule).collect()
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
        let (part, name) = (part(group), account.name(&part(group)));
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
        of_group(&groups[&rule.opening.to]).is_none_or(|it| !it.contains(&rule.permission))
    });
    Ok(rules)
}

/// Adds the rules that are missing, and leaves any of the user's.
pub async fn authorize(account: &Account, groups: &Groups, network: NetworkType) -> Result<()> {
    let rules = &missing(account, groups, network).await?;
    let each = groups.iter().map(|(group, id)| async move {
        let own = rules.iter().filter(|rule| rule.opening.to == *group);
        let permissions: Vec<_> =
            own.map(|rule| rule.permission.parameter(Some(rule.opening.purpose))).collect();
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
