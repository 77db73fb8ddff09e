//! `machine-api`: workers on demand, from whichever provider the cluster has.

mod adoption;
mod autoscaler;
mod fit;
mod health;
mod machines;
mod node_links;
mod objects;
mod pass;
mod sets;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use futures::StreamExt;
use garboard_cluster::{Cache, Watch};
use garboard_config::Capability;
use ipnet::Ipv4Net;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{Api, Client, ResourceExt};

use self::autoscaler::{Load, Unneeded};
use self::objects::{Machine, MachineAutoscaler, MachineHealthCheck, MachineSet, NAMESPACE};
use self::pass::{Pass, api, list};
use crate::framework::{
    Account, AddOn, Context, FAN_OUT, Observation, Operator, Presence, Problem, Warning, Warnings,
    manifest,
};

pub const ADD_ON: AddOn = AddOn {
    account: Account("machine-api"),
    presence: Presence::Optional(Capability::MachineAPI),
    manifests: &[manifest!("0000_50_machine-api.yaml")],
    values: |_| Vec::new(),
    start: |starter| {
        starter.start(MachineApi::new(starter.context.accounts.client(ADD_ON.account)))
    },
    serve: |_, _| Ok(()),
};

struct MachineApi {
    client: Client,
    /// These two only wake it, and show those in other namespaces.
    machines: Cache<Machine>,
    sets: Cache<MachineSet>,
    checks: Cache<MachineHealthCheck>,
    autoscalers: Cache<MachineAutoscaler>,
    /// Watched once there is an autoscaler.
    unscheduled: Option<Cache<Pod>>,
    memories: BTreeMap<Option<String>, machines::Memory>,
    unneeded: Unneeded,
    started: Timestamp,
    warnings: Warnings,
}

impl Operator for MachineApi {
    fn name(&self) -> &'static str {
        "machine-api"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        let own = [
            self.machines.watch(),
            self.sets.watch(),
            self.checks.watch(),
            self.autoscalers.watch(),
        ];
        own.into_iter()
            .chain(self.unscheduled.iter().map(Cache::watch))
            .chain([context.nodes.watch()])
            .collect()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        tokio::join!(
            self.machines.filled(),
            self.sets.filled(),
            self.checks.filled(),
            self.autoscalers.filled()
        );
        let client = &self.client.clone();
        let provider = &*context.provider.as_ref().context("the cluster has no provider")?.machines;
        let mut pass = match Pass::read(context, client, provider).await {
            Ok(pass) => pass,
            Err(error) => {
                return Ok(Problem::of_error(
                    "CannotList",
                    "The machines",
                    "cannot be listed",
                    &error,
                )
                .into());
            }
        };
        if adoption::follow_installer(&mut pass).await? {
            pass = Pass::read(context, client, provider).await?;
        }
        let mut problems = self.step_machines(&pass).await;
        let mut warnings = self.misplaced();
        let failed = |object: String, error| {
            Problem::of_error("UpdateFailed", object, "cannot be updated", &error)
        };
        for instance in &pass.instances {
            let linked = node_links::link(&pass, instance).await;
            problems.extend(
                linked.err().map(|error| failed(format!("Node {}", instance.member.name), error)),
            );
        }
        for set in &pass.sets {
            match sets::scale(&pass, set).await {
                Ok(warning) => warnings.extend(warning),
                Err(error) => {
                    problems.push(failed(format!("MachineSet {}", set.name_any()), error))
                }
            }
        }
        match self.follow_policies(&pass).await {
            Ok(more) => warnings.extend(more),
            Err(error) => problems.push(failed("A health check or an autoscaler".into(), error)),
        }
        self.warnings.send(warnings).await;
        let ready = pass.machines.iter().filter(|machine| pass.is_ready(machine)).count();
        let working = format!(
            "The provider answered, and {ready} of {} machines are ready",
            pass.machines.len()
        );
        Ok(Observation { working: Some(working), problems })
    }
}

impl MachineApi {
    fn new(client: Client) -> Self {
        Self {
            machines: Cache::all(Api::all(client.clone())),
            sets: Cache::all(Api::all(client.clone())),
            checks: Cache::all(Api::all(client.clone())),
            autoscalers: Cache::all(Api::all(client.clone())),
            unscheduled: None,
            memories: BTreeMap::new(),
            unneeded: Unneeded::new(),
            started: Timestamp::now(),
            warnings: Warnings::new(client.clone(), "machine-api"),
            client,
        }
    }

