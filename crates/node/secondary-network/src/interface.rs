//! What the plugins made, and how the pod's status annotation tells it.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::refusal::Refusal;
use crate::reserved::Reserved;
use crate::selection::{Mac, Selection};

pub const STATUS_ANNOTATION: &str = "k8s.v1.cni.cncf.io/network-status";

#[derive(Debug, PartialEq)]
pub struct Interface {
    pub name: String,
    pub mac: Mac,
    pub addresses: Vec<Ipv4Net>,
    /// What it reaches through gateways.
    pub routes: Vec<Ipv4Net>,
}

/// An element of the status annotation.
#[derive(Debug, Serialize)]
pub struct Status {
    name: String,
    interface: String,
    ips: Vec<Ipv4Addr>,
    mac: Mac,
    default: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CniResult {
    interfaces: Vec<Link>,
    ips: Vec<Address>,
    routes: Vec<Route>,
}

#[derive(Deserialize)]
struct Link {
    name: String,
    mac: Option<Mac>,
    /// Nothing for a link of the node's.
    sandbox: Option<String>,
}

#[derive(Deserialize)]
struct Address {
    address: Ipv4Net,
}

#[derive(Deserialize)]
struct Route {
    dst: Ipv4Net,
}

impl Interface {
    /// The pod's interface `name`, from the result of the last plugin that made it.
    pub fn of(result: &Value, name: &str) -> Result<Self, Refusal> {
        let result = CniResult::deserialize(result).map_err(|why| Refusal::Unreadable {
            what: "the plugins' result, which must be IPv4 only,",
            why: why.to_string(),
        })?;
        let mut links = result.interfaces.into_iter();
        let link = links.find(|link| link.sandbox.is_some() && link.name == name);
        let mac = link.and_then(|link| link.mac);
        let mac = mac.ok_or_else(|| Refusal::NotGiven(format!("the interface {name}")))?;
        if result.ips.is_empty() {
            return Err(Refusal::NotGiven("an address".into()));
        }
        Ok(Self {
            name: name.into(),
            mac,
            addresses: result.ips.iter().map(|ip| ip.address).collect(),
            routes: result.routes.iter().map(|route| route.dst).collect(),
        })
    }

    /// A plugin may ignore what it is asked for, and the standard then wants a failure.
    pub fn check(&self, selection: &Selection, reserved: &Reserved) -> Result<(), Refusal> {
        let is_given = |asked: &Ipv4Net| self.addresses.iter().any(|it| it.addr() == asked.addr());
        if let Some(missing) = selection.ips.iter().find(|asked| !is_given(asked)) {
            return Err(Refusal::NotGiven(format!("the address {}", missing.addr())));
        }
        if let Some(missing) = selection.mac.as_ref().filter(|asked| **asked != self.mac) {
            return Err(Refusal::NotGiven(format!("the MAC address {missing}")));
        }
        self.routes.iter().try_for_each(|route| reserved.check_route(*route))?;
        self.addresses.iter().try_for_each(|address| reserved.check(*address))
    }

    pub fn secondary_status(&self, network: &str) -> Status {
        Status {
            name: network.into(),
            interface: self.name.clone(),
            ips: self.addresses.iter().map(Ipv4Net::addr).collect(),
            mac: self.mac.clone(),
            default: false,
        }
    }

    pub fn default_status(&self, network: &str) -> Status {
        Status { default: true, ..self.secondary_status(network) }
    }
}
