//! Signs in as `oc` does, from the point where a provider has said yes.

use anyhow::{Context, Result, ensure};
use garboard_api::{Member, ports};
use http::header;
use openidconnect::PkceCodeChallenge;
use serde_json::{Value, json};

use super::endpoints::{METADATA_PATH, TOKEN_PATH};
use super::grants::{GrantKind, Grants, Hash};
use super::request::{AuthorizationRequest, ClientId, ResponseType};
use super::sign_in::{CODE_LIFETIME, PROBE_USER};
use super::users::Holder;
use crate::serving::http::{fetch, url};

pub async fn sign_in(client: &kube::Client, http: &reqwest::Client, host: &Member) -> Result<()> {
    let at = |path| url(host.address, ports::LOGIN, path);
    fetch::<Value>(http.get(at(METADATA_PATH))).await?;
    let (_, verifier) = PkceCodeChallenge::new_random_sha256();
    let request =
        AuthorizationRequest::new(ClientId::Challenging, ResponseType::Code).with_proof(&verifier);
    let holder = Holder { name: PROBE_USER.into(), uid: String::new() };
    let code = Grants::new(client, GrantKind::Code).issue(holder, request, CODE_LIFETIME).await?;
    let form =
        format!("grant_type=authorization_code&code={code}&code_verifier={}", verifier.secret());
    let exchange = http
        .post(at(TOKEN_PATH))
        .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(form);
    let answer: Value = fetch(exchange).await?;
    let token = answer["access_token"].as_str().context("it gave no token")?;

    let review =
        json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}).to_string();
    let who = http
        .post(at("/apis/authentication.k8s.io/v1/selfsubjectreviews"))
        .header(header::CONTENT_TYPE, "application/json");
    let who = fetch::<Value>(who.bearer_auth(token).body(review)).await;
    Grants::new(client, GrantKind::Token)
        .revoke(&Hash::of(token).context("the token has no prefix")?)
        .await?;
    ensure!(
        who?["status"]["userInfo"]["username"] == PROBE_USER,
        "the API took the token for another user's"
    );
    Ok(())
}
