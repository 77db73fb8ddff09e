//! What the add-ons share within the server.

use ::http::HeaderValue;
use ::http::header::CONTENT_SECURITY_POLICY;
use anyhow::Result;
use axum::extract::Request;
use axum::response::Response;
use garboard_api::{AddOnServerConfig, ports};
use garboard_config::Capability;
use garboard_pki::tls;
use garboard_supervisor::Supervisor;

use super::access::Access;
use super::failure::Answer;
use super::http;
use crate::framework::{Account, Accounts};

pub struct Server {
    pub config: AddOnServerConfig,
    pub accounts: Accounts,
    pub access: Access,
    pub supervisor: Supervisor,
    /// It has no certificate, so a request has only the rights of the token in it.
    pub anonymous: reqwest::Client,
}

impl Server {
    pub fn new(config: AddOnServerConfig, accounts: Accounts) -> Result<Self> {
        let layout = &config.layout;
        Ok(Self {
            access: Access(accounts.client(Account::ADD_ON_SERVER)),
            supervisor: Supervisor::new(
                &config.host,
                &layout.logs,
                &layout.data.join("add-on-pids"),
            )?,
            anonymous: http::client(&*tls::client(&config.cluster_ca.certificate, None)?)?,
            accounts,
            config,
        })
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.config.capabilities.iter().any(|enabled| enabled.contains(&capability))
    }

    pub async fn pass_to_api(&self, request: Request) -> Answer<Response> {
        let path = request.uri().path_and_query().map_or("/", |it| it.as_str());
        let url = http::local_url(ports::API, path);
        let mut response = http::forward(&self.anonymous, &url, request).await?;
        // A pod can answer through the API's proxy, and its page must not share the console's origin.
        response.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
        Ok(response)
    }
}
