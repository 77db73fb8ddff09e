//! One of the release's DaemonSets or Deployments, and why its pods do not run.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use garboard_api::Member;
use garboard_cluster::{Cache, Watch, node_problem};
use k8s_openapi::api::core::v1::{ContainerStatus, Event, Node, Pod, PodSpec};
use kube::{Api, Client, ResourceExt};

use super::Problem;

pub struct Workload {
    namespace: &'static str,
    /// The workload's name, and its pods' `app` label.
    app: &'static str,
    pods: Cache<Pod>,
    warnings: Cache<Event>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunningPod {
    /// Its namespace, name and node.
    pub label: String,
    pub address: Ipv4Addr,
}

impl Workload {
    pub fn watch(client: &Client, namespace: &'static str, app: &'static str) -> Self {
        let pods = Cache::trimmed(Api::namespaced(client.clone(), namespace), trim_pod);
        let warnings = Cache::selecting(Api::namespaced(client.clone(), namespace), "type=Warning");
        Self { namespace, app, pods, warnings }
    }

    pub async fn filled(&self) {
        self.pods.filled().await;
    }

    pub fn watches(&self) -> Vec<Watch> {
        vec![self.pods.watch(), self.warnings.watch()]
    }

    pub fn pods(&self) -> Vec<Arc<Pod>> {
        let mut pods = self.pods.list();
        pods.retain(|pod| pod.labels().get("app").is_some_and(|app| app == self.app));
        current(pods)
    }

    /// Each of `members`, with its running pod or why it has none.
    pub fn on_each(
        &self,
        members: Vec<Member>,
        nodes: &Cache<Node>,
    ) -> Vec<(Member, Result<RunningPod, Problem>)> {
        let pods = self.pods();
        let by_node: BTreeMap<_, _> = pods.iter().map(|pod| (node_of(pod), pod)).collect();
        let running_on = |name: &str| {
            if let Some(why) = node_problem(nodes.get(name).as_deref()) {
                return Err(Problem::new("NodeNotReady", format!("Node {name}"), why));
            }
            let pod =
                by_node.get(&Some(name)).ok_or_else(|| self.no_pod(&format!(" on {name}")))?;
            let address = running_address(pod).ok_or_else(|| self.why_not_running(pod))?;
            Ok(RunningPod { label: self.label(pod), address })
        };
        let with_pod = |member: Member| {
            let pod = running_on(&member.name);
            (member, pod)
        };
        members.into_iter().map(with_pod).collect()
    }

    pub fn no_pod(&self, place: &str) -> Problem {
        let why = self.latest_warning(|event| event.reason.as_deref() == Some("FailedCreate"));
        Problem::new(
            "NoPod",
            format!("{}/{}{place}", self.namespace, self.app),
            format!("has no pod{why}"),
        )
    }

    pub fn why_not_running(&self, pod: &Pod) -> Problem {
        // While the scheduler's warning holds, the pod's condition repeats it.
        let warning = self.latest_warning(|event| {
            event.involved_object.uid == pod.metadata.uid
                && event.reason.as_deref() != Some("FailedScheduling")
        });
        let (reason, detail) = explain(pod, &warning);
        Problem::new(reason, format!("Pod {}", self.label(pod)), detail)
    }

    fn label(&self, pod: &Pod) -> String {
        let place = node_of(pod).map(|node| format!(" on {node}")).unwrap_or_default();
        format!("{}/{}{place}", self.namespace, pod.name_any())
    }

