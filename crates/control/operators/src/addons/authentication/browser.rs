//! Signing in with a browser: by a form, or at an OpenID Connect provider. What must last between two requests is
//! in a cookie, since the second may reach another host.

use std::sync::Arc;

use axum::extract::{Path, Query, RawQuery, State};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Form};
use base64::prelude::*;
use garboard_pki::random_text;
use http::{HeaderMap, HeaderName, StatusCode, header};
use serde::{Deserialize, Serialize};
use url::Url;

use super::objects::ProviderKind;
use super::pages::{self, redirect};
use super::providers::open_id::{Discovered, Pending};
use super::request::{AuthorizationRequest, ClientId};
use super::sign_in::{Issuer, SignIn, provider_failure};
use super::users::{self, Holder};
use crate::serving::{Answer, Connection, Failure};

/// The prefix keeps an application under `*.apps` from setting them.
const FORM_COOKIE: &str = "__Host-garboard-form";
const TRIP_COOKIE: &str = "__Host-garboard-provider";
const START_AGAIN: &str = "This sign-in has expired, or began in another browser. Start again.";

/// A visit to a provider.
#[derive(Serialize, Deserialize)]
struct Trip {
    request: AuthorizationRequest,
    pending: Pending,
}

pub async fn begin(
    sign_in: &SignIn,
    request: AuthorizationRequest,
    issuer: &Issuer,
    query: &str,
    headers: &HeaderMap,
) -> Answer<Response> {
    let providers = sign_in.settings().await?.identity_providers;
    let chosen = providers.iter().find(|provider| Some(&provider.name) == request.idp.as_ref());
    let Some((name, ProviderKind::OpenId { open_id })) = chosen.map(|it| (&it.name, &it.kind))
    else {
        return form(sign_in, query, headers, None).await;
    };
    let discovered = Discovered::fetch(&sign_in.client, open_id)
        .await
        .map_err(|error| provider_failure(name, &error))?;
    let (url, pending) = discovered.begin(callback(issuer, name)?);
    let trip = BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&Trip { request, pending })?);
    Ok((set_cookie(TRIP_COOKIE, &trip), redirect(url.as_str())).into_response())
}

async fn form(
    sign_in: &SignIn,
    query: &str,
    headers: &HeaderMap,
    complaint: Option<&str>,
) -> Answer<Response> {
    let providers = sign_in.settings().await?.identity_providers;
    let elsewhere =
        providers.iter().filter(|provider| matches!(provider.kind, ProviderKind::OpenId { .. }));
    let link = |name: &str| {
        let others = url::form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key != "idp");
        let mut link = url::form_urlencoded::Serializer::new(String::new());
        (
            name.to_owned(),
            format!("?{}", link.extend_pairs(others).append_pair("idp", name).finish()),
        )
    };
    let links: Vec<_> = elsewhere.map(|provider| link(&provider.name)).collect();
    // Another tab's form stays good.
    let nonce = cookie(headers, FORM_COOKIE).map_or_else(random_text, |nonce| Ok(nonce.into()))?;
    let status = if complaint.is_some() { StatusCode::FORBIDDEN } else { StatusCode::OK };
    Ok((status, set_cookie(FORM_COOKIE, &nonce), pages::form(&nonce, &links, complaint))
        .into_response())
}

#[derive(Deserialize)]
pub struct Submission {
    csrf: String,
    username: String,
    password: String,
}

pub async fn submit(
    State(sign_in): State<Arc<SignIn>>,
    Extension(connection): Extension<Connection>,
    issuer: Issuer,
    Query(request): Query<AuthorizationRequest>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    Form(submission): Form<Submission>,
) -> Response {
    let attempt = async {
        request.destination(&issuer.0).map_err(Failure::bad_request)?;
        if cookie(&headers, FORM_COOKIE) != Some(&submission.csrf) {
            return Err(Failure::forbidden(START_AGAIN));
        }
        let complaint = match sign_in
            .by_password(
                &request,
                submission.username.trim(),
                &submission.password,
                connection.peer,
            )
            .await
        {
            Ok(Some(holder)) => return finish(&sign_in, holder, request, &issuer).await,
            Ok(None) => "The name or the password is wrong.".into(),
            Err(failure) => failure.message,
        };
        form(&sign_in, &query.unwrap_or_default(), &headers, Some(&complaint)).await
    };
    attempt.await.unwrap_or_else(pages::failure)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Return {
    state: String,
    code: String,
    error: Option<String>,
}

pub async fn come_back(
    State(sign_in): State<Arc<SignIn>>,
    issuer: Issuer,
    Path(name): Path<String>,
    Query(answer): Query<Return>,
    headers: HeaderMap,
) -> Response {
    let attempt = async {
        let trip = cookie(&headers, TRIP_COOKIE).and_then(|text| {
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()
        });
        let is_this = |trip: &Trip| {
            trip.pending.state == answer.state && trip.request.idp.as_ref() == Some(&name)
        };
        let Trip { request, pending } =
            trip.filter(is_this).ok_or_else(|| Failure::forbidden(START_AGAIN))?;
        if let Some(error) = answer.error {
            return Err(Failure::forbidden(format!("{name} did not sign you in: {error}")));
        }
        let providers = sign_in.settings().await?.identity_providers;
        let provider =
            providers.iter().find(|it| it.name == name).ok_or_else(|| Failure::not_found(&name))?;
        let ProviderKind::OpenId { open_id } = &provider.kind else {
            return Err(Failure::not_found(&name));
        };
        let identity = async {
            Discovered::fetch(&sign_in.client, open_id)
                .await?
                .finish(callback(&issuer, &name)?, pending, answer.code)
                .await
        };
        let identity = identity.await.map_err(|error| provider_failure(&name, &error))?;
        finish(&sign_in, users::admit(&sign_in.client, provider, identity).await?, request, &issuer)
            .await
    };
    (set_cookie(TRIP_COOKIE, ""), attempt.await.unwrap_or_else(pages::failure)).into_response()
}

async fn finish(
    sign_in: &SignIn,
    holder: Holder,
    request: AuthorizationRequest,
    issuer: &Issuer,
) -> Answer<Response> {
    if request.client_id == ClientId::Browser {
        return Ok(
            pages::token(&sign_in.issue_token(holder, request).await?.0, &issuer.0).into_response()
        );
    }
    Ok(redirect(sign_in.grant(holder, request, issuer).await?.as_str()))
}

fn callback(issuer: &Issuer, provider: &str) -> anyhow::Result<Url> {
    Ok(Url::parse(&format!("{}/oauth2callback/{provider}", issuer.0))?)
}

fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let pairs = headers
        .get_all(header::COOKIE)
        .into_iter()
        .filter_map(|it| it.to_str().ok())
        .flat_map(|it| it.split(';'));
    pairs
        .filter_map(|pair| pair.trim().split_once('='))
        .find(|(key, value)| *key == name && !value.is_empty())
        .map(|(_, value)| value)
}

fn set_cookie(name: &str, value: &str) -> [(HeaderName, String); 1] {
    [(
        header::SET_COOKIE,
        format!("{name}={value}; Path=/; Max-Age=900; Secure; HttpOnly; SameSite=Lax"),
    )]
}
