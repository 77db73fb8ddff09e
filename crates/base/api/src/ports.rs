//! The ports that a cluster's programs listen on.

/// Where the API servers and the operators call the add-on server.
pub const ADD_ONS: u16 = 6445;
pub const AGENT: u16 = 9979;
pub const ALERTMANAGER: u16 = 9983;
pub const ALERTMANAGER_PEER: u16 = 9984;
pub const API: u16 = 6443;
/// On each node's loopback: a proxy to all API servers, for clusters with no load balancer.
pub const API_PROXY: u16 = 7445;
pub const CONTROLLER_MANAGER: u16 = 10257;
/// Only on a node whose name server is on its loopback.
pub const DNS_RELAY: u16 = 9953;
pub const ETCD_CLIENT: u16 = 2379;
pub const ETCD_PEER: u16 = 2380;
pub const HTTP: u16 = 80;
pub const HTTPS: u16 = 443;
pub const IMAGE_REGISTRY: u16 = 9981;
pub const KUBELET: u16 = 10250;
pub const KUBELET_HEALTH: u16 = 10248;
pub const KUBE_PROXY_HEALTH: u16 = 10256;
/// Where people call the add-on server: sign-in, the API, the registry and metrics.
pub const LOGIN: u16 = 6444;
pub const MACHINE_CONFIG_SERVER: u16 = 22623;
pub const NODE_EXPORTER: u16 = 9980;
pub const PROMETHEUS: u16 = 9982;
pub const SCHEDULER: u16 = 10259;
pub const SSH: u16 = 22;
pub const VXLAN: u16 = 4789;
