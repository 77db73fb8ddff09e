//! One of Octavia's load balancers for each LoadBalancer Service.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use garboard_config::OpenStackPlatform;
use garboard_provider::{Balancer, Balancers, Entrance};

use super::project::{Found, Kind, Project};
use super::resources::balancers::{self, Order, Targets};
use super::resources::network::{self, Exposure, Floating, Port, PortOrder};

const INTERNAL: &str = "service.beta.kubernetes.io/openstack-internal-load-balancer";
const ANNOTATIONS: &str = "loadbalancer.openstack.org/";
/// The operator has other Services to see to, and comes back.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Services {
    pub project: Arc<Project>,
    pub settings: OpenStackPlatform,
}

/// A host's port ends otherwise, whatever its pool is named.
fn part(service: &str) -> String {
    format!("{service}-service")
}

#[async_trait]
impl Balancers for Services {
    async fn ensure(&self, service: &Balancer) -> Result<Entrance> {
        let (project, part, is_internal) =
            (&*self.project, &part(&service.id), is_internal(service)?);
        let provider = &balancers::provider(project)
            .await?
            .context("the cloud has no Octavia with amphorae: use a Route or a node port")?;
        let external = match self.settings.external_network.as_ref().filter(|_| !is_internal) {
            Some(name) => Some(network::external(project, name).await?),
            None => None,
        };
        // One that is now meant to be internal must not stay public.
        if external.is_none()
            && let Some(floating) = project.find::<Floating>(part).await?
        {
            project.delete(&floating).await?;
        }
        let subnet = &network::subnet(project, self.settings.machines_subnet.as_deref()).await?;
        let (port, listeners) = (
            &network::port(project, part, subnet, PortOrder::default()).await?,
            &Vec::from_iter(service.ports.keys().copied()),
        );
        let made = Order {
            part,
            provider,
            subnet,
            port,
            listeners,
            is_for_the_api: false,
            patience: PATIENCE,
        }
        .ensure(project)
        .await?;
        let targets = |port, _: &Targets| {
            service
                .nodes
                .iter()
                .filter_map(|node| Some((*node, *service.ports.get(&port)?)))
                .collect()
        };
        balancers::set_targets(project, &made, PATIENCE, &targets).await?;
        Ok(Entrance::Address(
            network::expose(
                project,
                part,
                port,
                external.as_deref().map_or(Exposure::None, Exposure::New),
            )
            .await?,
        ))
    }

    async fn keep_only(&self, ids: &[String]) -> Result<()> {
        let project = &*self.project;
        for floating in self.unused(project.owned::<Floating>().await?, ids) {
            project.delete(&floating).await?;
        }
        for balancer in self.unused(balancers::owned(project).await?, ids) {
            balancers::delete(project, &balancer, PATIENCE).await?;
        }
        for port in self.unused(project.owned::<Port>().await?, ids) {
            project.delete(&port).await?;
        }
        Ok(())
    }
}

impl Services {
    fn unused<K: Kind>(&self, mut all: Vec<Found<K>>, ids: &[String]) -> Vec<Found<K>> {
        all.retain(|it| {
            self.project
                .part_of(it)
                .and_then(|it| it.strip_suffix(&part("")))
                .is_some_and(|id| ids.iter().all(|it| it != id))
        });
        all
    }
}

fn is_internal(service: &Balancer) -> Result<bool> {
    if let Some(key) = service.annotations.keys().find(|it| it.starts_with(ANNOTATIONS)) {
        bail!("the annotation {key} is not supported");
    }
    match service.annotations.get(INTERNAL).map(String::as_str) {
        None | Some("false") => Ok(false),
        Some("true") => Ok(true),
        Some(other) => {
            bail!("the annotation {INTERNAL} must be \"true\" or \"false\", and is {other:?}")
        }
    }
}
