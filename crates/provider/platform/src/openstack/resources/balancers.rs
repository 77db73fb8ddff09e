//! Octavia's load balancers. One takes a single change at a time, so each step waits for the last.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use anyhow::Result;
use garboard_api::ports;
use garboard_provider::{CloudError, Refusal};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::network::{Port, Subnet};
use crate::cloud::waiting::wait_for;
use crate::openstack::api::{Request, Service, part};
use crate::openstack::project::{Found, Kind, Project};

/// The others keep the client's address or lack health checks, and the security groups are not made for that.
const AMPHORA: [&str; 3] = ["amphora", "amphorav2", "octavia"];
/// Octavia's own 50 s would cut watches and shells.
const IDLE_MILLISECONDS: u32 = 3_600_000;

#[derive(Deserialize)]
pub struct Balancer {
    pub provisioning_status: String,
    listeners: Vec<Link>,
}

#[derive(Deserialize)]
struct Link {
    id: String,
}

#[derive(Deserialize)]
pub struct Listener {
    pub protocol_port: u16,
    default_pool_id: Option<String>,
}

#[derive(Deserialize)]
struct Pool {
    healthmonitor_id: Option<String>,
}

#[derive(Deserialize)]
pub struct Member {
    pub address: IpAddr,
    pub protocol_port: u16,
    pub operating_status: String,
}

impl Kind for Balancer {
    const SERVICE: Service = Service::Balancer;
    const PATH: &str = "/lbaas/loadbalancers";
    const KEY: &str = "loadbalancer";
}

impl Kind for Listener {
    const SERVICE: Service = Service::Balancer;
    const PATH: &str = "/lbaas/listeners";
    const KEY: &str = "listener";
}

impl Kind for Pool {
    const SERVICE: Service = Service::Balancer;
    const PATH: &str = "/lbaas/pools";
    const KEY: &str = "pool";
}

/// Nothing unless the cloud has Octavia with amphorae, and lets this user have them.
pub async fn provider(project: &Project) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Provider {
        name: String,
    }
    if !project.api.session().await?.has(Service::Balancer)? {
        return Ok(None);
    }
    let Some(answer) = project
        .api
        .attempt(Service::Balancer.get("/lbaas/providers"), &[StatusCode::FORBIDDEN])
        .await?
    else {
        return Ok(None);
    };
    Ok(part::<Vec<Provider>>(&answer, "providers")?
        .into_iter()
        .map(|it| it.name)
        .find(|it| AMPHORA.contains(&it.as_str())))
}

pub async fn owned(project: &Project) -> Result<Vec<Found<Balancer>>> {
    match provider(project).await? {
        Some(_) => project.owned().await,
        None => Ok(Vec::new()),
    }
}

fn listener(name: &str, port: u16) -> Value {
    json!({"name": format!("{name}-{port}"), "protocol": "TCP", "protocol_port": port,
        "timeout_client_data": IDLE_MILLISECONDS, "timeout_member_data": IDLE_MILLISECONDS})
}

fn pool(name: &str, port: u16) -> Value {
    json!({"name": format!("{name}-{port}"), "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"})
}

fn monitor(is_api: bool) -> Value {
    let check =
        json!({"type": "TCP", "delay": 5, "timeout": 4, "max_retries": 2, "max_retries_down": 2});
    if is_api { with(with(check, "type", "HTTPS"), "url_path", "/readyz") } else { check }
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

pub struct Order<'a> {
    pub part: &'a str,
    pub provider: &'a str,
    pub subnet: &'a Found<Subnet>,
    /// It has the balancer's address, and outlives it.
    pub port: &'a Found<Port>,
    pub listeners: &'a [u16],
    /// Its port 6443 leads to the API servers, and not to a Service.
    pub is_for_the_api: bool,
    pub patience: Duration,
}

impl Order<'_> {
    pub async fn ensure(&self, project: &Project) -> Result<Found<Balancer>> {
        if let Some(failed) = project
            .find::<Balancer>(self.part)
            .await?
            .filter(|it| it.provisioning_status == "ERROR")
        {
            delete(project, &failed, self.patience).await?;
        }
        let name = project.name(self.part);
        let whole = |port: &u16| {
            with(
                listener(&name, *port),
                "default_pool",
                with(pool(&name, *port), "healthmonitor", self.monitor(*port)),
            )
        };
        let fields = json!({"name": name, "tags": [project.tag()], "provider": self.provider, "vip_port_id": self.port.id,
            "vip_subnet_id": self.subnet.id, "vip_address": self.port.address()?, "listeners": Vec::from_iter(self.listeners.iter().map(whole))});
        let made = project.ensure::<Balancer>(self.part, fields).await?;
        change(project, &made, self.patience, |balancer| async move {
            self.next_step(project, &balancer).await
        })
        .await
    }

    fn monitor(&self, port: u16) -> Value {
        monitor(self.is_for_the_api && port == ports::API)
    }

    async fn next_step(
        &self,
        project: &Project,
        balancer: &Found<Balancer>,
    ) -> Result<Option<Request<'static>>> {
        let (name, present, octavia) =
            (balancer.name(), listeners(project, balancer).await?, Service::Balancer);
        for it in &present {
            let step = match (self.listeners.contains(&it.protocol_port), &it.default_pool_id) {
                (false, Some(pool)) => octavia.delete(format!("{}/{pool}", Pool::PATH)),
                (false, None) => octavia.delete(it.path()),
                (true, None) => octavia.post(Pool::PATH, json!({"pool": with(pool(name, it.protocol_port), "listener_id", &*it.id)})),
                (true, Some(pool)) if project.get::<Pool>(pool).await?.healthmonitor_id.is_none() => {
                    octavia.post("/lbaas/healthmonitors", json!({"healthmonitor": with(self.monitor(it.protocol_port), "pool_id", &**pool)}))
                }
                (true, Some(_)) => continue,
            };
            return Ok(Some(step));
        }
        let missing =
            self.listeners.iter().find(|port| present.iter().all(|it| it.protocol_port != **port));
        Ok(missing.map(|port| {
            octavia.post(
                Listener::PATH,
                json!({"listener": with(listener(name, *port), "loadbalancer_id", &*balancer.id)}),
            )
        }))
    }
}

