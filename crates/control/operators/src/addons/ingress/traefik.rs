//! Traefik's dynamic configuration. One value that it cannot read would fail the whole, so nothing that a user wrote
//! is a key, and no section is empty.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddrV4;

use garboard_sys::files;
use serde_json::{Value, json};

use super::admission::Admission;
use super::exposure::{Backend, Exposure, Insecure, PathMatch, Scheme};

/// No path is this long, so the kind of host decides first.
const HOST_RANK: usize = 1 << 24;

#[derive(Default)]
pub struct Pods {
    pub addresses: Vec<SocketAddrV4>,
    pub speak_h2c: bool,
}

pub fn config(admission: &Admission, pods_of: impl Fn(&str, &Backend) -> Pods) -> Value {
    let mut config = json!({"http": {
        "middlewares": {"to-https": {"redirectScheme": {"scheme": "https"}}},
        "services": {"unavailable": {"loadBalancer": {"passHostHeader": true}}},
    }});
    for exposure in &admission.admitted {
        let id = format!(
            "{}-{:.16}",
            exposure.namespace(),
            files::digest(format!("{:?}", (&exposure.owner.uid, &exposure.host, &exposure.path)))
        );
        let pods = exposure
            .backends
            .iter()
            .filter(|it| it.weight > 0)
            .map(|it| (it, pods_of(exposure.namespace(), it)));
        let pods: Vec<_> = pods.filter(|(_, pods)| !pods.addresses.is_empty()).collect();
        match exposure.scheme {
            Scheme::Passthrough(_) => add_passthrough(&mut config, &id, exposure, &pods),
            _ => add_service(&mut config, &id, exposure, &pods),
        }
        add_routers(&mut config, &id, exposure);
    }
    close_claimed_hosts(&mut config, admission);
    let pairs: BTreeMap<_, _> = admission
        .admitted
        .iter()
        .filter_map(|it| it.certificate.as_ref())
        .map(|it| (&it.certificate, &it.key.0))
        .collect();
    if !pairs.is_empty() {
        config["tls"]["certificates"] = pairs
            .iter()
            .map(|(certificate, key)| json!({"certFile": certificate, "keyFile": key}))
            .collect();
    }
    config
}

/// Traefik reads it as YAML, which allows fewer characters than JSON.
pub fn text(config: &Value) -> String {
    let escape = |c: char| {
        if ('\u{7f}'..='\u{ffff}').contains(&c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.into()
        }
    };
    config.to_string().chars().map(escape).collect()
}

fn add_service(config: &mut Value, id: &str, exposure: &Exposure, pods: &[(&Backend, Pods)]) {
    let mut shares = Vec::new();
    for (index, (backend, pods)) in pods.iter().enumerate() {
        let name = format!("{id}-{index}");
        let mut balancer = json!({});
        let scheme = if let Scheme::Reencrypt(_, authority) = &exposure.scheme {
            let server_name = format!("{}.{}.svc", backend.service, exposure.namespace());
            // As Traefik's default transport has. A named one would keep two, and shake hands for most requests.
            config["http"]["serversTransports"][&name] = json!({"serverName": server_name, "rootCAs": [authority], "maxIdleConnsPerHost": 200});
            balancer["serversTransport"] = name.clone().into();
            "https"
        } else if pods.speak_h2c {
            "h2c"
        } else {
            "http"
        };
        balancer["servers"] = pods
            .addresses
            .iter()
            .map(|address| json!({"url": format!("{scheme}://{address}")}))
            .collect();
        config["http"]["services"][&name]["loadBalancer"] = balancer;
        shares.push(json!({"name": name, "weight": backend.weight}));
    }
    if shares.is_empty() {
        shares.push(json!({"name": "unavailable", "weight": 1}));
    }
    config["http"]["services"][id]["weighted"]["services"] = shares.into();
}

