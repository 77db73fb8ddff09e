//! Regional proxy network load balancers. Unlike passthrough ones, they let a host reach its peers through them, and lead a port to another.
//!
//! ```text
//! address ← forwarding rule → target proxy → backend service → a group of endpoints for each zone and role
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use anyhow::Result;
use futures::future::try_join_all;
use garboard_api::ports;
use garboard_config::Role;
use garboard_provider::Instance;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::instances::place;
use super::network::Network;
use crate::cloud::waiting::wait_for;
use crate::gcp::api::{items, link, persist, text};
use crate::gcp::project::{
    ADDRESS, BACKEND, ENDPOINTS, FORWARDING, HEALTH_CHECK, Kind, PROXY, Project, compute,
};

/// Each is in use until those before it are gone.
pub const KINDS: [Kind; 6] = [FORWARDING, PROXY, BACKEND, ENDPOINTS, HEALTH_CHECK, ADDRESS];
/// The default of 30 s would end every quiet watch and terminal.
const IDLE_SECONDS: u32 = 3600;
const ADDRESS_PATIENCE: std::time::Duration = std::time::Duration::from_secs(300);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Balancer {
    /// That of its address. The names of its other parts start with it.
    pub name: String,
    pub is_internal: bool,
    /// For each port, the one that it leads to.
    pub ports: BTreeMap<u16, u16>,
}

/// One port of a balancer.
pub struct Listener {
    pub name: String,
    pub port: u16,
    target_port: u16,
}

impl Balancer {
    pub fn listeners(&self) -> Vec<Listener> {
        let listener = |(&port, &target_port)| Listener {
            name: format!("{}-{port}-{target_port}", self.name),
            port,
            target_port,
        };
        self.ports.iter().map(listener).collect()
    }

    pub async fn reserve(&self, project: &Project, network: &Network) -> Result<Ipv4Addr> {
        let body = match self.is_internal {
            true => {
                json!({"addressType": "INTERNAL", "subnetwork": network.subnet(Role::Worker), "purpose": "SHARED_LOADBALANCER_VIP"})
            }
            false => json!({"addressType": "EXTERNAL"}),
        };
        let link = project.link(ADDRESS, &self.name);
        // One that an interrupted run asked for may not have its number yet.
        let look = || async {
            Ok(text(&project.ensure(&link, body.clone()).await?["address"]).parse().ok())
        };
        wait_for(&format!("the address {}", self.name), ADDRESS_PATIENCE, look).await
    }

    /// Makes the rest, once the address is reserved.
    pub async fn listen(&self, project: &Project, network: &Network) -> Result<()> {
        let listeners = self.listeners();
        try_join_all(Vec::from_iter(
            listeners.iter().map(|it| self.listen_on(project, network, it)),
        ))
        .await
        .map(drop)
    }

    async fn listen_on(
        &self,
        project: &Project,
        network: &Network,
        listener: &Listener,
    ) -> Result<()> {
        let [check, backend, proxy, rule] = [HEALTH_CHECK, BACKEND, PROXY, FORWARDING]
            .map(|kind| project.link(kind, &listener.name));
        let mut probe = match listener.target_port {
            ports::API => {
                json!({"type": "HTTPS", "httpsHealthCheck": {"port": ports::API, "requestPath": "/readyz"}})
            }
            port => json!({"type": "TCP", "tcpHealthCheck": {"port": port}}),
        };
        (probe["checkIntervalSec"], probe["timeoutSec"]) = (5.into(), 5.into());
        project.ensure(&check, probe).await?;
        let scheme = if self.is_internal { "INTERNAL_MANAGED" } else { "EXTERNAL_MANAGED" };
        project.ensure(&backend, json!({"loadBalancingScheme": scheme, "protocol": "TCP", "healthChecks": [check], "timeoutSec": IDLE_SECONDS})).await?;
        project.ensure(&proxy, json!({"service": backend})).await?;
        let mut forwarding = json!({"loadBalancingScheme": scheme, "IPProtocol": "TCP", "IPAddress": project.link(ADDRESS, &self.name),
            "portRange": format!("{0}-{0}", listener.port), "target": proxy, "network": network.vpc});
        if self.is_internal {
            forwarding["subnetwork"] = network.subnet(Role::Worker).into();
        }
        project.ensure(&rule, forwarding).await.map(drop)
    }
}

