//! Takes a Machine from its order to a node, and away again.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use garboard_api::{EtcdOrigin, Fact, HostBundle, Member};
use garboard_cluster::volumes::Volume;
use garboard_cluster::{Host, drain};
use garboard_join::Admission;
use garboard_provider::{Instance, MachineOrder};
use ipnet::Ipv4Net;
use kube::ResourceExt;
use serde_json::json;
use tokio::time::Instant;

use super::adoption::BY_INSTALLER;
use super::objects::{
    ADMITTED, DELETE_VOLUMES, FINALIZER, Machine, MachineStatus, NAMESPACE, Phase, SKIP_DRAIN,
};
use super::pass::Pass;
use crate::framework::{Account, Problem};

/// A quota may be raised, and capacity come back.
const RETRY: Duration = Duration::from_secs(60);
/// A provider may not list a new instance at once, and the installer removes an instance before its Host.
const MISSING_PATIENCE: Duration = Duration::from_secs(30);
const BOOT_PATIENCE: Duration = Duration::from_secs(600);

/// What is known of a Machine beyond its object.
#[derive(Default)]
pub struct Memory {
    failure: Option<(Instant, Problem)>,
    missing_since: Option<Instant>,
}

struct Outcome {
    phase: Phase,
    /// What the user should read on the Machine.
    message: Option<String>,
    problem: Option<Problem>,
}

impl Outcome {
    fn of(phase: Phase) -> Self {
        Self { phase, message: None, problem: None }
    }

    fn troubled(phase: Phase, problem: Problem) -> Self {
        Self { phase, message: Some(format!("It {}", problem.detail)), problem: Some(problem) }
    }
}

fn label(machine: &Machine) -> String {
    format!("Machine {}", machine.name_any())
}

/// `pod_subnet` is for a machine that has no instance yet.
pub async fn step(
    pass: &Pass<'_>,
    machine: &Machine,
    memory: &mut Memory,
    pod_subnet: Option<Ipv4Net>,
) -> Result<Option<Problem>> {
    let name = machine.name_any();
    let outcome = if machine.is_deleted() {
        take_down(pass, machine).await?
    } else if machine.is_marked(ADMITTED) {
        follow(pass, machine, memory).await?
    } else {
        bring_up(pass, machine, memory, pod_subnet).await
    };
    let address = |host: Member| json!({"type": "InternalIP", "address": host.address});
    let status = MachineStatus {
        phase: outcome.phase,
        error_message: outcome.message,
        addresses: Vec::from_iter(pass.host(&name).map(address)),
        node_ref: pass.context.nodes.get(&name).map(|_| json!({"kind": "Node", "name": name})),
    };
    if machine.status.as_ref() != Some(&status) {
        pass.set_status(machine, &status).await?;
    }
    Ok(outcome.problem)
}

async fn bring_up(
    pass: &Pass<'_>,
    machine: &Machine,
    memory: &mut Memory,
    pod_subnet: Option<Ipv4Net>,
) -> Outcome {
    if memory.failure.as_ref().is_none_or(|(at, _)| at.elapsed() > RETRY) {
        let failure = create(pass, machine, pod_subnet).await.err();
        memory.failure = failure.map(|error| {
            (
                Instant::now(),
                Problem::of_error("MachineFailed", label(machine), "cannot be made", &error)
                    .urgent(),
            )
        });
    }
    match &memory.failure {
        Some((_, problem)) => Outcome::troubled(Phase::Failed, problem.clone()),
        None => booting(machine),
    }
}

fn booting(machine: &Machine) -> Outcome {
    let problem = Problem::new("MachineBooting", label(machine), "has no node yet");
    Outcome {
        problem: Some(Problem { patience: BOOT_PATIENCE, ..problem }),
        ..Outcome::of(Phase::Provisioned)
    }
}

async fn create(pass: &Pass<'_>, machine: &Machine, pod_subnet: Option<Ipv4Net>) -> Result<()> {
    let (name, cluster) = (&machine.name_any(), pass.context.cluster());
    let pools = cluster.pool_sizes();
    let pool = name
        .rsplit_once('-')
        .map(|(pool, _)| pool)
        .filter(|_| name.len() < 64 && !name.contains('.'));
    let pool =
        pool.filter(|pool| pools.iter().any(|(known, _)| known == pool)).with_context(|| {
            let names: Vec<_> = pools.iter().map(|(pool, _)| *pool).collect();
            format!(
                "its name must be a pool's, a dash and one word, and the pools are {}",
                names.join(", ")
            )
        })?;
    ensure!(
        machine.spec.provider_id.is_none(),
        "it has a providerID, which only the provider can give"
    );
    if !machine.finalizers().iter().any(|it| it == FINALIZER) {
        let finalizers = [machine.finalizers(), &[FINALIZER.into()]].concat();
        pass.patch_unchanged(machine, json!({"metadata": {"finalizers": finalizers}})).await?;
    }
    let instance = match pass.instance(name) {
        Some(instance) => instance.clone(),
        None => {
            let pod_subnet = pod_subnet.context("networking.clusterNetwork has no share left")?;
            let settings = &machine.spec.provider_spec.value;
            pass.provider
                .create(&MachineOrder { cluster, name, pool, pod_subnet, settings })
                .await?
        }
    };
    admit(pass, &instance).await?;
    tracing::info!("Made the machine {name} at {}", instance.member.address);
    let patch = json!({"metadata": {"annotations": {ADMITTED: "machine-api"}, "labels": instance.labels},
        "spec": {"providerID": instance.id}});
    pass.patch(machine, patch).await.map(drop)
}

