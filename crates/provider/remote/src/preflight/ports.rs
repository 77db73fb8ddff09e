//! The ports that a cluster uses.

use garboard_config::{Capability, InstallConfig, Role};

use crate::probe::messages::Port::{self, Tcp, Udp};

pub const AGENT: u16 = 9979;

/// Who must be able to reach a port.
#[derive(Clone, Copy, PartialEq)]
pub enum Callers {
    Loopback,
    ControlPlane,
    AllHosts,
}

#[derive(Clone, Copy)]
pub struct Service {
    pub port: Port,
    pub program: &'static str,
    pub callers: Callers,
}

impl Service {
    pub fn is_called_by(&self, role: Role) -> bool {
        self.callers == Callers::AllHosts
            || (self.callers == Callers::ControlPlane && role == Role::Master)
    }
}

pub fn services(config: &InstallConfig, role: Role) -> Vec<Service> {
    use Callers::*;
    let mut services = vec![
        (Tcp(AGENT), "the agent", AllHosts),
        (Tcp(10250), "the kubelet", AllHosts),
        (Tcp(10256), "kube-proxy", AllHosts),
        (Udp(4789), "the pod network", AllHosts),
        (Tcp(7445), "the proxy to the API", Loopback),
        (Tcp(10248), "the kubelet", Loopback),
    ];
    if role == Role::Master {
        services.extend([
            (Tcp(6443), "the API server", AllHosts),
            (Tcp(6444), "the add-on server", AllHosts),
            (Tcp(6445), "the add-on server", ControlPlane),
            (Tcp(22623), "the machine-config server", AllHosts),
            (Tcp(2379), "etcd", ControlPlane),
            (Tcp(2380), "etcd", ControlPlane),
            (Tcp(10257), "the controller manager", Loopback),
            (Tcp(10259), "the scheduler", Loopback),
        ]);
    }
    if config.capabilities.contains(&Capability::Monitoring) {
        services.push((Tcp(9980), "node-exporter", ControlPlane));
        if role == Role::Master {
            services.extend([
                (Tcp(9982), "Prometheus", Loopback),
                (Tcp(9983), "Alertmanager", Loopback),
                (Tcp(9984), "Alertmanager", ControlPlane),
            ]);
        }
    }
    if role == Role::Worker || config.worker_replicas == 0 || config.masters_schedulable {
        let has_registry = config.capabilities.contains(&Capability::ImageRegistry);
        services.extend(has_registry.then_some((Tcp(9981), "the image registry", ControlPlane)));
        services.extend([(Tcp(80), "the router", AllHosts), (Tcp(443), "the router", AllHosts)]);
    }
    services
        .into_iter()
        .map(|(port, program, callers)| Service { port, program, callers })
        .collect()
}
