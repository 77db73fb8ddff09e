//! `Host` objects: the list of machines that belong in the cluster.

use std::net::Ipv4Addr;

use anyhow::Result;
use garboard_api::Member;
use garboard_config::Role;
use garboard_pki::JoinToken;
use ipnet::Ipv4Net;
use k8s_openapi::api::core::v1::{Node, Secret};
use kube::{Api, Client, CustomResource, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, CustomResource)]
#[kube(group = "garboard.io", version = "v1", kind = "Host", schema = "disabled")]
#[serde(rename_all = "camelCase")]
pub struct HostSpec {
    pub role: Role,
    pub address: Ipv4Addr,
    pub pod_subnet: Ipv4Net,
    pub is_node: bool,
}

impl Host {
    pub fn of(member: &Member) -> Self {
        let &Member { role, address, pod_subnet, is_node, .. } = member;
        Self::new(&member.name, HostSpec { role, address, pod_subnet, is_node })
    }

    pub fn member(&self) -> Member {
        let HostSpec { role, address, pod_subnet, is_node } = self.spec;
        Member { name: self.name_any(), role, address, pod_subnet, is_node }
    }

    pub async fn members(client: &Client) -> Result<Vec<Member>> {
        let hosts =
            crate::promptly(Api::<Self>::all(client.clone()).list(&Default::default())).await?;
        Ok(hosts.iter().map(Self::member).collect())
    }

    /// Deletes a host's Node, and then its Host, whose presence marks the job as unfinished.
    pub async fn forget(client: &Client, name: &str) -> Result<()> {
        let (nodes, hosts) = (Api::<Node>::all(client.clone()), Api::<Self>::all(client.clone()));
        crate::promptly(crate::absent_is_fine(nodes.delete(name, &Default::default()))).await?;
        crate::promptly(crate::absent_is_fine(hosts.delete(name, &Default::default()))).await
    }

    pub async fn register(client: &Client, member: &Member) -> Result<()> {
        let spec = Self::of(member).spec;
        crate::apply(&Api::<Self>::all(client.clone()), &member.name, json!({"spec": spec}))
            .await
            .map(drop)
    }
}

/// Makes the API server accept `token`, as a credential of `host` alone, until it expires.
pub async fn join_token_secret(client: &Client, host: &str, token: &JoinToken) -> Result<()> {
    use base64::prelude::*;
    let fields = [
        ("token-id", token.id.clone()),
        ("token-secret", token.secret.0.clone()),
        ("expiration", token.expires.to_string()),
        ("usage-bootstrap-authentication", "true".into()),
        ("auth-extra-groups", JoinToken::group_for(host)),
        ("description", format!("Lets {host} ask for its first certificate")),
    ];
    let data: serde_json::Map<_, _> = fields
        .into_iter()
        .map(|(key, value)| (key.into(), BASE64_STANDARD.encode(value).into()))
        .collect();
    let secrets = Api::<Secret>::namespaced(client.clone(), "kube-system");
    let secret = json!({"type": "bootstrap.kubernetes.io/token", "data": data});
    crate::apply(&secrets, &format!("bootstrap-token-{}", token.id), secret).await.map(drop)
}
