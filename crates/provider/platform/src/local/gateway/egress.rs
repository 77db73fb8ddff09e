//! The way out of a local cluster. `pasta` turns its packets into this machine's ordinary
//! sockets, so no route or firewall rule is needed here.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use anyhow::{Context, Result};
use garboard_supervisor::{Supervisor, Unit};
use tokio::net::{UdpSocket, UnixStream};

use crate::local::plan::{EGRESS_DEVICE, Site};
use crate::local::socket::{Socket, receive, send};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(4);

/// `network` is the process whose namespace gets the way out.
pub fn open(site: &Site, network: i32, supervisor: &Supervisor) -> Result<()> {
    let options = format!(
        "--foreground --stderr --quiet --ipv4-only --config-net --mtu 1500 \
        --address 169.254.99.2 --netmask 30 --gateway 169.254.99.1 --no-map-gw \
        --tcp-ports none --udp-ports none --tcp-ns none --udp-ns none --ns-ifname {EGRESS_DEVICE}"
    );
    let target = match nix::unistd::geteuid().is_root() {
        // It would otherwise become `nobody`, who may not enter root's namespace. It drops the
        // right to open another process's namespace, so it is handed one that is open already.
        true => {
            format!("--runas 0:0 --no-netns-quit --netns /proc/self/fd/0 < /proc/{network}/ns/net")
        }
        false => network.to_string(),
    };
    let pasta =
        Unit::new("egress", 0, "sh".into()).arg("-c").arg(format!("exec pasta {options} {target}"));
    supervisor.ensure(pasta)?;

    let questions = Socket::resolver(site).listen()?;
    tokio::spawn(async move {
        while let Ok((stream, _)) = questions.accept().await {
            tokio::spawn(tokio::time::timeout(ANSWER_TIMEOUT, answer(stream)));
        }
    });
    Ok(())
}

/// This machine's resolver may be on its loopback, or at an address that the cluster also uses,
/// so the question is asked from here.
async fn answer(mut stream: UnixStream) -> Result<()> {
    let question: Vec<u8> = receive(&mut stream).await?;
    let conf = tokio::fs::read_to_string("/etc/resolv.conf").await?;
    let mut servers = conf
        .lines()
        .filter_map(|line| line.strip_prefix("nameserver")?.trim().parse::<IpAddr>().ok());
    let server = servers.next().context("this machine has no resolver")?;
    let any: IpAddr =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect((server, 53)).await?;
    socket.send(&question).await?;
    let mut packet = [0; 4096];
    let length = socket.recv(&mut packet).await?;
    send(&mut stream, &&packet[..length]).await
}
