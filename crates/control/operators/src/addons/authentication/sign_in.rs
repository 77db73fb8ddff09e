//! What every way of signing in comes down to: find out who it is, and grant the request.

use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::FromRequestParts;
use garboard_cluster::{Cache, promptly};
use http::request::Parts;
use http::uri::Authority;
use http::{StatusCode, header};
use kube::{Api, Client, ResourceExt};
use url::Url;

use super::grants::{GrantKind, Grants, Hash};
use super::objects::{Group, OAUTH, OAuth, Settings, UserObject};
use super::request::{AuthorizationRequest, ResponseType};
use super::throttle::Throttle;
use super::users::{self, Holder};
use super::{kubeadmin, providers};
use crate::serving::access::User;
use crate::serving::{Answer, Failure};

pub const CODE_LIFETIME: Duration = Duration::from_secs(300);
/// The operator's. No provider can assert it, and it has no role.
pub const PROBE_USER: &str = "garboard:sign-in-probe";

/// This server's URL, by whichever of its names the client used.
pub struct Issuer(pub String);

impl<S: Sync> FromRequestParts<S> for Issuer {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let host = parts
            .headers
            .get(header::HOST)
            .and_then(|host| Authority::try_from(host.as_bytes()).ok());
        Ok(Self(format!(
            "https://{}",
            host.ok_or_else(|| Failure::bad_request("the request has no Host"))?
        )))
    }
}

pub struct SignIn {
    pub client: Client,
    pub codes: Grants,
    pub tokens: Grants,
    groups: Cache<Group>,
    throttle: Mutex<Throttle>,
}

impl SignIn {
    pub fn new(client: Client) -> Self {
        Self {
            codes: Grants::new(&client, GrantKind::Code),
            tokens: Grants::new(&client, GrantKind::Token),
            groups: Cache::all(Api::all(client.clone())),
            throttle: Mutex::default(),
            client,
        }
    }

    pub async fn settings(&self) -> Result<Settings> {
        let object = promptly(Api::<OAuth>::all(self.client.clone()).get_opt(OAUTH)).await?;
        Ok(object.map(|object| object.spec.settings).unwrap_or_default())
    }

    /// Nothing for a wrong name or password.
    pub async fn by_password(
        &self,
        request: &AuthorizationRequest,
        name: &str,
        password: &str,
        from: IpAddr,
    ) -> Answer<Option<Holder>> {
        let throttle = || self.throttle.lock().unwrap_or_else(PoisonError::into_inner);
        throttle().attempt(name, from).map_err(|wait| {
            Failure::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!("Too many failed attempts. Try again in {} s.", wait.as_secs() + 1),
            )
        })?;
        let holder = self.verify(request.idp.as_deref(), name, password).await?;
        if holder.is_some() {
            throttle().succeeded(name, from);
        }
        Ok(holder)
    }

    async fn verify(
        &self,
        only: Option<&str>,
        name: &str,
        password: &str,
    ) -> Answer<Option<Holder>> {
        if name == kubeadmin::LOGIN
            && let Some(hash) = kubeadmin::hash(&self.client).await?
        {
            return Ok(providers::htpasswd::matches(password, &hash)
                .await?
                .then(|| kubeadmin::holder(&hash)));
        }
        let mut outcome = Ok(None);
        for provider in self.settings().await?.identity_providers {
            if only.is_some_and(|only| only != provider.name) {
                continue;
            }
            match providers::verify(&self.client, &provider, name, password).await {
                Ok(Some(identity)) => {
                    return users::admit(&self.client, &provider, identity).await.map(Some);
                }
                Ok(None) => {}
                Err(error) => outcome = Err(provider_failure(&provider.name, &error)),
            }
        }
        outcome
    }

    pub async fn issue_token(
        &self,
        holder: Holder,
        request: AuthorizationRequest,
    ) -> Result<(String, Duration)> {
        let lifetime = self.settings().await?.token_lifetime();
        if holder.name != PROBE_USER {
            tracing::info!("Signed in {:?}", holder.name);
        }
        Ok((self.tokens.issue(holder, request, lifetime).await?, lifetime))
    }

    /// The client's address, with a code or a token.
    pub async fn grant(
        &self,
        holder: Holder,
        request: AuthorizationRequest,
        issuer: &Issuer,
    ) -> Result<Url> {
        let mut url = request.destination(&issuer.0)?;
        let mut fields = Vec::from_iter(request.state.clone().map(|state| ("state", state)));
        if request.response_type == ResponseType::Code {
            fields.push(("code", self.codes.issue(holder, request, CODE_LIFETIME).await?));
            url.query_pairs_mut().extend_pairs(fields);
        } else {
            let (token, lifetime) = self.issue_token(holder, request).await?;
            fields.extend([
                ("access_token", token),
                ("expires_in", lifetime.as_secs().to_string()),
                ("token_type", "Bearer".into()),
            ]);
            url.set_fragment(Some(
                &url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish(),
            ));
        }
        Ok(url)
    }

    /// Nothing unless the token is current, and its user still exists.
    pub async fn user_of(&self, token: &str) -> Result<Option<User>> {
        let Some(hash) = Hash::of(token) else { return Ok(None) };
        let Some(holder) = self.tokens.get(&hash).await?.map(|grant| grant.holder) else {
            return Ok(None);
        };
        let groups = match holder.name.as_str() {
            PROBE_USER => return Ok(Some(User { name: holder.name, groups: Vec::new() })),
            kubeadmin::USER => {
                let hash = kubeadmin::hash(&self.client).await?;
                hash.filter(|hash| kubeadmin::holder(hash) == holder)
                    .map(|_| vec![kubeadmin::GROUP.to_owned()])
            }
            name => {
                let user = promptly(
                    Api::<UserObject>::all(self.client.clone()).get_opt(&users::object_name(name)),
                )
                .await?;
                user.filter(|user| user.uid().as_ref() == Some(&holder.uid))
                    .map(|user| user.spec.groups)
            }
        };
        let Some(mut groups) = groups else { return Ok(None) };
        tokio::time::timeout(Duration::from_secs(5), self.groups.filled())
            .await
            .ok()
            .context("the groups are not known yet")?;
        let listed = self
            .groups
            .list()
            .into_iter()
            .filter(|group| group.spec.users.iter().flatten().any(|it| *it == holder.name));
        groups.extend(
            listed.map(|group| group.name_any()).chain(["system:authenticated:oauth".into()]),
        );
        Ok(Some(User { name: holder.name, groups }))
    }
}

/// Whoever tries to sign in is told no more than that it failed.
pub fn provider_failure(provider: &str, error: &anyhow::Error) -> Failure {
    tracing::warn!("A sign-in through {provider} did not work: {error:#}");
    Failure::unavailable(format!(
        "The identity provider {provider} could not sign you in. An administrator can see why in add-on-server.log."
    ))
}
