//! From an annotation and a definition to the plugins' input, and from their result to the status.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::path::Path;

use garboard_secondary_network::{
    Attachment, Interface, Kind, Refusal, Reserved, Selection, selections,
};
use serde_json::{Value, json};

fn select(text: &str) -> Result<Vec<Selection>, Refusal> {
    selections("shop", &BTreeMap::from([("k8s.v1.cni.cncf.io/networks".into(), text.into())]))
}

fn reserved() -> Reserved {
    Reserved {
        cluster_network: "10.128.0.0/14".parse().unwrap(),
        service_network: "172.30.0.0/16".parse().unwrap(),
        hosts: vec!["10.0.0.10".parse().unwrap()],
        overlay_port: 4789,
    }
}

fn plan(annotation: &str, config: &Value) -> Result<Attachment, Refusal> {
    let selection = &select(annotation).unwrap()[0];
    Attachment::plan(selection, &config.to_string(), &reserved(), Path::new("/leases"))
}

/// A valid definition, with these fields in the place of its own.
fn bridge(fields: Value) -> Value {
    let mut config = json!({"cniVersion": "0.3.1", "type": "bridge",
        "ipam": {"type": "host-local", "subnet": "192.168.5.0/24"}});
    config.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    config
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Refusal>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{words:?} is not in {message:?}");
}

#[test]
fn both_forms_of_the_annotation_mean_the_same() {
    let short = select(" a, default/b @ side ,shop/a").unwrap();
    let long = r#"[{"name": "a", "namespace": ""},
        {"name": "b", "namespace": "default", "interface": "side"}, {"name": "a"}]"#;
    assert_eq!(short, select(long).unwrap());
    let found: Vec<_> =
        short.iter().map(|it| format!("{}@{}", it.network(), it.interface)).collect();
    assert_eq!(found, ["shop/a@net1", "default/b@side", "shop/a@net3"]);
}

#[test]
fn a_pod_may_ask_for_nothing() {
    assert_eq!(selections("shop", &BTreeMap::new()), Ok(Vec::new()));
    assert_eq!(select(" "), Ok(Vec::new()));
    assert_eq!(select("[]"), Ok(Vec::new()));
}

