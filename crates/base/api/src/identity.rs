//! Who may be what: every certificate on a host, with its signer, names and lifetime.

use garboard_pki::{Authority, Subject, TEN_YEARS};

use crate::{ADD_ON_SERVICE, ClusterSpec, Member};

/// Each operator's user is in this group, but for the one below.
pub const OPERATORS_GROUP: &str = "garboard:operators";
/// It makes the roles, so no role can grant it that right.
pub const CLUSTER_VERSION_USER: &str = "garboard:operator:cluster-version";
/// The API server, when it calls an add-on.
pub const FRONT_PROXY_USER: &str = "front-proxy-client";

/// A program on a host that needs a certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    AddOnServer,
    /// Serves only: a worker's certificate opens no other host.
    Agent,
    ApiServer,
    ApiServerToKubelet,
    /// The console, when it asks the agents for their logs.
    Console,
    ControllerManager,
    EtcdClient,
    EtcdMember,
    FrontProxy,
    KubeProxy,
    MachineConfigServer,
    /// Prometheus and Alertmanager, as servers and as clients.
    Monitoring,
    OperatorsToAgents,
    Router,
    Scheduler,
}

impl Identity {
    pub fn subject(self, cluster: &ClusterSpec, host: &Member) -> Subject {
        use Authority::{Agent, Cluster, Etcd, FrontProxy};
        let lifetime = cluster.certificate_lifetime;
        let client = |authority, name: &str| Subject::client(authority, name, lifetime);
        let server = |authority, name: &str, more_names: &[String]| {
            let own = [
                host.name.clone(),
                host.address.to_string(),
                "localhost".into(),
                "127.0.0.1".into(),
            ];
            Subject {
                server_names: [&own, more_names].concat(),
                is_client: false,
                ..client(authority, name)
            }
        };
        match self {
            Self::AddOnServer => {
                let mut names = outer_api_names(cluster);
                names.extend([ADD_ON_SERVICE.into(), cluster.add_on_service_address().to_string()]);
                server(Cluster, "add-on-server", &names)
            }
            // The way back in after every other certificate has expired.
            Self::Agent => Subject { lifetime: TEN_YEARS, ..server(Agent, "garboard-agent", &[]) },
            Self::ApiServer => server(Cluster, "kube-apiserver", &api_names(cluster)),
            Self::ApiServerToKubelet => client(Cluster, "system:kube-apiserver"),
            Self::Console => client(Agent, AgentCaller::Console.common_name()),
            Self::ControllerManager => Subject {
                is_client: true,
                ..server(Cluster, "system:kube-controller-manager", &[])
            }
            .on_loopback(),
            Self::EtcdClient => client(Etcd, "etcd-client"),
            Self::EtcdMember => Subject { is_client: true, ..server(Etcd, "etcd-member", &[]) },
            Self::FrontProxy => client(FrontProxy, FRONT_PROXY_USER),
            Self::KubeProxy => client(Cluster, "system:kube-proxy"),
            Self::MachineConfigServer => {
                server(Cluster, "machine-config-server", &[cluster.internal_api_name()])
            }
            Self::Monitoring => Subject {
                is_client: true,
                ..server(Agent, AgentCaller::Monitoring.common_name(), &[])
            },
            Self::OperatorsToAgents => client(Agent, AgentCaller::Operators.common_name()),
            Self::Router => Subject {
                server_names: vec![format!("*.{}", cluster.apps_domain())],
                ..server(Cluster, "router-default", &[])
            },
            Self::Scheduler => {
                Subject { is_client: true, ..server(Cluster, "system:kube-scheduler", &[]) }
                    .on_loopback()
            }
        }
    }
}

/// Who calls an agent, by the common name of the client's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentCaller {
    Console,
    Installer,
    Monitoring,
    Operators,
}

impl AgentCaller {
    fn common_name(self) -> &'static str {
        match self {
            Self::Console => "garboard:console",
            Self::Installer => "garboard:installer",
            Self::Monitoring => "garboard:monitoring",
            Self::Operators => "garboard:operators",
        }
    }

    /// What the installer shows to the agents.
    pub fn installer() -> Subject {
        Subject::client(Authority::Agent, Self::Installer.common_name(), TEN_YEARS)
    }

    pub fn of_certificate(der: &[u8]) -> Option<Self> {
        let name = common_name_of(der)?;
        [Self::Console, Self::Installer, Self::Monitoring, Self::Operators]
            .into_iter()
            .find(|caller| caller.common_name() == name)
    }
}

pub fn common_name_of(der: &[u8]) -> Option<String> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    Some(certificate.subject().iter_common_name().next()?.as_str().ok()?.into())
}

fn api_names(cluster: &ClusterSpec) -> Vec<String> {
    let service = ["", ".default", ".default.svc", ".default.svc.cluster.local"];
    let mut names = service.map(|suffix| format!("kubernetes{suffix}")).to_vec();
    names.extend(outer_api_names(cluster));
    names.push(cluster.api_service_address().to_string());
    names
}

fn outer_api_names(cluster: &ClusterSpec) -> Vec<String> {
    let mut names = vec![cluster.api_name(), cluster.internal_api_name()];
    names.extend(cluster.virtual_addresses().api.map(|address| address.to_string()));
    names
}
