//! Who calls, and whether they may. The API server decides both.

use axum::Json;
use axum::extract::FromRequestParts;
use base64::prelude::*;
use garboard_cluster::promptly;
use http::request::Parts;
use http::{HeaderMap, header};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::{Api, Client};
use serde_json::{Value, json};

use super::failure::{Answer, Failure};

#[derive(Clone, Debug, PartialEq)]
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
}

/// The user for whom an API server calls. Only routes that no one else can reach may take this.
pub struct Caller(pub User);

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let values = |name| {
            parts
                .headers
                .get_all(name)
                .into_iter()
                .map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned())
        };
        let name = values("x-remote-user").next().ok_or_else(Failure::unauthorized)?;
        Ok(Self(User { name, groups: values("x-remote-group").collect() }))
    }
}

/// What RBAC grants.
#[derive(Clone, Copy)]
pub struct Right<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    /// With `/subresource`, if there is one.
    pub resource: &'a str,
    /// Nothing for the whole cluster.
    pub namespace: Option<&'a str>,
}

pub struct Access(pub Client);

impl Access {
    pub async fn user_of_token(&self, token: &str) -> Answer<User> {
        if token.is_empty() {
            return Err(Failure::unauthorized());
        }
        let review = TokenReview {
            spec: TokenReviewSpec { token: Some(token.into()), audiences: None },
            ..Default::default()
        };
        let review =
            promptly(Api::all(self.0.clone()).create(&Default::default(), &review)).await?;
        let user = review
            .status
            .filter(|status| status.authenticated == Some(true))
            .and_then(|status| status.user);
        let user = user.ok_or_else(Failure::unauthorized)?;
        Ok(User {
            name: user.username.unwrap_or_default(),
            groups: user.groups.unwrap_or_default(),
        })
    }

    pub async fn allows(&self, user: &User, right: Right<'_>) -> Answer<bool> {
        let (resource, subresource) =
            right.resource.split_once('/').unwrap_or((right.resource, ""));
        let attributes = ResourceAttributes {
            verb: Some(right.verb.into()),
            group: Some(right.group.into()),
            resource: Some(resource.into()),
            subresource: Some(subresource.into()),
            namespace: right.namespace.map(Into::into),
            ..Default::default()
        };
        let spec = SubjectAccessReviewSpec {
            user: Some(user.name.clone()),
            groups: Some(user.groups.clone()),
            resource_attributes: Some(attributes),
            ..Default::default()
        };
        let review = SubjectAccessReview { spec, ..Default::default() };
        let review =
            promptly(Api::all(self.0.clone()).create(&Default::default(), &review)).await?;
        Ok(review.status.is_some_and(|status| status.allowed))
    }

    pub async fn require(&self, user: &User, right: Right<'_>) -> Answer<()> {
        if self.allows(user, right).await? {
            return Ok(());
        }
        let Right { verb, group, resource, namespace } = right;
        let place = namespace
            .map_or("at the cluster scope".into(), |it| format!("in the namespace {it:?}"));
        Err(Failure::forbidden(format!(
            "User {:?} cannot {verb} resource {resource:?} in API group {group:?} {place}",
            user.name
        )))
    }
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    credential(headers, "bearer")
}

/// The name and the password.
pub fn basic_login(headers: &HeaderMap) -> Option<(String, String)> {
    let text =
        String::from_utf8(BASE64_STANDARD.decode(credential(headers, "basic")?).ok()?).ok()?;
    text.split_once(':').map(|(name, password)| (name.into(), password.into()))
}

fn credential<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credential) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credential.trim())
}

/// The answer to an API server that asks whose a token is.
pub fn token_review(user: Option<User>) -> Json<Value> {
    let user = user.map(|user| json!({"username": user.name, "groups": user.groups}));
    Json(json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview",
        "status": {"authenticated": user.is_some(), "user": user}}))
}