#[test]
fn an_annotation_that_cannot_be_honoured_is_refused_by_name() {
    for (text, words) in [
        ("bank/vault", "a pod in shop cannot use bank/vault"),
        (r#"[{"name": "vault", "namespace": "bank"}]"#, "cannot use bank/vault"),
        (r#"[{"name": "../../bank/vault"}]"#, "not a valid name of a network"),
        ("shop/a/b", r#""a/b" is not a valid name"#),
        ("a,,b", r#""" is not a valid name"#),
        ("a@eth0", "eth0 is taken"),
        ("a@net2,b", "net2 is taken"),
        ("a@sixteen-letters-", "not a valid name of an interface"),
        ("a@x;y", "not a valid name of an interface"),
        (r#"{"name": "a"}"#, "cannot be read"),
        (r#"[{"name": "a", "default-route": ["192.168.5.1"]}]"#, "`default-route`"),
        (r#"[{"name": "a", "cni-args": {}}]"#, "`cni-args`"),
        (r#"[{"name": "a", "ips": ["2001:db8::5/64"]}]"#, "not a valid IPv4 address"),
        (r#"[{"name": "a", "mac": "02:00:00:00:00"}]"#, "not a valid MAC address"),
        (&["a"; 17].join(","), "at most 16"),
    ] {
        assert_refused(select(text), words);
    }
    let replaced = BTreeMap::from([("v1.multus-cni.io/default-network".into(), "a".into())]);
    assert_refused(selections("shop", &replaced), "default-network is not supported");
}

#[test]
fn each_plugin_gets_the_name_and_only_the_requests_that_it_declares() {
    let config = json!({"cniVersion": "1.0.0", "plugins": [
        {"type": "macvlan", "capabilities": {"ips": true, "mac": false}, "ipam": {"type": "static"}},
        {"type": "tuning", "capabilities": {"mac": true}},
    ]});
    let asked = r#"[{"name": "lan", "ips": ["10.0.0.77/24"], "mac": "02-AB-00-00-00-01"}]"#;
    let attachment = plan(asked, &config).unwrap();
    let [first, second] = &attachment.plugins[..] else { panic!("{attachment:?}") };
    assert_eq!(first.config["runtimeConfig"], json!({"ips": ["10.0.0.77/24"]}));
    assert_eq!(second.config["runtimeConfig"], json!({"mac": "02:ab:00:00:00:01"}));
    assert_eq!(second.config["name"], "lan");
    assert_eq!(second.config["cniVersion"], "1.0.0");
    assert_eq!((attachment.ipam.kind, &attachment.ipam.config), (Kind::Static, &first.config));
}

#[test]
fn leases_are_kept_where_the_node_says_under_the_configs_own_name() {
    let attachment = plan("a", &bridge(json!({"name": "shared"}))).unwrap();
    let config = &attachment.plugins[0].config;
    assert_eq!(
        (&config["name"], &config["ipam"]["dataDir"]),
        (&json!("shared"), &json!("/leases"))
    );
}

#[test]
fn a_definition_names_no_other_program_no_file_and_none_of_the_clusters_addresses() {
    let ranges = |subnet| json!({"ipam": {"type": "host-local", "ranges": [[{"subnet": subnet}]]}});
    let host = json!({"ipam": {"type": "static", "addresses": [{"address": "10.0.0.10/24"}]}});
    let open_gateway =
        json!({"isGateway": true, "capabilities": {"ips": true}, "ipam": {"type": "static"}});
    for (fields, words) in [
        (json!({"type": "../bin/runc"}), r#"type "../bin/runc" is not supported"#),
        (json!({"type": "tuning"}), "only bridge, macvlan"),
        (json!({"ipam": {"type": "whereabouts"}}), r#"ipam type "whereabouts""#),
        (json!({"ipam": {}}), "only host-local, static"),
        (json!({"IPAM": {"type": "ptp"}}), r#""IPAM" of bridge"#),
        (json!({"ipam": {"type": "host-local", "dataDir": "/etc"}}), r#""dataDir" of host-local"#),
        (json!({"runtimeConfig": 1}), r#""runtimeConfig" of bridge"#),
        (json!({"name": "../x"}), "not a valid name"),
        (json!({"cniVersion": "0.2.0"}), r#"cniVersion "0.2.0""#),
        (json!({"capabilities": {"portMappings": true}}), r#"capability "portMappings""#),
        (json!({"plugins": [bridge(json!({}))]}), "of a list of plugins"),
        (ranges("10.0.0.0/8"), "overlaps the cluster's own 10.128.0.0/14"),
        (ranges("172.30.4.0/24"), "overlaps the cluster's own 172.30.0.0/16"),
        (ranges("2001:db8::/64"), "not a valid IPv4 address"),
        (host, "one of the cluster's hosts"),
        (open_gateway, "address its node"),
    ] {
        assert_refused(plan("a", &bridge(fields)), words);
    }
    for config in [json!([]), json!("bridge"), json!({"plugins": []}), json!({"plugins": [1]})] {
        assert_refused(plan("a", &config), "plugin type null");
    }
}

#[test]
fn a_pod_chooses_an_address_only_where_the_definition_lets_it() {
    let asking = |address: &str| json!([{"name": "a", "ips": [address]}]).to_string();
    assert_refused(plan(&asking("192.168.5.9"), &bridge(json!({}))), r#"asks for "ips""#);
    let open = bridge(json!({"capabilities": {"ips": true}}));
    assert!(plan(&asking("192.168.5.9"), &open).is_ok());
    assert_refused(plan(&asking("10.128.2.9/24"), &open), "overlaps");
    assert_refused(plan(&asking("10.0.0.10/24"), &open), "one of the cluster's hosts");
}

#[test]
fn the_status_tells_of_the_pods_own_end_which_must_be_what_it_asked_for() {
    let result = json!({
        "interfaces": [
            {"name": "net1", "mac": "02:00:00:00:00:01"},
            {"name": "net1", "mac": "02:00:00:00:00:02", "sandbox": "/run/netns/cni-1"},
        ],
        "ips": [{"interface": 1, "address": "192.168.5.9/24"}],
    });
    let interface = Interface::of(&result, "net1").unwrap();
    assert_eq!(
        json!(interface.secondary_status("shop/a")),
        json!({"name": "shop/a", "interface": "net1", "ips": ["192.168.5.9"],
            "mac": "02:00:00:00:00:02", "default": false})
    );
    let check = |asked: Value| interface.check(&select(&asked.to_string())?[0], &reserved());
    assert_eq!(check(json!([{"name": "a", "ips": ["192.168.5.9"]}])), Ok(()));
    assert_refused(check(json!([{"name": "a", "ips": ["192.168.5.8"]}])), "address 192.168.5.8");
    assert_refused(check(json!([{"name": "a", "mac": "02:00:00:00:00:01"}])), "MAC address");
    assert_refused(Interface::of(&result, "net2"), "the interface net2");
}

#[test]
fn no_route_takes_the_pod_networks_traffic() {
    let check = |destination: &str| {
        let result = json!({
            "interfaces": [{"name": "net1", "mac": "02:00:00:00:00:02", "sandbox": "/run/netns/cni-1"}],
            "ips": [{"address": "192.168.5.9/24"}],
            "routes": [{"dst": destination}],
        });
        Interface::of(&result, "net1")?.check(&select("a")?[0], &reserved())
    };
    assert_eq!(check("10.0.0.0/16"), Ok(()));
    assert_refused(check("0.0.0.0/0"), "its route to 0.0.0.0/0");
    assert_refused(check("169.254.169.254/32"), "traffic for 169.254.0.0/16");
}
