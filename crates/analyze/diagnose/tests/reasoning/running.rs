//! A cluster that has run for a while, gathered from inside as its console does: with no installer's log.

use garboard_diagnose::Diagnosis;
use serde_json::json;

use crate::{analyze, journal};

const POD: (&str, &str) = ("openshift-image-registry", "image-registry-5d9-x7k2p");

/// An hour in which the registry's pod said one thing, in the given minute.
fn cluster(minute: u32, words: &str, is_ready: bool) -> Diagnosis {
    let ready = |is: bool| json!([{"type": "Ready", "status": if is { "True" } else { "False" }}]);
    let objects = json!({"items": [
        {"kind": "Node", "metadata": {"name": "w-1"}, "status": {"conditions": ready(false)}},
        {"kind": "Pod", "metadata": {"namespace": POD.0, "name": POD.1}, "spec": {"containers": []},
            "status": {"phase": "Running", "conditions": ready(is_ready)}},
    ]});
    analyze(&[
        ("b/gather.json", &format!("{:#}", json!({"garboardBundleVersion": 1}))),
        ("b/resources/all.json", &format!("{objects:#}")),
        ("b/workers/w-0/journals/journal.log", &journal("w-0", |_| None)),
        (
            &format!("b/workers/w-0/containers/{}_{}_registry-0.log", POD.0, POD.1),
            &format!("2031-03-04T05:{minute:02}:00.000000000Z stderr F {words}\n"),
        ),
    ])
}

#[test]
fn the_bundles_index_says_whose_cluster_it_is() {
    assert_eq!(json!(cluster(0, "listening", true).progress.product), "garboard");
}

#[test]
fn a_pod_that_is_ready_and_has_long_been_silent_has_got_over_its_error() {
    let is_blamed =
        |minute, is_ready| !cluster(minute, "gear a is jammed", is_ready).causes.is_empty();
    assert!(!is_blamed(40, true));
    assert!(is_blamed(59, true));
    assert!(is_blamed(40, false));
}

#[test]
fn a_request_that_the_registry_refused_is_its_clients_business() {
    let refusal = r#"level=error msg="response completed with error" err.code="manifest unknown" http.response.status=404"#;
    assert!(cluster(59, refusal, true).causes.is_empty());
}

#[test]
fn a_strangers_request_to_join_is_not_the_cause_while_every_host_has_joined() {
    let is_blamed = |hosts_are_degraded: &str| {
        let operator = |name, degraded| {
            let conditions = json!([{"type": "Available", "status": "True"}, {"type": "Degraded", "status": degraded}]);
            json!({"kind": "ClusterOperator", "metadata": {"name": name}, "status": {"conditions": conditions}})
        };
        let request = json!({
            "kind": "CertificateSigningRequest", "metadata": {"name": "stranger", "creationTimestamp": "2031-03-04T05:00:00Z"},
            "spec": {"signerName": "kubernetes.io/kube-apiserver-client-kubelet"},
        });
        let objects = json!({"items": [operator("hosts", hosts_are_degraded), operator("network", "True"), request]});
        let index = json!({"garboardBundleVersion": 1, "time": "2031-03-04T06:00:00Z"});
        let files = [
            ("b/gather.json", format!("{index:#}")),
            ("b/resources/all.json", format!("{objects:#}")),
        ];
        let diagnosis = analyze(&files.each_ref().map(|(name, text)| (*name, text.as_str())));
        diagnosis.causes.iter().any(|cause| cause.id == "csr-pending")
    };
    assert!(is_blamed("True") && !is_blamed("False"));
}

#[test]
fn a_kubelet_may_be_refused_for_as_long_as_its_first_certificate_takes() {
    let is_blamed = |from: u32| {
        let refusal = r#"kubelet[7]: "Unable to register node with API server" err="Unauthorized" node="w-0""#;
        let log = journal("w-0", |minute| (minute >= from).then_some("refused"));
        let diagnosis = analyze(&[
            ("b/gather.json", &format!("{:#}", json!({"garboardBundleVersion": 1}))),
            ("b/workers/w-0/journals/journal.log", &log.replace("mill[7]: refused", refusal)),
        ]);
        diagnosis.causes.iter().any(|cause| cause.id == "kubelet-identity-rejected")
    };
    assert!(!is_blamed(59) && is_blamed(50));
}