fn add_passthrough(config: &mut Value, id: &str, exposure: &Exposure, pods: &[(&Backend, Pods)]) {
    let mut shares = Vec::new();
    for (index, (backend, pods)) in pods.iter().enumerate() {
        let name = format!("{id}-{index}");
        config["tcp"]["services"][&name]["loadBalancer"]["servers"] =
            pods.addresses.iter().map(|it| json!({"address": it})).collect();
        shares.push(json!({"name": name, "weight": backend.weight}));
    }
    if !shares.is_empty() {
        config["tcp"]["services"][id]["weighted"]["services"] = shares.into();
        let rule = format!("HostSNI({})", quoted(&exposure.host));
        config["tcp"]["routers"][id] = json!({"entryPoints": ["websecure"], "rule": rule, "service": id, "tls": {"passthrough": true}});
    }
}

fn add_routers(config: &mut Value, id: &str, exposure: &Exposure) {
    let (host, host_rank) = host_rule(&exposure.host);
    let (path, path_rank) = match &exposure.path {
        PathMatch::Any => ("PathPrefix(\"/\")".into(), 1),
        PathMatch::Exact(path) => (format!("Path({})", quoted(path)), 2 * path.len() + 1),
        PathMatch::Below(path) => (
            format!("(Path({}) || PathPrefix({}))", quoted(path), quoted(&format!("{path}/"))),
            2 * path.len(),
        ),
        PathMatch::StartsWith(path) => (format!("PathPrefix({})", quoted(path)), 2 * path.len()),
    };
    let rule = Vec::from_iter(host.into_iter().chain([path])).join(" && ");
    let router = |entry_point: &str| json!({"entryPoints": [entry_point], "rule": rule, "priority": host_rank + 1 + path_rank, "service": id});
    let (insecure, ends_tls) = match exposure.scheme {
        Scheme::Http => (Insecure::Allow, false),
        Scheme::Edge(insecure) | Scheme::Reencrypt(insecure, _) => (insecure, true),
        Scheme::Passthrough(insecure) => (insecure, false),
    };
    if ends_tls {
        config["http"]["routers"][format!("{id}-https")] = router("websecure");
    }
    let mut plain = router("web");
    if insecure == Insecure::Redirect {
        (plain["middlewares"], plain["service"]) = (json!(["to-https"]), "unavailable".into());
    }
    if insecure != Insecure::Refuse {
        config["http"]["routers"][format!("{id}-http")] = plain;
    }
}

/// What a host's own routes leave over must not fall to another namespace's wildcard.
fn close_claimed_hosts(config: &mut Value, admission: &Admission) {
    let is_wildcard = |host: &str| host.is_empty() || host.starts_with('*');
    let catching: BTreeSet<_> = admission
        .admitted
        .iter()
        .filter(|it| is_wildcard(&it.host))
        .map(Exposure::namespace)
        .collect();
    for claim in
        admission.claims.iter().filter(|claim| catching.iter().any(|it| *it != claim.namespace))
    {
        if let (Some(rule), rank) = host_rule(&claim.host) {
            let router = json!({"entryPoints": ["web", "websecure"], "rule": rule, "priority": rank, "service": "unavailable"});
            config["http"]["routers"][format!("closed-{:.16}", files::digest(&claim.host))] =
                router;
        }
    }
}

fn host_rule(host: &str) -> (Option<String>, usize) {
    match host.strip_prefix("*.") {
        _ if host.is_empty() => (None, 0),
        Some(parent) => (
            Some(format!(
                "HostRegexp({})",
                quoted(&format!("^[^.]+\\.{}$", regex::escape(parent)))
            )),
            HOST_RANK,
        ),
        None => (Some(format!("Host({})", quoted(host))), 2 * HOST_RANK),
    }
}

/// JSON's string escapes are ones that Go's quoting also has.
fn quoted(text: &str) -> String {
    json!(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_widen_its_rule() {
        let path = PathMatch::Exact("/a`) || Host(`b.test\") || Host(\"b.test".into());
        let exposure = Exposure { host: "a.test".into(), path, ..Exposure::default() };
        let config =
            config(&Admission { admitted: vec![exposure], ..Admission::default() }, |_, _| {
                Pods::default()
            });
        let router = config["http"]["routers"].as_object().unwrap().values().next().unwrap();
        assert_eq!(
            router["rule"],
            r#"Host("a.test") && Path("/a`) || Host(`b.test\") || Host(\"b.test")"#
        );
    }
}
