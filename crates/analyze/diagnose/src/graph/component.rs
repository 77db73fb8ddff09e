//! The parts of a cluster, as the graphs name them.

use serde::Deserialize;

use crate::model::area::Area;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Component {
    Settings,
    Cloud,
    Clock,
    /// A host's processors, memory, disks and kernel.
    Host,
    Proxy,
    HostNetwork,
    /// The names that hosts look up.
    Dns,
    Certificates,
    LoadBalancer,
    Ignition,
    Registry,
    Runtime,
    Kubelet,
    Etcd,
    Admission,
    ControlPlane,
    /// A kubelet's way into the cluster.
    NodeJoin,
    MachineConfig,
    PodNetwork,
    ClusterDns,
    Storage,
    Scheduling,
    /// The controllers that run as ordinary pods.
    Operators,
    Ingress,
    /// Garboard's process for what must work while pods do not.
    AddOnServer,
    Authentication,
    Projects,
    Routes,
    ServiceCa,
    /// The cluster's own.
    ImageRegistry,
    Monitoring,
    VirtualAddresses,
    /// Garboard's own, which needs no pod.
    Console,
    /// What needs most of the cluster, such as the console.
    Services,
}

impl Component {
    /// Where a fault of this area lies, unless its rule or its program says otherwise.
    pub fn usual_for(area: Area) -> Self {
        match area {
            Area::Config => Self::Settings,
            Area::CloudPermission | Area::CloudQuota | Area::CloudApi => Self::Cloud,
            Area::Clock => Self::Clock,
            Area::HostResources => Self::Host,
            Area::Proxy => Self::Proxy,
            Area::HostNetwork => Self::HostNetwork,
            Area::Dns => Self::Dns,
            Area::Certificate => Self::Certificates,
            Area::LoadBalancer => Self::LoadBalancer,
            Area::Ignition => Self::Ignition,
            Area::ImagePull => Self::Registry,
            Area::ContainerRuntime => Self::Runtime,
            Area::Kubelet => Self::Kubelet,
            Area::Etcd => Self::Etcd,
            Area::Admission => Self::Admission,
            Area::ControlPlane => Self::ControlPlane,
            Area::Csr => Self::NodeJoin,
            Area::MachineConfig => Self::MachineConfig,
            Area::PodNetwork => Self::PodNetwork,
            Area::Storage => Self::Storage,
            Area::Scheduling => Self::Scheduling,
            Area::Ingress => Self::Ingress,
        }
    }

    /// Whether each host has its own, which another host's cannot break.
    pub fn is_per_host(self) -> bool {
        matches!(self, Self::Host | Self::Runtime | Self::Kubelet)
    }
}
