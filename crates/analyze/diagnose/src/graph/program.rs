//! Knows a program, a pod or an operator by its name.

use crate::graph::component::Component;
use crate::graph::speaker::Speaker;
use crate::model::area::Area;

/// What is known of a program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub area: Area,
    pub component: Component,
    pub speaker: Speaker,
}

impl Place {
    /// Little has to work for it to run, so its failure is likely its own.
    pub fn is_base(self) -> bool {
        self.component == Component::usual_for(self.area)
            && !matches!(self.component, Component::Storage | Component::Ingress)
    }

    /// It needs most of the cluster, so its failure says little.
    pub fn is_leaf(self) -> bool {
        self.component == Component::Services
    }
}

/// The first entry with a word in the name wins.
#[rustfmt::skip]
const PROGRAMS: &[(&[&str], Area, Component, Speaker)] = {
    use Component as C;
    use Speaker as S;
    &[
        (&["installer-", "revision-pruner", "-guard", "network-check", "network-metrics", "kube-rbac-proxy"],
            Area::ControlPlane, C::Services, S::Operator),
        (&["openshift-apiserver", "oauth-apiserver", "openshift-controller-manager", "route-controller"],
            Area::ControlPlane, C::Services, S::Operator),
        (&["storage-version-migrator", "packageserver", "operator-lifecycle", "metrics-server"],
            Area::ControlPlane, C::Services, S::Operator),
        (&["authentication", "oauth", "console"], Area::Ingress, C::Services, S::Operator),
        (&["add-on-server"], Area::ControlPlane, C::AddOnServer, S::Operator),
        (&["storage-provisioner"], Area::Storage, C::Services, S::StorageDriver),
        // An installer that crashes before it creates anything has met a setting that it did not expect.
        (&["'s provisioning"], Area::CloudApi, C::Cloud, S::OpenshiftInstall),
        (&["openshift-install"], Area::Config, C::Settings, S::OpenshiftInstall),
        (&["kubeadm"], Area::Config, C::Settings, S::Kubeadm),
        (&["etcd-operator"], Area::Etcd, C::Operators, S::Operator),
        (&["etcd"], Area::Etcd, C::Etcd, S::Etcd),
        (&["cloud-credential"], Area::CloudPermission, C::Operators, S::Operator),
        (&["cloud-controller", "cloud-provider", "vsphere-cpi"], Area::CloudApi, C::Cloud, S::Cloud),
        (&["machine-api", "cluster-api", "terraform-provider", "ironic", "metal3"],
            Area::CloudApi, C::Operators, S::Operator),
        (&["machine-approver"], Area::Csr, C::Operators, S::Operator),
        (&["machine-config-server"], Area::Ignition, C::Ignition, S::MachineConfig),
        (&["machine-config", "rpm-ostree", "pivot", "node-image-"],
            Area::MachineConfig, C::MachineConfig, S::MachineConfig),
        (&["apiserver-operator", "manager-operator", "scheduler-operator", "service-ca", "config-operator"],
            Area::ControlPlane, C::Operators, S::Operator),
        (&["calico-kube-controllers"], Area::PodNetwork, C::Operators, S::NetworkPlugin),
        (&["kube-apiserver"], Area::ControlPlane, C::ControlPlane, S::KubeApiserver),
        (&["kube-controller"], Area::ControlPlane, C::ControlPlane, S::KubeControllerManager),
        (&["kube-scheduler"], Area::ControlPlane, C::ControlPlane, S::KubeScheduler),
        (&["cluster-version", "cluster-policy"], Area::ControlPlane, C::ControlPlane, S::Operator),
        (&["kubelet", "hyperkube", "kubenswrapper"], Area::Kubelet, C::Kubelet, S::Kubelet),
        (&["crio", "cri-o", "containerd", "docker", "runc", "crun", "conmon"],
            Area::ContainerRuntime, C::Runtime, S::ContainerRuntime),
        (&["ignition", "coreos-installer", "afterburn"], Area::Ignition, C::Ignition, S::Ignition),
        (&["release-image"], Area::ImagePull, C::Registry, S::BootstrapScripts),
        (&["haproxy", "keepalived", "kube-vip"], Area::LoadBalancer, C::LoadBalancer, S::LoadBalancer),
        (&["networkmanager", "configure-ovs", "ovs-configuration", "nodeip", "nmstate", "dhclient"],
            Area::HostNetwork, C::HostNetwork, S::HostNetwork),
        (&["chrony", "timesyncd", "ntpd"], Area::Clock, C::Services, S::TimeSync),
        (&["coredns", "kube-dns", "dns-default", "nodelocaldns"], Area::Dns, C::ClusterDns, S::Coredns),
        (&["dns"], Area::Dns, C::ClusterDns, S::Operator),
        (&["network-operator", "tigera"], Area::PodNetwork, C::PodNetwork, S::Operator),
        (&["kube-proxy"], Area::PodNetwork, C::PodNetwork, S::KubeProxy),
        (&["ovn", "sdn", "multus", "calico", "cilium", "flannel", "weave", "canal", "kuryr", "antrea", "kube-router"],
            Area::PodNetwork, C::PodNetwork, S::NetworkPlugin),
        (&["kindnet", "aws-node", "cni", "openvswitch", "ovs-"], Area::PodNetwork, C::PodNetwork, S::NetworkPlugin),
        (&["network"], Area::PodNetwork, C::PodNetwork, S::Operator),
        (&["router", "traefik"], Area::Ingress, C::Ingress, S::Router),
        (&["ingress"], Area::Ingress, C::Ingress, S::Operator),
        (&["csi", "storage", "image-registry", "provisioner"], Area::Storage, C::Storage, S::StorageDriver),
        (&["webhook", "admission"], Area::Admission, C::Operators, S::Operator),
    ]
};

