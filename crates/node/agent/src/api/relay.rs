//! The installer's way into a private network: a connection to another host, through this one.

use std::net::SocketAddr;

use anyhow::anyhow;
use axum::extract::{Path, Request, State};
use axum::response::{IntoResponse, Response};
use garboard_api::ports;
use garboard_sys::net::{Dial, Direct, splice};
use http::{StatusCode, header};
use hyper_util::rt::TokioIo;

use super::handling::{Failure, Shared};

const PORTS: [u16; 3] = [ports::SSH, ports::API, ports::AGENT];
const DIAL_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);

pub async fn relay(
    State(host): Shared,
    Path(address): Path<std::net::SocketAddrV4>,
    request: Request,
) -> Result<Response, Failure> {
    let bundle = host.bundle();
    let networks = &bundle.config.cluster.networking.machine_networks;
    if !PORTS.contains(&address.port()) || !networks.iter().any(|it| it.contains(address.ip())) {
        return Ok((StatusCode::FORBIDDEN, format!("{address} is not relayed to")).into_response());
    }
    let dialled = tokio::time::timeout(DIAL_TIMEOUT, Direct.dial(SocketAddr::V4(address))).await;
    let target = dialled.map_err(|_| anyhow!("dial tcp {address}: i/o timeout"))??;
    tokio::spawn(async move {
        if let Ok(caller) = hyper::upgrade::on(request).await {
            splice(TokioIo::new(caller), target).await;
        }
    });
    let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, "tcp")];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}
