//! Runs Alertmanager, with the administrator's configuration or else the last one that it took.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use garboard_api::{Member, ports};
use garboard_cluster::{Cache, Changes, names};
use garboard_supervisor::Unit;
use garboard_sys::files;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use serde_json::json;

use super::stack::{ALERTMANAGER, NICENESS, Stack};
use crate::framework::secrets::text_of;

const SECRET: &str = "alertmanager-main";
const KEY: &str = "alertmanager.yaml";
const SENDS_NOTHING: &str = "route: {receiver: none}\nreceivers: [{name: none}]\n";
const PAUSE: Duration = Duration::from_secs(1);

pub async fn run(stack: Arc<Stack>) {
    let api = Api::<Secret>::namespaced(stack.client.clone(), names::MONITORING_NAMESPACE);
    let secrets = Cache::selecting(api, &format!("metadata.name={SECRET}"));
    let mut changes = Changes::of(&[secrets.watch(), stack.hosts.watch()]);
    tokio::join!(secrets.filled(), stack.hosts.filled());
    loop {
        // It fails while Alertmanager starts. Why that lasts, if it does, is in the operator's message.
        match follow(&stack, secrets.get(SECRET).as_deref()).await {
            Ok(()) => changes.next().await,
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
    }
}

async fn follow(stack: &Stack, secret: Option<&Secret>) -> Result<()> {
    let (live, taken) =
        (stack.files.dir.join(KEY), stack.files.dir.join("alertmanager-taken.yaml"));
    let last = files::read(&taken)?.unwrap_or(SENDS_NOTHING.into());
    files::update(&live, &last, files::PRIVATE)?;
    stack.server.supervisor.ensure(unit(stack).path_flag("config.file", live.clone()))?;
    let outcome = match secret.map_or(Some(SENDS_NOTHING.into()), |secret| text_of(secret, KEY)) {
        None => Err(format!("it has no key {KEY}")),
        Some(wanted) if wanted.as_bytes() == last => Ok(()),
        Some(wanted) => {
            // One that is still starting would read the file on trial, and exit if it is wrong.
            stack.reload(ports::ALERTMANAGER).await?.map_err(anyhow::Error::msg)?;
            files::update(&live, &wanted, files::PRIVATE)?;
            let outcome = stack.reload(ports::ALERTMANAGER).await;
            match outcome {
                Ok(Ok(())) => files::update(&taken, &wanted, files::PRIVATE)?,
                _ => files::update(&live, &last, files::PRIVATE)?,
            };
            outcome?
        }
    };
    stack.refused_config.send_replace(outcome.err());
    Ok(())
}

fn unit(stack: &Stack) -> Unit {
    let (config, files) = (&stack.server.config, &stack.files);
    let program = config.layout.program("prometheus-alertmanager");
    let directory = Some(config.layout.programs.join("lib/alertmanager"));
    let (grace, niceness) = (Duration::from_secs(3), Some(NICENESS));
    let unit = Unit { directory, grace, niceness, ..Unit::new(ALERTMANAGER, 0, program) }
        .path_flag("storage.path", files.dir.join(ALERTMANAGER))
        .flag("web.listen-address", format!("127.0.0.1:{}", ports::ALERTMANAGER))
        .path_flag("web.config.file", files.web_config.clone())
        .flag("log.level", "warn");
    let peers: Vec<_> =
        stack.members().into_iter().filter(|it| it.is_master() && it.name != config.host).collect();
    if peers.is_empty() {
        return unit.flag("cluster.listen-address", "");
    }
    let tls =
        json!({"tls_server_config": files.server_tls(), "tls_client_config": files.client_tls()});
    let unit = unit
        .flag("cluster.listen-address", format!("{}:{}", config.address, ports::ALERTMANAGER_PEER))
        .file_flag("cluster.tls-config", files.dir.join("peers.json"), tls);
    peers.iter().fold(unit, |unit, Member { address, .. }| {
        unit.flag("cluster.peer", format!("{address}:{}", ports::ALERTMANAGER_PEER))
    })
}
