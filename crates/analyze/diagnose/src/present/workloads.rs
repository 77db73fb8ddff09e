//! The workloads that are unwell, each with its reason.

use std::collections::{BTreeMap, HashMap};

use garboard_evidence::{Ailment, Object, State, Trouble, printable};

use crate::graph::program::workload_of;
use crate::join::snapshot::{Latest, full_name, kind_of};
use crate::language::span::opening;
use crate::model::workload::{Workload, WorkloadFilter};
use crate::present::finding::safe;
use crate::reason::install::Install;

const MOST_NODES: usize = 10;

impl Install<'_> {
    pub fn workloads(&self, filter: WorkloadFilter) -> Vec<Workload> {
        let is_warning = |seen: &&Latest| seen.observed.object.state == State::Warning;
        let warnings: HashMap<_, _> = self
            .snapshot
            .objects
            .iter()
            .filter(is_warning)
            .map(|seen| (full_name(&seen.observed.object), seen))
            .collect();
        let mut workloads = BTreeMap::<_, Workload>::new();
        for seen in self.snapshot.objects.iter().filter(|seen| passes(seen, filter)) {
            let object = &seen.observed.object;
            let Some(own) = object.trouble.as_deref().filter(|_| object.state != State::Warning)
            else {
                continue;
            };
            // A status that only says that it waits leaves the reason to the latest event.
            let warning = warnings
                .get(&full_name(object))
                .and_then(|seen| Some((*seen, seen.observed.object.trouble.as_deref()?)));
            let (told, trouble) =
                warning.filter(|(_, event)| tells_more(event, own)).unwrap_or((seen, own));
            let (kind, name) = owner(object);
            let namespace = printable(object.namespace.as_deref().unwrap_or_default());
            let workload = workloads
                .entry((namespace.clone(), name.clone(), kind.clone(), trouble.ailment))
                .or_insert_with(|| {
                    let (words, fix) = advice(trouble.ailment);
                    let detail = if trouble.detail.is_empty() {
                        String::new()
                    } else {
                        format!(": {}", opening(&safe(telling_part(trouble)), 240))
                    };
                    Workload {
                        namespace,
                        kind,
                        name,
                        reason: trouble.ailment,
                        summary: format!("{words}{detail}"),
                        fix: fix.to_owned(),
                        pods: 0,
                        nodes: Vec::new(),
                        evidence: self.evidence(
                            told.log,
                            told.observed.host.as_deref(),
                            &told.observed.sample,
                        ),
                    }
                });
            workload.pods += usize::from(matches!(object.state, State::Pod { .. }));
            let node = seen.observed.host.as_deref().map(printable);
            if let Some(node) = node
                .filter(|node| workload.nodes.len() < MOST_NODES && !workload.nodes.contains(node))
            {
                workload.nodes.push(node);
            }
        }
        workloads.into_values().collect()
    }

    /// A note for each name in the filter that nothing has, since an empty list would pass for good news.
    pub fn unmatched(&self, filter: WorkloadFilter) -> Vec<String> {
        let observed = || self.snapshot.objects.iter().map(|seen| seen.observed);
        let namespaces = filter
            .namespaces
            .iter()
            .filter(|name| !observed().any(|one| one.object.namespace.as_ref() == Some(name)));
        let nodes = filter
            .nodes
            .iter()
            .filter(|name| !observed().any(|one| one.host.as_ref() == Some(name)));
        let places = namespaces
            .map(|name| format!("in the namespace {name}"))
            .chain(nodes.map(|name| format!("on the node {name}")));
        places.map(|place| safe(&format!("The evidence has no pod {place}."))).collect()
    }
}

/// A sandbox's error is mostly wrapping. What tells is the network and the plugin that failed last.
fn telling_part(trouble: &Trouble) -> &str {
    let starts = ["error adding container to network ", "plugin type="];
    let start = starts.iter().find_map(|words| trouble.detail.rfind(words));
    &trouble.detail[start.filter(|_| trouble.ailment == Ailment::Network).unwrap_or(0)..]
}

fn passes(seen: &Latest, filter: WorkloadFilter) -> bool {
    let is_among = |names: &[String], name: &Option<String>| {
        names.is_empty() || name.as_ref().is_some_and(|name| names.contains(name))
    };
    is_among(filter.namespaces, &seen.observed.object.namespace)
        && is_among(filter.nodes, &seen.observed.host)
}

fn tells_more(event: &Trouble, status: &Trouble) -> bool {
    match status.ailment {
        Ailment::NotReady | Ailment::Waiting | Ailment::PendingClaim => true,
        // A failing liveness probe looks like a crash from outside.
        Ailment::Crash => event.ailment == Ailment::Probe && !event.detail.starts_with("Readiness"),
        _ => false,
    }
}

/// Its controller's kind and name, or else its own.
fn owner(object: &Object) -> (String, String) {
    let (kind, name) = match (&object.owner, &object.state) {
        (Some((kind, name)), _) => (kind.as_str(), name.clone()),
        (None, State::Pod { .. }) if object.created.is_none() => ("Pod", workload_of(&object.name)),
        (None, state) => (kind_of(state), object.name.clone()),
    };
    (printable(kind), printable(&name))
}

fn advice(ailment: Ailment) -> (&'static str, &'static str) {
    match ailment {
        Ailment::Image => (
            "Its image cannot be had",
            "Check the image's name and tag, and the pod's imagePullSecrets.",
        ),
        Ailment::MissingConfig => (
            "A ConfigMap, a Secret or a key is missing",
            "Create it in the pod's namespace, or mark the reference optional.",
        ),
        Ailment::Probe => (
            "A probe fails",
            "Check the probe's path and port against the program, and give a slow start a startupProbe.",
        ),
        Ailment::MemoryLimit => (
            "It was killed for its use of memory",
            "Raise the container's memory limit, or have the program use less.",
        ),
        Ailment::PendingClaim => (
            "A volume claim is not bound",
            "Name a storage class that `kubectl get storageclass` lists, or create a volume that fits.",
        ),
        Ailment::Volume => (
            "A volume cannot be mounted",
            "Act on the message, on the pod's node or in the volume's driver.",
        ),
        Ailment::Unschedulable => (
            "It fits on no node",
            "Change the pod's requests, selector or tolerations, or add a node.",
        ),
        Ailment::Rejected => (
            "Its pods are refused",
            "Change the pod's template, or the quota or policy that the message names.",
        ),
        Ailment::Network => (
            "It gets no sandbox or network",
            "Read the logs of the runtime and the network plugin on its node.",
        ),
        Ailment::CannotStart => (
            "Its container cannot be started",
            "Check the container's command, user and mounts against the image.",
        ),
        Ailment::Crash => {
            ("It keeps exiting", "Read the end of its last run with `kubectl logs --previous`.")
        }
        Ailment::Evicted => (
            "It was evicted",
            "Give the pod requests that match its use, or free the node's memory or disk.",
        ),
        Ailment::NotReady => (
            "It runs, but is not ready",
            "Run `kubectl describe pod` for its probes, and read its log.",
        ),
        Ailment::Waiting => ("It has not started", "Run `kubectl describe pod` for its events."),
    }
}
