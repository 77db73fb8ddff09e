//! The latest state of each object, out of all the snapshots in the evidence.

use std::collections::{BTreeMap, HashSet};

use garboard_evidence::{Object, State, printable, redact};

use crate::facts::origin::is_workload;
use crate::model::diagnosis::Fact;
use crate::scan::log::{Log, Observed};

/// So many operators can only be a whole list, not a few picked out.
const WHOLE_LIST: usize = 20;
const MOST_NOTES: usize = 5;
const SETTLED_SECONDS: i64 = 60;

#[derive(Clone, Copy)]
pub struct Latest<'a> {
    /// The index of its log.
    pub log: usize,
    pub observed: &'a Observed,
}

impl Latest<'_> {
    pub fn fact(&self, logs: &[Log]) -> Fact {
        let (object, sample) = (&self.observed.object, &self.observed.sample);
        Fact {
            kind: kind_of(&object.state).to_owned(),
            name: printable(&full_name(object)),
            healthy: is_healthy(&object.state),
            text: printable(&redact(&sample.text)),
            file: printable(&logs[self.log].source.name),
            line: sample.spot.position.line,
        }
    }
}

#[derive(Default)]
pub struct Snapshot<'a> {
    pub objects: Vec<Latest<'a>>,
    /// A log and an object's full name, where a later snapshot shows the object well again.
    pub recovered: HashSet<(usize, String)>,
    pub notes: Vec<String>,
    containers: Vec<&'a Object>,
}

pub fn kind_of(state: &State) -> &'static str {
    match state {
        State::Operator { .. } => "ClusterOperator",
        State::Version { .. } => "ClusterVersion",
        State::Node { .. } => "Node",
        State::Pod { .. } => "Pod",
        State::DaemonSet { .. } => "DaemonSet",
        State::SigningRequest { .. } => "CertificateSigningRequest",
        State::Machine { .. } => "Machine",
        State::Plan { .. } => "InstallConfig",
        State::Gathering { .. } => "Gathering",
        State::InstallTest { .. } => "Test",
        State::Container { .. } => "Container",
        State::Claim { .. } => "PersistentVolumeClaim",
        State::Controller => "Controller",
        State::Warning => "Event",
    }
}

pub fn is_healthy(state: &State) -> bool {
    match state {
        State::Operator { available, degraded, .. } => {
            *available == Some(true) && *degraded != Some(true)
        }
        State::Version { available, settled, .. } => *available && *settled,
        State::Node { ready } => *ready,
        State::Pod { ready, status, .. } => *ready || status == "Completed",
        State::SigningRequest { pending } => !pending,
        State::Machine { has_node } => *has_node,
        // A DaemonSet is only counted. What ails it shows in its pods and events.
        State::Plan { .. } | State::DaemonSet { .. } | State::Gathering { .. } => true,
        State::InstallTest { passed } => *passed,
        // A container that has exited may have done its job.
        State::Container { .. } => true,
        // These are judged with the workloads.
        State::Claim { .. } | State::Controller | State::Warning => true,
    }
}

pub fn full_name(object: &Object) -> String {
    object
        .namespace
        .as_ref()
        .map_or_else(|| object.name.clone(), |namespace| format!("{namespace}/{}", object.name))
}

impl<'a> Snapshot<'a> {
    pub fn of(logs: &'a [Log]) -> Self {
        let mut snapshot = Self::default();
        let mut latest = BTreeMap::new();
        for (log, observed) in logs
            .iter()
            .enumerate()
            .flat_map(|(at, log)| log.objects.iter().map(move |one| (at, one)))
        {
            let (next, name) = (Latest { log, observed }, full_name(&observed.object));
            let known =
                latest.entry((kind_of(&observed.object.state), name.clone())).or_insert(next);
            let (is_later, why) = compare(observed, known.observed);
            let (earlier, later) = if is_later { (*known, next) } else { (next, *known) };
            *known = later;
            let is_well = is_healthy(&later.observed.object.state);
            if is_well == is_healthy(&earlier.observed.object.state) {
                continue;
            }
            if snapshot.notes.len() < MOST_NOTES {
                let place = |seen: Latest| {
                    format!(
                        "{}:{}",
                        logs[seen.log].source.name, seen.observed.sample.spot.position.line
                    )
                };
                snapshot.notes.push(format!(
                    "Two snapshots of {name} disagree. {} is later than {} ({why}), and shows it {}.",
                    place(later),
                    place(earlier),
                    if is_well { "healthy" } else { "unhealthy" }
                ));
            }
            if is_well && earlier.log != later.log {
                snapshot.recovered.insert((earlier.log, name));
            }
        }
        snapshot.objects = latest.into_values().collect();
        let objects = snapshot.objects.iter().map(|seen| &seen.observed.object);
        snapshot.containers =
            objects.filter(|object| matches!(object.state, State::Container { .. })).collect();
        snapshot
    }

