//! Application default credentials, found as Google's libraries find them. They stay in memory.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::*;
use garboard_provider::{CloudError, Refusal};
use garboard_sys::command;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::time::Instant;

use crate::cloud::http::answer_to;

const ACTION: &str = "oauth2.token";
const TOKEN_SERVICE: &str = "https://oauth2.googleapis.com/token";
const METADATA_SERVICE: &str = "169.254.169.254";
const METADATA_TIMEOUT: Duration = Duration::from_secs(3);
const TOKEN_TIMEOUT: Duration = Duration::from_secs(30);
const RENEWAL_MARGIN: u64 = 120;
/// `gcloud` does not say how long its token lasts.
const ASSUMED_LIFETIME: u64 = 300;

#[derive(Clone)]
pub struct Token {
    pub text: String,
    /// The project that pays for a person's calls.
    pub quota_project: Option<String>,
    pub renewal: Instant,
}

#[derive(Deserialize)]
struct File {
    #[serde(flatten)]
    secret: Secret,
    token_uri: Option<String>,
    quota_project_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Secret {
    ServiceAccount {
        client_email: String,
        private_key: String,
    },
    AuthorizedUser {
        client_id: String,
        client_secret: String,
        refresh_token: String,
    },
    /// Federation and impersonation, which `gcloud` does as its user expects.
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
    expires_in: u64,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|it| !it.is_empty())
}

fn file_path() -> Option<PathBuf> {
    let folder =
        variable("CLOUDSDK_CONFIG").or_else(|| Some(variable("HOME")? + "/.config/gcloud"));
    let of_gcloud = folder.map(|it| PathBuf::from(it).join("application_default_credentials.json"));
    variable("GOOGLE_APPLICATION_CREDENTIALS")
        .map(PathBuf::from)
        .or(of_gcloud.filter(|it| it.exists()))
}

/// `direct` uses no proxy, for none can reach the metadata service.
pub async fn find(http: &reqwest::Client, direct: &reqwest::Client) -> Result<Token> {
    let (granted, quota_project) = match file_path() {
        Some(path) => {
            let text = std::fs::read_to_string(&path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            // The error would quote the secret.
            let file: File =
                serde_json::from_str(text.trim_start_matches('\u{feff}')).ok().with_context(
                    || format!("{} is not a JSON file of Google credentials", path.display()),
                )?;
            (exchange(http, &file).await?, file.quota_project_id)
        }
        None => {
            let granted = of_this_instance(direct).await.context(
                "no GCP credentials were found: run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS. \
                 This machine has no service account either",
            )?;
            (granted, None)
        }
    };
    let renewal = Instant::now()
        + Duration::from_secs(granted.expires_in.min(3600).saturating_sub(RENEWAL_MARGIN));
    Ok(Token { text: granted.access_token, quota_project, renewal })
}

async fn exchange(http: &reqwest::Client, file: &File) -> Result<Granted> {
    let service = file.token_uri.as_deref().unwrap_or(TOKEN_SERVICE);
    let form = match &file.secret {
        Secret::ServiceAccount { client_email, private_key } => form(&[
            ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
            ("assertion", &assertion(client_email, private_key, service)?),
        ]),
        Secret::AuthorizedUser { client_id, client_secret, refresh_token } => form(&[
            ("grant_type", "refresh_token"),
            ("client_id", client_id),
            ("client_secret", client_secret),
            ("refresh_token", refresh_token),
        ]),
        Secret::Other => {
            let mut gcloud = Command::new("gcloud");
            let printed = command::run(
                gcloud.args(["auth", "application-default", "print-access-token"]),
                "",
            )
            .await;
            let access_token = printed
                .context("credentials of this type take gcloud to get a token")?
                .trim()
                .into();
            return Ok(Granted { access_token, expires_in: ASSUMED_LIFETIME });
        }
    };
    let call = http
        .post(service)
        .header("content-type", "application/x-www-form-urlencoded")
        .body(form)
        .timeout(TOKEN_TIMEOUT);
    match answer_to(ACTION, call).await? {
        (200, body) => {
            serde_json::from_str(&body).ok().with_context(|| format!("{service} gave no token"))
        }
        (status, body) => {
            let error = serde_json::from_str::<Value>(&body).unwrap_or_default();
            let refusal = if status < 429 { Refusal::Credentials } else { Refusal::Unanswered };
            let message =
                error["error_description"].as_str().unwrap_or("no reason was given").into();
            let code = error["error"].as_str().map_or(status.to_string(), String::from);
            Err(CloudError { action: ACTION.into(), code, message, refusal }.into())
        }
    }
}

fn form(pairs: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// A signed JSON Web Token, by which a service account asks for an access token.
fn assertion(account: &str, private_key: &str, audience: &str) -> Result<String> {
    let der = PrivatePkcs8KeyDer::from_pem_slice(private_key.as_bytes()).ok();
    let key = der.and_then(|der| RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok());
    let key = key.with_context(|| format!("the private key of {account} is damaged"))?;
    let now = jiff::Timestamp::now().as_second();
    let claims = json!({"iss": account, "aud": audience, "iat": now, "exp": now + 600, "scope": "https://www.googleapis.com/auth/cloud-platform"});
    let signed = [json!({"alg": "RS256", "typ": "JWT"}), claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
        .map_err(|_| anyhow!("cannot sign with the key of {account}"))?;
    Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}

async fn of_this_instance(http: &reqwest::Client) -> Result<Granted> {
    ensure!(
        variable("NO_GCE_CHECK").is_none_or(|it| !it.eq_ignore_ascii_case("true")),
        "NO_GCE_CHECK is set"
    );
    let host = variable("GCE_METADATA_HOST").unwrap_or(METADATA_SERVICE.into());
    let call = http
        .get(format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token"));
    let answer = call
        .header("metadata-flavor", "Google")
        .timeout(METADATA_TIMEOUT)
        .send()
        .await?
        .error_for_status()?;
    serde_json::from_str(&answer.text().await?).ok().context("the metadata service gave no token")
}
