//! The part of a local cluster that is in this machine's own network.

pub(super) mod control;
mod egress;
mod forwarding;
mod services;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use garboard_api::ports;
use garboard_supervisor::{LogFile, Supervisor};
use garboard_sys::{files, logfmt};
use tokio::net::TcpListener;
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use self::control::Ports;
use self::forwarding::forward;
use super::plan::{Plan, Site};
use super::socket::{Request, Socket};

/// Tried first where the config names no port.
const USUAL_PORTS: Ports = Ports { api: 6443, http: 9080, https: 9443, login: None };

/// Runs until SIGTERM, which shuts the hosts down in order, or SIGQUIT, which cuts their power.
pub async fn run(site: &Path) -> Result<()> {
    let site = Site(site.into());
    let (terminated, mut quit) = (garboard_agent::termination()?, signal(SignalKind::quit())?);
    // The cluster outlives the terminal that the installer ran in.
    let _ = nix::unistd::setsid();
    control::announce(&site)?;
    let log = std::sync::Mutex::new(LogFile::open(site.log("gateway"))?);
    logfmt::install(move |line| drop(log.lock().map(|mut log| log.append(line.as_bytes()))));

    let plan = Plan::load(&site)?;
    let ports = publish_ports(&site, &plan).await?;
    let mut network = in_new_namespaces()
        .arg(site.program())
        .args(["internal", "local-network"])
        .arg(&site.0)
        .stdin(Stdio::piped())
        .spawn()?;
    // The network ends when this closes, however this process ends.
    let lifeline = network.stdin.take();
    let supervisor = Supervisor::new("gateway", &site.logs(), &site.0.join("pids/gateway"))?;
    let serve = async {
        let pid = wait_for_network(&site).await;
        if plan.settings.egress {
            egress::open(&site, pid, &supervisor)?;
        }
        tokio::spawn(services::publish(site.clone(), ports.api));
        files::write_json(&control::ports_file(&site), &ports)?;
        files::write(&control::ready_file(&site), "", files::PRIVATE)?;
        // With its directory deleted, nothing could ever stop the cluster.
        while site.plan().exists() {
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
        anyhow::Ok(())
    };
    let outcome = tokio::select! {
        status = network.wait() => Err(anyhow::anyhow!("the cluster's network ended with {}", status?)),
        served = serve => served,
        _ = quit.recv() => Ok(()),
        () = terminated => {
            let socket = Socket::network(&site);
            tokio::select! {
                asked = socket.ask(&Request::ShutDown) => asked.map(drop),
                _ = quit.recv() => Ok(()),
            }
        }
    };
    supervisor.stop_in_reverse_order().await;
    drop(lifeline);
    network.wait().await?;
    outcome
}

/// Root makes the namespaces directly; anyone else makes them inside a user namespace.
pub(super) fn in_new_namespaces() -> Command {
    let mut unshare = Command::new("unshare");
    if !nix::unistd::geteuid().is_root() {
        unshare.args(["--user", "--map-root-user"]);
    }
    unshare.args(["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    unshare
}

async fn wait_for_network(site: &Site) -> i32 {
    loop {
        match Socket::network(site).owner().await {
            Ok(pid) => return pid,
            Err(_) => tokio::time::sleep(Duration::from_millis(5)).await,
        }
    }
}

/// Keeps the ports of the last run where it can, since kubeconfigs hold them.
async fn publish_ports(site: &Site, plan: &Plan) -> Result<Ports> {
    let last = files::read(&control::ports_file(site))?
        .and_then(|json| serde_json::from_slice(&json).ok());
    let (wanted, preferred) = (plan.settings.ports, last.unwrap_or(USUAL_PORTS));
    let publish = async |name, wanted: Option<u16>, preferred, target| {
        let listener = match (
            TcpListener::bind((Ipv4Addr::LOCALHOST, wanted.unwrap_or(preferred))).await,
            wanted,
        ) {
            (Ok(listener), _) => listener,
            (Err(error), Some(port)) => bail!(
                "cannot listen on 127.0.0.1:{port}, which is platform.local.ports.{name}: {error}"
            ),
            (Err(_), None) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
                .await
                .context("cannot listen on loopback")?,
        };
        let port = listener.local_addr()?.port();
        let target = SocketAddr::from((plan.services(), target));
        tokio::spawn(forward(listener, Socket::network(site), move || vec![target]));
        Ok(port)
    };
    Ok(Ports {
        api: publish("api", wanted.api, preferred.api, ports::API).await?,
        http: publish("http", wanted.http, preferred.http, ports::HTTP).await?,
        https: publish("https", wanted.https, preferred.https, ports::HTTPS).await?,
        login: Some(
            publish("login", wanted.login, preferred.login.unwrap_or(ports::LOGIN), ports::LOGIN)
                .await?,
        ),
    })
}
