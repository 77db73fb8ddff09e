//! Names that the release's manifests, the operators and the installer must agree on.

pub const CLUSTER_VERSION: &str = "version";
/// In `kube-system`. As in OpenShift, `status: complete` ends the bootstrap.
pub const BOOTSTRAP_CONFIG_MAP: &str = "bootstrap";

pub const VERSION_NAMESPACE: &str = "openshift-cluster-version";
pub const ADD_ON_NAMESPACE: &str = "openshift-add-on-server";
pub const ADD_ON_SERVICE: &str = "add-on-server";
pub const DNS_NAMESPACE: &str = "openshift-dns";
pub const INGRESS_NAMESPACE: &str = "openshift-ingress";
pub const NETWORK_NAMESPACE: &str = "openshift-network-diagnostics";
pub const MONITORING_NAMESPACE: &str = "openshift-monitoring";

/// In the monitoring namespace. Its key of the same name has the [`Alert`](crate::Alert)s as JSON.
pub const ALERTS_CONFIG_MAP: &str = "alerts";
/// On a LoadBalancer Service: JSON that gives, for each of its ports, the one on the user's machine.
pub const LOOPBACK_PORTS: &str = "garboard.io/loopback-ports";
/// On a pod that a drain leaves where it is.
pub const STAYS_ON_DRAIN: &str = "garboard.io/stays-on-drain";
