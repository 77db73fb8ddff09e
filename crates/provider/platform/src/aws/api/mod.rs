//! Signed calls to AWS, repeated for as long as that is safe and may help.

mod credentials;
mod errors;
mod profile;
mod service;
mod xml;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4;
use garboard_pki::trust;
use garboard_provider::{CloudError, Refusal};
use garboard_sys::files;
use reqwest::Method;
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell, Semaphore};
use tokio::time::Instant;

pub use self::errors::Tolerate;
use self::profile::{Profile, variable};
pub use self::service::Service;
pub use self::xml::Xml;
use crate::cloud::http::{self, answer_to, escape};
use crate::cloud::waiting::back_off;

const THROTTLING_PATIENCE: Duration = Duration::from_secs(180);
/// IAM is the slowest to tell the other services of what it has made.
const LAG_PATIENCE: Duration = Duration::from_secs(90);
const MOST_UNANSWERED: u32 = 7;
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);
const MOST_OPEN_CALLS: usize = 24;
const RENEWAL_MARGIN: Duration = Duration::from_secs(240);
/// These take no token, so a second call would make a second one.
const UNREPEATABLE: [&str; 5] = [
    "AllocateAddress",
    "CreateInternetGateway",
    "CreateSecurityGroup",
    "CreateSubnet",
    "CreateVpc",
];
/// For these, that something does not exist is an answer. For any other it is lag.
const TAKING_ABSENCE: [&str; 11] = [
    "Delete",
    "Deregister",
    "Describe",
    "Detach",
    "Get",
    "List",
    "Release",
    "Remove",
    "Revoke",
    "Simulate",
    "Terminate",
];

pub struct Api {
    pub region: String,
    endpoints: BTreeMap<String, String>,
    setup: OnceCell<Setup>,
    credentials: Mutex<Option<Credentials>>,
    open_calls: Semaphore,
}

struct Setup {
    profile: Profile,
    http: reqwest::Client,
    /// No proxy can reach the metadata service.
    direct: reqwest::Client,
}

pub struct Request<'a> {
    pub service: Service,
    pub action: &'a str,
    pub method: Method,
    /// With its query, and escaped.
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Text(String),
    File { path: &'a Path, sha256: &'a str },
}

impl<'a> Request<'a> {
    pub fn new(service: Service, action: &'a str, method: Method, path: String) -> Self {
        Self { service, action, method, path, headers: Vec::new(), body: Body::Text(String::new()) }
    }

