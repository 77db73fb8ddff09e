//! `load-balancer`: gives each LoadBalancer Service an address, and checks that a host holds each virtual address.
//! The agents run keepalived for them, and kube-proxy takes the traffic from there.

mod allocation;
mod cloud;

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use garboard_api::{Fact, ports};
use garboard_cluster::{Cache, Watch, promptly};
use garboard_config::Capability;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Service;
use kube::api::Patch;
use kube::{Api, Client, ResourceExt};
use tokio::net::TcpStream;

use self::allocation::{Outcome, allocate, status_patch};
use crate::framework::{
    Account, AddOn, Context, Observation, Operator, Presence, Problem, Warning, Warnings, manifest,
    problems_of,
};

const TIMEOUT: Duration = Duration::from_secs(5);

pub const ADD_ON: AddOn = AddOn {
    account: Account("load-balancer"),
    presence: Presence::Optional(Capability::LoadBalancer),
    manifests: &[manifest!("0000_50_load-balancer.yaml")],
    values: |_| Vec::new(),
    start: |starter| {
        starter.start(LoadBalancer::new(starter.context.accounts.client(ADD_ON.account)))
    },
    serve: |_, _| Ok(()),
};

struct LoadBalancer {
    client: Client,
    services: Cache<Service>,
    cloud: cloud::Cloud,
    warnings: Warnings,
}

impl LoadBalancer {
    fn new(client: Client) -> Self {
        let services = Cache::selecting(Api::all(client.clone()), "spec.type=LoadBalancer");
        Self {
            services,
            cloud: Default::default(),
            warnings: Warnings::new(client.clone(), "load-balancer"),
            client,
        }
    }

    async fn record(&self, service: &Service, outcome: &Outcome) -> Result<()> {
        if let Some(patch) = status_patch(service, outcome, Timestamp::now()) {
            let api =
                Api::namespaced(self.client.clone(), &service.namespace().unwrap_or_default());
            let written = promptly(api.patch_status(
                &service.name_any(),
                &Default::default(),
                &Patch::Merge(patch),
            ))
            .await?;
            self.services.catch_up_with(&written).await;
        }
        Ok(())
    }
}

impl Operator for LoadBalancer {
    fn name(&self) -> &'static str {
        "load-balancer"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        vec![self.services.watch(), context.nodes.watch()]
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        self.services.filled().await;
        let settings = context.cluster().add_ons.clone().unwrap_or_default();
        let services = self.services.list();
        let (mut warnings, mut unpublished, mut served) = (Vec::new(), Vec::new(), 0);
        let outcomes = match context.provider.as_ref().and_then(|it| it.balancers.as_deref()) {
            Some(balancers) => {
                let outcomes =
                    self.cloud.allocate(balancers, &services, &context.node_members()).await;
                unpublished.extend(self.cloud.sweep(balancers).await.err().map(|error| {
                    Problem::of_error(
                        "CloudFailed",
                        "Unused load balancers",
                        "cannot be deleted",
                        &error,
                    )
                }));
                outcomes
            }
            None => allocate(&services, &settings),
        };
        for (service, outcome) in outcomes {
            self.record(service, &outcome).await?;
            match outcome {
                Outcome::CloudFailed(why) => {
                    warnings.push(Warning::new(service, "SyncLoadBalancerFailed", why))
                }
                Outcome::Pending(why) => warnings.push(Warning::new(service, "NoAddress", why)),
                Outcome::Unpublished => unpublished.extend(overdue(service)),
                Outcome::Address(_) | Outcome::Cloud(_) | Outcome::Loopback(_) => served += 1,
            }
        }
        self.warnings.send(warnings).await;

        let addresses = settings.virtual_addresses;
        let wanted = [
            (addresses.api, ports::API),
            (addresses.ingress, ports::HTTPS),
            (addresses.pool.last().copied(), ports::AGENT),
        ];
        let checks: Vec<_> =
            wanted.into_iter().filter_map(|(address, port)| Some(reach(address?, port))).collect();
        let count = checks.len();
        let problems = problems_of(checks).await;
        let held = match count {
            0 => "The cluster has no virtual addresses".into(),
            _ => format!("{} of {count} kinds of virtual address answered", count - problems.len()),
        };
        let is_working = count == 0 || problems.len() < count;
        let working = is_working
            .then(|| format!("{held}. {served} of {} Services have an address", services.len()));
        Ok(Observation { working, problems: [problems, unpublished].concat() })
    }
}

/// A new Service waits a moment for its ports.
fn overdue(service: &Service) -> Option<Problem> {
    let age = Timestamp::now().duration_since(service.creation_timestamp()?.0);
    let object = format!("Service {}/{}", service.namespace()?, service.name_any());
    (age.as_secs() > 30)
        .then(|| Problem::new("NotPublished", object, "has no port on the user's machine yet"))
}

async fn reach(address: Ipv4Addr, port: u16) -> Result<(), Problem> {
    let connected = tokio::time::timeout(TIMEOUT, TcpStream::connect((address, port))).await;
    connected.unwrap_or_else(|elapsed| Err(elapsed.into())).map(drop).map_err(|error| {
        Problem::new(
            "AddressNotHeld",
            format!("The virtual address {address}"),
            format!("does not answer on port {port} yet: {error}"),
        )
        .with(Fact::AddressNotHeld { address: address.to_string() })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_service_that_has_long_had_no_port_is_a_problem() {
        let aged = |seconds| {
            let created = Timestamp::now() - jiff::SignedDuration::from_secs(seconds);
            let service = json!({"metadata": {"name": "web", "namespace": "shop", "creationTimestamp": created}});
            overdue(&serde_json::from_value(service).unwrap())
        };
        assert!(aged(0).is_none() && aged(60).is_some());
    }
}
