//! Tells each Ingress and Route whether the router serves it, and stores who holds each host.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use garboard_cluster::{Watch, apply, names, promptly};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::api::networking::v1::Ingress;
use kube::api::Patch;
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use super::admission::Claim;
use super::sources::{CLAIMS, CLAIMS_KEY, Sources};
use crate::addons::routes::route::Route;
use crate::framework::{Warning, Warnings};

/// So that no namespace fills the ConfigMap.
const STORED_PER_NAMESPACE: usize = 200;

pub struct Statuses {
    client: Client,
    apps_domain: String,
    sources: Sources,
    warnings: Warnings,
}

impl Statuses {
    pub fn new(client: Client, apps_domain: String, has_routes: bool) -> Self {
        let sources = Sources::new(&client, apps_domain.clone(), has_routes);
        Self { sources, warnings: Warnings::new(client.clone(), "router"), apps_domain, client }
    }

    pub fn watches(&self) -> Vec<Watch> {
        self.sources.watches()
    }

    async fn store(&self, claims: &[Claim]) -> Result<()> {
        let (mut claims, mut counts) = (claims.to_vec(), BTreeMap::new());
        claims.retain(|claim| {
            *counts.entry(claim.namespace.clone()).and_modify(|count| *count += 1).or_insert(1)
                <= STORED_PER_NAMESPACE
        });
        if claims != self.sources.stored_claims() {
            let api = Api::<ConfigMap>::namespaced(self.client.clone(), names::INGRESS_NAMESPACE);
            let stored =
                apply(&api, CLAIMS, json!({"data": {CLAIMS_KEY: json!(claims).to_string()}}))
                    .await?;
            self.sources.claims.catch_up_with(&stored).await;
        }
        Ok(())
    }

    pub async fn write(&mut self) {
        if !self.watches().iter().all(Watch::is_filled) {
            return;
        }
        let (admission, mut warnings) = self.sources.admit();
        if let Err(error) = self.store(&admission.claims).await {
            tracing::warn!("Hosts that were claimed lately go by their objects' age: {error:#}");
        }
        let router = format!("router-default.{}", self.apps_domain);
        let served: BTreeSet<_> =
            admission.admitted.iter().map(|it| it.owner.uid.clone()).collect();
        let refusals: BTreeMap<_, _> =
            admission.refused.iter().map(|(it, refusal)| (it.owner.uid.clone(), refusal)).collect();
        // One object that cannot be written, as when it has just gone, holds up no other.
        for ingress in self.sources.own_ingresses() {
            let wanted =
                json!(served.contains(&ingress.uid()).then(|| [json!({"hostname": router})]));
            if json!(ingress.status)["loadBalancer"]["ingress"] != wanted {
                let api = Api::<Ingress>::namespaced(
                    self.client.clone(),
                    &ingress.namespace().unwrap_or_default(),
                );
                let patch = Patch::Merge(json!({"status": {"loadBalancer": {"ingress": wanted}}}));
                let _ =
                    promptly(api.patch_status(&ingress.name_any(), &Default::default(), &patch))
                        .await;
            }
        }
        for route in self.sources.routes.iter().flat_map(|routes| routes.list()) {
            let refusal = refusals.get(&route.uid()).copied();
            let is_judged = refusal.is_some() || served.contains(&route.uid());
            if let Some(status) = route
                .next_status(&self.apps_domain, refusal, Timestamp::now())
                .filter(|_| is_judged)
            {
                let api = Api::<Route>::namespaced(
                    self.client.clone(),
                    &route.namespace().unwrap_or_default(),
                );
                let _ = promptly(api.patch_status(
                    &route.name_any(),
                    &Default::default(),
                    &Patch::Merge(json!({"status": status})),
                ))
                .await;
            }
        }
        let refused = admission.refused.into_iter().map(|(it, refusal)| Warning {
            object: it.owner,
            reason: refusal.reason,
            note: refusal.message,
        });
        warnings.extend(refused);
        let note = "its certificate is not used, for it also names a host of another namespace";
        warnings.extend(admission.without_certificate.into_iter().map(|object| Warning {
            object,
            reason: "NoCertificate",
            note: note.into(),
        }));
        self.warnings.send(warnings).await;
    }
}
