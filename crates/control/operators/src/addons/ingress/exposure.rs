//! What a Route and each path of an Ingress have in common: requests for a host, and where they go.

use garboard_pki::KeyPair;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;

#[derive(Clone, Debug, Default)]
pub struct Exposure {
    pub owner: ObjectReference,
    pub created: Option<Timestamp>,
    /// It may start with `*.`, and is empty for any host.
    pub host: String,
    pub path: PathMatch,
    pub scheme: Scheme,
    pub certificate: Option<KeyPair>,
    pub backends: Vec<Backend>,
}

impl Exposure {
    pub fn namespace(&self) -> &str {
        self.owner.namespace.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathMatch {
    #[default]
    Any,
    Exact(String),
    /// The path, and all below it. It has no slash at its end.
    Below(String),
    StartsWith(String),
}

impl PathMatch {
    pub fn below(path: &str) -> Self {
        match path.trim_end_matches('/') {
            "" => Self::Any,
            path => Self::Below(path.into()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Scheme {
    #[default]
    Http,
    Edge(Insecure),
    /// With the authority of the backends' certificates.
    Reencrypt(Insecure, String),
    Passthrough(Insecure),
}

/// What becomes of a plain request for a host that has TLS.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Insecure {
    Refuse,
    Allow,
    Redirect,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    pub service: String,
    pub port: Port,
    pub weight: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Port {
    First,
    Named(String),
    /// By the Service's own number, as an Ingress gives it.
    OfService(i32),
    /// By the pods' number, as a Route gives it.
    OfPods(i32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub reason: &'static str,
    pub message: String,
}

impl Refusal {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { reason: "ExtendedValidationFailed", message: message.into() }
    }
}

/// Traefik would take any other text for the name of a file.
pub fn checked_pair(pair: KeyPair) -> Result<KeyPair, Refusal> {
    let checked = pair.tidied().and_then(|pair| {
        garboard_pki::tls::server(&pair, None)?;
        pair.server_names().map(|_| pair)
    });
    checked.map_err(|error| {
        Refusal::invalid(format!("the certificate and its key cannot be used: {error}"))
    })
}

/// Whether Traefik could show a certificate of that name for `host`. It splits names at commas.
pub fn covers(name: &str, host: &str) -> bool {
    name.split(',').any(|name| {
        let labels = name.trim().trim_end_matches('.').split('.');
        labels.clone().count() == host.split('.').count()
            && labels.zip(host.split('.')).all(|(own, label)| own == "*" || own == label)
    })
}
