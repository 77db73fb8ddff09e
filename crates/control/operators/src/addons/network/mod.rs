//! `network`: full-size packets reach a pod on every node, from the control plane and from
//! another node, and NetworkPolicy stops a connection that each of those pods tries.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use garboard_api::agent::Probe;
use garboard_api::{ClusterSpec, Fact, Member, ports};
use garboard_cluster::Watch;
use garboard_config::NetworkType;
use garboard_release::TOOLS_IMAGE;
use garboard_sys::net::{Endpoint, RequestError, RequestErrorKind};

use crate::framework::{
    Account, AddOn, Context, NodeChecks, Observation, Operator, Presence, Problem, RunningPod,
    manifest, probe_from,
};

/// What the `network-check` pods serve: one reply that fits any packet, and one that fills several.
const CHECK_PORT: u16 = 8080;
const SMALL: &str = "/";
const LARGE: &str = "/large";
/// What became of the connection that the pod's policy forbids: `open` or `closed`.
const EGRESS: &str = "/egress";
const TIMEOUT: Duration = Duration::from_secs(6);

pub const ADD_ON: AddOn = AddOn {
    account: Account("network"),
    presence: Presence::Always,
    manifests: &[
        manifest!("0000_01_network_operator.yaml"),
        manifest!("0000_50_network_attachments.yaml", has_secondary_networks),
        manifest!("0000_50_network_check.yaml"),
    ],
    values: |_| vec![("AGENT_PORT", ports::AGENT.to_string()), ("TOOLS_IMAGE", TOOLS_IMAGE.into())],
    start: |starter| starter.start(Network::default()),
    serve: |_, _| Ok(()),
};

/// A network of the user's may bring Multus, and the first release's agents make no attachments.
fn has_secondary_networks(cluster: &ClusterSpec) -> bool {
    cluster.networking.network_type == NetworkType::BuiltIn && cluster.add_ons.is_some()
}

#[derive(Default)]
struct Network {
    checks: NodeChecks,
}

impl Operator for Network {
    fn name(&self) -> &'static str {
        "network"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        [context.network_check.watches(), vec![context.nodes.watch()]].concat()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        let is_managed = context.cluster().networking.network_type == NetworkType::BuiltIn;
        let nodes = context.network_check.on_each(context.node_members(), &context.nodes);
        let senders: Vec<_> =
            nodes.iter().filter(|(_, pod)| pod.is_ok()).map(|(node, _)| node).collect();
        // A ring covers every node as sender and receiver, with one request each.
        let sender_to = |node: &Member| {
            let next = senders.partition_point(|sender| sender.name <= node.name);
            senders.get(next).or(senders.first()).copied()
        };
        let check = |node, pod| check_pod(context, sender_to(node), node, pod, is_managed);
        let mut problems = self.checks.run(&nodes, check).await;
        if !is_managed {
            problems = problems.into_iter().map(without_a_plugin).collect();
        }
        let passed = nodes.len() - problems.len();
        let reached = format!("Traffic reached a pod on {passed} of {} nodes", nodes.len());
        let seen = if !is_managed {
            format!("Unmanaged: networkType is None. {reached}")
        } else if nodes.iter().all(|(node, _)| enforces_policies(context, node)) {
            format!("{reached}, and NetworkPolicy held there")
        } else {
            format!("{reached}. Not all enforce NetworkPolicy before `garboard upgrade`")
        };
        let working = (passed > 0).then_some(seen);
        Ok(Observation { working, problems })
    }
}

/// The kubelet tells why a node is not Ready only in words.
fn without_a_plugin(problem: Problem) -> Problem {
    if !problem.detail.contains("NetworkPluginNotReady") {
        return problem;
    }
    let detail = "has no CNI configuration: networkType is None, so the network is unmanaged and manifests/ must bring one";
    Problem::new("NoCNI", problem.object, detail).with(Fact::NoNetworkPlugin)
}

async fn check_pod(
    context: &Context,
    sender: Option<&Member>,
    node: &Member,
    pod: &RunningPod,
    is_managed: bool,
) -> Result<(), Problem> {
    let (address, pod) = ((pod.address, CHECK_PORT).into(), &pod.label);
    if !is_managed {
        return check_path(context, sender, node, pod, address).await;
    }
    check_path(context, None, node, pod, address).await?;
    check_path(context, sender, node, pod, address).await?;
    if enforces_policies(context, node) {
        check_policy(pod, address).await?;
    }
    Ok(())
}

fn enforces_policies(context: &Context, node: &Member) -> bool {
    context.cluster().revision.is_some()
        || !context.fleet.status(node).is_ok_and(|status| status.is_of_first_release())
}

async fn check_policy(pod: &str, address: SocketAddr) -> Result<(), Problem> {
    let object = format!("Pod {pod}");
    match Endpoint::direct(address, None).get(EGRESS, TIMEOUT).await {
        Ok(outcome) if outcome.trim_ascii() == b"closed" => Ok(()),
        Ok(_) => {
            let detail = "made a connection that its NetworkPolicy forbids";
            Err(Problem::new("PolicyNotEnforced", object, detail))
        }
        Err(error) => {
            let detail = format!("has not tried its NetworkPolicy yet: {error:#}");
            Err(Problem::new("PolicyNotChecked", object, detail))
        }
    }
}

/// From `sender`, or else from this host.
async fn check_path(
    context: &Context,
    sender: Option<&Member>,
    node: &Member,
    pod: &str,
    address: SocketAddr,
) -> Result<(), Problem> {
    let fetch = async |path: &'static str| match sender {
        Some(sender) => {
            probe_from(context, sender, Probe::Http { address, path: path.into() }).await
        }
        None => Endpoint::direct(address, None)
            .get(path, TIMEOUT)
            .await
            .map(drop)
            .map_err(RequestError::from),
    };
    let Err(error) = fetch(LARGE).await else { return Ok(()) };
    let from = &sender.unwrap_or(&context.config.config.host).name;
    let object = format!("Pod {pod}");
    if error.kind != RequestErrorKind::TimedOut {
        return Err(Problem::new(
            "PodNotAnswering",
            object,
            format!("does not answer {from}: {error}"),
        ));
    }
    let (host, sender) = (node.name.clone(), from.clone());
    if fetch(SMALL).await.is_err() {
        if context.cluster().networking.network_type == NetworkType::None {
            let detail = format!("is out of {from}'s reach on the network of manifests/: {error}");
            return Err(Problem::new("PodUnreachable", object, detail)
                .with(Fact::OwnNetworkCarriesNothing { host, sender }));
        }
        let detail = format!(
            "is unreachable from {from} over the pod network (VXLAN, UDP port {}): {error}",
            ports::VXLAN
        );
        return Err(Problem::new("PodUnreachable", object, detail)
            .with(Fact::PodUnreachable { host, sender }));
    }
    // The first may have been lost only because the pod was still starting.
    fetch(LARGE).await.map_err(|_| {
        let detail = format!("answers {from} with small packets, but full-size packets are lost: the path MTU is below the hosts' MTU");
        Problem::new("MTUMismatch", object, detail).with(Fact::LargePacketsLost { host, sender })
    })
}
