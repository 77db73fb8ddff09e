//! Reads Ingress objects.

use garboard_pki::KeyPair;
use k8s_openapi::api::networking::v1::{Ingress, IngressBackend};
use kube::{Resource, ResourceExt};

use super::exposure::{Backend, Exposure, Insecure, PathMatch, Port, Scheme, checked_pair, covers};
use crate::framework::Warning;

/// What cannot be served is left out, with a warning. A host whose Secret is missing has the default certificate, so
/// that whatever issues one can reach it.
pub fn exposures(
    ingress: &Ingress,
    secret: impl Fn(&str) -> Option<KeyPair>,
    warnings: &mut Vec<Warning>,
) -> Vec<Exposure> {
    let Some(spec) = &ingress.spec else { return Vec::new() };
    let mut warn = |reason, note: String| warnings.push(Warning::new(ingress, reason, note));
    for key in
        ingress.annotations().keys().filter(|key| key.starts_with("traefik.ingress.kubernetes.io/"))
    {
        warn("UnsupportedAnnotation", format!("the annotation {key} has no effect"));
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
