//! The generated assets, each with what it depends on.

use anyhow::Result;
use garboard_api::AgentCaller;
use garboard_pki::{ClusterKeys, KeyPair, Login, Subject, kubeconfig, random_bytes};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Asset, Endpoints};

#[derive(Serialize, Deserialize)]
pub struct ClusterId(pub String);

impl ClusterId {
    /// The start of each name that the cluster has on a cloud.
    pub fn infra_id(&self, name: &str) -> String {
        format!("{}-{:.5}", format!("{name:.21}").replace('.', "-").trim_end_matches('-'), self.0)
    }
}

impl Asset for ClusterId {
    const KEY: &str = "cluster-id";
    type Inputs<'a> = ();

    fn generate((): &()) -> Result<Self> {
        let mut bytes = random_bytes::<16>()?;
        // The version and variant of a random UUID.
        (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
        Ok(Self([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-")))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Keys(pub ClusterKeys);

impl Asset for Keys {
    const KEY: &str = "keys";
    type Inputs<'a> = ();

    fn generate((): &()) -> Result<Self> {
        ClusterKeys::generate().map(Self)
    }
}

#[derive(Serialize, Deserialize)]
pub struct AdminCertificate(pub KeyPair);

impl Asset for AdminCertificate {
    const KEY: &str = "admin-certificate";
    type Inputs<'a> = &'a Keys;

    fn generate(_: &&Keys) -> Result<Self> {
        KeyPair::self_signed(&Subject::admin()).map(Self)
    }
}

impl AdminCertificate {
    /// What the API servers must be told to trust, besides the cluster's CA.
    pub fn trust_anchors(&self) -> Vec<String> {
        Vec::from_iter(self.0.is_self_signed().then(|| self.0.certificate.clone()))
    }
}

/// The first user's. The cluster is given only the hash.
#[derive(Serialize, Deserialize)]
pub struct KubeadminPassword {
    pub password: String,
    pub hash: String,
}

impl Asset for KubeadminPassword {
    const KEY: &str = "kubeadmin-password";
    type Inputs<'a> = ();

    fn generate((): &()) -> Result<Self> {
        // None that is easily taken for another.
        const LETTERS: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";
        const COST: u32 = 10;
        let letters = random_bytes::<24>()?.map(|byte| char::from(LETTERS[usize::from(byte % 32)]));
        let password = Vec::from_iter(letters.chunks(6).map(String::from_iter)).join("-");
        Ok(Self { hash: bcrypt::hash(&password, COST)?, password })
    }
}

/// Shown to the agents.
#[derive(Serialize, Deserialize)]
pub struct InstallerCertificate(pub KeyPair);

impl Asset for InstallerCertificate {
    const KEY: &str = "installer-certificate";
    type Inputs<'a> = &'a Keys;

    fn generate(keys: &&Keys) -> Result<Self> {
        keys.0.issue(&AgentCaller::installer()).map(Self)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Kubeconfig(pub String);

impl Asset for Kubeconfig {
    const KEY: &str = "kubeconfig";
    type Inputs<'a> = (&'a Keys, &'a AdminCertificate, &'a Endpoints);

    fn generate((keys, admin, endpoints): &Self::Inputs<'_>) -> Result<Self> {
        Ok(Self(kubeconfig(
            &endpoints.api,
            &keys.0.cluster_ca.certificate,
            "admin",
            Login::Certificate(&admin.0),
        )))
    }
}

/// `metadata.json`, as OpenShift writes it.
#[derive(Serialize, Deserialize)]
pub struct Metadata(pub String);

impl Asset for Metadata {
    const KEY: &str = "metadata";
    /// The cluster's name, its platform's, and what that needs to find the cluster again.
    type Inputs<'a> = (&'a str, &'a str, &'a ClusterId, serde_json::Value);

    fn generate((name, platform, id, details): &Self::Inputs<'_>) -> Result<Self> {
        let infra_id = id.infra_id(name);
        Ok(Self(format!(
            "{}\n",
            json!({"clusterName": name, "clusterID": id.0, "infraID": infra_id, *platform: details})
        )))
    }
}
