//! Roots, paths and chains follow what needs what, and the length of a log decides nothing.

use garboard_diagnose::Area;

use crate::{analyze, cause, journal};

const KUBEADM_GAVE_UP: &str =
    "error execution phase wait-control-plane: timed out waiting for the condition\n";
const NO_PLUGIN: &str = r#"failed to setup network for sandbox "9f": failed to find plugin "mill" in path [/opt/cni/bin]"#;

#[test]
fn a_fault_that_the_stage_does_without_is_not_its_cause() {
    let node = journal("cp-0", |_| Some(NO_PLUGIN)).replace("mill[7]", "kubelet[7]");
    assert_eq!(
        cause(&analyze(&[("node.log", &node)])),
        Some(("cni-binary-missing", Area::PodNetwork))
    );
    let diagnosis = analyze(&[("init.log", KUBEADM_GAVE_UP), ("node.log", &node)]);
    assert_eq!(cause(&diagnosis), None);
    assert!(diagnosis.set_aside[0].reason.as_ref().unwrap().contains("does not need it"));
}

#[test]
fn kubeadms_success_says_nothing_of_the_pod_network() {
    let node = journal("cp-0", |_| Some(NO_PLUGIN)).replace("mill[7]", "kubelet[7]");
    let done = "Your Kubernetes control-plane has initialized successfully!\n";
    assert_eq!(
        cause(&analyze(&[("init.log", done), ("node.log", &node)])),
        Some(("cni-binary-missing", Area::PodNetwork))
    );
}

#[test]
fn the_chain_holds_only_what_needs_the_link_before() {
    let text = "\
        Get https://r.test/v2/: http: server gave HTTP response to HTTPS client\n\
        kernel: blk_update_request: I/O error, dev sdb, sector 7\n\
        kube-system kube-scheduler-cp-0 0/1 CrashLoopBackOff 9 30m\n";
    let diagnosis = analyze(&[("paste", text)]);
    assert_eq!(cause(&diagnosis), Some(("registry-plain-http", Area::ImagePull)));
    assert_eq!(diagnosis.chain[1..], ["kube-system/kube-scheduler-cp keeps crashing"]);
    assert_eq!(diagnosis.causes[1].id, "disk-io-errors");
}

#[test]
fn an_error_that_its_program_got_over_does_not_outrank_one_that_lasted() {
    let early = "tls: failed to find any PEM data in certificate input";
    let log = journal("w-0", |minute| match minute {
        52 => Some(early),
        53.. => Some(NO_PLUGIN),
        _ => None,
    });
    let diagnosis = analyze(&[("node.log", &log.replace("mill[7]", "kubelet[7]"))]);
    assert_eq!(
        diagnosis.causes.iter().map(|cause| &*cause.id).collect::<Vec<_>>(),
        ["cni-binary-missing"]
    );
}

#[test]
fn a_rule_does_not_hear_its_words_from_a_program_that_never_says_them() {
    let said_by = |speaker: &str| {
        let last = format!(
            "Mar 04 05:59:59 cp-0 {speaker}[9]: toomanyrequests: You have reached your pull rate limit\n"
        );
        analyze(&[("node.log", &(journal("cp-0", |_| None) + &last))])
    };
    assert_eq!(cause(&said_by("containerd")), Some(("registry-rate-limited", Area::ImagePull)));
    assert_eq!(cause(&said_by("etcd")), None);
}

#[test]
fn the_answer_is_the_same_at_any_length() {
    let fault = "Mar 04 05:00:00 cp-0 etcd[9]: F0304 05:00:00.1 9 main.go:7] cannot read /srv/mill/sack.db: permission denied\n";
    for lines in [0, 50, 398, 402, 5000] {
        let log = "Mar 04 05:00:00 cp-0 systemd[1]: Started a session.\n".repeat(lines) + fault;
        let found = &analyze(&[("node.log", &log)]).causes[0];
        assert_eq!(found.area, Some(Area::Etcd));
        assert!(
            found.summary.ends_with("/srv/mill/sack.db: permission denied")
                && found.fix.contains("/srv/mill/sack.db")
        );
    }
}

#[test]
fn a_warning_that_the_installer_went_on_from_gives_way_to_an_error() {
    let warning = "W0304 05:00:00.1 9 common.go:198] WARNING: no default routes found in \"/proc/net/route\"\n";
    let log = format!("{warning}{KUBEADM_GAVE_UP}");
    let node =
        "Mar 04 05:00:09 w-0 kubelet[7]: failed to parse kubelet flag: unknown flag: --mill\n";
    assert_eq!(cause(&analyze(&[("init.log", &log)])).unwrap().1, Area::HostNetwork);
    assert_eq!(
        cause(&analyze(&[("init.log", &log), ("node.log", node)])).unwrap().1,
        Area::Kubelet
    );
}

#[test]
fn the_plugin_that_failed_is_named_and_not_the_one_that_called_it() {
    let outer = r#"failed to setup network for sandbox "9f": plugin type="multus" name="all" failed (add): error adding container to network "lan": "#;
    for (name, words) in [
        ("bridge", "failed to set bridge addr: invalid argument"),
        ("macvlan", "Link not found"),
        ("tuning", r#"netplugin failed: "panic: index out of range""#),
        ("ptp", "netplugin failed with no error message: signal: segmentation fault"),
        ("ipvlan", r#"failed to find plugin "ipvlan" in path [/opt/cni/bin]"#),
    ] {
        let line = format!(r#"{outer}plugin type="{name}" failed (add): {words}"#);
        let log = journal("w-0", |_| Some("FAILURE")).replace("mill[7]", "containerd[7]");
        let diagnosis = analyze(&[("node.log", &log.replace("FAILURE", &line))]);
        let summary = &diagnosis.causes[0].summary;
        assert!(summary.contains(&format!("plugin {name} ")), "{summary}");
    }
}