const SET_UP_PROGRAMS: &[&str] = &[
    "ignition",
    "coreos-installer",
    "release-image",
    "node-image-",
    "pivot",
    "rpm-ostree",
    "machine-config-daemon",
    "configure-ovs",
    "nodeip",
    "nmstate",
];

/// Text in a message or a stack that gives away who wrote it.
const FINGERPRINTS: &[(&str, &str)] = &[
    ("cmd/kubelet", "kubelet"),
    ("pkg/kubelet", "kubelet"),
    (" kubelet.go:", "kubelet"),
    ("run Kubelet", "kubelet"),
    ("run kubelet", "kubelet"),
    ("cmd/kube-apiserver", "kube-apiserver"),
    ("cmd/kube-controller-manager", "kube-controller-manager"),
    ("cmd/kube-scheduler", "kube-scheduler"),
    ("cmd/kube-proxy", "kube-proxy"),
    (" daemon.go:", "machine-config-daemon"),
    (" update.go:", "machine-config-daemon"),
    (" rpm-ostree.go:", "machine-config-daemon"),
    (" firstboot_complete_machineconfig.go:", "machine-config-daemon"),
    (" actuator.go:", "machine-api"),
    (" csr_check.go:", "machine-approver"),
    (" subnets.go:", "sdn"),
    ("felix/", "calico"),
    ("etcdmain", "etcd"),
    ("etcdserver/", "etcd"),
    ("go.etcd.io/bbolt", "etcd"),
    ("go.etcd.io/raft", "etcd"),
    ("ovn-kubernetes", "ovn-kubernetes"),
    ("openshift/sdn", "sdn"),
    (" ovnkube.go:", "ovn-kubernetes"),
    ("projectcalico", "calico"),
    ("cilium/cilium", "cilium"),
    ("flannel", "flannel"),
    ("containernetworking", "cni"),
    (" plugin/errors:", "coredns"),
    ("terraform-provider", "terraform-provider"),
    ("installer/pkg/terraform", "openshift-install's provisioning"),
    ("installer/pkg/infrastructure", "openshift-install's provisioning"),
    ("installer/pkg/quota", "openshift-install's provisioning"),
    ("installer/pkg/asset/quota", "openshift-install's provisioning"),
    ("installer/pkg/asset/cluster", "openshift-install's provisioning"),
    ("installer/pkg/types", "openshift-install"),
    ("installer/pkg/validate", "openshift-install"),
    ("installer/pkg/asset", "openshift-install"),
    ("cmd/kubeadm", "kubeadm"),
];

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub place: Option<Place>,
}

