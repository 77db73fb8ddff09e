//! Security groups: one for every server, and one more for the control plane.

use anyhow::Result;
use garboard_config::NetworkType;
use ipnet::IpNet;
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cloud::firewall::{self, Group, Opening, Traffic};
use crate::cloud::waiting::wait_for;
use crate::openstack::api::Service;
use crate::openstack::project::{Found, Kind, Project};

pub const GROUPS: [Group; 2] = [Group::Master, Group::Node];
const VRRP: &str = "112";

#[derive(Deserialize)]
pub struct SecurityGroup {
    pub security_group_rules: Vec<Rule>,
}

impl Kind for SecurityGroup {
    const PATH: &str = "/security-groups";
    const KEY: &str = "security_group";
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Rule {
    security_group_id: String,
    direction: String,
    ethertype: String,
    protocol: Option<String>,
    port_range_min: Option<u16>,
    port_range_max: Option<u16>,
    remote_group_id: Option<String>,
    remote_ip_prefix: Option<String>,
}

pub struct Groups {
    pub master: Found<SecurityGroup>,
    pub node: Found<SecurityGroup>,
}

/// Octavia guards its balancers itself.
pub fn openings(network: NetworkType) -> Vec<Opening> {
    let mut all = firewall::openings(network);
    all.retain(|it| GROUPS.contains(&it.to));
    all.push(Opening {
        to: Group::Node,
        from: Some(Group::Node),
        traffic: Traffic::Vrrp,
        purpose: "the virtual addresses",
    });
    all
}

impl Groups {
    pub async fn ensure(project: &Project) -> Result<Self> {
        let ensure = |group: Group| async move {
            project
                .ensure(&group.to_string(), json!({"name": project.name(&group.to_string())}))
                .await
        };
        // Neutron makes a project's default group along with its first, and two at once can collide over that.
        Ok(Self { master: ensure(Group::Master).await?, node: ensure(Group::Node).await? })
    }

    pub async fn find(project: &Project) -> Result<Option<Self>> {
        let [master, node] = GROUPS.map(|group| group.to_string());
        let (master, node) = tokio::try_join!(project.find(&master), project.find(&node))?;
        Ok(master.zip(node).map(|(master, node)| Self { master, node }))
    }

    fn of(&self, group: Group) -> &Found<SecurityGroup> {
        if group == Group::Master { &self.master } else { &self.node }
    }

    fn rule(&self, opening: &Opening, subnet: IpNet) -> Rule {
        let ports = opening.traffic.ports();
        let (remote_group_id, remote_ip_prefix) = match opening.from {
            Some(group @ (Group::Master | Group::Node)) => (Some(self.of(group).id.clone()), None),
            Some(Group::Service) => (None, Some(subnet.to_string())),
            // What comes to a virtual address has the client's own as its source.
            Some(Group::Balancer) | None => (None, None),
        };
        Rule {
            security_group_id: self.of(opening.to).id.clone(),
            direction: "ingress".into(),
            ethertype: "IPv4".into(),
            protocol: ports
                .map(|it| it.0)
                .or(matches!(opening.traffic, Traffic::Vrrp).then_some(VRRP))
                .map(String::from),
            port_range_min: ports.map(|it| *it.1.start()),
            port_range_max: ports.map(|it| *it.1.end()),
            remote_group_id,
            remote_ip_prefix,
        }
    }

    pub fn missing(&self, network: NetworkType, subnet: IpNet) -> Vec<Opening> {
        let mut all = openings(network);
        all.retain(|it| !self.of(it.to).security_group_rules.contains(&self.rule(it, subnet)));
        all
    }
}

/// Adds the rules that are missing, and leaves any of the user's.
pub async fn authorize(
    project: &Project,
    network: NetworkType,
    subnet: IpNet,
    patience: std::time::Duration,
) -> Result<()> {
    let add_missing = || async {
        let groups = Groups::ensure(project).await?;
        let missing = groups.missing(network, subnet);
        for group in GROUPS {
            let described = |opening: &Opening| {
                let mut rule = json!(groups.rule(opening, subnet));
                rule["description"] = opening.purpose.into();
                rule
            };
            let rules = Vec::from_iter(missing.iter().filter(|it| it.to == group).map(described));
            if !rules.is_empty() {
                // Neutron takes none of a batch if it has one already, as it may from a call that got no answer.
                let request = Service::Network
                    .post("/security-group-rules", json!({"security_group_rules": rules}));
                project.api.try_change(request, &[StatusCode::CONFLICT]).await?;
            }
        }
        Ok(missing.is_empty().then_some(()))
    };
    wait_for("Neutron to take the security groups' rules", patience, add_missing).await
}