/// Takes steps until there is none left.
async fn change<Step>(
    project: &Project,
    balancer: &Found<Balancer>,
    patience: Duration,
    next: impl Fn(Found<Balancer>) -> Step,
) -> Result<Found<Balancer>>
where
    Step: Future<Output = Result<Option<Request<'static>>>>,
{
    let look = || async {
        let now = project.get::<Balancer>(&balancer.id).await?;
        match now.provisioning_status.as_str() {
            "ACTIVE" => match next(now).await? {
                Some(step) => project
                    .api
                    .try_change(step, &[StatusCode::CONFLICT, StatusCode::NOT_FOUND])
                    .await
                    .map(|()| None),
                None => Ok(Some(())),
            },
            "ERROR" => {
                let message =
                    format!("{} has failed, and only Octavia's log says why", balancer.name());
                Err(CloudError {
                    action: "provisioning in Octavia".into(),
                    code: "ERROR".into(),
                    message,
                    refusal: Refusal::Other,
                }
                .into())
            }
            _ => Ok(None),
        }
    };
    wait_for(&format!("Octavia to set up {}", balancer.name()), patience, look).await?;
    project.get(&balancer.id).await
}

pub async fn listeners(project: &Project, balancer: &Balancer) -> Result<Vec<Found<Listener>>> {
    futures::future::try_join_all(Vec::from_iter(
        balancer.listeners.iter().map(|it| project.get(&it.id)),
    ))
    .await
}

impl Listener {
    fn members_path(&self) -> Option<String> {
        Some(format!("{}/{}/members", Pool::PATH, self.default_pool_id.as_ref()?))
    }

    pub async fn members(&self, project: &Project) -> Result<Vec<Member>> {
        match self.members_path() {
            Some(path) => project.api.list(Service::Balancer.get(path), "members").await,
            None => Ok(Vec::new()),
        }
    }
}

pub type Targets = BTreeSet<(Ipv4Addr, u16)>;

/// `wanted` is given each listener's port, and the targets that it has.
pub async fn set_targets(
    project: &Project,
    balancer: &Found<Balancer>,
    patience: Duration,
    wanted: &(dyn Fn(u16, &Targets) -> Targets + Sync),
) -> Result<()> {
    let next = |balancer: Found<Balancer>| async move {
        for listener in listeners(project, &balancer).await? {
            let members = listener.members(project).await?;
            let present = Targets::from_iter(members.iter().filter_map(|it| match it.address {
                IpAddr::V4(address) => Some((address, it.protocol_port)),
                IpAddr::V6(_) => None,
            }));
            let wanted = wanted(listener.protocol_port, &present);
            if let Some(path) = listener.members_path().filter(|_| wanted != present) {
                let members = Vec::from_iter(
                    wanted
                        .iter()
                        .map(|(address, port)| json!({"address": address, "protocol_port": port})),
                );
                return Ok(Some(Service::Balancer.put(path, json!({"members": members}))));
            }
        }
        Ok(None)
    };
    change(project, balancer, patience, next).await?;
    Ok(())
}

/// Octavia refuses while it is at work on the balancer.
pub async fn start_deleting(project: &Project, balancer: &Found<Balancer>) -> Result<()> {
    if !balancer.provisioning_status.starts_with("PENDING") {
        let request = Service::Balancer.delete(balancer.path()).with("cascade", "true");
        project.api.attempt(request, &[StatusCode::NOT_FOUND, StatusCode::CONFLICT]).await?;
    }
    Ok(())
}

pub async fn delete(
    project: &Project,
    balancer: &Found<Balancer>,
    patience: Duration,
) -> Result<()> {
    let look = || async {
        match project.owned::<Balancer>().await?.iter().find(|it| it.id == balancer.id) {
            Some(now) => start_deleting(project, now).await.map(|()| None),
            None => Ok(Some(())),
        }
    };
    wait_for(&format!("Octavia to delete {}", balancer.name()), patience, look).await?;
    project.forget(balancer)
}
