//! The `hosts.toml` files that send containerd to the agent's [`pulls`](super::pulls) endpoint.
//! A registry with no mirror and no loaded image has none, and the agent has no part in its pulls.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::Path;

use garboard_api::ClusterSpec;
use garboard_config::ImageMirror;
use garboard_images::name;
use serde_json::json;

/// The release's images have this registry in their names. No such server exists.
pub const RELEASE_REGISTRY: &str = "garboard.local";
pub const KEY_HEADER: &str = "x-garboard-key";

/// Where the endpoint listens, and what shows that a caller has read a file that only root can.
#[derive(Clone)]
pub struct Access {
    pub address: SocketAddr,
    pub key: String,
}

/// The text of each registry's file.
pub fn files<'a>(
    access: &Access,
    mirrors: &'a [ImageMirror],
    loaded_names: &'a [String],
) -> BTreeMap<&'a str, String> {
    let names = mirrors.iter().map(|entry| &entry.source).chain(loaded_names);
    let registries: BTreeSet<_> =
        names.map(|name| name::split(name).0).chain([RELEASE_REGISTRY]).collect();
    registries.into_iter().map(|registry| (registry, file(access, registry, mirrors))).collect()
}

/// containerd tries each `host` in order, and then `server`.
fn file(access: &Access, registry: &str, mirrors: &[ImageMirror]) -> String {
    let url = |route| json!(format!("http://{}/{route}/{registry}", access.address));
    let keyed =
        format!("override_path = true\nheader = {{ {KEY_HEADER} = {} }}\n", json!(access.key));
    let mut text = format!("server = {}\n{keyed}", url("loaded"));

    let entries: Vec<_> =
        mirrors.iter().filter(|entry| name::split(&entry.source).0 == registry).collect();
    if !entries.is_empty() {
        // Without `resolve`: as in OpenShift, a mirror never decides what a tag means.
        text += &format!("[host.{}]\ncapabilities = [\"pull\"]\n{keyed}", url("mirrors"));
    }
    if registry == RELEASE_REGISTRY {
        // containerd ignores a file that has no `host`.
        text += &format!("[host.{}]\n{keyed}", url("loaded"));
    } else if entries.iter().any(|entry| entry.never_contact_source) {
        // Without the key, which would follow the redirect.
        text += &format!("[host.{}]\noverride_path = true\n", url("source"));
    } else {
        text += &format!("[host.{}]\n", json!(source_url(registry)));
        if is_loopback(registry) {
            text += "skip_verify = true\n";
        }
    }
    text
}

/// The cluster's own registry, behind the add-on servers' Service.
pub fn own_registry(cluster: &ClusterSpec, ca: &Path) -> String {
    let url = json!(format!("https://{}", cluster.add_on_service_address()));
    let ca = format!("ca = {}\n", json!(ca));
    format!("server = {url}\n{ca}[host.{url}]\n{ca}")
}

/// Where containerd would go if it had no file.
pub fn source_url(registry: &str) -> String {
    let has_own_port = registry.contains(':') && !registry.ends_with(":443");
    let scheme = if is_loopback(registry) && has_own_port { "http" } else { "https" };
    format!("{scheme}://{}", name::server_of(registry))
}

fn is_loopback(registry: &str) -> bool {
    let host = registry.split(':').next().unwrap_or(registry);
    host == "localhost"
        || host.parse().is_ok_and(|address: std::net::Ipv4Addr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_registry_is_asked_between_its_mirrors_and_the_loaded_images() {
        let entry = |source: &str, never_contact_source| ImageMirror {
            source: source.into(),
            mirrors: Vec::new(),
            never_contact_source,
        };
        let access = Access { address: "127.0.0.1:9".parse().unwrap(), key: "k".into() };
        let mirrors = [entry("a.test/x", false), entry("b.test/x", false), entry("b.test/y", true)];
        let loaded = ["docker.io/library/app:1".to_owned()];
        let files = files(&access, &mirrors, &loaded);
        assert_eq!(files.len(), 4);
        for (registry, expected) in [
            ("a.test", &["http://127.0.0.1:9/mirrors/a.test", "https://a.test"][..]),
            ("b.test", &["http://127.0.0.1:9/mirrors/b.test", "http://127.0.0.1:9/source/b.test"]),
            ("docker.io", &["https://registry-1.docker.io"]),
            ("garboard.local", &["http://127.0.0.1:9/loaded/garboard.local"]),
        ] {
            let file: toml::Table = files[registry].parse().unwrap();
            assert_eq!(Vec::from_iter(file["host"].as_table().unwrap().keys()), expected);
            assert_eq!(file["server"], format!("http://127.0.0.1:9/loaded/{registry}").into());
            for (url, host) in file["host"].as_table().unwrap() {
                let is_the_source = url.contains("/source/") || url.starts_with("https");
                assert_eq!(host.get("header").is_none(), is_the_source, "{url}");
            }
        }
    }
}
