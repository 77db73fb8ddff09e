//! The parts of an install config. Every part is read even when another has failed.

mod addresses;
mod aws;
mod backups;
mod capabilities;
mod cloud;
mod components;
mod credentials;
mod duration;
mod gcp;
mod hosts;
pub mod kubelet;
mod labels;
mod mirrors;
mod networking;
mod openshift_only;
mod openstack;
mod platform;
mod pools;
mod proxy;
mod virtual_addresses;

use std::time::Duration;

pub use self::credentials::is_login;
use self::duration::{HOUR, duration};
use crate::field::{Field, Section};
use crate::{Capability, InstallConfig, KubernetesVersion, Platform};

const KEYS: &[&str] = &[
    "apiVersion",
    "metadata",
    "baseDomain",
    "controlPlane",
    "compute",
    "networking",
    "platform",
    "pullSecret",
    "sshKey",
    "proxy",
    "additionalTrustBundle",
    "imageDigestSources",
    "imageContentSources",
    "certificates",
    "kubernetesVersion",
    "featureGates",
    "components",
    "mastersSchedulable",
    "backups",
    "capabilities",
    "kind",
];

pub fn install_config(root: &Field) -> Option<InstallConfig> {
    let top = root.section(&[KEYS, openshift_only::KEYS].concat())?;
    check_api_version(&top);
    let identity = identity(&top);
    let platform = platform::read(&top);
    let is_cloud = platform.as_ref().is_some_and(|it| it.platform.is_cloud());
    openshift_only::check(&top, is_cloud);
    let pools = pools::read(&top, platform.as_ref());
    let machines = pools.as_ref().map_or(&[][..], |pools| &pools.machines);
    let platform = platform.and_then(|chosen| chosen.with_machines(&top, machines));
    let replicas = pools.as_ref().map(|pools| pools.replicas);
    let networking = networking::read(&top, platform.as_ref(), replicas);
    let proxy = top.read("proxy", |field| proxy::read(field, networking.as_ref()));
    let pull_secret = top.read("pullSecret", credentials::pull_secret);
    let ssh_keys = top.read("sshKey", credentials::ssh_keys);
    let additional_trust_bundle = top.read("additionalTrustBundle", credentials::trust_bundle);
    let image_mirrors =
        top.get_either("imageDigestSources", "imageContentSources").and_then(mirrors::read);

    let certificates =
        top.read("certificates", |field| field.section(&["lifetime", "joinLifetime"]));
    let lifetime = |key, least| certificates.as_ref()?.read(key, |field| duration(field, least));
    let certificate_lifetime =
        lifetime("lifetime", Duration::from_secs(120)).unwrap_or(365 * 24 * HOUR);
    let join_lifetime = lifetime("joinLifetime", Duration::from_secs(1)).unwrap_or(24 * HOUR);

    let kubernetes_version = top.read("kubernetesVersion", kubernetes_version);
    let components = components::read(&top);
    let backups = top.read("backups", backups::read).unwrap_or_default();
    let mut capabilities =
        top.read("capabilities", capabilities::read).unwrap_or_else(Capability::all);
    // Only it tells the nodes which instances they are.
    capabilities.extend(is_cloud.then_some(Capability::MachineAPI));

    let (name, base_domain) = identity?;
    let (pools, platform) = (pools?, platform?);
    let mut config = InstallConfig {
        name,
        base_domain,
        control_plane_replicas: pools.replicas.control_plane,
        worker_replicas: pools.replicas.workers,
        networking: networking?,
        platform: platform.platform,
        pull_secret,
        ssh_keys: ssh_keys.unwrap_or_default(),
        proxy,
        additional_trust_bundle,
        image_mirrors: image_mirrors.unwrap_or_default(),
        certificate_lifetime,
        join_lifetime,
        kubernetes_version,
        components,
        worker_pools: pools.workers,
        masters_schedulable: pools.masters_schedulable,
        backups,
        capabilities,
        virtual_addresses: Default::default(),
    };
    if let Platform::OpenStack(_) = config.platform {
        // Only it tells whether a host holds each virtual address.
        config.capabilities.insert(Capability::LoadBalancer);
    }
    config.virtual_addresses = virtual_addresses::read(&platform.section, &config);
    Some(config)
}

fn kubernetes_version(field: &Field) -> Option<KubernetesVersion> {
    let version = field.text()?.parse().ok();
    version.or_else(|| field.invalid("is not a version", "write all three numbers, such as 1.34.3"))
}

fn check_api_version(top: &Section) -> Option<()> {
    let field = top.require("apiVersion", "v1")?;
    match field.text()? {
        "v1" => {}
        "v1beta3" | "v1beta4" => field.warn("this old version is read as v1", "write v1"),
        _ => return field.invalid("is not a version that this Garboard reads", "write v1"),
    }
    Some(())
}

/// The cluster's name and base domain.
fn identity(top: &Section) -> Option<(String, String)> {
    let name = top.require("metadata", "{name: demo}").and_then(cluster_name);
    let field = top.require("baseDomain", "example.test")?;
    let base_domain = field.dns_name(253)?;
    if base_domain.rsplit('.').next().is_some_and(|last| last.bytes().all(|b| b.is_ascii_digit())) {
        return field.invalid(
            "ends in a number, as an address does",
            "write a domain, such as example.test",
        );
    }
    let name = name?;
    if format!("api-int.{name}.{base_domain}").len() > 253 {
        return field.refuse(
            "api-int.<name>.<baseDomain> would be over 253 characters long",
            "shorten the domain",
        );
    }
    Some((name, base_domain))
}

fn cluster_name(field: &Field) -> Option<String> {
    let metadata =
        field.section(&["name", "namespace", "labels", "annotations", "creationTimestamp"])?;
    for (key, field) in metadata.fields() {
        if *key != "name" && !field.is_empty() {
            field.warn("only the name in metadata is used", "remove it");
        }
    }
    metadata.require("name", "demo")?.dns_name(54)
}
