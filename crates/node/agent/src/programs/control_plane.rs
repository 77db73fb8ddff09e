//! etcd, the API server, the controller manager, the scheduler and the operators.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use garboard_api::agent::Component;
use garboard_api::{
    FRONT_PROXY_USER, HostConfig, Identity, Layout, Member, OperatorsConfig, ports,
};
use garboard_config::{ComponentSettings, KubernetesVersion, NetworkType};
use garboard_pki::{ClusterKeys, KeyPair, Login};
use serde_json::json;

use super::{CIPHER_SUITES, admission, audit, extra, kubeconfig_for, search_path, unit};
use crate::certificates::pem_path;
use crate::etcd::places::{etcd_data, peer_url};
use garboard_images::Proxies;
use garboard_supervisor::Unit;

/// On a busy host etcd goes first, as in OpenShift: a late heartbeat costs the cluster its leader.
const ETCD_NICENESS: i32 = -19;
/// Leases are renewed through the API server, so it must not wait behind an image's import.
const API_SERVER_NICENESS: i32 = -5;
/// Names another metadata service than GCP's own. Unlike AWS's setting, it has no place in a file.
const METADATA_HOST: &str = "GCE_METADATA_HOST";

pub struct ControlPlane<'a> {
    pub layout: &'a Layout,
    pub config: &'a HostConfig,
    pub keys: &'a ClusterKeys,
    pub kubernetes: KubernetesVersion,
    pub settings: &'a ComponentSettings,
}

/// What etcd is told when it has no data yet.
pub enum EtcdStart {
    NewCluster,
    /// The members that it joins, itself included, as `name=url`.
    Join(Vec<String>),
    /// It has data. If that is lost, it must not start an empty cluster.
    Resume,
}

/// The API server reloads it with no restart.
pub fn client_ca_file(layout: &Layout) -> PathBuf {
    layout.pki("client-ca.crt")
}

pub fn operators_ready_file(layout: &Layout) -> PathBuf {
    layout.data.join("operators-ready")
}

