//! Requests to the servers behind this one.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Result, bail};
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use garboard_sys::net::splice;
use http::{StatusCode, header};
use hyper_util::rt::TokioIo;
use reqwest::{Client, ClientBuilder, RequestBuilder};
use rustls::ClientConfig;
use serde::de::DeserializeOwned;

use super::failure::{Answer, Failure};
use super::listener::Connection;

/// For a server of the cluster's own.
pub fn builder(tls: &ClientConfig) -> ClientBuilder {
    builder_for_outside(tls).no_proxy()
}

/// It goes through the cluster's proxy, if there is one.
pub fn builder_for_outside(tls: &ClientConfig) -> ClientBuilder {
    Client::builder()
        .tls_backend_preconfigured(tls.clone())
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
}

pub fn client(tls: &ClientConfig) -> Result<Client> {
    Ok(builder(tls).build()?)
}

pub fn url(address: Ipv4Addr, port: u16, path: &str) -> String {
    format!("https://{address}:{port}/{}", path.trim_start_matches('/'))
}

pub fn local_url(port: u16, path: &str) -> String {
    url(Ipv4Addr::LOCALHOST, port, path)
}

/// Any answer but a success is an error, which quotes it.
pub async fn send(request: RequestBuilder) -> Result<reqwest::Response> {
    let response = request.send().await?;
    let (status, path) = (response.status(), response.url().path().to_owned());
    if !status.is_success() {
        let text = response.text().await.unwrap_or_default();
        bail!("{path} answered {status}: {:.600}", text.trim());
    }
    Ok(response)
}

pub async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    Ok(serde_json::from_slice(&send(request).await?.bytes().await?)?)
}

/// Streams a request to `url` and its answer back, and then any protocol that the two switch to.
pub async fn forward(client: &Client, url: &str, mut request: Request) -> Answer<Response> {
    let upgrade = hyper::upgrade::on(&mut request);
    let (mut parts, body) = request.into_parts();
    for name in [header::HOST, header::TRANSFER_ENCODING, header::EXPECT] {
        parts.headers.remove(name);
    }
    if let Some(connection) = parts.extensions.get::<Connection>() {
        parts.headers.insert("x-forwarded-for", connection.peer.to_string().try_into()?);
    }
    let mut onward = client.request(parts.method, url).headers(parts.headers);
    if !body.is_end_stream() {
        onward = onward.body(reqwest::Body::wrap_stream(body.into_data_stream()));
    }
    let answer = onward.send().await.map_err(|error| {
        Failure::unavailable(format!("{:#}", anyhow::Error::from(error.without_url())))
    })?;
    if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Ok(http::Response::from(answer).map(Body::new));
    }
    let mut response = Response::default();
    (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
    tokio::spawn(async move {
        if let (Ok(outer), Ok(inner)) = tokio::join!(upgrade, answer.upgrade()) {
            splice(TokioIo::new(outer), inner).await;
        }
    });
    Ok(response)
}