async fn admit(pass: &Pass<'_>, instance: &Instance) -> Result<()> {
    let own = HostBundle::load(&pass.context.config.layout.bundle())?;
    let keys = &own.control_plane.context("this host has no keys")?.keys;
    let mut members: Vec<_> = pass.hosts.iter().map(Host::member).collect();
    members.retain(|host| host.name != instance.member.name);
    members.push(instance.member.clone());
    let admission =
        Admission { cluster: pass.context.cluster(), manifests: &[], members: &members, keys };
    let bundle = admission.issue(&instance.member, EtcdOrigin::Join)?;
    Host::register(pass.client, &instance.member).await?;
    if let Some(node) = &bundle.node {
        // Join tokens are that operator's.
        let client = pass.context.accounts.client(Account::HOSTS);
        garboard_cluster::join_token_secret(&client, &instance.member.name, &node.join_token)
            .await?;
    }
    pass.provider.admit(instance, &bundle).await
}

async fn follow(pass: &Pass<'_>, machine: &Machine, memory: &mut Memory) -> Result<Outcome> {
    let name = machine.name_any();
    let not_running =
        |state: &str| Fact::InstanceNotRunning { host: name.clone(), state: state.into() };
    let Some(instance) = pass.instance(&name) else {
        let since = *memory.missing_since.get_or_insert_with(Instant::now);
        let problem = Problem::new("InstanceGone", label(machine), "has lost its instance");
        return Ok(match since.elapsed() > MISSING_PATIENCE || machine.is_lost() {
            true => Outcome::troubled(Phase::Failed, problem.with(not_running("gone")).urgent()),
            false => Outcome { problem: Some(problem), ..Outcome::of(machine.phase()) },
        });
    };
    memory.missing_since = None;
    if machine.spec.provider_id.as_ref() != Some(&instance.id) {
        pass.patch(
            machine,
            json!({"metadata": {"labels": instance.labels}, "spec": {"providerID": instance.id}}),
        )
        .await?;
    }
    let has_node = pass.context.nodes.get(&name).is_some();
    let phase = if has_node { Phase::Running } else { Phase::Provisioned };
    if let Some(state) = &instance.stopped {
        return Ok(Outcome {
            message: Some(format!("Its instance is {state}")),
            ..Outcome::of(phase)
        });
    }
    if pass.host(&name).is_none() {
        let detail = "is no host any more, for its Host was deleted: delete the Machine too";
        return Ok(Outcome::troubled(phase, Problem::new("HostDeleted", label(machine), detail)));
    }
    if !has_node && machine.annotations()[ADMITTED] != BY_INSTALLER {
        pass.provider.assist(instance, pass.context.cluster());
    }
    Ok(if has_node { Outcome::of(phase) } else { booting(machine) })
}

/// Nobody is asked here, so no volume goes without the user's word, whatever its policy.
pub fn refusal_to_delete(pass: &Pass, machine: &Machine, volumes: &[Volume]) -> Option<String> {
    let name = machine.name_any();
    let has_data = !volumes.is_empty() && pass.instance(&name).is_some();
    (has_data && !machine.is_marked(DELETE_VOLUMES)).then(|| {
        let volumes: Vec<_> = volumes.iter().map(ToString::to_string).collect();
        format!(
            "{name} stays, for deleting it would delete {}. Copy what you need, and then: \
             oc -n {NAMESPACE} annotate machine {name} {DELETE_VOLUMES}=",
            volumes.join("; ")
        )
    })
}

async fn take_down(pass: &Pass<'_>, machine: &Machine) -> Result<Outcome> {
    let (name, deleting) = (machine.name_any(), Outcome::of(Phase::Deleting));
    // A Machine that was given a control-plane host's name, or that was never ours, takes nothing with it.
    let is_master = pass.instance(&name).is_some_and(|it| it.member.is_master());
    if is_master || !machine.finalizers().iter().any(|it| it == FINALIZER) {
        return release(pass, machine).await.map(|()| deleting);
    }
    let volumes = pass.volumes_on(machine).await?;
    if let Some(why) = refusal_to_delete(pass, machine, &volumes) {
        return Ok(Outcome { message: Some(why), ..deleting });
    }
    // Pods on a dead node never finish stopping, and go with the Node.
    if pass.is_ready(machine) && pass.instance(&name).is_some() && !machine.is_marked(SKIP_DRAIN) {
        let node = pass.context.nodes.get(&name);
        let was_cordoned = node
            .is_some_and(|it| it.spec.as_ref().and_then(|spec| spec.unschedulable) == Some(true));
        drain::set_schedulable(pass.client, &name, false).await?;
        let staying: Vec<_> =
            drain::evict_pods(pass.client, &name).await?.iter().map(ToString::to_string).collect();
        // A claim may have been bound there until the cordon, so the volumes are listed once more after it.
        if !staying.is_empty() || !was_cordoned {
            let detail = ["is being drained".to_owned()]
                .into_iter()
                .chain(staying)
                .collect::<Vec<_>>()
                .join("; ");
            let problem = Problem {
                patience: BOOT_PATIENCE,
                ..Problem::new("Draining", label(machine), detail)
            };
            return Ok(Outcome::troubled(Phase::Deleting, problem));
        }
    }
    pass.provider.delete(&name).await?;
    for volume in &volumes {
        volume.forget(pass.client).await?;
    }
    Host::forget(pass.client, &name).await?;
    tracing::info!("Deleted the machine {name}");
    release(pass, machine).await.map(|()| deleting)
}

/// Lets the object go.
pub async fn release(pass: &Pass<'_>, machine: &Machine) -> Result<()> {
    let others: Vec<_> = machine.finalizers().iter().filter(|it| *it != FINALIZER).collect();
    if others.len() < machine.finalizers().len() {
        pass.patch(machine, json!({"metadata": {"finalizers": others}})).await?;
    }
    Ok(())
}
