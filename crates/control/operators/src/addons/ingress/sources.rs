//! The objects that decide what the router serves.

use std::collections::BTreeSet;
use std::sync::Arc;

use garboard_cluster::{Cache, Watch, names};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::api::networking::v1::{Ingress, IngressClass};
use kube::{Api, Client, ResourceExt};

use super::admission::{Admission, Claim, admit};
use super::exposure::Exposure;
use super::objects;
use crate::addons::routes::route::Route;
use crate::addons::service_ca::names as service_ca;
use crate::framework::{Warning, secrets};

pub const CLAIMS: &str = "host-claims";
pub const CLAIMS_KEY: &str = "v1";
const CONTROLLER: &str = "traefik.io/ingress-controller";

pub struct Sources {
    apps_domain: String,
    pub ingresses: Cache<Ingress>,
    /// Nothing where the capability is off.
    pub routes: Option<Cache<Route>>,
    pub claims: Cache<ConfigMap>,
    classes: Cache<IngressClass>,
    secrets: Cache<Secret>,
}

impl Sources {
    pub fn new(client: &Client, apps_domain: String, has_routes: bool) -> Self {
        let own_maps = Api::namespaced(client.clone(), names::INGRESS_NAMESPACE);
        Self {
            apps_domain,
            ingresses: Cache::all(Api::all(client.clone())),
            routes: has_routes.then(|| Cache::all(Api::all(client.clone()))),
            claims: Cache::selecting(own_maps, &format!("metadata.name={CLAIMS}")),
            classes: Cache::all(Api::all(client.clone())),
            secrets: Cache::trimmed(Api::all(client.clone()), secrets::keep_only_pair),
        }
    }

    pub fn watches(&self) -> Vec<Watch> {
        let always = [
            self.ingresses.watch(),
            self.claims.watch(),
            self.classes.watch(),
            self.secrets.watch(),
        ];
        always.into_iter().chain(self.routes.iter().map(Cache::watch)).collect()
    }

    pub fn stored_claims(&self) -> Vec<Claim> {
        let json =
            self.claims.get(CLAIMS).and_then(|map| map.data.as_ref()?.get(CLAIMS_KEY).cloned());
        json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
    }

    /// Those that name no class, or one of this router's.
    pub fn own_ingresses(&self) -> Vec<Arc<Ingress>> {
        let is_own = |ingress: &Arc<Ingress>| {
            let named = ingress.spec.as_ref().and_then(|spec| spec.ingress_class_name.as_ref());
            let is_own_class = |name: &String| {
                self.classes.get(name).is_some_and(|class| {
                    class.spec.iter().any(|spec| spec.controller.as_deref() == Some(CONTROLLER))
                })
            };
            match (named, ingress.annotations().get("kubernetes.io/ingress.class")) {
                (Some(name), _) => is_own_class(name),
                (None, older_way) => {
                    older_way.is_none_or(|name| name == "traefik" || is_own_class(name))
                }
            }
        };
        self.ingresses.list().into_iter().filter(is_own).collect()
    }

    pub fn admit(&self) -> (Admission, Vec<Warning>) {
        let pair_in =
            |namespace: &str, name: &str| secrets::pair_of(&*self.secrets.get_in(namespace, name)?);
        let (mut exposures, mut invalid, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for ingress in self.own_ingresses() {
            let namespace = ingress.namespace().unwrap_or_default();
            exposures.extend(objects::exposures(
                &ingress,
                |name| pair_in(&namespace, name),
                &mut warnings,
            ));
        }
        let service_ca =
            pair_in(service_ca::NAMESPACE, service_ca::SIGNING_SECRET).map(|pair| pair.certificate);
        for route in self.routes.iter().flat_map(Cache::list) {
            match route.exposure(&self.apps_domain, service_ca.as_deref()) {
                Ok(exposure) => exposures.push(exposure),
                Err(refusal) => invalid.push((route.bare_exposure(&self.apps_domain), refusal)),
            }
        }
        // A mistake in a Route does not give its host away.
        let claim =
            |it: &Exposure| Claim { host: it.host.clone(), namespace: it.namespace().into() };
        let named: BTreeSet<_> =
            exposures.iter().chain(invalid.iter().map(|(it, _)| it)).map(claim).collect();
        let mut held = self.stored_claims();
        held.retain(|claim| named.contains(claim));
        let mut admission = admit(exposures, held);
        admission.refused.extend(invalid);
        (admission, warnings)
    }
}
