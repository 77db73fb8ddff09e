//! What a Kubernetes object says about its own health.

use serde_json::Value;

use super::json::{is_true, list, number, text, time};
use super::statement::Statement;
use super::trouble;
use crate::{Format, Level, Object, Reported, State};

/// Endings of condition types that are bad when true, and of those that are bad when false.
const BAD_IF_TRUE: [&str; 7] =
    ["Degraded", "Failing", "Failure", "Failed", "Pressure", "Unavailable", "Progressing"];
const BAD_IF_FALSE: [&str; 8] = [
    "Available",
    "Ready",
    "Scheduled",
    "Accepted",
    "Validated",
    "Succeeded",
    "Creation",
    "Created",
];

/// Insights archives and raw API lists leave out `kind`.
fn kind(item: &Value) -> &str {
    let has = |part: &str, field: &str| !item[part][field].is_null();
    match text(&item["kind"]) {
        "" if has("status", "nodeInfo") => "Node",
        "" if has("spec", "containers") => "Pod",
        "" if has("status", "history") && has("status", "desired") => "ClusterVersion",
        "" if has("status", "relatedObjects") => "ClusterOperator",
        "" if has("spec", "signerName") => "CertificateSigningRequest",
        "" if item["reason"].is_string() => "Event",
        "" if item["baseDomain"].is_string() => "InstallConfig",
        "" => "Object",
        // OpenShift has a setting of this kind too.
        "Node" if text(&item["apiVersion"]).contains('/') => "NodeConfig",
        kind => kind,
    }
}

/// Fills in the `kind` and `apiVersion` that were left out, where the rest shows them.
pub fn with_type(mut item: Value) -> Value {
    let kind = kind(&item).to_owned();
    let api_version = match kind.as_str() {
        "Event" | "Node" | "Pod" => "v1",
        "ClusterOperator" | "ClusterVersion" => "config.openshift.io/v1",
        "CertificateSigningRequest" => "certificates.k8s.io/v1",
        _ => return item,
    };
    if let Some(fields) = item.as_object_mut() {
        fields.entry("kind").or_insert(kind.into());
        fields.entry("apiVersion").or_insert(api_version.into());
    }
    item
}

pub fn statements(item: &Value) -> Vec<Statement> {
    let (kind, status) = (kind(item), &item["status"]);
    if kind == "Event" {
        return event(item);
    }
    let name = text(&item["metadata"]["name"]);
    let namespace = item["metadata"]["namespace"].as_str();
    let full_name =
        namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"));
    let title = if kind == "ClusterOperator" {
        format!("Cluster operator {name}")
    } else {
        format!("{kind} {full_name}")
    };
    let host = if kind == "Node" { Some(name) } else { item["spec"]["nodeName"].as_str() };
    let say = |words: String, quote: &str, time| Statement {
        text: format!("{title} {words}"),
        quote: quote.to_owned(),
        format: Format::State,
        level: Level::Warning,
        time,
        host: host.map(str::to_owned),
        unit: Some(full_name.clone()),
        ..Statement::default()
    };
    let conditions = list(&status["conditions"]);
    let changed = |condition: &Value| {
        time(&condition["lastHeartbeatTime"]).or(time(&condition["lastTransitionTime"]))
    };
    let mut statements = Vec::new();
    if let Some((state, words)) = state(kind, item) {
        let created = time(&item["metadata"]["creationTimestamp"]);
        let latest = conditions
            .iter()
            .filter_map(changed)
            .chain(created)
            .max_by_key(|stamp| stamp.timestamp());
        let (owner, trouble) = match &state {
            State::Pod { ready: false, status, .. } => {
                (trouble::owner(item), trouble::of_pod(item, status))
            }
            State::Claim { bound: false } => (None, trouble::of_claim(item)),
            State::Controller => {
                (Some((kind.to_owned(), name.to_owned())), trouble::of_controller(item))
            }
            _ => (None, None),
        };
        let namespace = namespace.map(str::to_owned);
        let object = Object { namespace, created, owner, trouble, ..Object::new(name, state) };
        statements.push(Statement {
            object: Some(object),
            level: Level::Info,
            ..say(words, "", latest)
        });
    }
    if status["phase"] == "Succeeded" {
        return statements;
    }
    for condition in conditions.iter().filter(|condition| is_bad(kind, condition)) {
        let [kind, value, reason, message] =
            ["type", "status", "reason", "message"].map(|key| text(&condition[key]));
        let words = format!("{kind} is {value} with {reason}: {message}");
        let statement = |fact| Statement {
            fact,
            ..say(words.clone(), message, time(&condition["lastTransitionTime"]))
        };
        match list(&condition["facts"]) {
            [] => statements.push(statement(None)),
            facts => statements.extend(facts.iter().map(Reported::read).map(statement)),
        }
    }
    for container in containers(status).filter(|container| !is_true(&container["ready"])) {
        for detail in [
            &container["state"]["waiting"],
            &container["state"]["terminated"],
            &container["lastState"]["terminated"],
        ] {
            let (reason, message) = (text(&detail["reason"]), text(&detail["message"]));
            if !matches!(reason, "" | "Completed" | "PodInitializing" | "ContainerCreating") {
                let words = format!("container {}: {reason}: {message}", text(&container["name"]));
                statements.push(say(
                    words,
                    if message.is_empty() { reason } else { message },
                    time(&detail["finishedAt"]),
                ));
            }
        }
    }
    for message in
        [&status["errorMessage"], &status["failureMessage"], &status["message"]].map(text)
    {
        if !message.is_empty() {
            statements.push(say(format!("{}: {message}", text(&status["phase"])), message, None));
        }
    }
    statements
}