impl ControlPlane<'_> {
    pub fn etcd(&self, start: &EtcdStart) -> Unit {
        let Member { name, address, .. } = &self.config.host;
        let client_url = format!("https://{address}:{}", ports::ETCD_CLIENT);
        let (member, ca) = (self.pem(Identity::EtcdMember), self.layout.pki("etcd-ca.crt"));
        let start_args = match start {
            EtcdStart::NewCluster => vec![
                "--initial-cluster-state=new".into(),
                format!("--initial-cluster={name}={}", peer_url(*address)),
            ],
            EtcdStart::Join(members) => {
                vec![
                    "--initial-cluster-state=existing".into(),
                    format!("--initial-cluster={}", members.join(",")),
                ]
            }
            EtcdStart::Resume => vec!["--initial-cluster-state=existing".into()],
        };
        // With etcd's defaults, a leader that stalls for a second is deposed, and that stalls every
        // request. A lone member keeps them, since it waits out its first election.
        let (heartbeat_ms, election_ms) = if self.has_peers() { (500, 2500) } else { (100, 1000) };
        let unit = Unit { start_args, ..self.urgent(Component::Etcd, ETCD_NICENESS) }
            .flag("name", name)
            .path_flag("data-dir", etcd_data(self.layout))
            .flag("initial-cluster-token", &self.config.cluster.id)
            .flag(
                "listen-client-urls",
                format!("https://127.0.0.1:{},{client_url}", ports::ETCD_CLIENT),
            )
            .flag("advertise-client-urls", client_url)
            .flag("listen-peer-urls", peer_url(*address))
            .flag("initial-advertise-peer-urls", peer_url(*address))
            .flag("client-cert-auth", true)
            .flag("peer-client-cert-auth", true)
            .path_flag("cert-file", member.clone())
            .path_flag("key-file", member.clone())
            .path_flag("peer-cert-file", member.clone())
            .path_flag("peer-key-file", member)
            .path_flag("peer-trusted-ca-file", ca.clone())
            .file_flag("trusted-ca-file", ca, &self.keys.etcd_ca.certificate)
            .flag("heartbeat-interval", heartbeat_ms)
            .flag("election-timeout", election_ms)
            .flag("quota-backend-bytes", crate::etcd::maintenance::QUOTA)
            .flag("snapshot-count", 10_000)
            // A message for each kind of object. At kubeadm's 5 s, they are most of an idle member's
            // traffic. An API server asks for one whenever a read needs it sooner.
            .flag("experimental-watch-progress-notify-interval", "60s")
            // Members compare their data at the start, after each compaction, and in full now and then.
            .flag("experimental-initial-corrupt-check", true)
            .flag("experimental-compact-hash-check-enabled", true)
            .flag("experimental-corrupt-check-time", "4h");
        extra::flags(unit, self.layout, &self.settings.control_plane.etcd)
    }

    /// It talks only to its own host's etcd, so it never meets a learner, and its readiness
    /// tells a load balancer about both.
    pub fn api_server(&self) -> Result<Unit> {
        let cluster = &self.config.cluster;
        let encryption = json!({
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "EncryptionConfiguration",
            "resources": [{
                "resources": ["secrets"],
                "providers": [{"secretbox": {"keys": [{"name": "key1", "secret": self.keys.encryption_key}]}}],
            }],
        });
        let pki = |name| self.layout.pki(name);
        let unit = self.urgent(Component::KubeApiserver, API_SERVER_NICENESS);
        let unit = audit::add_flags(unit, self.layout)
            .flag("advertise-address", self.config.host.address)
            .flag("secure-port", ports::API)
            .flag("service-cluster-ip-range", cluster.networking.service_network)
            .flag("authorization-mode", "Node,RBAC")
            .file_flag(
                "authentication-config",
                self.layout.config("authentication.json"),
                admission::authentication(self.kubernetes),
            )
            .file_flag(
                "authentication-token-webhook-config-file",
                self.layout.config("token-review.kubeconfig"),
                admission::token_review(&pki("cluster-ca.crt"), &self.pem(Identity::FrontProxy)),
            )
            .flag("authentication-token-webhook-version", "v1")
            // The server keeps each answer for 10 s in any case, and a revoked token should last no longer.
            .flag("authentication-token-webhook-cache-ttl", "0s")
            .flag("enable-admission-plugins", admission::PLUGINS)
            .file_flag(
                "admission-control-config-file",
                self.layout.config("admission.json"),
                admission::plugin_settings(),
            )
            .flag("enable-bootstrap-token-auth", true)
            .flag("allow-privileged", true)
            .flag("profiling", false)
            .flag("tls-cipher-suites", CIPHER_SUITES.join(","))
            .path_flag("tls-cert-file", self.pem(Identity::ApiServer))
            .path_flag("tls-private-key-file", self.pem(Identity::ApiServer))
            .path_flag("client-ca-file", client_ca_file(self.layout))
            .flag("etcd-servers", format!("https://127.0.0.1:{}", ports::ETCD_CLIENT))
            // A busy server needs more than the default 2 s. The proxies' checks wait for 4 s.
            .flag("etcd-readycheck-timeout", "3500ms")
            .path_flag("etcd-cafile", pki("etcd-ca.crt"))
            .path_flag("etcd-certfile", self.pem(Identity::EtcdClient))
            .path_flag("etcd-keyfile", self.pem(Identity::EtcdClient))
            .file_flag(
                "encryption-provider-config",
                self.layout.config("encryption.json"),
                encryption,
            )
            .file_flag(
                "kubelet-certificate-authority",
                pki("cluster-ca.crt"),
                &self.keys.cluster_ca.certificate,
            )
            .path_flag("kubelet-client-certificate", self.pem(Identity::ApiServerToKubelet))
            .path_flag("kubelet-client-key", self.pem(Identity::ApiServerToKubelet))
            .flag("kubelet-preferred-address-types", "InternalIP")
            .flag("service-account-issuer", "https://kubernetes.default.svc")
            .flag("service-account-extend-token-expiration", false)
            .file_flag(
                "service-account-key-file",
                pki("service-account.pub"),
                self.keys.service_account_public_key()?,
            )
            .file_flag(
                "service-account-signing-key-file",
                pki("service-account.key"),
                &self.keys.service_account_key.0,
            )
            .file_flag(
                "requestheader-client-ca-file",
                pki("front-proxy-ca.crt"),
                &self.keys.front_proxy_ca.certificate,
            )
            .flag("requestheader-allowed-names", FRONT_PROXY_USER)
            .flag("requestheader-username-headers", "X-Remote-User")
            .flag("requestheader-group-headers", "X-Remote-Group")
            .flag("requestheader-extra-headers-prefix", "X-Remote-Extra-")
            .path_flag("proxy-client-cert-file", self.pem(Identity::FrontProxy))
            .path_flag("proxy-client-key-file", self.pem(Identity::FrontProxy))
            // Webhooks and aggregated APIs are then called at their pods, with no kube-proxy here.
            .flag("enable-aggregator-routing", true)
            .flag("shutdown-watch-termination-grace-period", "2s");
        // The dns operator needs these policies, which are not yet stable.
        let mut gates = self.settings.feature_gates.clone();
        gates.insert("MutatingAdmissionPolicy".into(), true);
        let group =
            format!("admissionregistration.k8s.io/{}=true", self.kubernetes.mutating_policy_api());
        let unit = extra::flags(
            extra::gates_flag(unit, &gates),
            self.layout,
            &self.settings.control_plane.api_server,
        );
        // It adds to any that the user gives.
        Ok(unit.flag("runtime-config", group))
    }

    pub fn controller_manager(&self, identity: &KeyPair) -> Unit {
        let cluster = &self.config.cluster;
        let pki = |name| self.layout.pki(name);
        // The signer backdates by five minutes, so a shorter certificate would be born due.
        let signing_duration = cluster.certificate_lifetime.max(Duration::from_secs(300));
        let unit = self
            .api_client(Component::KubeControllerManager, Identity::ControllerManager, identity)
            .flag("cluster-name", &cluster.domain)
            .flag("controllers", "*,token-cleaner-controller")
            .flag("use-service-account-credentials", true)
            .flag("terminated-pod-gc-threshold", 1000)
            // At the default rate, making the controllers' accounts alone takes seconds.
            .flag("kube-api-qps", 200)
            .flag("kube-api-burst", 400)
            .path_flag("root-ca-file", pki("cluster-ca.crt"))
            .path_flag("service-account-private-key-file", pki("service-account.key"))
            .path_flag("cluster-signing-cert-file", pki("cluster-ca.crt"))
            .file_flag(
                "cluster-signing-key-file",
                pki("cluster-ca.key"),
                &self.keys.cluster_ca.key.0,
            )
            .flag("cluster-signing-duration", format!("{}s", signing_duration.as_secs()))
            .path_flag("flex-volume-plugin-dir", self.layout.data.join("volume-plugins"));
        let unit = match cluster.networking.network_type {
            NetworkType::BuiltIn => unit,
            // The user's network expects Kubernetes to share out the addresses.
            NetworkType::None => unit
                .flag("allocate-node-cidrs", true)
                .flag("cluster-cidr", cluster.networking.cluster_network)
                .flag("node-cidr-mask-size", cluster.networking.host_prefix),
        };
        extra::flags(unit, self.layout, &self.settings.control_plane.controller_manager)
    }

    pub fn scheduler(&self, identity: &KeyPair) -> Unit {
        let unit = self.api_client(Component::KubeScheduler, Identity::Scheduler, identity);
        extra::flags(unit, self.layout, &self.settings.control_plane.scheduler)
    }

    pub fn operators(&self, garboard: &Path, config: &OperatorsConfig) -> Result<Unit> {
        let unit =
            Unit::new(Component::Operators.name(), Component::Operators as u8, garboard.into());
        // For a cloud's API.
        let cluster = &config.config.cluster;
        let mut env = Proxies::of(cluster, &cluster.registries).environment();
        env.extend(std::env::var(METADATA_HOST).map(|host| (METADATA_HOST.into(), host)));
        Ok(Unit { env, ..unit }
            .env("PATH", search_path(self.layout))
            .arg("internal")
            .arg("operators")
            .file_flag(
                "config",
                self.layout.config("operators.json"),
                serde_json::to_string(config)?,
            ))
    }

    /// The kubeconfig holds the certificate, so that renewing it restarts the program.
    fn api_client(&self, component: Component, identity: Identity, pair: &KeyPair) -> Unit {
        let path = self.layout.config(&format!("{component}.kubeconfig"));
        let server = format!("https://127.0.0.1:{}", ports::API);
        let kubeconfig =
            kubeconfig_for(&server, &self.keys.cluster_ca.certificate, Login::Certificate(pair));
        extra::gates_flag(unit(component, self.layout), &self.settings.feature_gates)
            .path_flag("authentication-kubeconfig", path.clone())
            .path_flag("authorization-kubeconfig", path.clone())
            .file_flag("kubeconfig", path, kubeconfig)
            .flag("bind-address", "127.0.0.1")
            .flag("profiling", false)
            .path_flag("tls-cert-file", self.pem(identity))
            .path_flag("tls-private-key-file", self.pem(identity))
            // A lone host has no rival, and should not sit out its own last lease.
            .flag("leader-elect", self.has_peers())
            // A leader that misses its deadline exits, and reading everything afresh adds to the load
            // that delayed it. A request gets half of the deadline, and a starved server may need that.
            .flag("leader-elect-renew-deadline", "50s")
            .flag("leader-elect-lease-duration", "60s")
            // Each try, by the leader or a rival, is a round among etcd's members.
            .flag("leader-elect-retry-period", "5s")
    }

    /// A host that shares its machine with the owner's programs takes no precedence over them.
    fn urgent(&self, component: Component, niceness: i32) -> Unit {
        let niceness = (*self.layout == Layout::standard()).then_some(niceness);
        Unit { niceness, ..unit(component, self.layout) }
    }

    fn has_peers(&self) -> bool {
        self.config.cluster.control_plane_replicas > 1
    }

    fn pem(&self, identity: Identity) -> PathBuf {
        pem_path(self.layout, identity)
    }
}
