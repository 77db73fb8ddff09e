//! What a client asks of `/oauth/authorize`, and where it may be sent back to.

use anyhow::{Context, Result, bail, ensure};
use openidconnect::{PkceCodeChallenge, PkceCodeVerifier};
use serde::{Deserialize, Serialize};
use url::Url;

/// The OAuth clients that OpenShift has built in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ClientId {
    /// `oc login -u`.
    #[serde(rename = "openshift-challenging-client")]
    Challenging,
    /// `oc login --web`.
    #[serde(rename = "openshift-cli-client")]
    Cli,
    /// A page that shows a token.
    #[serde(rename = "openshift-browser-client")]
    Browser,
    #[serde(rename = "console")]
    Console,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResponseType {
    Code,
    Token,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuthorizationRequest {
    pub client_id: ClientId,
    pub response_type: ResponseType,
    pub redirect_uri: Option<String>,
    pub state: Option<String>,
    pub code_challenge: Option<String>,
    pub code_challenge_method: Option<String>,
    pub scope: Option<String>,
    /// The one provider to ask.
    pub idp: Option<String>,
}

impl AuthorizationRequest {
    pub fn new(client_id: ClientId, response_type: ResponseType) -> Self {
        Self {
            client_id,
            response_type,
            redirect_uri: None,
            state: None,
            code_challenge: None,
            code_challenge_method: None,
            scope: None,
            idp: None,
        }
    }

    pub fn with_proof(self, verifier: &PkceCodeVerifier) -> Self {
        let challenge = PkceCodeChallenge::from_code_verifier_sha256(verifier);
        Self {
            code_challenge: Some(challenge.as_str().into()),
            code_challenge_method: Some("S256".into()),
            ..self
        }
    }

    /// Where the answer goes. Fails for any request that may not be granted.
    pub fn destination(&self, issuer: &str) -> Result<Url> {
        ensure!(
            matches!(self.scope.as_deref(), None | Some("" | "user:full")),
            "the only scope is user:full"
        );
        ensure!(
            self.response_type == ResponseType::Token
                || (self.code_challenge.is_some()
                    && self.code_challenge_method.as_deref() == Some("S256")),
            "a code needs a code_challenge, by the method S256"
        );
        let asked = self
            .redirect_uri
            .as_deref()
            .map(Url::parse)
            .transpose()
            .context("redirect_uri is not a URL")?;
        let (own_path, gets_only_codes) = match self.client_id {
            ClientId::Challenging | ClientId::Browser => (Some("/oauth/token/implicit"), false),
            ClientId::Console => (Some("/console/callback"), true),
            ClientId::Cli => (None, true),
        };
        ensure!(
            !gets_only_codes || self.response_type == ResponseType::Code,
            "this client gets only a code"
        );
        if let Some(path) = own_path {
            let own = Url::parse(&format!("{issuer}{path}"))?;
            ensure!(asked.is_none_or(|asked| asked == own), "this client's redirect_uri is {own}");
            return Ok(own);
        }
        let is_loopback = |url: &Url| {
            let port = url.port().unwrap_or_default();
            ["127.0.0.1", "[::1]"]
                .iter()
                .any(|host| url.as_str() == format!("http://{host}:{port}/callback"))
        };
        match asked {
            Some(url) if is_loopback(&url) => Ok(url),
            _ => bail!("this client's redirect_uri is http://127.0.0.1:PORT/callback"),
        }
    }

    pub fn is_proved_by(&self, verifier: &str) -> bool {
        // The library panics at any other length.
        (43..=128).contains(&verifier.len())
            && self.clone().with_proof(&PkceCodeVerifier::new(verifier.into())).code_challenge
                == self.code_challenge
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ISSUER: &str = "https://api.test:6444";

    fn request(client: ClientId, redirect: &str) -> AuthorizationRequest {
        let request = AuthorizationRequest::new(client, ResponseType::Code)
            .with_proof(&PkceCodeVerifier::new("v".repeat(43)));
        AuthorizationRequest { redirect_uri: Some(redirect.into()), ..request }
    }

    #[test]
    fn a_code_goes_only_to_the_clients_own_address() {
        assert!(
            request(ClientId::Cli, "http://127.0.0.1:4567/callback").destination(ISSUER).is_ok()
        );
        assert!(
            request(ClientId::Challenging, &format!("{ISSUER}/oauth/token/implicit"))
                .destination(ISSUER)
                .is_ok()
        );
        for redirect in [
            "http://127.0.0.1.evil.test:1/callback",
            "http://127.0.0.1:1@evil.test/callback",
            "http://127.0.0.1:1/callback/../other",
            "http://127.0.0.1:1/callback?next=evil.test",
            "https://api.test:6444.evil.test/oauth/token/implicit",
            "//evil.test",
        ] {
            for client in
                [ClientId::Cli, ClientId::Challenging, ClientId::Browser, ClientId::Console]
            {
                assert!(request(client, redirect).destination(ISSUER).is_err(), "{redirect}");
            }
        }
    }

    #[test]
    fn a_code_is_good_only_with_its_verifier() {
        let request = request(ClientId::Cli, "http://127.0.0.1:1/callback");
        assert!(request.is_proved_by(&"v".repeat(43)));
        assert!(!request.is_proved_by(&"w".repeat(43)) && !request.is_proved_by(""));
        assert!(
            AuthorizationRequest { code_challenge: None, ..request }.destination(ISSUER).is_err()
        );
    }
}