fn is_bad(kind: &str, condition: &Value) -> bool {
    let name = text(&condition["type"]);
    match text(&condition["status"]) {
        // A Deployment that is fine is Progressing for ever.
        "True" if name == "Progressing" => kind.starts_with("Cluster"),
        "True" => BAD_IF_TRUE.iter().any(|ending| name.ends_with(ending)),
        "False" => {
            BAD_IF_FALSE.iter().any(|ending| name.ends_with(ending))
                && !text(&condition["message"]).is_empty()
        }
        _ => kind == "Node" && name == "Ready",
    }
}

fn containers(status: &Value) -> impl Iterator<Item = &Value> {
    list(&status["initContainerStatuses"]).iter().chain(list(&status["containerStatuses"]))
}

/// The object's state, and the same in words.
fn state(kind: &str, item: &Value) -> Option<(State, String)> {
    let status = &item["status"];
    let conditions = list(&status["conditions"]);
    let shown = |name: &str| {
        let condition = conditions.iter().find(|condition| condition["type"] == name);
        condition.map_or("Unknown", |condition| text(&condition["status"]))
    };
    let truth = |name: &str| {
        Some(shown(name)).filter(|value| *value != "Unknown").map(|value| value == "True")
    };
    let words = |names: &[&str]| {
        names.iter().map(|name| format!("{name}={}", shown(name))).collect::<Vec<_>>().join(" ")
    };
    Some(match kind {
        "InstallConfig" => {
            let pools = std::iter::once(&item["controlPlane"]).chain(list(&item["compute"]));
            let nodes =
                pools.filter_map(|pool| number(&pool["replicas"])).fold(0, u64::saturating_add);
            (State::Plan { nodes }, format!("asks for {nodes} nodes"))
        }
        // A manifest that was never applied says nothing.
        _ if !status.is_object() && item["metadata"]["creationTimestamp"].is_null() => return None,
        "ClusterOperator" => (
            State::Operator {
                available: truth("Available"),
                progressing: truth("Progressing"),
                degraded: truth("Degraded"),
            },
            words(&["Available", "Progressing", "Degraded"]),
        ),
        "ClusterVersion" => {
            let settled = truth("Failing") != Some(true) && truth("Progressing") != Some(true);
            let (available, is_moving) =
                (truth("Available") == Some(true), truth("Progressing") == Some(true));
            let state = State::Version { available, settled, is_moving };
            (state, words(&["Available", "Progressing", "Failing"]))
        }
        "Node" => (State::Node { ready: truth("Ready") == Some(true) }, words(&["Ready"])),
        "Pod" => {
            let restarts =
                containers(status).filter_map(|container| number(&container["restartCount"])).max();
            let (restarts, shown) =
                (u32::try_from(restarts.unwrap_or(0)).unwrap_or(u32::MAX), pod_status(status));
            let words = format!("is {shown} after {restarts} restarts");
            (State::Pod { ready: truth("Ready") == Some(true), status: shown, restarts }, words)
        }
        "DaemonSet" => {
            let [pods, ready] = ["currentNumberScheduled", "numberReady"]
                .map(|field| number(&status[field]).and_then(|n| n.try_into().ok()).unwrap_or(0));
            (State::DaemonSet { pods, ready }, format!("has {pods} pods, {ready} of them ready"))
        }
        "PersistentVolumeClaim" => (
            State::Claim { bound: status["phase"] == "Bound" },
            format!("is {}", text(&status["phase"])),
        ),
        "Deployment" if shown("ReplicaFailure") == "True" => {
            (State::Controller, "cannot make its pods".to_owned())
        }
        "CertificateSigningRequest" => {
            let decision =
                conditions.first().map_or("Pending", |condition| text(&condition["type"]));
            let words = format!(
                "{} {} {decision}",
                text(&item["spec"]["signerName"]),
                text(&item["spec"]["username"])
            );
            (State::SigningRequest { pending: conditions.is_empty() }, words)
        }
        "Machine" => {
            let has_node = status["nodeRef"].is_object();
            let node = if has_node { "a node" } else { "no node" };
            (
                State::Machine { has_node },
                format!("is in phase {:?} and has {node}", text(&status["phase"])),
            )
        }
        _ => return None,
    })
}

