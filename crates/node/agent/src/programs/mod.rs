//! How each upstream program is configured. Nothing here touches the host.

pub(crate) mod add_ons;
mod admission;
mod audit;
pub(crate) mod containerd;
pub(crate) mod control_plane;
mod extra;
pub mod haproxy;
pub(crate) mod keepalived;
pub(crate) mod node;
pub(crate) mod reservation;

use garboard_api::Layout;
use garboard_api::agent::Component;
use garboard_pki::{Login, kubeconfig};

use garboard_supervisor::Unit;

/// For TLS 1.2: only those with forward secrecy and authenticated encryption.
const CIPHER_SUITES: [&str; 6] = [
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
];

/// The release's programs first, then the host's, such as `mount`.
fn search_path(layout: &Layout) -> String {
    format!(
        "{}/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        layout.programs.display()
    )
}

fn unit(component: Component, layout: &Layout) -> Unit {
    Unit::new(component.name(), component as u8, layout.program(component.name()))
        .env("PATH", search_path(layout))
}

fn kubeconfig_for(server: &str, ca: &str, login: Login) -> String {
    kubeconfig(&[("cluster".into(), server.into())], ca, "user", login)
}