    pub fn with(self, text: impl Into<String>) -> Self {
        Self { body: Body::Text(text.into()), ..self }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

impl Api {
    pub fn new(region: &str, endpoints: &BTreeMap<String, String>) -> Self {
        Self {
            region: region.into(),
            endpoints: endpoints.clone(),
            setup: OnceCell::new(),
            credentials: Mutex::default(),
            open_calls: Semaphore::new(MOST_OPEN_CALLS),
        }
    }

    /// Where the cluster's own instances find the service. This machine's variables are not theirs.
    pub fn configured_endpoint(&self, service: Service) -> String {
        self.endpoints
            .get(service.name())
            .cloned()
            .unwrap_or_else(|| service.public_endpoint(&self.region))
    }

    fn endpoint(&self, service: Service, profile: &Profile) -> String {
        let of_this_machine =
            || variable(&service.endpoint_variable()).or(profile.setting("endpoint_url"));
        let chosen = self.endpoints.get(service.name()).cloned().or_else(of_this_machine);
        chosen.map_or_else(
            || service.public_endpoint(&self.region),
            |url| url.trim_end_matches('/').into(),
        )
    }

    /// A call in the query protocol. `parameters` has the names that go over the wire.
    pub async fn call(&self, service: Service, action: &str, parameters: Value) -> Result<Xml> {
        let pairs = service.form(action, &parameters);
        let form: Vec<_> =
            pairs.iter().map(|(name, value)| format!("{name}={}", escape(value))).collect();
        let request = Request::new(service, action, Method::POST, "/".into())
            .header("content-type", "application/x-www-form-urlencoded; charset=utf-8")
            .with(form.join("&"));
        let answer = Xml::parse(&self.send(request).await?)?;
        Ok(answer.at(&format!("{action}Result")).cloned().unwrap_or(answer))
    }

    /// The items of `list`, from all pages.
    pub async fn list(
        &self,
        service: Service,
        action: &str,
        mut parameters: Value,
        list: &str,
    ) -> Result<Vec<Xml>> {
        let (given, taken) = match service {
            Service::Ec2 => ("nextToken", "NextToken"),
            Service::Elb => ("NextMarker", "Marker"),
            _ => ("Marker", "Marker"),
        };
        let mut items = Vec::new();
        loop {
            let page = self.call(service, action, parameters.clone()).await?;
            items.extend_from_slice(page.items(list));
            match page.text(given) {
                "" => return Ok(items),
                token => parameters[taken] = token.into(),
            }
        }
    }

    pub async fn send(&self, request: Request<'_>) -> Result<String> {
        let (started, mut unanswered, mut failures) = (Instant::now(), 0, 0);
        loop {
            let error = match self.send_once(&request).await? {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            unanswered += u32::from(error.refusal == Refusal::Unanswered);
            let may_help = match error.refusal {
                Refusal::Throttled => started.elapsed() < THROTTLING_PATIENCE,
                Refusal::Unanswered => {
                    unanswered < MOST_UNANSWERED && !UNREPEATABLE.contains(&request.action)
                }
                _ => {
                    errors::is_lag(&error)
                        && !TAKING_ABSENCE.iter().any(|verb| request.action.starts_with(verb))
                        && started.elapsed() < LAG_PATIENCE
                }
            };
            if !may_help {
                return Err(error.into());
            }
            failures += 1;
            back_off(failures).await?;
        }
    }

    /// The outer error is this machine's, and the inner one AWS's or the network's.
    async fn send_once(&self, request: &Request<'_>) -> Result<Result<String, CloudError>> {
        let setup = self.setup.get_or_try_init(|| async { Setup::load() }).await?;
        let _turn = self.open_calls.acquire().await?;
        let url = self.endpoint(request.service, &setup.profile) + &request.path;
        let mut call = setup.http.request(request.method.clone(), &url);
        let signature = self.sign(request, &url, self.credentials(setup).await?)?;
        for (name, value) in
            request.headers.iter().map(|(name, it)| (name.to_string(), it.clone())).chain(signature)
        {
            call = call.header(name, value);
        }
        call = match &request.body {
            Body::Text(text) if request.method == Method::GET && text.is_empty() => {
                call.timeout(CALL_TIMEOUT)
            }
            Body::Text(text) => {
                call.header("content-length", text.len()).body(text.clone()).timeout(CALL_TIMEOUT)
            }
            Body::File { path, .. } => {
                let file = tokio::fs::File::open(path).await?;
                call.header("content-length", file.metadata().await?.len())
                    .body(file)
                    .timeout(UPLOAD_TIMEOUT)
            }
        };
        let action = format!("{}:{}", request.service.name(), request.action);
        Ok(answer_to(&action, call).await.and_then(|answer| match answer {
            (200..300, body) => Ok(body),
            (status, body) => Err(errors::of_answer(action, status, &body)),
        }))
    }

    async fn credentials(&self, setup: &Setup) -> Result<Credentials> {
        let mut known = self.credentials.lock().await;
        let is_fresh = |it: &&Credentials| {
            it.expiry().is_none_or(|end| SystemTime::now() + RENEWAL_MARGIN < end)
        };
        match known.as_ref().filter(is_fresh) {
            Some(fresh) => Ok(fresh.clone()),
            None => {
                Ok(known.insert(credentials::find(&setup.profile, &setup.direct).await?).clone())
            }
        }
    }

    /// The headers to add.
    fn sign(
        &self,
        request: &Request,
        url: &str,
        credentials: Credentials,
    ) -> Result<Vec<(String, String)>> {
        let (service, identity, mut settings) =
            (request.service, credentials.into(), SigningSettings::default());
        if service == Service::S3 {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let parameters = v4::SigningParams::builder()
            .identity(&identity)
            .region(service.signing_region(&self.region))
            .name(service.name())
            .time(SystemTime::now())
            .settings(settings)
            .build()?;
        let body = SignableBody::Precomputed(match &request.body {
            Body::Text(text) => files::digest(text),
            Body::File { sha256, .. } => sha256.to_string(),
        });
        let headers = request.headers.iter().map(|(name, value)| (*name, value.as_str()));
        let signable = SignableRequest::new(request.method.as_str(), url, headers, body)
            .with_context(|| format!("{url} is no URL"))?;
        let (instructions, _) = sign(signable, &parameters.into())?.into_parts();
        Ok(instructions.headers().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Setup {
    fn load() -> Result<Self> {
        let profile = Profile::load()?;
        let read = |path: String| {
            std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))
        };
        let tls = trust::client(profile.setting("ca_bundle").map(read).transpose()?.as_deref())?;
        Ok(Self {
            profile,
            http: http::client(&tls).build()?,
            direct: http::client(&tls).no_proxy().build()?,
        })
    }
}
