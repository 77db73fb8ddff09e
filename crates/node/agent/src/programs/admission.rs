//! What the API server lets in: who may call it with no credential, and which pods and events.

use std::path::Path;

use garboard_api::{TOKEN_REVIEW_PATH, ports};
use garboard_config::KubernetesVersion;
use serde_json::{Value, json};

pub const PLUGINS: &str = "NodeRestriction,EventRateLimit";

/// The release's own pods run in these, and a network of the user's usually does.
const PLATFORM_NAMESPACES: [&str; 4] =
    ["kube-system", "openshift-dns", "openshift-ingress", "openshift-network-diagnostics"];
/// Load balancers and agents check these, and hold no credential for the API.
pub(super) const HEALTH_PATHS: [&str; 3] = ["/healthz", "/livez", "/readyz"];

/// Pod Security's levels are defaults, which a namespace's labels override.
pub fn plugin_settings() -> Value {
    json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [
            {"name": "PodSecurity", "configuration": {
                "apiVersion": "pod-security.admission.config.k8s.io/v1",
                "kind": "PodSecurityConfiguration",
                "defaults": {"enforce": "baseline", "warn": "restricted"},
                "exemptions": {"namespaces": PLATFORM_NAMESPACES},
            }},
            {"name": "EventRateLimit", "configuration": {
                "apiVersion": "eventratelimit.admission.k8s.io/v1alpha1",
                "kind": "Configuration",
                "limits": [{"type": "Namespace", "qps": 50, "burst": 1000}],
            }},
        ],
    })
}

pub fn authentication(kubernetes: KubernetesVersion) -> Value {
    let version = if kubernetes.minor < 34 { "v1beta1" } else { "v1" };
    json!({
        "apiVersion": format!("apiserver.config.k8s.io/{version}"),
        "kind": "AuthenticationConfiguration",
        "anonymous": {"enabled": true, "conditions": HEALTH_PATHS.map(|path| json!({"path": path}))},
    })
}

/// A kubeconfig for this host's add-on server, which knows people's tokens.
pub fn token_review(ca: &Path, identity: &Path) -> Value {
    let server = format!("https://127.0.0.1:{}{TOKEN_REVIEW_PATH}", ports::ADD_ONS);
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "add-ons", "cluster": {"server": server, "certificate-authority": ca}}],
        "users": [{"name": "api", "user": {"client-certificate": identity, "client-key": identity}}],
        "contexts": [{"name": "review", "context": {"cluster": "add-ons", "user": "api"}}],
        "current-context": "review",
    })
}
