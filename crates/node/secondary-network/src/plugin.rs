//! The plugins that a definition may name, and their fields. They run as root on the node, so what
//! is not listed is refused: other programs, and fields that name the node's files.

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::refusal::Refusal;
use crate::selection::address;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Bridge,
    Macvlan,
    Tuning,
    HostLocal,
    Static,
}

/// Where in a definition a plugin stands.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    First,
    Later,
    Ipam,
}

impl Kind {
    pub fn program(self) -> &'static str {
        match self {
            Self::Bridge => "bridge",
            Self::Macvlan => "macvlan",
            Self::Tuning => "tuning",
            Self::HostLocal => "host-local",
            Self::Static => "static",
        }
    }

    #[rustfmt::skip]
    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Bridge => &[
                "bridge", "hairpinMode", "ipMasq", "ipam", "isGateway", "macspoofchk", "mtu",
                "preserveDefaultVlan", "promiscMode", "vlan",
            ],
            Self::Macvlan => &["ipam", "master", "mode", "mtu"],
            Self::Tuning => &["allmulti", "mtu", "promisc", "sysctl"],
            Self::HostLocal => &["gateway", "rangeEnd", "rangeStart", "ranges", "routes", "subnet"],
            Self::Static => &["addresses", "routes"],
        }
    }

    fn of(config: &Value, place: Place) -> Result<Self, Refusal> {
        let (what, supported): (_, &[_]) = match place {
            Place::First => ("the plugin type", &["bridge", "macvlan"]),
            Place::Later => ("the plugin type", &["tuning"]),
            Place::Ipam => ("the ipam type", &["host-local", "static"]),
        };
        let found = &config["type"];
        let kind = Self::deserialize(found).ok().filter(|kind| supported.contains(&kind.program()));
        kind.ok_or_else(|| Refusal::Unsupported { what, found: found.to_string(), supported })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plugin {
    pub kind: Kind,
    /// Its standard input, but for the result of the plugin before it.
    pub config: Map<String, Value>,
}

impl Plugin {
    pub(crate) fn read(config: &Value, place: Place) -> Result<Self, Refusal> {
        let kind = Kind::of(config, place)?;
        let common: &[_] = match place {
            Place::First | Place::Later => &["capabilities", "cniVersion", "name", "type"],
            Place::Ipam => &["type"],
        };
        let config = config.as_object().cloned().unwrap_or_default();
        // Go reads keys in any case, so a list of forbidden ones would not do.
        let is_known = |field: &str| common.contains(&field) || kind.fields().contains(&field);
        if let Some(field) = config.keys().find(|field| !is_known(field)) {
            return Err(Refusal::Field { plugin: kind.program().into(), field: field.clone() });
        }
        let plugin = Self { kind, config };
        let supported: &[_] = &["ips", "mac"];
        if let Some(other) = plugin.capabilities().find(|name| !supported.contains(name)) {
            let found = format!("{other:?}");
            return Err(Refusal::Unsupported { what: "the capability", found, supported });
        }
        Ok(plugin)
    }

    pub(crate) fn field(&self, name: &str) -> &Value {
        self.config.get(name).unwrap_or(&Value::Null)
    }

    /// What it lets a pod choose.
    pub(crate) fn capabilities(&self) -> impl Iterator<Item = &str> {
        let listed = self.field("capabilities").as_object().into_iter().flatten();
        listed.filter(|(_, is_on)| **is_on == true).map(|(name, _)| name.as_str())
    }

    /// Those from which an IPAM plugin would give addresses.
    pub(crate) fn subnets(&self) -> Result<Vec<Ipv4Net>, Refusal> {
        fn list(value: &Value) -> impl Iterator<Item = &Value> {
            value.as_array().into_iter().flatten()
        }
        let ranges = list(self.field("ranges")).flat_map(list).map(|range| &range["subnet"]);
        let fixed = list(self.field("addresses")).map(|entry| &entry["address"]);
        let all = self.config.get("subnet").into_iter().chain(ranges).chain(fixed);
        all.map(|text| address(text.as_str().unwrap_or_default())).collect()
    }
}
