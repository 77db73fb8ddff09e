//! Keeps out the machine's other users, and the sites in its browser. The printed link may end up in a terminal's
//! history, so it only buys the real token, and only once.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

pub struct Session {
    pub link_token: String,
    is_redeemed: AtomicBool,
    token: String,
}

impl Session {
    pub fn new() -> io::Result<Self> {
        Ok(Self { link_token: random()?, is_redeemed: AtomicBool::new(false), token: random()? })
    }
}

fn random() -> io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(hex::encode(bytes))
}

/// Keyed hashes come first, so that the time taken tells nothing of how much was right.
fn is_same(given: &[u8], secret: &[u8]) -> bool {
    let key = RandomState::new();
    key.hash_one(given) == key.hash_one(secret) && given == secret
}

pub async fn redeem(
    State(session): State<Arc<Session>>,
    given: String,
) -> Result<String, StatusCode> {
    let is_right = is_same(given.as_bytes(), session.link_token.as_bytes());
    if !is_right || session.is_redeemed.swap(true, Ordering::SeqCst) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    Ok(session.token.clone())
}

pub async fn require(
    State(session): State<Arc<Session>>,
    request: Request,
    next: Next,
) -> Result<Response, StatusCode> {
    let header = request.headers().get(header::AUTHORIZATION);
    let given = header.and_then(|it| it.as_bytes().strip_prefix(b"Bearer ")).unwrap_or_default();
    if !is_same(given, session.token.as_bytes()) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    Ok(next.run(request).await)
}
