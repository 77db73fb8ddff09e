//! Calls to OpenStack with a current token, repeated for as long as that is safe and may help.

pub mod clouds;
mod errors;
mod login;
mod service;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use garboard_config::Secret;
use garboard_pki::trust;
use garboard_provider::{CloudError, Refusal};
use jiff::{SignedDuration, Timestamp};
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell, Semaphore};
use tokio::time::Instant;

pub use self::errors::of_fault;
pub use self::login::{Grant, Login, Reference, Site};
pub use self::service::Service;
use crate::cloud::http;
use crate::cloud::waiting::back_off;

const THROTTLING_PATIENCE: Duration = Duration::from_secs(180);
const MOST_UNANSWERED: u32 = 6;
const CALL_TIMEOUT: Duration = Duration::from_secs(90);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);
const MOST_OPEN_CALLS: usize = 8;
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_secs(120);

type Source = Box<dyn Fn() -> Result<(Site, Login)> + Send + Sync>;

pub struct Api {
    /// It is asked at the first call, so that a command that makes none needs no credentials.
    source: Source,
    setup: OnceCell<Setup>,
    session: Mutex<Option<Arc<Session>>>,
    open_calls: Semaphore,
}

struct Setup {
    site: Site,
    login: Login,
    http: reqwest::Client,
}

pub struct Session {
    pub site: Site,
    pub token: Secret,
    pub grant: Grant,
}

impl Session {
    pub fn has(&self, service: Service) -> Result<bool> {
        Ok(self.grant.url(&self.site, service)?.is_some())
    }

    pub fn url(&self, service: Service) -> Result<String> {
        let url = self.grant.url(&self.site, service)?;
        url.with_context(|| format!("the cloud's catalogue has no {} service", service.types()[0]))
    }
}

pub struct Request<'a> {
    service: Service,
    method: Method,
    /// After the service's version.
    path: String,
    query: Vec<(&'a str, String)>,
    body: Body<'a>,
}

#[derive(Clone)]
pub enum Body<'a> {
    None,
    Json(Value),
    Bytes(&'a [u8]),
    File(&'a Path),
}

impl Service {
    pub fn request<'a>(
        self,
        method: Method,
        path: impl Into<String>,
        body: Body<'a>,
    ) -> Request<'a> {
        Request { service: self, method, path: path.into(), query: Vec::new(), body }
    }

    pub fn get<'a>(self, path: impl Into<String>) -> Request<'a> {
        self.request(Method::GET, path, Body::None)
    }

    pub fn post<'a>(self, path: impl Into<String>, body: Value) -> Request<'a> {
        self.request(Method::POST, path, Body::Json(body))
    }

    pub fn put<'a>(self, path: impl Into<String>, body: Value) -> Request<'a> {
        self.request(Method::PUT, path, Body::Json(body))
    }

    pub fn delete<'a>(self, path: impl Into<String>) -> Request<'a> {
        self.request(Method::DELETE, path, Body::None)
    }
}

impl<'a> Request<'a> {
    pub fn with(mut self, name: &'a str, value: impl Into<String>) -> Self {
        self.query.retain(|(other, _)| *other != name);
        self.query.push((name, value.into()));
        self
    }

    fn action(&self) -> String {
        format!("{} {} in {}", self.method, self.path, self.service.name())
    }

    async fn build(&self, http: &reqwest::Client, url: &str) -> Result<RequestBuilder> {
        let mut call =
            http.request(self.method.clone(), format!("{url}{}", self.path)).query(&self.query);
        call = call.header("accept", "application/json").timeout(CALL_TIMEOUT);
        if self.service == Service::Compute {
            call = call.header("openstack-api-version", service::COMPUTE_MICROVERSION);
        }
        let upload = |call: RequestBuilder| {
            call.header("content-type", "application/octet-stream").timeout(UPLOAD_TIMEOUT)
        };
        Ok(match &self.body {
            Body::None if self.method == Method::PUT => call.header("content-length", 0),
            Body::None => call,
            Body::Json(json) => {
                call.header("content-type", "application/json").body(json.to_string())
            }
            Body::Bytes(bytes) => upload(call).body(bytes.to_vec()),
            Body::File(path) => {
                let file = tokio::fs::File::open(path).await?;
                upload(call).header("content-length", file.metadata().await?.len()).body(file)
            }
        })
    }
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    text: String,
}

impl Answer {
    fn json(&self, request: &Request) -> Result<Value> {
        if !self.status.is_success() {
            return Err(errors::of_answer(request.action(), self.status, &self.text).into());
        }
        // Some changes are answered with nothing, or with a sentence.
        let json = serde_json::from_str(&self.text)
            .ok()
            .or((request.method != Method::GET).then_some(Value::Null));
        json.with_context(|| format!("the answer to {} is not JSON", request.action()))
    }
}

/// What an answer has under `key`.
pub fn part<T: DeserializeOwned>(answer: &Value, key: &str) -> Result<T> {
    T::deserialize(&answer[key])
        .with_context(|| format!("OpenStack's answer has no {key} of the known shape"))
}

impl Api {
    pub fn new(source: impl Fn() -> Result<(Site, Login)> + Send + Sync + 'static) -> Self {
        Self {
            source: Box::new(source),
            setup: OnceCell::new(),
            session: Mutex::default(),
            open_calls: Semaphore::new(MOST_OPEN_CALLS),
        }
    }

    async fn setup(&self) -> Result<&Setup> {
        let load = || async {
            let (site, login) = (self.source)()?;
            let http = http::client(&trust::client(site.ca.as_deref())?);
            Ok(Setup { site, login, http: http.build()? })
        };
        self.setup.get_or_try_init(load).await
    }

