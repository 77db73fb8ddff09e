//! The operators' view of the cluster, and their ways to change it.

use std::sync::Arc;
use std::time::Duration;

use crate::serving::http;
use anyhow::Result;
use garboard_agent_client::Agents;
use garboard_api::{ClusterSpec, HostConfig, Member, OperatorsConfig};
use garboard_cluster::{Cache, Host, Watch, names, trim_node};
use garboard_pki::tls;
use garboard_provider::Provider;
use k8s_openapi::api::core::v1::Node;
use kube::Api;

use super::add_on_servers::AddOnServers;
use super::fleet::Fleet;
use super::{Accounts, Workload};
use crate::framework::Account;

pub struct Context {
    pub config: OperatorsConfig,
    pub accounts: Accounts,
    pub agents: Agents,
    /// Nothing where the hosts are the user's.
    pub provider: Option<Provider>,
    pub hosts: Arc<Cache<Host>>,
    /// Of each status, only whether the node is Ready.
    pub nodes: Cache<Node>,
    pub fleet: Arc<Fleet>,
    pub add_on_servers: AddOnServers,
    /// The pods that answer the network's and the router's test traffic.
    pub network_check: Workload,
}

impl Context {
    pub fn new(
        config: OperatorsConfig,
        accounts: Accounts,
        agents: Agents,
        provider: Option<Provider>,
    ) -> Self {
        let observer = accounts.client(Account::OBSERVER);
        let hosts = Arc::new(Cache::all(Api::all(observer.clone())));
        Self {
            fleet: Fleet::follow(hosts.clone(), agents.clone()),
            nodes: Cache::trimmed(Api::all(observer.clone()), trim_node),
            network_check: Workload::watch(&observer, names::NETWORK_NAMESPACE, "network-check"),
            add_on_servers: AddOnServers::default(),
            hosts,
            agents,
            provider,
            config,
            accounts,
        }
    }

    pub async fn filled(&self) {
        tokio::join!(self.hosts.filled(), self.nodes.filled(), self.network_check.filled());
        self.fleet.first_round(&self.members()).await;
    }

    /// Those that are filled before any operator looks.
    pub fn watches(&self) -> Vec<Watch> {
        [vec![self.hosts.watch(), self.nodes.watch()], self.network_check.watches()].concat()
    }

    pub fn cluster(&self) -> &ClusterSpec {
        &self.config.config.cluster
    }

    /// What `host` is to be told.
    pub fn config_for(&self, host: &Member) -> HostConfig {
        HostConfig::new(self.cluster(), host, &self.config.config.manifests)
    }

    /// In order of name.
    pub fn members(&self) -> Vec<Member> {
        self.hosts.list().iter().map(|host| host.member()).collect()
    }

    pub fn masters(&self) -> Vec<Member> {
        self.members().into_iter().filter(Member::is_master).collect()
    }

    /// Whether each control-plane host is known to have kept the cluster's revision.
    pub fn control_plane_is_up_to_date(&self) -> bool {
        let has_reached = |master: &Member| {
            let (wanted, status) =
                (self.cluster().revision_for(master)?, self.fleet.status(master).ok()?);
            Some(status.cluster_revision()?.has_reached(&wanted.summary()))
        };
        self.masters().iter().all(|master| has_reached(master) == Some(true))
    }

    /// The members that run a kubelet.
    pub fn node_members(&self) -> Vec<Member> {
        self.members().into_iter().filter(|member| member.is_node).collect()
    }

    /// For the add-on servers. It has no connection yet, so each look also tests the path.
    pub fn http(&self) -> Result<reqwest::Client> {
        let tls =
            tls::client(&self.config.cluster_ca.certificate, Some(&self.config.agent_client))?;
        Ok(http::builder(&tls).timeout(Duration::from_secs(15)).build()?)
    }

    pub fn workload(&self, namespace: &'static str, app: &'static str) -> Workload {
        Workload::watch(&self.accounts.client(Account::OBSERVER), namespace, app)
    }
}