    pub fn states(&self) -> impl Iterator<Item = &'a State> {
        self.objects.iter().map(|seen| &seen.observed.object.state)
    }

    /// Whether another container of this one's name has taken its place, and stayed up.
    pub fn has_replaced(&self, container: &str) -> bool {
        let name = |whole: &'_ str| whole.rsplit_once('-').map(|(name, _id)| name.to_owned());
        self.containers.iter().any(|other| {
            other.name == container
                && matches!(other.state, State::Container { running: false, .. })
        }) && name(container).is_some_and(|name| self.keeps_running(&name))
    }

    /// One that has often been restarted must have been up for a while.
    pub fn keeps_running(&self, name: &str) -> bool {
        self.containers.iter().any(|container| {
            let is_settled = |attempt: u32| attempt < 3 || container.age >= Some(SETTLED_SECONDS);
            matches!(container.state, State::Container { running: true, attempt } if is_settled(attempt))
                && container.name.rsplit_once('-').is_some_and(|(own, _id)| own == name)
        })
    }

    pub fn has_healthy_operator(&self, name: &str) -> bool {
        self.objects.iter().map(|seen| &seen.observed.object).any(|object| {
            matches!(object.state, State::Operator { .. })
                && object.name == name
                && is_healthy(&object.state)
        })
    }

    /// Whether the API listed the pods, and this one is not among them or is well.
    pub fn rules_out_trouble(&self, namespace: &str, name: &str) -> bool {
        let objects = self.objects.iter().map(|seen| &seen.observed.object);
        let mut pods =
            objects.filter(|object| matches!(object.state, State::Pod { .. })).peekable();
        pods.peek().is_some()
            && pods
                .find(|pod| pod.name == name && pod.namespace.as_deref() == Some(namespace))
                .is_none_or(|pod| is_healthy(&pod.state))
    }

    /// Whether the cluster itself says that it is installed and well.
    pub fn shows_health(&self) -> bool {
        let count = |name: &str| self.states().filter(|state| kind_of(state) == name).count();
        let is_vital = |state: &&State| {
            matches!(kind_of(state), "ClusterOperator" | "ClusterVersion" | "Node" | "Test")
        };
        let is_openshift =
            count("ClusterVersion") + count("Test") > 0 || count("ClusterOperator") >= WHOLE_LIST;
        (is_openshift || self.has_well_platform_pods())
            && self.states().filter(is_vital).all(is_healthy)
    }

    /// Whether all that it has is a table of ready nodes, of the control plane and of workers. Those have joined and
    /// have a pod network, which is as far as kubeadm's family goes. OpenShift, with its masters, has only begun then.
    pub fn is_a_table_of_ready_nodes(&self) -> bool {
        let rows = || self.objects.iter().map(|seen| &seen.observed.sample.text);
        self.states().all(|state| matches!(state, State::Node { .. }) && is_healthy(state))
            && rows().any(|row| row.contains(" control-plane "))
            && rows().any(|row| !row.contains("control-plane"))
    }

    /// A cluster with no operators shows its health in its own pods, if all of those were asked for.
    fn has_well_platform_pods(&self) -> bool {
        let objects = || self.objects.iter().map(|seen| &seen.observed.object);
        let is_platforms = |pod: &&Object| {
            matches!(pod.state, State::Pod { .. })
                && !is_workload(pod.namespace.as_deref().unwrap_or_default(), &pod.name)
        };
        self.states().any(|state| matches!(state, State::Gathering { api_answered: true, .. }))
            && self.states().any(|state| matches!(state, State::Node { .. }))
            && objects().any(|pod| is_platforms(&pod))
            && objects().filter(is_platforms).all(|pod| is_healthy(&pod.state))
    }
}

/// Whether `next`, which was read after `known`, is the later of the two, and how that is known.
fn compare(next: &Observed, known: &Observed) -> (bool, &'static str) {
    match (next.sample.spot.time.zip(known.sample.spot.time), next.object.age.zip(known.object.age))
    {
        (Some((next, known)), _) if next != known => {
            (next.since(known) > 0, "by its conditions' times")
        }
        (_, Some((next, known))) if next != known => (next > known, "by its age"),
        _ => (true, "going only by their order"),
    }
}
