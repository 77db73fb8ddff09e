//! Certificate authorities, the certificates that they sign, and join tokens.

mod key_pair;
mod keys;
mod kubeconfig;
mod subject;
pub mod tls;
mod token;
pub mod trust;

use anyhow::{Result, anyhow};
use base64::prelude::*;
pub use key_pair::{KeyPair, Validity};
pub use keys::ClusterKeys;
pub use kubeconfig::{Login, kubeconfig};
use ring::rand::{SecureRandom, SystemRandom};
pub use subject::{Authority, Subject, TEN_YEARS};
pub use token::JoinToken;

/// 256 bits, fit for a URL.
pub fn random_text() -> Result<String> {
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<32>()?))
}

pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(bytes)
}
