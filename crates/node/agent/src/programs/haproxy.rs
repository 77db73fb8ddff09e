//! HAProxy as a layer-4 load balancer.

use std::net::SocketAddr;
use std::path::PathBuf;

use garboard_api::{Layout, Member, ports};

use garboard_supervisor::Unit;

pub struct Service<'a> {
    pub name: &'a str,
    pub listen: SocketAddr,
    pub backends: Vec<&'a Member>,
    pub backend_port: u16,
    pub check: Check<'a>,
}

#[derive(Clone, Copy)]
pub enum Check<'a> {
    /// The backend is a router that knows this name. One accepts connections well before it has its routes.
    RouterReady(&'a str),
    /// The backend is an API server that calls itself ready.
    ApiReady,
}

pub fn unit(
    name: &str,
    rank: u8,
    layout: &Layout,
    config_path: PathBuf,
    services: &[Service],
) -> Unit {
    Unit::new(name, rank, layout.program("haproxy"))
        .arg("-db")
        .arg("-f")
        .arg(config_path.display())
        .file(config_path, config(services))
}

fn config(services: &[Service]) -> String {
    // Watches and `exec` sessions are silent for hours; keep-alives find the dead ones.
    let mut text = "global\n  nbthread 1\n  maxconn 8000\n  no strict-limits\n\n\
        defaults\n  mode tcp\n  option tcpka\n  option redispatch 1\n  retries 2\n  balance leastconn\n  \
        timeout connect 2s\n  timeout check 4s\n  timeout client 24h\n  timeout server 24h\n"
        .to_string();
    for service in services {
        text += &format!("\nlisten {}\n  bind {}\n", service.name, service.listen);
        let check = match service.check {
            // With nothing to fall back on, a check could only turn clients away.
            _ if service.backends.len() == 1 => "",
            Check::RouterReady(name) => {
                text += &format!("  option httpchk\n  http-check connect port {}\n", ports::HTTP);
                text += &format!("  http-check send meth GET ver HTTP/1.1 hdr Host {name}\n");
                text += "  http-check expect ! status 404\n";
                " check inter 2s downinter 500ms fall 2 rise 1"
            }
            Check::ApiReady => {
                // `etcd-readiness` makes the same read as `etcd`.
                text += "  option httpchk GET /readyz?exclude=etcd\n";
                // It also limits the check's TLS handshake.
                text += "  timeout connect 4s\n";
                // Every node checks every server, and one that is down may only be overloaded.
                // A client that cannot connect counts as a failed check, so a dead host goes sooner.
                " check check-ssl verify none inter 5s fastinter 1s downinter 5s fall 2 rise 1 \
                 observe layer4 error-limit 1 on-error fail-check \
                 on-marked-down shutdown-sessions on-marked-up shutdown-backup-sessions"
            }
        };
        for Member { name, address, .. } in &service.backends {
            text += &format!("  server {name} {address}:{}{check}\n", service.backend_port);
        }
        if service.backends.len() > 1 {
            text += &last_resort(service);
        }
    }
    text
}

/// When every backend fails its check, they are more likely slow than gone. Turning an API
/// server's clients away would have each list everything afresh, and slow them further.
/// No check ends these sessions, so they end when a backend is ready again. A watch that was left
/// on a server without its etcd would stay open and hear nothing.
fn last_resort(service: &Service) -> String {
    let server = |Member { name, address, .. }: &&Member| {
        format!("  server {name}_unchecked {address}:{} backup\n", service.backend_port)
    };
    format!("  option allbackups\n{}", service.backends.iter().map(server).collect::<String>())
}
