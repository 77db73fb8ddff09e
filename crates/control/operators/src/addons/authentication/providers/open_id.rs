//! An OpenID Connect provider, by the code flow with PKCE.

use anyhow::{Context, Result};
use base64::prelude::*;
use kube::Client;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata,
};
use openidconnect::{
    AdditionalClaims, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use super::references;
use crate::addons::authentication::objects::OpenId;
use crate::addons::authentication::users::Identity;
use crate::serving::http::builder_for_outside;

type OpenIdClient = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// What ties the provider's answer to the browser that was sent there.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub state: String,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(Map<String, Value>);

impl AdditionalClaims for OtherClaims {}

pub struct Discovered {
    settings: OpenId,
    client: OpenIdClient,
    http: reqwest::Client,
}

impl Discovered {
    pub async fn fetch(client: &Client, settings: &OpenId) -> Result<Self> {
        let secret = references::secret(client, &settings.client_secret, "clientSecret").await?;
        let tls = references::trust(client, &settings.ca).await?;
        let http = builder_for_outside(&tls)
            .https_only(true)
            .timeout(std::time::Duration::from_secs(15))
            .build()?;
        let send = |request| send(http.clone(), request);
        let metadata =
            CoreProviderMetadata::discover_async(IssuerUrl::new(settings.issuer.clone())?, &send)
                .await?;
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(settings.client_id.clone()),
            Some(ClientSecret::new(secret)),
        );
        Ok(Self { settings: settings.clone(), client, http })
    }

    /// Where to send the browser.
    pub fn begin(self, callback: Url) -> (Url, Pending) {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = self.client.set_redirect_uri(RedirectUrl::from_url(callback));
        let mut request = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .add_scopes(self.settings.extra_scopes.into_iter().map(Scope::new))
            .set_pkce_challenge(challenge);
        for (name, value) in self.settings.extra_authorize_parameters {
            request = request.add_extra_param(name, value);
        }
        let (url, state, nonce) = request.url();
        (url, Pending { state: state.into_secret(), nonce, verifier })
    }

    pub async fn finish(self, callback: Url, pending: Pending, code: String) -> Result<Identity> {
        let (client, http) =
            (self.client.set_redirect_uri(RedirectUrl::from_url(callback)), self.http);
        let send = |request| send(http.clone(), request);
        let exchange =
            client.exchange_code(AuthorizationCode::new(code))?.set_pkce_verifier(pending.verifier);
        let tokens = exchange.request_async(&send).await?;
        let id_token = tokens.id_token().context("it sent no ID token")?;
        let subject =
            id_token.claims(&client.id_token_verifier(), &pending.nonce)?.subject().clone();
        // The library has checked the token, but keeps only the standard claims.
        let text = id_token.to_string();
        let payload = BASE64_URL_SAFE_NO_PAD.decode(text.split('.').nth(1).unwrap_or_default())?;
        let mut sources: Vec<Value> = vec![serde_json::from_slice(&payload)?];
        if let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject.clone()))
        {
            let more: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                request.request_async(&send).await?;
            sources.push(json!(more));
        }
        let mut attributes = self.settings.claims;
        if attributes.preferred_username.is_empty() {
            attributes.preferred_username.push("preferred_username".into());
        }
        Ok(Identity::read(subject.to_string(), &attributes, |name| values_of(&sources, name)))
    }
}

fn values_of(sources: &[Value], claim: &str) -> Vec<String> {
    // Anyone could have typed it.
    if claim == "email" && sources.iter().any(|claims| claims["email_verified"] == false) {
        return Vec::new();
    }
    match sources.iter().find_map(|claims| claims.get(claim)) {
        Some(Value::String(text)) => vec![text.clone()],
        Some(Value::Array(values)) => {
            values.iter().filter_map(Value::as_str).map(String::from).collect()
        }
        _ => Vec::new(),
    }
}

async fn send(
    client: reqwest::Client,
    request: HttpRequest,
) -> Result<HttpResponse, reqwest::Error> {
    let answer = client.execute(request.try_into()?).await?;
    let mut response = HttpResponse::default();
    (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
    *response.body_mut() = answer.bytes().await?.into();
    Ok(response)
}
