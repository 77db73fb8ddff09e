//! Finds credentials in the order in which the AWS CLI does. They stay in memory.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use aws_credential_types::Credentials;
use garboard_sys::command;
use jiff::Timestamp;
use serde::Deserialize;
use tokio::process::Command;

use super::profile::{Profile, variable};

const METADATA_SERVICE: &str = "http://169.254.169.254";
const METADATA_TIMEOUT: Duration = Duration::from_secs(2);
/// Each takes a sign-in or a token exchange, which only the CLI itself can do as its user expects.
const SETTINGS_FOR_THE_CLI: [&str; 4] =
    ["role_arn", "sso_session", "sso_start_url", "login_session"];
const VARIABLES_FOR_THE_CLI: [&str; 3] = [
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
];

/// As a `credential_process` prints them, and the metadata service.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    access_key_id: String,
    secret_access_key: String,
    #[serde(alias = "Token")]
    session_token: Option<String>,
    expiration: Option<Timestamp>,
}

pub async fn find(profile: &Profile, http: &reqwest::Client) -> Result<Credentials> {
    let keys = |get: &dyn Fn(&str) -> Option<String>| {
        let (id, secret) = (get("aws_access_key_id")?, get("aws_secret_access_key")?);
        Some(Credentials::new(id, secret, get("aws_session_token"), None, "garboard"))
    };
    if let Some(found) = keys(&|name| variable(&name.to_uppercase())) {
        return Ok(found);
    }
    let has = |key: &&str| profile.settings.contains_key(*key);
    let is_set = |name: &&str| variable(name).is_some();
    let mut is_for_cli =
        SETTINGS_FOR_THE_CLI.iter().any(has) || VARIABLES_FOR_THE_CLI[..1].iter().any(is_set);
    if let Some(found) = keys(&|name| profile.settings.get(name).cloned()).filter(|_| !is_for_cli) {
        return Ok(found);
    }
    let process = profile.settings.get("credential_process").filter(|_| !is_for_cli);
    is_for_cli |= VARIABLES_FOR_THE_CLI.iter().any(is_set);
    let json = if let Some(process) = process {
        command::run(Command::new("sh").args(["-c", process]), "")
            .await
            .context("credential_process failed")?
    } else if is_for_cli {
        let mut cli = Command::new("aws");
        cli.args(["configure", "export-credentials", "--format", "process"]);
        let exported = command::run(&mut cli, "").await;
        exported.with_context(|| {
            let name = profile.name.as_deref().unwrap_or("default");
            format!("the profile {name} takes the AWS CLI, version 2, to get its credentials")
        })?
    } else {
        match of_this_instance(profile, http).await {
            Ok(json) => json,
            Err(error) => bail!(
                "no AWS credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. \
                 This machine has no role either: {error:#}"
            ),
        }
    };
    // The error would quote them.
    let printed: Printed =
        serde_json::from_str(&json).ok().context("the credentials are not in AWS's form")?;
    let expiry = printed.expiration.map(SystemTime::from);
    Ok(Credentials::new(
        printed.access_key_id,
        printed.secret_access_key,
        printed.session_token,
        expiry,
        "garboard",
    ))
}

/// By IMDSv2.
async fn of_this_instance(profile: &Profile, http: &reqwest::Client) -> Result<String> {
    if variable("AWS_EC2_METADATA_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
        bail!("AWS_EC2_METADATA_DISABLED is set");
    }
    let service =
        profile.setting("ec2_metadata_service_endpoint").unwrap_or(METADATA_SERVICE.into());
    let service = service.trim_end_matches('/');
    let text = |request: reqwest::RequestBuilder| async {
        anyhow::Ok(
            request.timeout(METADATA_TIMEOUT).send().await?.error_for_status()?.text().await?,
        )
    };
    let ask_token = http.put(format!("{service}/latest/api/token")).header("content-length", 0);
    let token = text(ask_token.header("x-aws-ec2-metadata-token-ttl-seconds", 60)).await?;
    let get = |role: &str| {
        let url = format!("{service}/latest/meta-data/iam/security-credentials/{role}");
        text(http.get(url).header("x-aws-ec2-metadata-token", &token))
    };
    let role = get("").await?;
    get(role.trim()).await
}
