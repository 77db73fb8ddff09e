//! Calls to GCP, repeated for as long as that may help. Each can be repeated, for it has a request id, a precondition or a unique name.

mod credentials;
mod errors;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use garboard_pki::{random_bytes, trust};
use garboard_provider::{Refusal, refusal_of};
use reqwest::Method;
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell, Semaphore};
use tokio::time::Instant;

use self::credentials::Token;
pub use self::errors::{ABSENT, EXISTS, OUTDATED, Tolerate};
use crate::cloud::http::{self, answer_to};
use crate::cloud::waiting::{back_off, wait_for};

/// For throttling, and for one service to learn what another has made.
const PATIENCE: Duration = Duration::from_secs(180);
const OPERATION_PATIENCE: Duration = Duration::from_secs(15 * 60);
const MOST_UNANSWERED: u32 = 7;
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);
const MOST_OPEN_CALLS: usize = 24;

/// Each is written as `serviceEndpoints` names it.
#[derive(Clone, Copy, Debug)]
#[allow(clippy::upper_case_acronyms)]
pub enum Service {
    CloudResourceManager,
    Compute,
    DNS,
    IAM,
    Storage,
}

#[derive(Clone)]
pub struct Request<'a> {
    service: Service,
    /// What an error calls it, such as `compute.networks.insert`.
    action: String,
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    body: Body<'a>,
}

#[derive(Clone)]
pub enum Body<'a> {
    None,
    Text(String),
    File(&'a Path),
}

impl<'a> Request<'a> {
    /// `action` is within the service, and `path` is escaped.
    pub fn new(service: Service, action: &str, method: Method, path: String) -> Self {
        let action = format!("{}.{action}", format!("{service:?}").to_lowercase());
        Self { service, action, method, path, query: Vec::new(), body: Body::None }
    }

    pub fn query(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.query.push((name, value.into()));
        self
    }

    pub fn body(self, body: Body<'a>) -> Self {
        Self { body, ..self }
    }

    pub fn json(self, value: &Value) -> Self {
        self.body(Body::Text(value.to_string()))
    }
}

pub struct Api {
    endpoints: BTreeMap<String, String>,
    /// One that takes this machine's proxy, and one that does not.
    clients: OnceCell<(reqwest::Client, reqwest::Client)>,
    token: Mutex<Option<Token>>,
    open_calls: Semaphore,
}

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// GCP leaves an empty list out.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A resource's URL from `projects/` on, as Compute Engine also takes it.
pub fn link(url: &Value) -> &str {
    text(url).split_once("/compute/v1/").map_or(text(url), |(_, link)| link)
}

impl Api {
    pub fn new(endpoints: &BTreeMap<String, String>) -> Self {
        Self {
            endpoints: endpoints.clone(),
            clients: OnceCell::new(),
            token: Mutex::default(),
            open_calls: Semaphore::new(MOST_OPEN_CALLS),
        }
    }

    pub fn endpoint(&self, service: Service) -> String {
        let name = format!("{service:?}");
        self.endpoints
            .get(&name)
            .cloned()
            .unwrap_or_else(|| format!("https://{}.googleapis.com", name.to_lowercase()))
    }

    pub async fn call(&self, request: Request<'_>) -> Result<Value> {
        match self.send(&request).await?.trim() {
            "" => Ok(Value::Null),
            json => serde_json::from_str(json)
                .with_context(|| format!("the answer to {} is not JSON", request.action)),
        }
    }

    /// The items of `key`, from all pages. An aggregated list has them by zone, under `items`.
    pub async fn list(&self, request: Request<'_>, key: &str) -> Result<Vec<Value>> {
        let (mut found, mut next) = (Vec::new(), request.clone());
        loop {
            let page = self.call(next).await?;
            // What is missing from a list is taken to be gone.
            ensure!(
                items(&page["unreachables"]).is_empty(),
                "{} cannot reach {}",
                request.action,
                page["unreachables"]
            );
            let scopes = page["items"].as_object().into_iter().flat_map(|it| it.values());
            found.extend(scopes.chain([&page]).flat_map(|it| items(&it[key])).cloned());
            match text(&page["nextPageToken"]) {
                "" => return Ok(found),
                token => next = request.clone().query("pageToken", token),
            }
        }
    }

