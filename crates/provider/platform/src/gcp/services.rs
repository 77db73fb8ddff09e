//! A load balancer for each LoadBalancer Service.

use anyhow::{Result, bail};
use async_trait::async_trait;
use garboard_provider::{Balancer as Service, Balancers, Entrance};
use garboard_sys::files;

use super::outputs::Outputs;
use super::project::Project;
use super::resources::balancers::{self, Balancer};
use super::resources::instances;

const ANNOTATIONS: [&str; 2] = ["networking.gke.io/", "cloud.google.com/"];

/// The names of all of a Service's resources start with it.
fn prefix(project: &Project, service: &str) -> String {
    project.name(&format!("svc-{:.12}", files::digest(service)))
}

#[async_trait]
impl Balancers for Project {
    async fn ensure(&self, service: &Service) -> Result<Entrance> {
        let (wants_internal, outputs) = (wants_internal(service)?, Outputs::load(self).await?);
        let (is_internal, prefix, network) = (
            wants_internal || outputs.is_internal(),
            prefix(self, &service.id),
            &outputs.launch.network,
        );
        let balancer = Balancer {
            name: format!("{prefix}{}", if is_internal { 'i' } else { 'e' }),
            is_internal,
            ports: service.ports.clone(),
        };
        let listeners = balancer.listeners();
        // First, since a port that has gone must not stay open, nor a balancer that is now meant to be internal stay public.
        let is_current = |name: &str| {
            name == balancer.name
                || listeners
                    .iter()
                    .any(|it| format!("{name}-").starts_with(&format!("{}-", it.name)))
        };
        balancers::delete(self, |name| name.starts_with(&prefix) && !is_current(name)).await?;

        let address = balancer.reserve(self, network).await?;
        let ((), all) = tokio::try_join!(balancer.listen(self, network), instances::list(self))?;
        let nodes: Vec<_> =
            all.iter().filter(|it| service.nodes.contains(&it.member.address)).collect();
        for listener in &listeners {
            listener.add(self, network, &nodes).await?;
            listener.keep_only(self, &service.nodes).await?;
        }
        Ok(Entrance::Address(address))
    }

    async fn keep_only(&self, ids: &[String]) -> Result<()> {
        let (any, kept) =
            (self.name("svc-"), Vec::from_iter(ids.iter().map(|id| prefix(self, id))));
        balancers::delete(self, |name| {
            name.starts_with(&any) && !kept.iter().any(|it| name.starts_with(it))
        })
        .await
    }
}

fn wants_internal(service: &Service) -> Result<bool> {
    let mut is_internal = false;
    for (key, value) in &service.annotations {
        match ANNOTATIONS.iter().find_map(|prefix| key.strip_prefix(prefix)) {
            None => {}
            Some("load-balancer-type") if value.eq_ignore_ascii_case("internal") => {
                is_internal = true
            }
            Some(_) => bail!("the annotation {key}: {value:?} is not supported"),
        }
    }
    Ok(is_internal)
}