    pub async fn session(&self) -> Result<Arc<Session>> {
        let mut known = self.session.lock().await;
        if let Some(fresh) = known
            .as_ref()
            .filter(|it| it.grant.expires_at.duration_since(Timestamp::now()) > RENEWAL_MARGIN)
        {
            return Ok(fresh.clone());
        }
        let Setup { site, login, .. } = self.setup().await?;
        let request = Service::Identity.post("/auth/tokens", login.request());
        let answer = self.exchange(&request, &site.url, None).await?;
        let grant = part(&answer.json(&request)?, "token")?;
        let token =
            answer.headers.get("x-subject-token").context("Keystone's answer has no token")?;
        Ok(known
            .insert(Arc::new(Session {
                site: site.clone(),
                token: Secret(token.to_str()?.into()),
                grant,
            }))
            .clone())
    }

    pub async fn call(&self, request: Request<'_>) -> Result<Value> {
        self.answer(&request).await?.json(&request)
    }

    pub async fn read<T: DeserializeOwned>(&self, request: Request<'_>, key: &str) -> Result<T> {
        part(&self.call(request).await?, key)
    }

    /// Nothing if the answer has one of the `tolerated` statuses, unless that is for a quota.
    pub async fn attempt(
        &self,
        request: Request<'_>,
        tolerated: &[StatusCode],
    ) -> Result<Option<Value>> {
        let answer = self.answer(&request).await?;
        garboard_provider::unless(answer.json(&request), |error| {
            tolerated.contains(&answer.status) && error.refusal != Refusal::Quota
        })
    }

    /// For a caller that then looks whether the change has been made, and tries again if not.
    pub async fn try_change(&self, request: Request<'_>, tolerated: &[StatusCode]) -> Result<()> {
        garboard_provider::unless(self.attempt(request, tolerated).await, |error| {
            error.refusal == Refusal::Unanswered
        })?;
        Ok(())
    }

    /// It is fine if there is no such thing.
    pub async fn delete(&self, service: Service, path: String) -> Result<()> {
        self.attempt(service.delete(path), &[StatusCode::NOT_FOUND]).await?;
        Ok(())
    }

    /// The items under `key`, from all pages.
    pub async fn list<T: DeserializeOwned>(
        &self,
        mut request: Request<'_>,
        key: &str,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            let page = self.answer(&request).await?.json(&request)?;
            let new: Vec<T> = part(&page, key)?;
            let marker = next_marker(&page, key).filter(|_| !new.is_empty());
            items.extend(new);
            let Some(marker) = marker else { return Ok(items) };
            ensure!(
                request.query.iter().all(|(_, value)| *value != marker),
                "{} gives one page again and again",
                request.action()
            );
            request = request.with("marker", marker);
        }
    }

    async fn answer(&self, request: &Request<'_>) -> Result<Answer> {
        let send = || async {
            let session = self.session().await?;
            self.exchange(request, &session.url(request.service)?, Some(&session.token)).await
        };
        let answer = send().await?;
        if answer.status != StatusCode::UNAUTHORIZED {
            return Ok(answer);
        }
        // Keystone revokes a token when its user's roles change.
        *self.session.lock().await = None;
        send().await
    }

    async fn exchange(
        &self,
        request: &Request<'_>,
        url: &str,
        token: Option<&Secret>,
    ) -> Result<Answer> {
        let (http, started, mut failures) = (&self.setup().await?.http, Instant::now(), 0);
        // A second POST would make a second one, which does no harm if that is a token.
        // Glance cuts a second upload short, which would look like one more lost answer.
        let is_repeatable = (request.method != Method::POST || token.is_none())
            && !matches!(request.body, Body::File(_) | Body::Bytes(_));
        loop {
            let mut call = request.build(http, url).await?;
            if let Some(token) = token {
                call = call.header("x-auth-token", &token.0);
            }
            let outcome = async {
                let _turn = self.open_calls.acquire().await?;
                let response = call.send().await?;
                anyhow::Ok(Answer {
                    status: response.status(),
                    headers: response.headers().clone(),
                    text: response.text().await?,
                })
            };
            let outcome = outcome.await;
            failures += 1;
            let may_help = match outcome.as_ref().map(|it| it.status.as_u16()) {
                Ok(429) => started.elapsed() < THROTTLING_PATIENCE,
                // As Octavia says while another call has locked the project. Nothing has been done.
                Ok(503) => failures < MOST_UNANSWERED,
                Ok(502 | 504) | Err(_) => is_repeatable && failures < MOST_UNANSWERED,
                Ok(_) => false,
            };
            if !may_help {
                let unanswered = |error| CloudError {
                    action: request.action(),
                    code: "NoAnswer".into(),
                    message: format!("{error:#}"),
                    refusal: Refusal::Unanswered,
                };
                return Ok(outcome.map_err(unanswered)?);
            }
            back_off(failures).await?;
        }
    }
}

/// Only the marker is taken of the link, since a service behind a proxy often has its own address wrong.
fn next_marker(page: &Value, key: &str) -> Option<String> {
    let linked = || {
        page[format!("{key}_links")].as_array()?.iter().find(|it| it["rel"] == "next")?["href"]
            .as_str()
    };
    let link =
        Url::parse("http://localhost").ok()?.join(page["next"].as_str().or_else(linked)?).ok()?;
    link.query_pairs().find(|(name, _)| name == "marker").map(|(_, marker)| marker.into())
}
