//! The first process of a local cluster's namespaces. It wires the hosts together and keeps
//! them, the DNS server and the load balancer running.

mod hung_boot;
mod links;
mod power;
mod units;

use std::net::Ipv4Addr;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use garboard_agent::{PROGRAM_ENTRIES, Trees};
use garboard_api::Layout;
use garboard_release::Release;
use garboard_supervisor::{LogFile, Supervisor};
use garboard_sys::files;
use garboard_sys::net::{Dial, Direct, splice};
use tokio::net::{UdpSocket, UnixStream};
use tokio::sync::Mutex;

use self::units::RELAY_PORT;
use super::plan::{Plan, Site};
use super::socket::{Request, Socket, receive, send};

const DIAL_TIMEOUT: Duration = Duration::from_secs(5);

struct Network {
    site: Site,
    supervisor: Supervisor,
    /// Held while the hosts are being changed.
    busy: Mutex<()>,
}

pub async fn run(site: &Path) -> Result<()> {
    ensure_own_namespaces()?;
    let site = Site(site.into());
    garboard_agent::log_to(LogFile::open(site.log("network"))?);
    let plan = Plan::load(&site)?;
    links::create_bridge(&site, &plan, &Release::open(&plan.release)?).await?;
    if plan.settings.egress {
        tokio::spawn(relay_questions(
            Arc::new(UdpSocket::bind((Ipv4Addr::LOCALHOST, RELAY_PORT)).await?),
            site.clone(),
        ));
    }
    tokio::spawn(hung_boot::reset_hung_workers(site.clone()));
    let supervisor = Supervisor::new("network", &site.logs(), &site.0.join("pids/network"))?;
    let network = Arc::new(Network { site, supervisor, busy: Mutex::default() });
    let listener = Socket::network(&network.site).listen()?;
    let serve = async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(network.clone().answer(stream))),
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    };
    let (mut lifeline, mut nowhere) = (tokio::io::stdin(), tokio::io::sink());
    tokio::select! {
        () = serve => {}
        _ = tokio::io::copy(&mut lifeline, &mut nowhere) => {}
    }
    Ok(())
}

/// A control-plane host of a local cluster: an agent that is the first process of its own
/// namespaces, so that killing it is like cutting the host's power.
pub async fn run_host(site: &Path, name: &str) -> Result<()> {
    ensure_own_namespaces()?;
    nix::unistd::sethostname(name)?;
    let site = Site(site.into());
    let layout = site.layout(name);
    if Trees(layout.programs.clone()).current().is_none() {
        link_programs(&site, &layout)?;
    }
    // Since an upgrade, or its rollback, the host may have another agent than the site.
    let program = layout.agent().join("bin/garboard");
    let identity = |path: &Path| path.metadata().map(|file| (file.dev(), file.ino()));
    if identity(&program)? != identity(Path::new("/proc/self/exe"))? {
        return Err(Command::new(program).args(std::env::args_os().skip(1)).exec().into());
    }
    garboard_agent::run(layout, program).await
}

/// Until its first upgrade a host runs the cluster's release and the site's agent, wherever those lie.
fn link_programs(site: &Site, layout: &Layout) -> Result<()> {
    let programs = Release::open(Plan::load(site)?.release)?.programs();
    std::fs::create_dir_all(&layout.programs)?;
    for entry in PROGRAM_ENTRIES {
        let path = layout.programs.join(entry);
        files::link(
            &if path == layout.agent() { site.agent() } else { programs.join(entry) },
            &path,
        )?;
    }
    Ok(())
}

/// Run by hand, these commands would change the machine's own network and name.
fn ensure_own_namespaces() -> Result<()> {
    ensure!(std::process::id() == 1, "only a local cluster's gateway may start this");
    Ok(())
}

impl Network {
    async fn answer(self: Arc<Self>, mut stream: UnixStream) -> Result<()> {
        let outcome = match receive(&mut stream).await? {
            Request::Apply => self.apply().await.map(|()| None),
            Request::ShutDown => self.shut_down().await.map(|()| None),
            Request::Dial(address) => {
                let dialled = tokio::time::timeout(DIAL_TIMEOUT, Direct.dial(address)).await;
                dialled
                    .ok()
                    .with_context(|| format!("dial tcp {address}: i/o timeout"))
                    .flatten()
                    .map(Some)
            }
        };
        send(&mut stream, &outcome.as_ref().map(drop).map_err(|error| format!("{error:#}")))
            .await?;
        if let Ok(Some(connection)) = outcome {
            splice(stream, connection).await;
        }
        Ok(())
    }

    async fn apply(&self) -> Result<()> {
        let _busy = self.busy.lock().await;
        let plan = Plan::load(&self.site)?;
        let release = Release::open(&plan.release)?;
        let mut wanted = Vec::new();
        // Workers first: their boot is the longest wait of an install.
        for host in plan.hosts.values().rev().filter(|host| !plan.switched_off.contains(&host.name))
        {
            links::connect(&self.site, &plan, &release, host).await?;
            self.supervisor.ensure(units::host(&self.site, &plan, &release, host)?)?;
            wanted.push(host.name.clone());
        }
        for service in [
            units::dns(&self.site, &plan, &release),
            units::load_balancer(&self.site, &plan, &release),
        ] {
            wanted.push(service.name.clone());
            self.supervisor.ensure(service)?;
        }
        for unit in self.supervisor.units().iter().filter(|unit| !wanted.contains(&unit.name)) {
            power::switch_off(&self.site, &self.supervisor, &unit.name).await;
        }
        links::disconnect_others(&plan, &release).await
    }

    async fn shut_down(&self) -> Result<()> {
        // For good, so that the machine API starts no host again.
        std::mem::forget(self.busy.lock().await);
        let plan = Plan::load(&self.site)?;
        let workers = plan.hosts.values().filter(|host| !host.is_master());
        futures::future::join_all(
            workers.map(|host| power::switch_off(&self.site, &self.supervisor, &host.name)),
        )
        .await;
        self.supervisor.stop_in_reverse_order().await;
        Ok(())
    }
}

async fn relay_questions(socket: Arc<UdpSocket>, site: Site) {
    let mut packet = [0; 4096];
    while let Ok((length, asker)) = socket.recv_from(&mut packet).await {
        let (socket, resolver, question) =
            (socket.clone(), Socket::resolver(&site), packet[..length].to_vec());
        tokio::spawn(async move {
            let mut stream = resolver.connect().await?;
            send(&mut stream, &question).await?;
            socket.send_to(&receive::<Vec<u8>>(&mut stream).await?, asker).await?;
            anyhow::Ok(())
        });
    }
}