    async fn step_machines(&mut self, pass: &Pass<'_>) -> Vec<Problem> {
        let (mut earlier, mut free) = (std::mem::take(&mut self.memories), free_pod_subnets(pass));
        let mut steps = Vec::new();
        for machine in &pass.machines {
            let mut memory = earlier.remove(&machine.uid()).unwrap_or_default();
            // From the end, for the installer takes them from the start.
            let pod_subnet =
                pass.instance(&machine.name_any()).is_none().then(|| free.pop()).flatten();
            steps.push(async move {
                let problem = machines::step(pass, machine, &mut memory, pod_subnet)
                    .await
                    .unwrap_or_else(|error| {
                        let object = format!("Machine {}", machine.name_any());
                        Some(Problem::of_error("UpdateFailed", object, "cannot be updated", &error))
                    });
                ((machine.uid(), memory), problem)
            });
        }
        let (memories, problems): (_, Vec<_>) =
            futures::stream::iter(steps).buffered(FAN_OUT).unzip().await;
        self.memories = memories;
        problems.into_iter().flatten().collect()
    }

    /// The health checks and the autoscalers.
    async fn follow_policies(&mut self, pass: &Pass<'_>) -> Result<Vec<Warning>> {
        let (mut checks, mut autoscalers) = (self.checks.list(), self.autoscalers.list());
        checks.retain(|check| is_in_place(&**check));
        autoscalers.retain(|autoscaler| is_in_place(&**autoscaler));
        let mut warnings = Vec::new();
        if checks.is_empty() && autoscalers.is_empty() {
            return Ok(warnings);
        }
        let nodes: Vec<Node> = list(Api::all(self.client.clone())).await?;
        for check in &checks {
            let verdict =
                health::judge(&check.spec, &pass.machines, &nodes, self.started, Timestamp::now());
            for machine in verdict.to_replace {
                tracing::info!(
                    "The health check {} replaces {}",
                    check.name_any(),
                    machine.name_any()
                );
                pass.delete(machine).await?;
            }
            warnings.extend(
                verdict.restriction.map(|why| Warning::new(&**check, "RemediationRestricted", why)),
            );
            if check.status.as_ref() != Some(&verdict.status) {
                pass.set_status(&**check, &verdict.status).await?;
            }
        }
        if autoscalers.is_empty() {
            return Ok(warnings);
        }
        let pod_api = Api::<Pod>::all(self.client.clone());
        self.unscheduled.get_or_insert_with(|| Cache::selecting(pod_api.clone(), "spec.nodeName="));
        let (pods, sets): (_, Vec<MachineSet>) =
            tokio::try_join!(list(pod_api), list(api(&self.client)))?;
        self.unneeded
            .retain(|name, _| pass.machines.iter().any(|machine| machine.name_any() == *name));
        let (load, mut may_grow, mut targets) =
            (Load { nodes: &nodes, pods: &pods }, true, Vec::new());
        for autoscaler in &autoscalers {
            let target = &autoscaler.spec.scale_target_ref.name;
            let unusable = |why: &str| {
                Warning::new(&**autoscaler, "NoTarget", format!("The MachineSet {target} {why}"))
            };
            match sets.iter().find(|set| set.name_any() == *target) {
                None => warnings.push(unusable("does not exist")),
                Some(_) if targets.contains(&target) => {
                    warnings.push(unusable("has another autoscaler"))
                }
                Some(set) => {
                    may_grow &= !autoscaler::scale(
                        pass,
                        &autoscaler.spec,
                        set,
                        &load,
                        may_grow,
                        &mut self.unneeded,
                    )
                    .await?
                }
            }
            targets.push(target);
        }
        Ok(warnings)
    }

    fn misplaced(&self) -> Vec<Warning> {
        [
            misplaced(&self.machines),
            misplaced(&self.sets),
            misplaced(&self.checks),
            misplaced(&self.autoscalers),
        ]
        .concat()
    }
}

fn is_in_place(object: &impl ResourceExt) -> bool {
    object.namespace().as_deref() == Some(NAMESPACE)
}

fn misplaced<K: pass::Kind + Send + Sync + 'static>(cache: &Cache<K>) -> Vec<Warning> {
    let warning = |object: &K| {
        Warning::new(object, "WrongNamespace", format!("It has no effect outside {NAMESPACE}"))
    };
    cache
        .list()
        .iter()
        .filter(|object| !is_in_place(&***object))
        .map(|object| warning(object))
        .collect()
}

fn free_pod_subnets(pass: &Pass) -> Vec<Ipv4Net> {
    let of_instances = pass.instances.iter().map(|instance| instance.member.pod_subnet);
    let taken: Vec<_> =
        pass.hosts.iter().map(|host| host.spec.pod_subnet).chain(of_instances).collect();
    let networking = &pass.context.cluster().networking;
    let shares = networking.cluster_network.subnets(networking.host_prefix).into_iter().flatten();
    shares.take(1 << 14).filter(|share| !taken.contains(share)).collect()
}
