//! A network load balancer for each LoadBalancer Service.

use anyhow::{Result, bail};
use async_trait::async_trait;
use garboard_provider::{Balancer, Balancers, Entrance};

use super::account::Account;
use super::outputs::Outputs;
use super::resources::balancers::{self, Order, short_name};
use crate::cloud::firewall::Group;

const ANNOTATIONS: &str = "service.beta.kubernetes.io/aws-load-balancer-";

#[async_trait]
impl Balancers for Account {
    async fn ensure(&self, service: &Balancer) -> Result<Entrance> {
        let (wants_internal, outputs) = (wants_internal(service)?, Outputs::load(self).await?);
        let is_internal = wants_internal || outputs.is_internal;
        // AWS cannot change a balancer's scheme, and one that is now meant to be internal must not stay public.
        let (name, other) =
            (name(self, &service.id, is_internal), name(self, &service.id, !is_internal));
        balancers::delete(self, |it| it == other).await?;
        let (subnets, group) = (&outputs.launch.subnets, &outputs.launch.groups[&Group::Service]);
        let made = balancers::ensure(
            self,
            &Order { name, is_internal, subnets, group, ports: service.ports.clone() },
        )
        .await?;
        for group in made.target_groups.values() {
            balancers::set_targets(self, group, &service.nodes).await?;
        }
        Ok(Entrance::Name(made.dns_name))
    }

    async fn keep_only(&self, ids: &[String]) -> Result<()> {
        let of_services =
            ids.iter().flat_map(|id| [true, false].map(|is_internal| name(self, id, is_internal)));
        let kept: Vec<_> = of_services.chain(["int", "ext"].map(|part| self.name(part))).collect();
        balancers::delete(self, |name| kept.iter().all(|it| it != name)).await.map(drop)
    }
}

fn name(account: &Account, service: &str, is_internal: bool) -> String {
    short_name(account, if is_internal { 'i' } else { 's' }, service)
}

fn wants_internal(service: &Balancer) -> Result<bool> {
    let mut is_internal = false;
    for (key, value) in &service.annotations {
        match (key.strip_prefix(ANNOTATIONS), value.as_str()) {
            (None, _)
            | (Some("type"), "nlb")
            | (Some("cross-zone-load-balancing-enabled"), "true") => {}
            (Some("internal"), "false") | (Some("scheme"), "internet-facing") => {}
            (Some("internal"), _) | (Some("scheme"), "internal") => is_internal = true,
            _ => bail!("the annotation {key}: {value:?} is not supported"),
        }
    }
    Ok(is_internal)
}