    /// Starts one of Compute Engine's operations, and waits for its end.
    pub async fn operate(&self, request: Request<'_>) -> Result<()> {
        let started = self.call(request.clone().query("requestId", request_id()?)).await?;
        let look = || async {
            let path = format!("compute/v1/{}", link(&started["selfLink"]));
            let operation = self
                .call(Request::new(Service::Compute, "operations.get", Method::GET, path))
                .await?;
            Ok((operation["status"] == "DONE").then_some(operation))
        };
        let what = format!("{} of {}", request.action, link(&started["targetLink"]));
        let done = wait_for(&what, OPERATION_PATIENCE, look).await?;
        errors::of_operation(&request.action, &done).map_or(Ok(()), |error| Err(error.into()))
    }

    pub async fn send(&self, request: &Request<'_>) -> Result<String> {
        let (started, mut unanswered, mut failures) = (Instant::now(), 0, 0);
        loop {
            let outcome = self.send_once(request).await;
            match outcome.as_ref().err().and_then(refusal_of) {
                Some(Refusal::Throttled) if started.elapsed() < PATIENCE => {}
                Some(Refusal::Unanswered) if unanswered < MOST_UNANSWERED => unanswered += 1,
                _ => return outcome,
            }
            failures += 1;
            back_off(failures).await?;
        }
    }

    async fn send_once(&self, request: &Request<'_>) -> Result<String> {
        let (http, direct) = self.clients.get_or_try_init(|| async { clients() }).await?;
        let (_turn, token) = (self.open_calls.acquire().await?, self.token(http, direct).await?);
        let url = format!("{}/{}", self.endpoint(request.service), request.path);
        let mut call = http
            .request(request.method.clone(), url)
            .query(&request.query)
            .bearer_auth(token.text)
            .timeout(CALL_TIMEOUT);
        if let Some(project) = token.quota_project {
            call = call.header("x-goog-user-project", project);
        }
        call = match &request.body {
            Body::None if request.method == Method::GET => call,
            Body::None => call.header("content-length", 0),
            Body::Text(text) => call.header("content-type", "application/json").body(text.clone()),
            Body::File(path) => {
                let file = tokio::fs::File::open(path).await?;
                let call = call
                    .header("content-type", "application/octet-stream")
                    .header("content-length", file.metadata().await?.len());
                call.body(file).timeout(UPLOAD_TIMEOUT)
            }
        };
        let error = match answer_to(&request.action, call).await? {
            (200..300, body) => return Ok(body),
            (status, body) => errors::of_answer(&request.action, status, &body),
        };
        if error.refusal == Refusal::Credentials {
            *self.token.lock().await = None;
        }
        Err(error.into())
    }

    async fn token(&self, http: &reqwest::Client, direct: &reqwest::Client) -> Result<Token> {
        let mut known = self.token.lock().await;
        match known.as_ref().filter(|token| Instant::now() < token.renewal) {
            Some(fresh) => Ok(fresh.clone()),
            None => Ok(known.insert(credentials::find(http, direct).await?).clone()),
        }
    }
}

/// Repeats a change from its start, while what it needs is not ready or what it has read is out of date.
pub async fn persist<T, Attempt>(attempt: impl Fn() -> Attempt) -> Result<T>
where
    Attempt: Future<Output = Result<T>>,
{
    let (started, mut failures) = (Instant::now(), 0);
    loop {
        match attempt().await {
            Err(error)
                if error.downcast_ref().is_some_and(errors::is_passing)
                    && started.elapsed() < PATIENCE =>
            {
                failures += 1
            }
            outcome => return outcome,
        }
        back_off(failures).await?;
    }
}

/// A random UUID. With it, Compute Engine knows a repeated call for the same one.
fn request_id() -> Result<String> {
    let hex = hex::encode(random_bytes::<16>()?);
    Ok(format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..]))
}

fn clients() -> Result<(reqwest::Client, reqwest::Client)> {
    let tls = trust::client(None)?;
    Ok((http::client(&tls).build()?, http::client(&tls).no_proxy().build()?))
}
