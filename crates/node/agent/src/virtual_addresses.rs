//! Runs keepalived, and tells it whether this host can serve each address.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use garboard_api::agent::Component;
use garboard_api::{HostBundle, ports};
use garboard_sys::files;
use garboard_sys::net::{Endpoint, RequestError, RequestErrorKind};

use crate::programs::keepalived::{self, Instance, Purpose};
use crate::state::Host;
use crate::{health, overlay};

const INTERVAL: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(6);

pub async fn forever(host: &Host) -> Infallible {
    let mut bundles = host.watch_bundle();
    loop {
        let bundle = bundles.borrow_and_update().clone();
        let keep_trying = async {
            loop {
                let Err(error) = hold(host, &bundle).await;
                tracing::error!("Cannot set up the virtual addresses: {error:#}");
                tokio::time::sleep(TIMEOUT).await;
            }
        };
        tokio::select! {
            () = keep_trying => {}
            _ = bundles.changed() => {}
        }
    }
}

async fn hold(host: &Host, bundle: &HostBundle) -> Result<Infallible> {
    let (layout, config) = (&host.layout, &bundle.config);
    let instances = Instance::all(&config.cluster, &bundle.members, &config.host);
    if instances.is_empty() {
        host.supervisor.stop(keepalived::NAME).await;
        return std::future::pending().await;
    }
    record_faults(host, &instances).await?;
    let interface = overlay::uplink_name(layout, config.host.address).await?;
    let text =
        keepalived::config(layout, &config.cluster, &instances, &interface, config.host.address);
    // A restart would drop the addresses, and on every host at once.
    if files::update(&keepalived::config_file(layout), text, files::PRIVATE)? {
        host.supervisor.hang_up(keepalived::NAME);
    }
    host.supervisor.ensure(keepalived::unit(layout))?;
    loop {
        tokio::time::sleep(INTERVAL).await;
        record_faults(host, &instances).await?;
    }
}

async fn record_faults(host: &Host, instances: &[Instance]) -> Result<()> {
    let record = async |instance: &Instance| {
        // A busy host fails a check now and then, and a lone one has no better to give way to.
        let serves = !instance.has_peers()
            || can_serve(host, instance.purpose).await
            || can_serve(host, instance.purpose).await;
        files::update(
            &instance.fault_file(&host.layout),
            if serves { "0\n" } else { "1\n" },
            files::PRIVATE,
        )
    };
    futures::future::try_join_all(instances.iter().map(record)).await.map(drop)
}

async fn can_serve(host: &Host, purpose: Purpose) -> bool {
    match purpose {
        Purpose::Api => health::check(host, Component::KubeApiserver).await.is_ok(),
        Purpose::Pool => health::check(host, Component::KubeProxy).await.is_ok(),
        Purpose::Ingress => {
            let name = host.bundle().config.cluster.canary_name();
            let router =
                Endpoint { name, ..Endpoint::direct((Ipv4Addr::LOCALHOST, ports::HTTP), None) };
            // A router that has no routes yet answers 404.
            match router.get("/", TIMEOUT).await.map_err(|error| RequestError::from(error).kind) {
                Ok(_) => true,
                Err(kind) => matches!(kind, RequestErrorKind::Answered { status } if status != 404),
            }
        }
    }
}
