//! OpenShift's `Route`.

use garboard_config::Secret;
use garboard_pki::{KeyPair, tls};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::{CustomResource, Resource, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::addons::ingress::exposure::{
    Backend, Exposure, Insecure, PathMatch, Port, Refusal, Scheme, checked_pair, covers,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, CustomResource)]
#[kube(group = "route.openshift.io", version = "v1", kind = "Route", namespaced)]
#[kube(status = "Value", schema = "disabled")]
#[serde(default, rename_all = "camelCase")]
pub struct RouteSpec {
    host: String,
    subdomain: String,
    path: String,
    to: Target,
    alternate_backends: Vec<Target>,
    port: Option<RoutePort>,
    tls: Option<Tls>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Target {
    name: String,
    weight: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RoutePort {
    /// Not an `IntOrString`, which one number over 32 bits would keep from reading any Route.
    target_port: Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tls {
    termination: Termination,
    insecure_edge_termination_policy: String,
    certificate: String,
    key: String,
    ca_certificate: String,
    #[serde(rename = "destinationCACertificate")]
    destination_ca_certificate: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Termination {
    #[default]
    Edge,
    Passthrough,
    Reencrypt,
}

impl Route {
    fn host(&self, apps_domain: &str) -> String {
        match (self.spec.host.as_str(), self.spec.subdomain.as_str()) {
            ("", "") => format!(
                "{}-{}.{apps_domain}",
                self.name_any().replace('.', "-"),
                self.namespace().unwrap_or_default()
            ),
            ("", subdomain) => format!("{subdomain}.{apps_domain}"),
            (host, _) => host.into(),
        }
    }

    /// Whose it is, and for which host.
    pub fn bare_exposure(&self, apps_domain: &str) -> Exposure {
        let created = self.creation_timestamp().map(|time| time.0);
        Exposure {
            owner: self.object_ref(&()),
            created,
            host: self.host(apps_domain),
            ..Exposure::default()
        }
    }

    pub fn exposure(
        &self,
        apps_domain: &str,
        service_ca: Option<&str>,
    ) -> Result<Exposure, Refusal> {
        // Among them are those that limit who may connect.
        if let Some(key) =
            self.annotations().keys().find(|key| key.contains("router.openshift.io/"))
        {
            return Err(Refusal {
                reason: "UnsupportedAnnotation",
                message: format!("the router does not support {key}"),
            });
        }
        let port =
            match self.spec.port.as_ref().map(|port| IntOrString::deserialize(&port.target_port)) {
                None => Port::First,
                Some(Ok(IntOrString::Int(number))) => Port::OfPods(number),
                Some(Ok(IntOrString::String(name))) => Port::Named(name),
                Some(Err(_)) => return Err(Refusal::invalid("targetPort is not a port")),
            };
        let backend = |target: &Target| Backend {
            service: target.name.clone(),
            port: port.clone(),
            weight: target.weight,
        };
        let mut exposure = self.bare_exposure(apps_domain);
        exposure.path = PathMatch::below(&self.spec.path);
        exposure.backends =
            [&self.spec.to].into_iter().chain(&self.spec.alternate_backends).map(backend).collect();
        if let Some(tls) = &self.spec.tls {
            (exposure.scheme, exposure.certificate) =
                (tls.scheme(service_ca)?, tls.pair(&exposure.host)?);
        }
        Ok(exposure)
    }

    /// Nothing if the status says so already.
    pub fn next_status(
        &self,
        apps_domain: &str,
        refusal: Option<&Refusal>,
        now: Timestamp,
    ) -> Option<Value> {
        let status_at = |time: &Value| {
            let mut condition =
                json!({"type": "Admitted", "status": "True", "lastTransitionTime": time});
            if let Some(Refusal { reason, message }) = refusal {
                (condition["status"], condition["reason"], condition["message"]) =
                    ("False".into(), json!(reason), json!(message));
            }
            json!({"ingress": [{"host": self.host(apps_domain), "routerName": "default", "wildcardPolicy": "None",
                "routerCanonicalHostname": format!("router-default.{apps_domain}"), "conditions": [condition]}]})
        };
        let present = self.status.clone().unwrap_or_default();
        let unchanged = status_at(&present["ingress"][0]["conditions"][0]["lastTransitionTime"]);
        (unchanged["ingress"] != present["ingress"]).then(|| status_at(&format!("{now:.0}").into()))
    }
}

impl Tls {
    fn scheme(&self, service_ca: Option<&str>) -> Result<Scheme, Refusal> {
        let insecure = match self.insecure_edge_termination_policy.as_str() {
            "Allow" => Insecure::Allow,
            "Redirect" => Insecure::Redirect,
            _ => Insecure::Refuse,
        };
        Ok(match self.termination {
            Termination::Edge => Scheme::Edge(insecure),
            Termination::Passthrough => Scheme::Passthrough(insecure),
            Termination::Reencrypt => {
                let authority = Some(self.destination_ca_certificate.as_str())
                    .filter(|it| !it.is_empty())
                    .or(service_ca);
                let authority =
                    authority.filter(|pem| tls::certificates(pem).is_ok_and(|it| !it.is_empty()));
                let missing = || {
                    Refusal::invalid(
                        "destinationCACertificate must be PEM, unless the Service's certificate is from service-ca",
                    )
                };
                Scheme::Reencrypt(insecure, authority.ok_or_else(missing)?.into())
            }
        })
    }

    fn pair(&self, host: &str) -> Result<Option<KeyPair>, Refusal> {
        if [&self.certificate, &self.key, &self.ca_certificate].iter().all(|it| it.is_empty()) {
            return Ok(None);
        }
        let certificate = format!("{}\n{}", self.certificate.trim(), self.ca_certificate.trim());
        let pair = checked_pair(KeyPair { certificate, key: Secret(self.key.clone()) })?;
        match pair.server_names().unwrap_or_default().iter().any(|name| covers(name, host)) {
            true => Ok(Some(pair)),
            false => Err(Refusal::invalid(format!("the certificate is not for {host}"))),
        }
    }
}
