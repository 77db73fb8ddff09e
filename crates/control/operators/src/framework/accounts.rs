//! Each operator's user in the API. Its manifests give it a role with only the rights that it needs.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use anyhow::Result;
use garboard_api::{OPERATORS_GROUP, ports};
use garboard_pki::{Authority, KeyPair, Subject, TEN_YEARS, Validity};
use kube::Client;

/// The user `garboard:operator:NAME`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account(pub &'static str);

impl Account {
    pub const CLUSTER_VERSION: Self = Self("cluster-version");
    /// Fills the caches that all operators read.
    pub const OBSERVER: Self = Self("observer");
    pub const ADD_ON_SERVER: Self = Self("add-on-server");
    pub const ETCD: Self = Self("etcd");
    pub const HOSTS: Self = Self("hosts");
    pub const MACHINE_APPROVER: Self = Self("machine-approver");
    pub const MACHINE_CONFIG: Self = Self("machine-config");

    pub const CORE: [Self; 6] = [
        Self::CLUSTER_VERSION,
        Self::OBSERVER,
        Self::ETCD,
        Self::HOSTS,
        Self::MACHINE_APPROVER,
        Self::MACHINE_CONFIG,
    ];

    pub fn certificate(self, cluster_ca: &KeyPair, validity: Validity) -> Result<KeyPair> {
        let user = format!("garboard:operator:{}", self.0);
        let group = if self == Self::CLUSTER_VERSION { "system:masters" } else { OPERATORS_GROUP };
        cluster_ca.sign_for(
            &Subject::client(Authority::Cluster, &user, TEN_YEARS).in_group(group),
            validity,
        )
    }
}

/// A client of this host's API server for each account.
pub struct Accounts(BTreeMap<Account, Client>);

impl Accounts {
    /// `validity` is that of a certificate for whose renewal the agent restarts this process.
    pub fn new(
        cluster_ca: &KeyPair,
        validity: Validity,
        accounts: impl Iterator<Item = Account>,
    ) -> Result<Self> {
        let server = (Ipv4Addr::LOCALHOST, ports::API).into();
        let connect = |account: Account| {
            let identity = account.certificate(cluster_ca, validity)?;
            Ok((account, garboard_cluster::client(server, &cluster_ca.certificate, &identity)?))
        };
        accounts.map(connect).collect::<Result<_>>().map(Self)
    }

    #[cfg(test)]
    pub fn all_as(client: &Client) -> Self {
        Self(Account::CORE.into_iter().map(|account| (account, client.clone())).collect())
    }

    pub fn client(&self, account: Account) -> Client {
        self.0[&account].clone()
    }
}