/// The STATUS column of `oc get pods`.
fn pod_status(status: &Value) -> String {
    fn trouble(container: &Value) -> Option<&str> {
        let reasons =
            ["waiting", "terminated"].map(|state| text(&container["state"][state]["reason"]));
        reasons.into_iter().find(|reason| !matches!(*reason, "" | "Completed" | "PodInitializing"))
    }
    let init = list(&status["initContainerStatuses"]);
    let done = init.iter().take_while(|container| is_true(&container["ready"])).count();
    match (text(&status["phase"]), init.get(done)) {
        ("Succeeded", _) => "Completed".to_owned(),
        ("Pending", Some(container)) => trouble(container).map_or_else(
            || format!("Init:{done}/{}", init.len()),
            |reason| format!("Init:{reason}"),
        ),
        (phase, _) => status["reason"]
            .as_str()
            .or(containers(status).find_map(trouble))
            .unwrap_or(phase)
            .to_owned(),
    }
}

/// A warning, said once for its first time and once for its last, so that its duration shows.
fn event(item: &Value) -> Vec<Statement> {
    if item["type"] == "Normal" {
        return Vec::new();
    }
    let about =
        if item["regarding"].is_object() { &item["regarding"] } else { &item["involvedObject"] };
    let message = item["message"].as_str().unwrap_or(text(&item["note"]));
    let namespace = about["namespace"].as_str().unwrap_or(text(&item["namespace"]));
    let (reason, kind, name) =
        (text(&item["reason"]), text(&about["kind"]).to_lowercase(), text(&about["name"]));
    let first = time(&item["firstTimestamp"]).or(time(&item["eventTime"]));
    let last = time(&item["series"]["lastObservedTime"]).or(time(&item["lastTimestamp"])).or(first);
    let times = first.filter(|first| Some(*first) != last).map(Some).into_iter().chain([last]);
    let say = |time| Statement {
        text: format!("Warning {reason} {kind}/{name} {message}"),
        quote: message.to_owned(),
        format: Format::Event,
        level: Level::Warning,
        time,
        host: item["source"]["host"].as_str().map(str::to_owned),
        unit: Some(format!("{namespace}/{name}")),
        object: trouble::of_event(reason, message).map(|trouble| Object {
            namespace: Some(namespace.to_owned()),
            trouble: Some(trouble),
            ..Object::new(name, State::Warning)
        }),
        fact: None,
    };
    times.map(say).collect()
}
