//! What the API server asks: whose a token is, and `oauth.openshift.io/v1` to list and revoke them.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use garboard_api::TOKEN_REVIEW_PATH;
use http::HeaderMap;
use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::TokenReview;
use serde_json::{Value, json};

use super::grants::{Grant, Hash};
use super::sign_in::SignIn;
use crate::serving::access::{Caller, User, token_review};
use crate::serving::aggregated::{Kind, Options, discovery, success};
use crate::serving::{Answer, Failure};

const ALL: Kind = Kind {
    api_version: "oauth.openshift.io/v1",
    name: "OAuthAccessToken",
    plural: "oauthaccesstokens",
    is_namespaced: false,
    verbs: &["delete", "get", "list"],
    columns: &[
        ("Name", "/metadata/name"),
        ("User Name", "/userName"),
        ("Client Name", "/clientName"),
        ("Created", "/metadata/creationTimestamp"),
        ("Expires", "/metadata/annotations/garboard.io~1expires"),
    ],
};
/// The caller's own.
const OWN: Kind = Kind { name: "UserOAuthAccessToken", plural: "useroauthaccesstokens", ..ALL };

type Shared = State<Arc<SignIn>>;

pub fn routes(sign_in: Arc<SignIn>) -> Router {
    discovery(&[ALL, OWN])
        .route(TOKEN_REVIEW_PATH, post(review))
        .route("/apis/oauth.openshift.io/v1/{plural}", get(list))
        .route("/apis/oauth.openshift.io/v1/{plural}/{name}", get(read).delete(delete))
        .with_state(sign_in)
}

async fn review(State(sign_in): Shared, Json(review): Json<TokenReview>) -> Answer<Json<Value>> {
    Ok(token_review(sign_in.user_of(&review.spec.token.unwrap_or_default()).await?))
}

fn kind_of(plural: &str) -> Answer<Kind> {
    [ALL, OWN]
        .into_iter()
        .find(|kind| kind.plural == plural)
        .ok_or_else(|| Failure::not_found(plural))
}

fn shows(kind: &Kind, grant: &Grant, user: &User) -> bool {
    grant.expires > Timestamp::now()
        && (kind.plural == ALL.plural || grant.holder.name == user.name)
}

fn object(kind: &Kind, hash: &Hash, grant: &Grant) -> Value {
    kind.object(json!({
        "metadata": {"name": hash.name(), "creationTimestamp": grant.created, "annotations": {"garboard.io/expires": grant.expires}},
        "userName": grant.holder.name,
        "clientName": grant.request.client_id,
        "expiresIn": grant.expires.duration_since(grant.created).as_secs(),
        "scopes": ["user:full"],
    }))
}

async fn list(
    State(sign_in): Shared,
    Caller(user): Caller,
    Path(plural): Path<String>,
    Query(options): Query<Options>,
    headers: HeaderMap,
) -> Answer<Json<Value>> {
    let (kind, holder) = (kind_of(&plural)?, options.only_field("userName")?);
    if options.is_watch() {
        return Err(Failure::new(http::StatusCode::METHOD_NOT_ALLOWED, "tokens cannot be watched"));
    }
    let mut grants = sign_in.tokens.list().await?;
    // No token has a label.
    grants.retain(|(_, grant)| {
        shows(&kind, grant, &user)
            && holder.is_none_or(|it| it == grant.holder.name)
            && options.label_selector.is_empty()
    });
    Ok(kind.list(&headers, grants.iter().map(|(hash, grant)| object(&kind, hash, grant)).collect()))
}

async fn find(sign_in: &SignIn, kind: &Kind, name: &str, user: &User) -> Answer<(Hash, Grant)> {
    let missing = || Failure::not_found(format!("{} {name:?}", kind.plural));
    let hash = Hash::from_name(name).ok_or_else(missing)?;
    let grant = sign_in.tokens.get(&hash).await?.filter(|grant| shows(kind, grant, user));
    Ok((hash, grant.ok_or_else(missing)?))
}

async fn read(
    State(sign_in): Shared,
    Caller(user): Caller,
    Path((plural, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Answer<Json<Value>> {
    let kind = kind_of(&plural)?;
    let (hash, grant) = find(&sign_in, &kind, &name, &user).await?;
    Ok(kind.one(&headers, object(&kind, &hash, &grant)))
}

async fn delete(
    State(sign_in): Shared,
    Caller(user): Caller,
    Path((plural, name)): Path<(String, String)>,
    Query(options): Query<Options>,
    body: Bytes,
) -> Answer<Json<Value>> {
    let (hash, _) = find(&sign_in, &kind_of(&plural)?, &name, &user).await?;
    if !options.is_dry_run(&body) {
        sign_in.tokens.revoke(&hash).await?;
    }
    Ok(success())
}
