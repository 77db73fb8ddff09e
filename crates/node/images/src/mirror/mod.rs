//! Fetches from mirrors, with the cluster's pull secret and no other.
//!
//! containerd could, but it matches whole registries where OpenShift matches paths, and it offers
//! a pod's pull secret to each mirror that asks for a login.

mod challenge;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use garboard_api::Registries;
use garboard_pki::trust;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use reqwest::{Client, Proxy, Response};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use self::challenge::Challenge;
use crate::{Logins, Proxies, name};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A mirror that is a cache may first fetch the whole object itself.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(240);
const LARGEST_TOKEN: usize = 1 << 20;

pub struct MirrorClient {
    client: Client,
    logins: Logins,
    /// What each repository last accepted.
    authorizations: Mutex<BTreeMap<String, HeaderValue>>,
}

impl MirrorClient {
    pub fn new(registries: &Registries, proxies: Proxies) -> Result<Self> {
        let client = Client::builder()
            .tls_backend_preconfigured(trust::client(registries.trust_bundle.as_deref())?)
            .proxy(Proxy::custom(move |url| proxies.for_url(url).map(str::to_owned)))
            .user_agent(concat!("garboard/", env!("CARGO_PKG_VERSION")))
            .referer(false)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(ANSWER_TIMEOUT);
        Ok(Self {
            client: client.build()?,
            logins: Logins::of(registries.pull_secret.as_ref())?,
            authorizations: Mutex::default(),
        })
    }

    /// Asks for an object such as `blobs/sha256:…`. `None` if the repository does not have it.
    pub async fn fetch(
        &self,
        method: &Method,
        repository: &str,
        object: &str,
        mut headers: HeaderMap,
    ) -> Result<Option<Response>> {
        let (registry, path) = name::split(repository);
        let url = Url::parse(&format!("https://{}/v2{path}/{object}", name::server_of(registry)))?;
        if let Some(earlier) = self.authorizations.lock().await.get(repository) {
            headers.insert(header::AUTHORIZATION, earlier.clone());
        }
        let mut response = self.send(method, &url, &headers).await?;
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == url.origin()
        {
            let authorization = self.log_in(repository, response.headers()).await?;
            self.authorizations.lock().await.insert(repository.into(), authorization.clone());
            headers.insert(header::AUTHORIZATION, authorization);
            response = self.send(method, &url, &headers).await?;
        }
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => Ok(Some(response)),
            status => bail!("it answered {status}"),
        }
    }

    /// It follows redirects, and gives credentials only to the first server.
    async fn send(&self, method: &Method, url: &Url, headers: &HeaderMap) -> Result<Response> {
        let request = self.client.request(method.clone(), url.clone()).headers(headers.clone());
        request.send().await.map_err(describe)
    }

    async fn log_in(&self, repository: &str, refusal: &HeaderMap) -> Result<HeaderValue> {
        let basic = self.logins.for_repository(repository).map(|auth| format!("Basic {auth}"));
        let authorization = match Challenge::of(refusal)? {
            Challenge::Basic => {
                basic.context("it needs a login, and pullSecret has none for it")?
            }
            Challenge::Bearer { mut token_url } => {
                let path = name::split(repository).1.trim_start_matches('/');
                token_url
                    .query_pairs_mut()
                    .append_pair("scope", &format!("repository:{path}:pull"));
                format!("Bearer {}", self.token(&token_url, basic).await?)
            }
        };
        Ok(authorization.try_into()?)
    }

    async fn token(&self, url: &Url, basic: Option<String>) -> Result<String> {
        let mut headers = HeaderMap::new();
        if let Some(basic) = basic {
            headers.insert(header::AUTHORIZATION, basic.try_into()?);
        }
        let response = self.send(&Method::GET, url, &headers).await?;
        ensure!(response.status().is_success(), "its token service answered {}", response.status());
        let body = Limited::new(reqwest::Body::from(response), LARGEST_TOKEN).collect().await;
        let body = body.map_err(|error| anyhow!(error))?.to_bytes();
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let token = answer["token"].as_str().filter(|token| !token.is_empty());
        let token = token.or(answer["access_token"].as_str());
        Ok(token.context("its token service gave no token")?.to_owned())
    }
}

/// In containerd's words, for a pod's events. A redirect's URL may hold a signature, so only its server is named.
fn describe(error: reqwest::Error) -> anyhow::Error {
    let url = error.url().filter(|_| error.is_connect());
    let server =
        url.and_then(|url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?)));
    let cause = if error.is_timeout() {
        "i/o timeout".into()
    } else {
        anyhow!(error.without_url()).root_cause().to_string()
    };
    match server {
        Some(server) => anyhow!("dial tcp {server}: {cause}"),
        None => anyhow!(cause),
    }
}
