//! One interface to be made: a selection, joined with its definition.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::plugin::{Kind, Place, Plugin};
use crate::refusal::Refusal;
use crate::reserved::Reserved;
use crate::selection::{Selection, checked_name};

/// Older results name no interface.
const CNI_VERSIONS: &[&str] = &["0.3.0", "0.3.1", "0.4.0", "1.0.0"];
const LIST_FIELDS: [&str; 3] = ["cniVersion", "name", "plugins"];

/// It holds all that is needed to undo it, so that needs no API.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// `namespace/name`.
    pub network: String,
    pub interface: String,
    pub plugins: Vec<Plugin>,
    /// The first plugin calls it. It is here to free the address where that one no longer can.
    pub ipam: Plugin,
}

impl Attachment {
    /// `config` is the definition's `spec.config`, and `leases` where `host-local` keeps its files.
    pub fn plan(
        selection: &Selection,
        config: &str,
        reserved: &Reserved,
        leases: &Path,
    ) -> Result<Self, Refusal> {
        let config: Value = serde_json::from_str(config)
            .map_err(|why| Refusal::Unreadable { what: "spec.config", why: why.to_string() })?;
        let (mut first, later) = plugins(&config)?;
        let mut ipam = Plugin::read(first.field("ipam"), Place::Ipam)?;
        // Before any plugin runs, since they announce addresses and put gateways on the node.
        for subnet in ipam.subnets()?.iter().chain(&selection.ips) {
            reserved.check(*subnet)?;
        }
        if ipam.kind == Kind::Static
            && first.field("isGateway") == true
            && first.capabilities().any(|name| name == "ips")
        {
            return Err(Refusal::PodAddressesNode);
        }
        if ipam.kind == Kind::HostLocal {
            ipam.config.insert("dataDir".into(), leases.to_string_lossy().into());
        }
        first.config.insert("ipam".into(), ipam.config.into());

        let mut plugins = [vec![first], later].concat();
        let identity = identity(&config, selection)?;
        for plugin in &mut plugins {
            plugin.config.extend(identity.clone());
        }
        if !selection.ips.is_empty() {
            pass_request(&mut plugins, "ips", json!(selection.ips))?;
        }
        if let Some(mac) = &selection.mac {
            pass_request(&mut plugins, "mac", json!(mac))?;
        }
        let ipam = Plugin { kind: ipam.kind, config: plugins[0].config.clone() };
        Ok(Self {
            network: selection.network(),
            interface: selection.interface.clone(),
            plugins,
            ipam,
        })
    }
}

/// A definition is one plugin's configuration, or a list of them.
fn plugins(config: &Value) -> Result<(Plugin, Vec<Plugin>), Refusal> {
    let Some([first, later @ ..]) = config["plugins"].as_array().map(Vec::as_slice) else {
        return Ok((Plugin::read(config, Place::First)?, Vec::new()));
    };
    let mut fields = config.as_object().into_iter().flat_map(Map::keys);
    if let Some(field) = fields.find(|field| !LIST_FIELDS.contains(&field.as_str())) {
        return Err(Refusal::Field { plugin: "a list of plugins".into(), field: field.clone() });
    }
    let later = later.iter().map(|config| Plugin::read(config, Place::Later));
    Ok((Plugin::read(first, Place::First)?, later.collect::<Result<_, _>>()?))
}

/// The fields that every plugin of a list is given.
fn identity(config: &Value, selection: &Selection) -> Result<Map<String, Value>, Refusal> {
    let version = &config["cniVersion"];
    if !CNI_VERSIONS.iter().any(|known| version == known) {
        let found = version.to_string();
        return Err(Refusal::Unsupported { what: "cniVersion", found, supported: CNI_VERSIONS });
    }
    let name = config["name"].as_str().filter(|name| !name.is_empty()).unwrap_or(&selection.name);
    let name = checked_name("name of a network", name.into(), 253, "-._")?;
    Ok(Map::from_iter([("cniVersion".into(), version.clone()), ("name".into(), name.into())]))
}

fn pass_request(plugins: &mut [Plugin], name: &'static str, value: Value) -> Result<(), Refusal> {
    let mut is_heard = false;
    for plugin in plugins.iter_mut().filter(|plugin| plugin.capabilities().any(|it| it == name)) {
        plugin.config.entry("runtimeConfig").or_insert(json!({}))[name] = value.clone();
        is_heard = true;
    }
    if is_heard { Ok(()) } else { Err(Refusal::NoCapability(name)) }
}
