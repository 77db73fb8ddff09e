//! Gives each LoadBalancer Service one of the cloud's.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use garboard_api::Member;
use garboard_provider::{Balancer, Balancers, Entrance, fact_of};
use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;
use tokio::time::Instant;

use super::allocation::{Outcome, is_ours};

/// How soon the cloud is asked again about what has not changed.
const AFTER_FAILURE: Duration = Duration::from_secs(25);
const AFTER_SUCCESS: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Cloud {
    /// By the Service's uid.
    answers: BTreeMap<String, Answer>,
    /// The Services that there were when the balancers of all others were last deleted.
    swept: Option<(Vec<String>, Instant)>,
}

struct Answer {
    balancer: Balancer,
    outcome: Result<Entrance, String>,
    time: Instant,
}

impl Cloud {
    pub async fn allocate<'a>(
        &mut self,
        balancers: &dyn Balancers,
        services: &'a [Arc<Service>],
        nodes: &[Member],
    ) -> Vec<(&'a Service, Outcome)> {
        let (mut earlier, mut outcomes) = (std::mem::take(&mut self.answers), Vec::new());
        for service in services.iter().map(Arc::as_ref).filter(|it| is_ours(it)) {
            let outcome = match balancer(service, nodes) {
                Err(why) => Outcome::Pending(why.into()),
                Ok(balancer) => {
                    let answer =
                        match earlier.remove(&balancer.id).filter(|it| it.holds_for(&balancer)) {
                            Some(answer) => answer,
                            None => Answer::get(balancers, balancer).await,
                        };
                    let answer = self.answers.entry(answer.balancer.id.clone()).or_insert(answer);
                    answer.outcome.clone().map_or_else(Outcome::CloudFailed, Outcome::Cloud)
                }
            };
            outcomes.push((service, outcome));
        }
        outcomes
    }

    /// The cloud itself is the record, so a Service that went while no operator ran leaves no balancer behind.
    pub async fn sweep(&mut self, balancers: &dyn Balancers) -> Result<()> {
        let ids: Vec<_> = self.answers.keys().cloned().collect();
        if self
            .swept
            .as_ref()
            .is_none_or(|(kept, time)| *kept != ids || time.elapsed() > AFTER_SUCCESS)
        {
            balancers.keep_only(&ids).await?;
            self.swept = Some((ids, Instant::now()));
        }
        Ok(())
    }
}

impl Answer {
    async fn get(balancers: &dyn Balancers, balancer: Balancer) -> Self {
        let outcome = balancers.ensure(&balancer).await.map_err(|error| {
            let message = format!("{error:#}");
            fact_of(&error).inspect(|fact| garboard_sys::logfmt::report(fact, &message));
            message
        });
        Self { balancer, outcome, time: Instant::now() }
    }

    fn holds_for(&self, balancer: &Balancer) -> bool {
        let lifetime = if self.outcome.is_ok() { AFTER_SUCCESS } else { AFTER_FAILURE };
        self.balancer == *balancer && self.time.elapsed() < lifetime
    }
}

fn balancer(service: &Service, nodes: &[Member]) -> Result<Balancer, &'static str> {
    let spec = service.spec.clone().unwrap_or_default();
    let has_ranges = spec.load_balancer_source_ranges.is_some_and(|ranges| !ranges.is_empty())
        || service
            .annotations()
            .contains_key("service.beta.kubernetes.io/load-balancer-source-ranges");
    if has_ranges {
        return Err(
            "loadBalancerSourceRanges is not supported, and without it the Service would be open to all",
        );
    } else if spec.load_balancer_ip.is_some() {
        return Err("loadBalancerIP is not supported: the cloud chooses the addresses");
    } else if spec.session_affinity.as_deref() == Some("ClientIP") {
        return Err("sessionAffinity is not supported: the nodes see the balancer's address");
    }
    let ports = spec.ports.into_iter().flatten().map(|port| {
        let is_tcp = port.protocol.as_deref() == Some("TCP");
        let numbers = (port.port.try_into().ok()?, port.node_port?.try_into().ok()?);
        is_tcp.then_some(numbers)
    });
    Ok(Balancer {
        id: service.uid().unwrap_or_default(),
        ports: ports.collect::<Option<_>>().ok_or("each port needs TCP and a node port")?,
        nodes: nodes.iter().map(|node| node.address).collect(),
        annotations: service.annotations().clone(),
    })
}
