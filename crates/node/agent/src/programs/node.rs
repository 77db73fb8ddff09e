//! The kubelet, kube-proxy, and their way to the API.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use garboard_api::agent::Component;
use garboard_api::{ClusterSpec, HostBundle, Layout, NodeCredentials, Routing, ports};
use garboard_config::ComponentSettings;
use garboard_pki::Login;
use serde_json::json;

use super::haproxy::{Check, Service};
use super::reservation::{Resources, reserved};
use super::{CIPHER_SUITES, extra, haproxy, kubeconfig_for, unit};
use garboard_supervisor::Unit;

/// As in OpenShift. Threads count too.
const PROCESSES_PER_POD: u32 = 4096;
const RESERVED_PROCESSES: u32 = 1000;

pub struct Node<'a> {
    pub layout: &'a Layout,
    pub bundle: &'a HostBundle,
    pub credentials: &'a NodeCredentials,
    pub settings: &'a ComponentSettings,
}

pub fn kubelet_certificates(layout: &Layout) -> PathBuf {
    layout.pki("kubelet")
}

/// The kubelet's client certificate and then its key, once it has joined.
pub fn kubelet_identity(layout: &Layout) -> PathBuf {
    kubelet_certificates(layout).join("kubelet-client-current.pem")
}

/// A directory that holds `nft` and no other program.
pub fn only_nft(layout: &Layout) -> PathBuf {
    layout.data.join("kube-proxy-path")
}

/// The name and port under which a node reaches the API.
pub fn api_server(cluster: &ClusterSpec) -> String {
    match cluster.routing {
        Routing::LoadBalancer => format!("{}:{}", cluster.internal_api_name(), ports::API),
        Routing::Direct => format!("127.0.0.1:{}", ports::API_PROXY),
    }
}

impl Node<'_> {
    /// `resolv_conf` names the resolvers that pods can reach.
    pub fn kubelet(&self, resolv_conf: &Path, capacity: Resources) -> Unit {
        let (cluster, host) = (&self.bundle.config.cluster, &self.bundle.config.host);
        let ca = self.layout.pki("cluster-ca.crt");
        let reserved = reserved(capacity, host.role);
        let mut config = json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"anonymous": {"enabled": false}, "x509": {"clientCAFile": ca}},
            "authorization": {"mode": "Webhook"},
            "rotateCertificates": true,
            "serverTLSBootstrap": true,
            "tlsCipherSuites": CIPHER_SUITES,
            "seccompDefault": true,
            "podPidsLimit": PROCESSES_PER_POD,
            "systemReserved": {
                "cpu": format!("{}m", reserved.millicores),
                "memory": format!("{}Mi", reserved.memory_mib),
                "pid": RESERVED_PROCESSES.to_string(),
            },
            "cgroupDriver": "systemd",
            "clusterDNS": [cluster.dns_service_address()],
            "clusterDomain": "cluster.local",
            "resolvConf": resolv_conf,
            "containerRuntimeEndpoint": format!("unix://{}", Layout::CONTAINERD_SOCKET),
            "healthzPort": ports::KUBELET_HEALTH,
            "makeIPTablesUtilChains": false,
            "serializeImagePulls": false,
            "volumePluginDir": self.layout.data.join("volume-plugins"),
        });
        extra::kubelet_config(&mut config, self.settings);
        let join = self.kubeconfig(Login::Token(&self.credentials.join_token));
        // They matter only as it registers. Afterwards the `hosts` operator keeps them.
        let taints: Vec<_> = cluster.taints_of(host).iter().map(ToString::to_string).collect();
        let start_args = Vec::from_iter(
            (!taints.is_empty()).then(|| format!("--register-with-taints={}", taints.join(","))),
        );
        Unit { start_args, ..unit(Component::Kubelet, self.layout) }
            .flag("hostname-override", &host.name)
            .flag("node-ip", host.address)
            .flag("root-dir", Layout::KUBELET_DATA)
            .path_flag("cert-dir", kubelet_certificates(self.layout))
            .path_flag("kubeconfig", kubelet_certificates(self.layout).join("kubeconfig"))
            .file_flag("bootstrap-kubeconfig", self.layout.config("join.kubeconfig"), join)
            .file_flag("config", self.layout.config("kubelet.json"), config)
            .file(ca, &self.bundle.cluster_ca)
    }

    pub fn kube_proxy(&self) -> Unit {
        let (cluster, host) = (&self.bundle.config.cluster, &self.bundle.config.host);
        let kubeconfig = self.layout.config("kube-proxy.kubeconfig");
        let mut config = json!({
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            "mode": "nftables",
            "hostnameOverride": host.name,
            "clusterCIDR": cluster.networking.cluster_network,
            "nodePortAddresses": ["primary"],
            "healthzBindAddress": format!("0.0.0.0:{}", ports::KUBE_PROXY_HEALTH),
            "clientConnection": {"kubeconfig": kubeconfig, "qps": 50, "burst": 100},
        });
        extra::feature_gates(&mut config, self.settings);
        // Where it finds iptables, it runs it dozens of times to clean up after another mode.
        Unit { env: Vec::new(), ..unit(Component::KubeProxy, self.layout) }
            .env("PATH", only_nft(self.layout).display())
            .file(kubeconfig, self.kubeconfig(Login::Certificate(&self.credentials.kube_proxy)))
            .file_flag("config", self.layout.config("kube-proxy.json"), config)
    }

    /// A load balancer on the node's loopback, where the cluster has no other.
    pub fn api_proxy(&self) -> Option<Unit> {
        let api = Service {
            name: "api",
            listen: (Ipv4Addr::LOCALHOST, ports::API_PROXY).into(),
            backends: self.bundle.masters().collect(),
            backend_port: ports::API,
            check: Check::ApiReady,
        };
        let (component, config) = (Component::ApiProxy, self.layout.config("api-proxy.cfg"));
        (self.bundle.config.cluster.routing == Routing::Direct)
            .then(|| haproxy::unit(component.name(), component as u8, self.layout, config, &[api]))
    }

    fn kubeconfig(&self, login: Login) -> String {
        let server = format!("https://{}", api_server(&self.bundle.config.cluster));
        kubeconfig_for(&server, &self.bundle.cluster_ca, login)
    }
}
