//! Carries the connections to a loopback port into the cluster's network.

use std::net::SocketAddr;
use std::time::Duration;

use garboard_sys::net::splice;
use tokio::net::TcpListener;

use crate::local::socket::{Request, Socket};

/// Each connection goes to the first of `targets` that takes it.
pub async fn forward(
    listener: TcpListener,
    network: Socket,
    targets: impl Fn() -> Vec<SocketAddr>,
) {
    loop {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (network, targets, _) = (network.clone(), targets(), client.set_nodelay(true));
        tokio::spawn(async move {
            for target in targets {
                if let Ok(inside) = network.ask(&Request::Dial(target)).await {
                    return splice(client, inside).await;
                }
            }
        });
    }
}