impl Program {
    /// `name` is a unit, an operator, or a pod with or without `namespace/`.
    pub fn named(name: &str) -> Self {
        let lower = name.to_ascii_lowercase();
        let look_up = |text: &str| {
            PROGRAMS.iter().find(|(words, ..)| words.iter().any(|word| text.contains(word)))
        };
        let (namespace, pod) = lower.rsplit_once('/').unwrap_or(("", &lower));
        // A static pod's name ends with its node's, which may hold any word.
        let has_exact_name = |program: &&str| {
            pod.starts_with(program) && !pod.contains("-operator") && !pod.contains("-guard")
        };
        let exact = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"]
            .into_iter()
            .find(has_exact_name);
        let entry = look_up(exact.unwrap_or(pod)).or_else(|| look_up(namespace));
        let is_wrapper = matches!(pod, "hyperkube" | "kubenswrapper" | "kubelet.sh");
        let place = entry.map(|&(_, area, component, speaker)| Place { area, component, speaker });
        Self { name: if is_wrapper { "kubelet" } else { name }.to_owned(), place }
    }

    /// The speaker of a line: its unit if that is a known one, else whoever `text` gives away.
    pub fn speaking(unit: Option<&str>, text: &str) -> Option<Self> {
        let named = unit.map(Self::named);
        if named.as_ref().is_some_and(|program| program.place.is_some()) {
            return named;
        }
        let found = FINGERPRINTS
            .iter()
            .filter_map(|(print, name)| Some((text.find(print)?, *name)))
            .min_by_key(|(at, _)| *at);
        // Go names each frame of a stack by its repository.
        let repositories = text
            .match_indices("github.com/")
            .filter_map(|(at, _)| Some((at, text[at..].split('/').nth(2)?)));
        let repository = repositories
            .take(20)
            .find(|(_, name)| !name.contains(' ') && Self::named(name).place.is_some());
        found
            .into_iter()
            .chain(repository)
            .min_by_key(|(at, _)| *at)
            .map(|(_, name)| Self::named(name))
            .or(named)
    }

    pub fn is_leaf(&self) -> bool {
        self.place.is_some_and(Place::is_leaf)
    }

    /// It runs once to set a host up. Unlike a daemon, it does not log errors that it copes with.
    pub fn stops_at_an_error(&self) -> bool {
        SET_UP_PROGRAMS.iter().any(|program| self.name.contains(program))
    }
}

/// A pod's name without its generated parts, so that replicas count as one.
pub fn workload_of(pod: &str) -> String {
    let is_generated = |part: &str| {
        part.bytes().any(|byte| byte.is_ascii_digit()) && part.len() != 3
            || part.len() == 5 && !part.contains(['a', 'e', 'i', 'o', 'u'])
    };
    let (namespace, name) = pod.split_at(pod.rfind('/').map_or(0, |slash| slash + 1));
    let parts =
        name.split('-').enumerate().take_while(|(index, part)| *index == 0 || !is_generated(part));
    format!(
        "{namespace}{}",
        parts.map(|(_, part)| part).collect::<Vec<_>>().join("-").trim_end_matches("-ip")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_placed() {
        for (name, component) in [
            ("kube-system/kube-apiserver-etcd-1", Some(Component::ControlPlane)),
            ("openshift-apiserver/apiserver-x7k2p", Some(Component::Services)),
            ("coredns-5d78c9869d-b2x4z", Some(Component::ClusterDns)),
            ("calico-node-x7k2p", Some(Component::PodNetwork)),
            ("calico-kube-controllers-x7k2p", Some(Component::Operators)),
            ("shop/cart-x7k2p", None),
        ] {
            assert_eq!(
                Program::named(name).place.map(|place| place.component),
                component,
                "{name}"
            );
        }
    }

    #[test]
    fn replicas_share_a_name() {
        assert_eq!(workload_of("kube-system/coredns-5d78c9869d-bxxzz"), "kube-system/coredns");
        assert_eq!(workload_of("kube-proxy-bxxzz"), "kube-proxy");
    }
}
