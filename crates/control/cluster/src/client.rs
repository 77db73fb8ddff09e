//! API clients, and the writes that they all make the same way.

use std::fmt::Debug;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, anyhow};
use base64::prelude::*;
use garboard_pki::{KeyPair, tls};
use http_body_util::BodyExt;
use kube::api::{Patch, PatchParams};
use kube::client::{ClientBuilder, DynBody};
use kube::{Api, Client, Config, Resource};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tower::util::MapResponseLayer;

use crate::managed_fields::Filter;

pub(crate) const WATCH_SECONDS: u32 = 120;
const CALL_TIMEOUT: Duration = Duration::from_secs(15);

pub fn client(server: SocketAddr, ca: &str, identity: &KeyPair) -> Result<Client> {
    client_by_name(&server.to_string(), ca, identity)
}

/// It repeats a request that the server asks to be repeated, as one does while it fills a cache.
pub fn retrying_client(server: SocketAddr, ca: &str, identity: &KeyPair) -> Result<Client> {
    let mut config = config(&server.to_string(), ca, identity)?;
    config.default_retry = true;
    connect(config)
}

/// `server` is a name or an address, with its port.
pub fn client_by_name(server: &str, ca: &str, identity: &KeyPair) -> Result<Client> {
    connect(config(server, ca, identity)?)
}

/// It has only the rights of the token's user.
pub fn client_with_token(server: SocketAddr, ca: &str, token: &str) -> Result<Client> {
    let mut config = anonymous_config(&server.to_string(), ca)?;
    config.auth_info.token = Some(token.into());
    connect(config)
}

fn connect(config: Config) -> Result<Client> {
    let filter = MapResponseLayer::new(|response: http::Response<Box<DynBody>>| {
        let mut filter = Filter::NEW;
        response
            .map(|body| body.map_frame(move |frame| frame.map_data(|chunk| filter.next(&chunk))))
    });
    Ok(ClientBuilder::try_from(config)?.with_layer(&filter).build())
}

fn config(server: &str, ca: &str, identity: &KeyPair) -> Result<Config> {
    let mut config = anonymous_config(server, ca)?;
    config.auth_info.client_certificate_data = Some(BASE64_STANDARD.encode(&identity.certificate));
    config.auth_info.client_key_data = Some(BASE64_STANDARD.encode(&identity.key.0).into());
    Ok(config)
}

fn anonymous_config(server: &str, ca: &str) -> Result<Config> {
    let mut config = Config::new(format!("https://{server}").parse()?);
    config.root_cert = Some(tls::certificates(ca)?.iter().map(|der| der.to_vec()).collect());
    config.connect_timeout = Some(Duration::from_secs(20));
    // Longer than a watch lasts, so that only a dead connection reaches it.
    config.read_timeout = Some(Duration::from_secs(u64::from(WATCH_SECONDS) + 10));
    // Callers repeat their own calls, and say why they are waiting meanwhile.
    config.default_retry = false;
    Ok(config)
}

/// Creates or updates an object by server-side apply. `fields` are its top-level fields.
pub async fn apply<K>(api: &Api<K>, name: &str, fields: Value) -> Result<K>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    let patch = Patch::Apply(object::<K>(name, fields));
    api.patch(name, &parameters(), &patch).await.map_err(|error| failure::<K>(name, &error))
}

pub async fn apply_status<K>(api: &Api<K>, name: &str, status: Value) -> Result<K>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    let patch = Patch::Apply(object::<K>(name, json!({"status": status})));
    api.patch_status(name, &parameters(), &patch).await.map_err(|error| failure::<K>(name, &error))
}

/// An API call that may not hang, and that fails in the server's own words.
pub async fn promptly<T>(call: impl Future<Output = kube::Result<T>>) -> Result<T> {
    within(CALL_TIMEOUT, call).await
}

/// Like [`promptly`], for a caller with a limit of its own.
pub async fn within<T>(limit: Duration, call: impl Future<Output = kube::Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(limit, call)
        .await
        .map_err(|_| anyhow!("the API did not answer in {limit:?}"))?;
    answer.map_err(|error| anyhow!(describe(&error)))
}

pub async fn absent_is_fine<T>(call: impl Future<Output = kube::Result<T>>) -> kube::Result<()> {
    match call.await {
        Ok(_) => Ok(()),
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        Err(error) => Err(error),
    }
}

/// The server's own words, or the chain of causes if it did not answer.
pub fn describe(error: &kube::Error) -> String {
    if let kube::Error::Api(status) = error {
        return status.message.clone();
    }
    let causes =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

fn parameters() -> PatchParams {
    PatchParams::apply("garboard").force()
}

fn object<K: Resource<DynamicType = ()>>(name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = K::api_version(&()).into();
    fields["kind"] = K::kind(&()).into();
    fields["metadata"]["name"] = name.into();
    fields
}

fn failure<K: Resource<DynamicType = ()>>(name: &str, error: &kube::Error) -> anyhow::Error {
    let status = if let kube::Error::Api(status) = error { Some(status.code) } else { None };
    WriteError { object: format!("{} {name}", K::kind(&())), status, reason: describe(error) }
        .into()
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write {object}: {reason}")]
pub struct WriteError {
    object: String,
    /// Nothing if the API did not answer.
    status: Option<u16>,
    reason: String,
}

impl WriteError {
    /// An apply makes the object, so what is missing is its kind or its namespace.
    pub fn is_not_found(&self) -> bool {
        self.status == Some(404)
    }
}
