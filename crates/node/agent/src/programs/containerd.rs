//! containerd, with the install config's authorities and proxy.

use std::path::PathBuf;

use anyhow::Result;
use garboard_api::agent::Component;
use garboard_api::{ClusterSpec, Layout, Registries};
use garboard_config::NetworkType;
use garboard_images::Proxies;
use garboard_release::{Manifest, PAUSE_IMAGE};
use serde_json::json;

use super::unit;
use garboard_supervisor::Unit;

/// Where networks that run as pods put their plugins.
pub const USER_CNI_PLUGINS: &str = "/opt/cni/bin";

pub fn registry_hosts(layout: &Layout) -> PathBuf {
    layout.config("registries")
}

pub fn containerd(
    layout: &Layout,
    cluster: &ClusterSpec,
    registries: &Registries,
    release: &Manifest,
) -> Result<Unit> {
    // By its version, since `latest` moves as soon as the host is sent another release.
    let pause = release.images.iter().find(|image| image.latest() == PAUSE_IMAGE);
    let plugins = match cluster.networking.network_type {
        NetworkType::BuiltIn => layout.programs.join("cni"),
        NetworkType::None => USER_CNI_PLUGINS.into(),
    };
    let unused = ["aufs", "blockfile", "btrfs", "devmapper", "zfs"]
        .map(|name| format!("snapshotter.v1.{name}"));
    let unused =
        unused.iter().map(String::as_str).chain(["internal.v1.opt", "internal.v1.tracing"]);
    let config = json!({
        "version": 2,
        "root": garboard_release::CONTAINERD_ROOT,
        "state": "/run/garboard/containerd",
        "oom_score": -999,
        "disabled_plugins": unused.map(|name| format!("io.containerd.{name}")).collect::<Vec<_>>(),
        // Otherwise a passing fault at its start, such as a full disk, leaves it running but useless.
        "required_plugins": ["io.containerd.grpc.v1.cri"],
        "grpc": {"address": Layout::CONTAINERD_SOCKET},
        "plugins": {"io.containerd.grpc.v1.cri": {
            "sandbox_image": pause.map_or(PAUSE_IMAGE, |image| &image.name),
            "enable_unprivileged_ports": true,
            "enable_unprivileged_icmp": true,
            "cni": {"bin_dir": plugins, "conf_dir": Layout::CNI_CONFIG},
            "containerd": {"runtimes": {"runc": {
                "runtime_type": "io.containerd.runc.v2",
                "options": {"SystemdCgroup": true},
            }}},
            "registry": {"config_path": registry_hosts(layout)},
        }},
    });
    let mut unit = unit(Component::Containerd, layout).file_flag(
        "config",
        layout.config("containerd.toml"),
        toml::to_string(&config)?,
    );
    if let Some(bundle) = &registries.trust_bundle {
        let dir = layout.config("trust");
        unit = unit
            .env("SSL_CERT_DIR", format!("/etc/ssl/certs:/etc/pki/tls/certs:{}", dir.display()))
            .file(dir.join("additional.crt"), bundle);
    }
    unit.env.extend(Proxies::of(cluster, registries).environment());
    Ok(unit)
}
