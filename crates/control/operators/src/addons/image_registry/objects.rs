//! The registry's own objects, which both its operator and its gate follow.

use std::net::Ipv4Addr;
use std::sync::Arc;

use garboard_cluster::{Cache, Watch};
use garboard_pki::KeyPair;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use kube::{Api, Client, ResourceExt};

use crate::framework::{running_address, secrets};

pub const NAMESPACE: &str = "openshift-image-registry";
pub const CLAIM: &str = "image-registry-storage";
/// The registry's certificate, which is also the only one that it takes from a client.
pub const TLS_SECRET: &str = "image-registry-tls";
pub const TLS_NAME: &str = "image-registry";

pub struct Objects {
    pub pods: Cache<Pod>,
    pub claims: Cache<PersistentVolumeClaim>,
    pub secrets: Cache<Secret>,
}

impl Objects {
    pub fn new(client: &Client) -> Self {
        Self {
            pods: Cache::all(Api::namespaced(client.clone(), NAMESPACE)),
            claims: Cache::all(Api::namespaced(client.clone(), NAMESPACE)),
            secrets: Cache::all(Api::namespaced(client.clone(), NAMESPACE)),
        }
    }

    pub fn watches(&self) -> Vec<Watch> {
        vec![self.pods.watch(), self.claims.watch(), self.secrets.watch()]
    }

    pub async fn filled(&self) {
        tokio::join!(self.pods.filled(), self.claims.filled(), self.secrets.filled());
    }

    pub fn address(&self) -> Option<Ipv4Addr> {
        self.pods_of("image-registry").iter().find_map(|pod| running_address(pod))
    }

    pub fn identity(&self) -> Option<KeyPair> {
        secrets::pair_of(&*self.secrets.get(TLS_SECRET)?)
    }

    pub fn volume(&self) -> Option<String> {
        self.claims.get(CLAIM)?.spec.as_ref()?.volume_name.clone().filter(|name| !name.is_empty())
    }

    pub fn is_pruning(&self) -> bool {
        let has_ended = |pod: &Arc<Pod>| {
            matches!(
                pod.status.as_ref().and_then(|it| it.phase.as_deref()),
                Some("Succeeded" | "Failed")
            )
        };
        !self.pods_of("image-pruner").iter().all(has_ended)
    }

    pub fn pods_of(&self, app: &str) -> Vec<Arc<Pod>> {
        self.pods
            .list()
            .into_iter()
            .filter(|pod| pod.labels().get("app").is_some_and(|it| it == app))
            .collect()
    }
}