    /// With a leading colon, or empty.
    fn latest_warning(&self, about: impl Fn(&Event) -> bool) -> String {
        let time = |event: &Arc<Event>| {
            event.last_timestamp.clone().or_else(|| event.metadata.creation_timestamp.clone())
        };
        let latest = self.warnings.list().into_iter().filter(|event| about(event)).max_by_key(time);
        latest
            .and_then(|event| event.message.as_ref().map(|text| format!(": {text}")))
            .unwrap_or_default()
    }
}

fn trim_pod(pod: &mut Pod) {
    let node_name = pod.spec.take().and_then(|spec| spec.node_name);
    pod.spec = Some(PodSpec { node_name, ..PodSpec::default() });
    (pod.metadata.annotations, pod.metadata.owner_references) = (None, None);
}

fn node_of(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

/// A pod that a kubelet refused or evicted stays in the API for good, beside its replacement. It matters only while
/// there is no other.
fn current(mut pods: Vec<Arc<Pod>>) -> Vec<Arc<Pod>> {
    pods.retain(|pod| pod.metadata.deletion_timestamp.is_none());
    let (ended, live): (Vec<_>, Vec<_>) = pods.into_iter().partition(|pod| has_ended(pod));
    if !live.is_empty() {
        return live;
    }
    Vec::from_iter(ended.into_iter().max_by_key(|pod| pod.metadata.creation_timestamp.clone()))
}

fn has_ended(pod: &Pod) -> bool {
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    matches!(phase, Some("Failed" | "Succeeded"))
}

pub fn running_address(pod: &Pod) -> Option<Ipv4Addr> {
    let runs = |container: &ContainerStatus| {
        container.state.as_ref().is_some_and(|state| state.running.is_some())
    };
    let status = pod.status.as_ref()?;
    status.container_statuses.as_ref()?.iter().all(runs).then_some(())?;
    status.pod_ip.as_ref()?.parse().ok()
}

fn explain(pod: &Pod, warning: &str) -> (&'static str, String) {
    let status = pod.status.clone().unwrap_or_default();
    if has_ended(pod) {
        let why = status.message.or(status.reason).unwrap_or("no reason given".into());
        return ("PodEnded", format!("has ended: {why}"));
    }
    let unmet = |kind| {
        status
            .conditions
            .iter()
            .flatten()
            .find(|found| found.type_ == kind && found.status == "False")
    };
    if let Some(unscheduled) = unmet("PodScheduled") {
        return (
            "NoSchedulableNode",
            format!("cannot be scheduled: {}", unscheduled.message.as_deref().unwrap_or("")),
        );
    }
    let mut waiting = status
        .container_statuses
        .iter()
        .flatten()
        .filter_map(|container| container.state.as_ref()?.waiting.as_ref());
    if let Some((reason, message)) = waiting.find_map(|waiting| {
        let reason = waiting.reason.as_deref().filter(|reason| *reason != "ContainerCreating")?;
        Some((reason, waiting.message.as_deref().unwrap_or("")))
    }) {
        return ("ContainerNotRunning", format!("is in {reason}: {message}"));
    }
    match unmet("PodReadyToStartContainers") {
        Some(_) => ("NoPodSandbox", format!("has no pod sandbox yet{warning}")),
        None => ("PodStarting", format!("is not running yet{warning}")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_that_has_ended_counts_only_until_it_is_replaced() {
        let pod =
            |status| Arc::new(serde_json::from_value::<Pod>(json!({"status": status})).unwrap());
        let refused = pod(json!({"phase": "Failed", "reason": "NodeAffinity"}));
        let (shut_down, new) =
            (pod(json!({"phase": "Succeeded"})), pod(json!({"phase": "Pending"})));
        assert_eq!(current(vec![refused.clone(), shut_down, new.clone()]), [new]);
        let [last] = &current(vec![refused.clone(), refused])[..] else { panic!() };
        assert_eq!(explain(last, "").1, "has ended: NodeAffinity");
    }

    #[test]
    fn the_ways_not_to_run_are_told_apart() {
        let reason =
            |status| explain(&serde_json::from_value(json!({"status": status})).unwrap(), "").0;
        let unmet = |kind| json!([{"type": kind, "status": "False"}]);
        let waiting = |reason: Option<&str>| {
            json!([{"name": "c", "image": "", "imageID": "", "ready": false, "restartCount": 0,
            "state": {"waiting": {"reason": reason}}}])
        };
        assert_eq!(reason(json!({"conditions": unmet("PodScheduled")})), "NoSchedulableNode");
        let creating = json!({"conditions": unmet("PodReadyToStartContainers"), "containerStatuses": waiting(Some("ContainerCreating"))});
        assert_eq!(reason(creating), "NoPodSandbox");
        assert_eq!(reason(json!({"containerStatuses": waiting(None)})), "PodStarting");
        assert_eq!(
            reason(json!({"containerStatuses": waiting(Some("CrashLoopBackOff"))})),
            "ContainerNotRunning"
        );
    }
}
