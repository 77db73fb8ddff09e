//! The pods behind each Service.

use std::collections::BTreeMap;
use std::sync::Arc;

use garboard_cluster::{Cache, Watch};
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::{Api, Client, ResourceExt};

pub struct Services {
    pub services: Cache<Service>,
    slices: Cache<EndpointSlice>,
}

/// By the namespace and the name of their Service.
pub struct Slices(BTreeMap<(String, String), Vec<Arc<EndpointSlice>>>);

impl Services {
    pub fn new(client: &Client) -> Self {
        Self {
            services: Cache::all(Api::all(client.clone())),
            slices: Cache::all(Api::all(client.clone())),
        }
    }

    pub fn watches(&self) -> Vec<Watch> {
        vec![self.services.watch(), self.slices.watch()]
    }

    pub fn slices(&self) -> Slices {
        let mut by_service = BTreeMap::<_, Vec<_>>::new();
        for slice in self.slices.list().into_iter().filter(|slice| slice.address_type == "IPv4") {
            if let (Some(namespace), Some(service)) =
                (slice.namespace(), slice.labels().get("kubernetes.io/service-name").cloned())
            {
                by_service.entry((namespace, service)).or_default().push(slice);
            }
        }
        Slices(by_service)
    }
}

impl Slices {
    pub fn of(&self, namespace: &str, service: &str) -> &[Arc<EndpointSlice>] {
        self.0.get(&(namespace.into(), service.into())).map_or(&[], Vec::as_slice)
    }
}
