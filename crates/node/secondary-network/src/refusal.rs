//! Why a pod does not get what it asks for. Its events show these words.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the annotation {0} is not supported")]
    Annotation(&'static str),
    #[error("{what} cannot be read: {why}")]
    Unreadable { what: &'static str, why: String },
    #[error("the text {value:?} is not a valid {what}")]
    Invalid { what: &'static str, value: String },
    #[error("a pod can have at most {0} secondary networks")]
    TooMany(usize),
    #[error("the interface name {0} is taken")]
    InterfaceTaken(String),
    #[error("namespace isolation: a pod in {pod} cannot use {network}, of another namespace")]
    OtherNamespace { pod: String, network: String },
    #[error("{what} {found} is not supported here, only {}", .supported.join(", "))]
    Unsupported { what: &'static str, found: String, supported: &'static [&'static str] },
    #[error("the field {field:?} of {plugin} is not supported")]
    Field { plugin: String, field: String },
    #[error("the pod asks for {0:?}, which no plugin of the definition has among its capabilities")]
    NoCapability(&'static str),
    #[error("with isGateway and static, the capability \"ips\" would let a pod address its node")]
    PodAddressesNode,
    #[error("{subnet} overlaps the cluster's own {reserved}")]
    Overlap { subnet: Ipv4Net, reserved: Ipv4Net },
    #[error("its route to {route} would take the pod's traffic for {reserved}")]
    Route { route: Ipv4Net, reserved: Ipv4Net },
    #[error("{0} is the address of one of the cluster's hosts")]
    HostAddress(Ipv4Addr),
    #[error("the plugins did not give the pod {0}")]
    NotGiven(String),
}
