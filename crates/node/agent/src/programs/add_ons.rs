//! The add-ons' programs that run outside pods. No host is unhealthy for lack of them: their operators report that.

use std::path::Path;

use anyhow::Result;
use garboard_api::agent::Component;
use garboard_api::{AddOnServerConfig, HostBundle, Layout, ports};
use garboard_images::Proxies;
use garboard_supervisor::Unit;
use serde_json::json;

/// Most others cost an emulated node more than they tell.
const COLLECTORS: [&str; 9] =
    ["cpu", "diskstats", "filesystem", "loadavg", "meminfo", "netdev", "pressure", "stat", "uname"];

pub fn server(garboard: &Path, bundle: &HostBundle, config: &AddOnServerConfig) -> Result<Unit> {
    let cluster = &bundle.config.cluster;
    let unit = Unit::new("add-on-server", Component::Operators as u8, garboard.into())
        .arg("internal")
        .arg("add-on-server")
        .file_flag(
            "config",
            config.layout.config("add-on-server.json"),
            serde_json::to_string(config)?,
        );
    Ok(Unit { env: Proxies::of(cluster, &cluster.registries).environment(), ..unit })
}

/// Nothing if the release lacks the program.
pub fn node_exporter(layout: &Layout, bundle: &HostBundle) -> Option<Unit> {
    let program = Some(layout.program("prometheus-node-exporter")).filter(|it| it.exists())?;
    let (identity, ca) = (layout.pki("node-exporter.pem"), layout.pki("agent-ca.crt"));
    let web = json!({"tls_server_config": {"cert_file": identity, "key_file": identity,
        "client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": ca}});
    let unit = Unit::new("node-exporter", Component::KubeProxy as u8, program)
        .flag(
            "web.listen-address",
            format!("{}:{}", bundle.config.host.address, ports::NODE_EXPORTER),
        )
        .file_flag("web.config.file", layout.config("node-exporter.json"), web)
        .file(identity, bundle.agent_certificate.combined())
        .file(ca, &bundle.agent_ca)
        .flag("log.level", "warn")
        .arg("--web.disable-exporter-metrics")
        .arg("--collector.disable-defaults")
        .flag(
            "collector.filesystem.mount-points-exclude",
            "^/(dev|proc|run|sys|var/lib/kubelet/.+)($|/)",
        )
        .flag("collector.netdev.device-exclude", "^veth");
    Some(COLLECTORS.iter().fold(unit, |unit, name| unit.arg(format!("--collector.{name}"))))
}
