//! Reads Ingress objects.

use garboard_pki::KeyPair;
use k8s_openapi::api::networking::v1::{Ingress, IngressBackend};
use kube::{Resource, ResourceExt};

use super::exposure::{Backend, Exposure, Insecure, PathMatch, Port, Scheme, checked_pair, covers};
use crate::framework::Warning;

const OTHER_ROUTERS: [&str; 3] =
    ["traefik.ingress.kubernetes.io/", "router.openshift.io/", "route.openshift.io/"];
const CLIENT_LIMITS: [&str; 2] =
    ["haproxy.router.openshift.io/ip_allowlist", "haproxy.router.openshift.io/ip_whitelist"];

/// What cannot be served is left out, with a warning. A host whose Secret is missing has the default certificate, so
/// that whatever issues one can reach it.
pub fn exposures(
    ingress: &Ingress,
    secret: impl Fn(&str) -> Option<KeyPair>,
    warnings: &mut Vec<Warning>,
) -> Vec<Exposure> {
    let Some(spec) = &ingress.spec else { return Vec::new() };
    let mut warn = |reason, note: String| warnings.push(Warning::new(ingress, reason, note));
    for key in ingress.annotations().keys() {
        if CLIENT_LIMITS.contains(&key.as_str()) {
            warn(
                "UnsupportedAnnotation",
                format!("it is not served, since the router cannot keep {key}"),
            );
            return Vec::new();
        }
        if OTHER_ROUTERS.iter().any(|prefix| key.contains(prefix)) {
            warn("UnsupportedAnnotation", format!("the annotation {key} has no effect"));
        }
    }
    let mut pairs = Vec::new();
    for name in spec.tls.iter().flatten().filter_map(|tls| tls.secret_name.as_ref()) {
        match secret(name).map(checked_pair) {
            Some(Ok(pair)) => pairs.push((pair.server_names().unwrap_or_default(), pair)),
            Some(Err(refusal)) => {
                warn("NoCertificate", format!("in the Secret {name}, {}", refusal.message))
            }
            None => {
                warn("NoCertificate", format!("there is no Secret {name} with tls.crt and tls.key"))
            }
        }
    }
    let mut wanted = Vec::new();
    for rule in spec.rules.iter().flatten() {
        for path in rule.http.iter().flat_map(|http| &http.paths) {
            let text = path.path.clone().unwrap_or_default();
            let matching = match path.path_type.as_str() {
                "Exact" => PathMatch::Exact(text),
                "ImplementationSpecific" if text.len() > 1 => PathMatch::StartsWith(text),
                _ => PathMatch::below(&text),
            };
            wanted.push((rule.host.clone().unwrap_or_default(), matching, &path.backend));
        }
    }
    wanted.extend(
        spec.default_backend.iter().map(|backend| (String::new(), PathMatch::Any, backend)),
    );
    let mut exposures = Vec::new();
    for (host, path, backend) in wanted {
        let Some(backend) = backend_of(backend) else {
            warn("UnsupportedBackend", "only a Service can be a backend".into());
            continue;
        };
        let own = pairs
            .iter()
            .find(|(names, _)| host.is_empty() || names.iter().any(|name| covers(name, &host)));
        exposures.push(Exposure {
            owner: ingress.object_ref(&()),
            created: ingress.creation_timestamp().map(|time| time.0),
            certificate: own.map(|(_, pair)| pair.clone()),
            scheme: Scheme::Edge(Insecure::Allow),
            backends: vec![backend],
            host,
            path,
        });
    }
    exposures
}

fn backend_of(backend: &IngressBackend) -> Option<Backend> {
    let service = backend.service.as_ref()?;
    let port = service.port.as_ref()?;
    let port = port.number.map(Port::OfService).or(port.name.clone().map(Port::Named))?;
    Some(Backend { service: service.name.clone(), port, weight: 1 })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_ingress_that_is_meant_for_some_clients_only_is_not_served_to_all() {
        let served = |annotation: &str| {
            let path = json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "web", "port": {"number": 80}}}});
            let ingress = json!({
                "metadata": {"name": "web", "namespace": "shop", "annotations": {annotation: "192.0.2.1"}},
                "spec": {"rules": [{"host": "web.example.test", "http": {"paths": [path]}}]},
            });
            let mut warnings = Vec::new();
            let made =
                exposures(&serde_json::from_value(ingress).unwrap(), |_| None, &mut warnings);
            (made.len(), warnings.len())
        };
        assert_eq!(served("example.test/note"), (1, 0));
        assert_eq!(CLIENT_LIMITS.map(served), [(0, 1); 2]);
    }
}
