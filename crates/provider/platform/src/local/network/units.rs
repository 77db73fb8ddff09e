//! The programs that make up a local cluster's infrastructure.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use garboard_agent::programs::haproxy::{self, Check, Service};
use garboard_api::{Layout, Member, ports};
use garboard_release::Release;
use garboard_release::guest::{self, Guest};
use garboard_supervisor::Unit;

use crate::local::guest::{DISK, SEED};
use crate::local::plan::{Plan, Site, mac_of};

/// On the network's loopback: where its DNS server sends questions about outside names.
pub const RELAY_PORT: u16 = 5353;
const SERVICE_RANK: u8 = 0;
const HOST_RANK: u8 = 1;

pub fn host(site: &Site, plan: &Plan, release: &Release, host: &Member) -> Result<Unit> {
    let dir = site.host(&host.name);
    if host.is_master() {
        let mut unit =
            Unit::new(&host.name, HOST_RANK, "nsenter".into()).path_flag("net", dir.join("netns"));
        unit.args.extend(
            ["unshare", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
                .map(String::from),
        );
        let unit = unit
            .arg(site.program().display())
            .arg("internal")
            .arg("local-host")
            .arg(site.0.display())
            .arg(&host.name);
        return Ok(Unit { grace: Duration::from_secs(60), ..unit });
    }
    let guest = Guest {
        name: &host.name,
        image: &release.guest(),
        disk: &dir.join(DISK),
        seed: &dir.join(SEED),
        cpus: plan.cpus_of(&host.name),
        memory_mib: plan.settings.worker.memory_mib.try_into()?,
        tap: Some(&host.name),
        mac: &mac_of(host.address),
        console_log: &site.console(&host.name),
        // From the site, which is the working directory: a socket's path must be short.
        qmp_socket: &Path::new("hosts").join(&host.name).join("qmp.sock"),
        accelerator: plan.accelerator,
    };
    let args = guest.arguments().iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let (variable, value) = guest::QEMU_ENVIRONMENT;
    let qemu = Unit::new(&host.name, HOST_RANK, guest::qemu()?).env(variable, value);
    // A guest that powers itself off stays off, instead of being restarted like a crashed QEMU.
    Ok(Unit { args, ..qemu }.arg("-no-shutdown"))
}

/// CoreDNS, with the records that OpenShift asks of a user's DNS.
pub fn dns(site: &Site, plan: &Plan, release: &Release) -> Unit {
    let (domain, services) = (&plan.domain, plan.services());
    let mut zone = format!("$ORIGIN {domain}.\n$TTL 5\n@ SOA dns hostmaster 1 60 60 60 5\n");
    let named = ["dns", "api", "api-int", "*.apps"].map(|name| (name, services));
    for (name, address) in
        named.into_iter().chain(plan.hosts.values().map(|host| (host.name.as_str(), host.address)))
    {
        zone += &format!("{name} A {address}\n");
    }
    // Names that only a cluster would ask for are answered here, so that none leaks out.
    let unknown = |zones: &str| {
        format!(
            "{zones} {{\n  bind {services}\n  template ANY ANY {{\n    rcode NXDOMAIN\n  }}\n}}\n"
        )
    };
    let outside = match plan.settings.egress {
        true => {
            // Prometheus looks up its host's bare name as it starts, which means nothing outside.
            let bare_names = "  template ANY ANY {\n    match ^[^.]+[.]$\n    rcode NXDOMAIN\n    fallthrough\n  }\n";
            unknown("local in-addr.arpa ip6.arpa")
                + &format!(
                    ". {{\n  bind {services}\n{bare_names}  forward . 127.0.0.1:{RELAY_PORT} {{\n    prefer_udp\n    max_fails 0\n  }}\n}}\n"
                )
        }
        false => unknown("."),
    };
    let corefile =
        format!("{domain} {{\n  bind {services}\n  errors\n  file dns/zone\n}}\n{outside}");
    Unit::new("dns", SERVICE_RANK, release.programs().join("bin/coredns"))
        .file_flag("conf", site.0.join("dns/Corefile"), corefile)
        .file(site.0.join("dns/zone"), zone)
}

pub fn load_balancer(site: &Site, plan: &Plan, release: &Release) -> Unit {
    let canary = format!("canary.apps.{}", plan.domain);
    let service = |name, port, masters: bool, check| Service {
        name,
        listen: (plan.services(), port).into(),
        backends: plan.hosts.values().filter(|host| host.is_master() == masters).collect(),
        backend_port: port,
        check,
    };
    let services = [
        service("api", ports::API, true, Check::ApiReady),
        service("login", ports::LOGIN, true, Check::ApiReady),
        service("http", ports::HTTP, false, Check::RouterReady(&canary)),
        service("https", ports::HTTPS, false, Check::RouterReady(&canary)),
    ];
    let layout = Layout::under(&site.0, &release.programs());
    haproxy::unit(
        "load-balancer",
        SERVICE_RANK,
        &layout,
        site.0.join("load-balancer.cfg"),
        &services,
    )
}
