//! The OAuth server's addresses, and its exchanges with `oc`.

use std::sync::Arc;

use axum::extract::{Query, RawQuery, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Json, Router};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use serde::Deserialize;
use serde_json::{Value, json};

use super::browser;
use super::grants::Hash;
use super::pages::{self, redirect};
use super::request::{AuthorizationRequest, ClientId};
use super::sign_in::{Issuer, SignIn};
use crate::serving::access::basic_login;
use crate::serving::{Answer, Connection};

pub const METADATA_PATH: &str = "/.well-known/oauth-authorization-server";
pub const TOKEN_PATH: &str = "/oauth/token";

pub fn routes(sign_in: Arc<SignIn>) -> Router {
    let page_with_token = "/oauth/authorize?client_id=openshift-browser-client&response_type=token";
    Router::new()
        .route(METADATA_PATH, get(metadata))
        .route("/oauth/authorize", get(authorize).post(browser::submit))
        .route(TOKEN_PATH, post(exchange))
        .route("/oauth/token/implicit", get(""))
        .route("/oauth/token/request", get(async move || redirect(page_with_token)))
        .route("/oauth2callback/{provider}", get(browser::come_back))
        .layer(axum::middleware::map_response(protect))
        .with_state(sign_in)
}

async fn protect(mut response: Response) -> Response {
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
        ),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn metadata(Issuer(issuer): Issuer) -> Json<Value> {
    Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/oauth/authorize"),
        "token_endpoint": format!("{issuer}{TOKEN_PATH}"),
        "scopes_supported": ["user:full"],
        "response_types_supported": ["code", "token"],
        "grant_types_supported": ["authorization_code", "implicit"],
        "code_challenge_methods_supported": ["S256"],
    }))
}

async fn authorize(
    State(sign_in): State<Arc<SignIn>>,
    Extension(connection): Extension<Connection>,
    issuer: Issuer,
    Query(request): Query<AuthorizationRequest>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    if let Err(why) = request.destination(&issuer.0) {
        return (StatusCode::BAD_REQUEST, why.to_string()).into_response();
    }
    if request.client_id != ClientId::Challenging {
        return browser::begin(&sign_in, request, &issuer, &query.unwrap_or_default(), &headers)
            .await
            .unwrap_or_else(pages::failure);
    }
    // `oc` shows the text only of a 401 that has no challenge.
    let outcome = challenge(&sign_in, request, &issuer, &connection, &headers).await;
    outcome.unwrap_or_else(|failure| (StatusCode::UNAUTHORIZED, failure.message).into_response())
}

async fn challenge(
    sign_in: &SignIn,
    request: AuthorizationRequest,
    issuer: &Issuer,
    connection: &Connection,
    headers: &HeaderMap,
) -> Answer<Response> {
    // A browser would send a password that it remembers, whichever site had it ask.
    if !headers.contains_key("x-csrf-token") {
        return Ok((StatusCode::UNAUTHORIZED, "This client must send an X-CSRF-Token header.")
            .into_response());
    }
    if let Some((name, password)) = basic_login(headers)
        && let Some(holder) =
            sign_in.by_password(&request, &name, &password, connection.peer).await?
    {
        return Ok(redirect(sign_in.grant(holder, request, issuer).await?.as_str()));
    }
    Ok((StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Basic realm=\"openshift\"")])
        .into_response())
}

#[derive(Deserialize)]
struct Exchange {
    grant_type: String,
    #[serde(default)]
    code: String,
    #[serde(default)]
    code_verifier: String,
    redirect_uri: Option<String>,
}

async fn exchange(
    State(sign_in): State<Arc<SignIn>>,
    Form(exchange): Form<Exchange>,
) -> Answer<Response> {
    let refuse =
        |error: &str| Ok((StatusCode::BAD_REQUEST, Json(json!({"error": error}))).into_response());
    if exchange.grant_type != "authorization_code" {
        return refuse("unsupported_grant_type");
    }
    let Some(hash) = Hash::of(&exchange.code) else { return refuse("invalid_grant") };
    let Some(grant) = sign_in.codes.get(&hash).await? else { return refuse("invalid_grant") };
    let is_first_use = sign_in.codes.revoke(&hash).await?;
    if !is_first_use
        || !grant.request.is_proved_by(&exchange.code_verifier)
        || grant.request.redirect_uri != exchange.redirect_uri
    {
        return refuse("invalid_grant");
    }
    let (token, lifetime) = sign_in.issue_token(grant.holder, grant.request).await?;
    let answer = json!({"access_token": token, "token_type": "Bearer", "expires_in": lifetime.as_secs(), "scope": "user:full"});
    Ok(Json(answer).into_response())
}
