//! Adds the user's settings to Garboard's own.

use std::collections::BTreeMap;

use garboard_api::Layout;
use garboard_config::{ComponentSettings, ExtraFlags, FlagValue, overlay_kubelet_settings};
use serde_json::{Value, json};

use garboard_supervisor::Unit;

/// A program appends to a list that it is given twice, so Garboard's own flag must go.
pub fn flags(mut unit: Unit, layout: &Layout, flags: &ExtraFlags) -> Unit {
    for (name, value) in flags {
        unit.args.retain(|arg| !arg.starts_with(&format!("--{name}=")));
        unit = match value {
            FlagValue::Text(text) => unit.flag(name, text),
            FlagValue::File(content) => {
                let path = layout.config(&format!("extra/{}/{name}", unit.name));
                unit.file_flag(name, path, &content.0)
            }
        };
    }
    unit
}

pub fn gates_flag(unit: Unit, gates: &BTreeMap<String, bool>) -> Unit {
    let list: Vec<_> = gates.iter().map(|(name, is_on)| format!("{name}={is_on}")).collect();
    if list.is_empty() { unit } else { unit.flag("feature-gates", list.join(",")) }
}

pub fn feature_gates(config: &mut Value, settings: &ComponentSettings) {
    if !settings.feature_gates.is_empty() {
        config["featureGates"] = json!(settings.feature_gates);
    }
}

pub fn kubelet_config(config: &mut Value, settings: &ComponentSettings) {
    feature_gates(config, settings);
    if let Value::Object(own) = config {
        overlay_kubelet_settings(own, &settings.kubelet);
    }
    // Otherwise one threshold that is given turns the others off.
    if settings.kubelet.contains_key("evictionHard") {
        let defaults = [
            ("memory.available", "100Mi"),
            ("nodefs.available", "10%"),
            ("nodefs.inodesFree", "5%"),
            ("imagefs.available", "15%"),
            ("imagefs.inodesFree", "5%"),
        ];
        for (signal, threshold) in defaults {
            if config["evictionHard"][signal].is_null() {
                config["evictionHard"][signal] = threshold.into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use garboard_config::Secret;

    use super::*;

    #[test]
    fn a_flag_replaces_only_its_namesake_and_a_file_gets_a_path() {
        let own = Unit::new("etcd", 0, "etcd".into()).flag("v", 1).flag("vmodule", "a=2");
        let given =
            [("v", FlagValue::Text("4".into())), ("policy", FlagValue::File(Secret("p".into())))];
        let unit =
            flags(own, &Layout::standard(), &given.map(|(name, it)| (name.into(), it)).into());
        let path = "/var/lib/garboard/config/extra/etcd/policy";
        assert_eq!(unit.args, ["--vmodule=a=2", &format!("--policy={path}"), "--v=4"]);
        assert_eq!(unit.files, [(path.into(), "p".into())]);
    }

    #[test]
    fn a_part_of_a_map_keeps_the_rest() {
        let mut config = json!({"systemReserved": {"cpu": "60m", "pid": "1000"}});
        let kubelet =
            json!({"systemReserved": {"cpu": "1"}, "evictionHard": {"memory.available": "1Gi"}});
        kubelet_config(&mut config, &serde_json::from_value(json!({"kubelet": kubelet})).unwrap());
        assert_eq!(config["systemReserved"], json!({"cpu": "1", "pid": "1000"}));
        assert_eq!(config["evictionHard"]["memory.available"], "1Gi");
        assert_eq!(config["evictionHard"]["nodefs.available"], "10%");
    }
}
