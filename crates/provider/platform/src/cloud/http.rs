//! HTTP to a cloud's API.

use std::time::Duration;

use anyhow::Result;
use garboard_provider::{CloudError, Refusal};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::redirect::Policy;

/// It follows no redirect, which would take the credentials elsewhere.
pub fn client(tls: &rustls::ClientConfig) -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls.clone())
        .redirect(Policy::none())
        .connect_timeout(Duration::from_secs(10))
}

/// The status and the body.
pub async fn answer_to(
    action: &str,
    call: reqwest::RequestBuilder,
) -> Result<(u16, String), CloudError> {
    let exchange = async {
        let response = call.send().await?;
        anyhow::Ok((response.status().as_u16(), response.text().await?))
    };
    exchange.await.map_err(|error| CloudError {
        action: action.into(),
        code: "NoAnswer".into(),
        message: format!("{error:#}"),
        refusal: Refusal::Unanswered,
    })
}

/// For one part of a URL.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