impl Listener {
    /// A group lies in one zone and one subnet.
    fn group_of(&self, project: &Project, host: &Instance) -> String {
        project.zonal_link(
            place(host).0,
            "networkEndpointGroups",
            &format!("{}-{:.1}", self.name, host.member.role.to_string()),
        )
    }

    pub async fn add(
        &self,
        project: &Project,
        network: &Network,
        hosts: &[&Instance],
    ) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for host in hosts {
            groups.entry(self.group_of(project, host)).or_default().push(*host);
        }
        try_join_all(Vec::from_iter(
            groups.iter().map(|(group, hosts)| self.attach(project, network, group, hosts)),
        ))
        .await?;
        let backend = project.link(BACKEND, &self.name);
        persist(|| async {
            let found = project.require(&backend).await?;
            let known: BTreeSet<_> = items(&found["backends"]).iter().map(|it| link(&it["group"])).collect();
            let new = groups.keys().filter(|group| !known.contains(group.as_str()));
            let new = new.map(|group| json!({"group": group, "balancingMode": "CONNECTION", "maxConnectionsPerEndpoint": 10000, "capacityScaler": 1}));
            let all: Vec<_> = items(&found["backends"]).iter().cloned().chain(new).collect();
            match all.len() > known.len() {
                true => project.api.operate(compute("patch", &backend).json(&json!({"backends": all, "fingerprint": found["fingerprint"]}))).await,
                false => Ok(()),
            }
        })
        .await
    }

    async fn attach(
        &self,
        project: &Project,
        network: &Network,
        group: &str,
        hosts: &[&Instance],
    ) -> Result<()> {
        let body = json!({"networkEndpointType": "GCE_VM_IP_PORT", "network": network.vpc, "subnetwork": network.subnet(hosts[0].member.role)});
        project.ensure(group, body).await?;
        let present = endpoints(project, group).await?;
        let wanted = hosts.iter().map(|host| json!({"instance": place(host).1, "ipAddress": host.member.address, "port": self.target_port}));
        let is_new = |it: &Value| {
            !present.iter().any(|old| {
                ["instance", "ipAddress"].iter().all(|key| old["networkEndpoint"][key] == it[key])
            })
        };
        change_endpoints(project, "attachNetworkEndpoints", group, wanted.filter(is_new).collect())
            .await
    }

    /// The links of the groups that it leads to.
    pub async fn groups(&self, project: &Project) -> Result<Vec<String>> {
        let backend = project.get(&project.link(BACKEND, &self.name)).await?.unwrap_or_default();
        Ok(items(&backend["backends"]).iter().map(|it| link(&it["group"]).into()).collect())
    }

    pub async fn keep_only(&self, project: &Project, addresses: &BTreeSet<Ipv4Addr>) -> Result<()> {
        for group in self.groups(project).await? {
            let present = endpoints(project, &group)
                .await?
                .into_iter()
                .map(|it| it["networkEndpoint"].clone());
            let surplus = present.filter(|it| {
                text(&it["ipAddress"]).parse().is_ok_and(|address| !addresses.contains(&address))
            });
            change_endpoints(project, "detachNetworkEndpoints", &group, surplus.collect()).await?;
        }
        Ok(())
    }
}

/// Each with its `networkEndpoint` and its `healths`.
pub async fn endpoints(project: &Project, group: &str) -> Result<Vec<Value>> {
    project
        .api
        .list(
            compute("listNetworkEndpoints", group).json(&json!({"healthStatus": "SHOW"})),
            "items",
        )
        .await
}

async fn change_endpoints(
    project: &Project,
    verb: &str,
    group: &str,
    endpoints: Vec<Value>,
) -> Result<()> {
    match endpoints.is_empty() {
        true => Ok(()),
        false => {
            project.change(compute(verb, group).json(&json!({"networkEndpoints": endpoints}))).await
        }
    }
}

/// Deletes the cluster's parts of balancers whose names are doomed.
pub async fn delete(project: &Project, is_doomed: impl Fn(&str) -> bool) -> Result<()> {
    for kind in KINDS {
        let found = project.owned(kind).await?;
        let doomed = found.iter().filter(|it| is_doomed(text(&it["name"])));
        try_join_all(Vec::from_iter(doomed.map(|it| project.delete(link(&it["selfLink"])))))
            .await?;
    }
    Ok(())
}
