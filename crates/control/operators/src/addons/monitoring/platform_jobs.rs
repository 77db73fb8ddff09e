//! What Prometheus scrapes of the cluster itself.

use garboard_api::{Member, ports};
use serde_json::{Value, json};

use super::files::Files;
use super::objects::{ORIGIN, PLATFORM};

/// The control plane's programs, each with its port and the series that are kept. They have tens of thousands.
pub const PROGRAMS: [(&str, u16, &str); 4] = [
    (
        "etcd",
        ports::ETCD_CLIENT,
        "etcd_(server|mvcc_db|disk_wal_fsync|disk_backend_commit|network_peer_round_trip).*",
    ),
    (
        "kube-apiserver",
        ports::API,
        "apiserver_(request_total|current_inflight_requests|storage_objects|request_duration_seconds_(sum|count))",
    ),
    (
        "kube-controller-manager",
        ports::CONTROLLER_MANAGER,
        "leader_election_master_status|workqueue_depth",
    ),
    (
        "kube-scheduler",
        ports::SCHEDULER,
        "leader_election_master_status|scheduler_(pending_pods|schedule_attempts_total)",
    ),
];

pub fn with_process_series(names: &str) -> String {
    format!("{names}|process_(cpu_seconds_total|resident_memory_bytes)")
}

pub fn all(files: &Files, members: &[Member], own: &str) -> Vec<Value> {
    let targets = |wanted: &dyn Fn(&Member) -> bool, port: u16| -> Vec<_> {
        let target = |host: &Member| json!({"targets": [format!("{}:{port}", host.address)], "labels": {"instance": host.name, ORIGIN: PLATFORM}});
        members.iter().filter(|host| wanted(host)).map(target).collect()
    };
    let on_loopback = |port: u16| {
        vec![
            json!({"targets": [format!("127.0.0.1:{port}")], "labels": {"instance": own, ORIGIN: PLATFORM}}),
        ]
    };
    let job = |name: &str, path: &str, ca, targets: Vec<Value>| {
        let tls = json!({"ca_file": ca, "cert_file": files.identity, "key_file": files.identity});
        json!({"job_name": name, "metrics_path": path, "scheme": "https", "tls_config": tls, "static_configs": targets})
    };
    let keep = |names: &str| json!([{"source_labels": ["__name__"], "regex": with_process_series(names), "action": "keep"}]);

    let mut operators =
        job("operators", "/metrics", &files.cluster_ca, on_loopback(ports::ADD_ONS));
    (operators["scrape_interval"], operators["scrape_timeout"]) = ("10s".into(), "10s".into());
    let mut kubelet = job(
        "kubelet",
        "/metrics/resource",
        &files.cluster_ca,
        targets(&|it| it.is_node, ports::KUBELET),
    );
    (kubelet["tls_config"]["cert_file"], kubelet["tls_config"]["key_file"]) =
        (json!(files.api_identity), json!(files.api_identity));
    (kubelet["scrape_interval"], kubelet["track_timestamps_staleness"]) =
        ("30s".into(), true.into());
    let mut prometheus =
        job("prometheus", "/metrics", &files.agent_ca, on_loopback(ports::PROMETHEUS));
    prometheus["metric_relabel_configs"] = keep(
        "prometheus_(tsdb_head_series|tsdb_storage_blocks_bytes|rule_evaluation_failures_total)",
    );
    let mut alertmanager =
        job("alertmanager", "/metrics", &files.agent_ca, on_loopback(ports::ALERTMANAGER));
    alertmanager["metric_relabel_configs"] = keep(
        "alertmanager_(alerts|notifications_total|notifications_failed_total|cluster_members)",
    );

    let mut jobs = vec![operators, kubelet, prometheus, alertmanager];
    jobs.push(job("agent", "/metrics", &files.agent_ca, targets(&|_| true, ports::AGENT)));
    jobs.push(job(
        "node-exporter",
        "/metrics",
        &files.agent_ca,
        targets(&|it| it.is_node, ports::NODE_EXPORTER),
    ));
    for (name, _, series) in PROGRAMS {
        // Some listen only on their host's loopback, so each host's add-on server passes the request on.
        let mut job = job(
            name,
            &format!("/metrics/{name}"),
            &files.cluster_ca,
            targets(&Member::is_master, ports::ADD_ONS),
        );
        // The add-on server has filtered them already, unless an upgrade has yet to reach its host.
        job["metric_relabel_configs"] = keep(series);
        jobs.push(job);
    }
    jobs
}
