//! Workers on demand. The operators share this machine's files, so they make a guest as the installer does.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use garboard_agent_client::Agents;
use garboard_api::{AgentCaller, ClusterSpec, HostBundle, Layout, Member, Software};
use garboard_assets::InstallDir;
use garboard_config::Role;
use garboard_provider::{Instance, MachineOrder, Machines, Provider};
use garboard_release::Release;
use garboard_sys::net::Direct;
use tokio::task::JoinHandle;

use super::guest;
use super::plan::{Plan, Site};
use super::settings::place_workers;
use crate::AgentPayload;
use crate::staging::{Supplies, is_lacking};

struct Guests {
    site: Site,
    agents: Agents,
    /// By the name of the worker that each is for.
    supplying: Mutex<BTreeMap<String, JoinHandle<()>>>,
}

pub fn provider(layout: &Layout, bundle: &HostBundle) -> Result<Provider> {
    let site = layout.data.ancestors().nth(3).context("this host is in no local cluster")?;
    let keys = &bundle.control_plane.as_ref().context("this is no control-plane host")?.keys;
    // Only the installer may send programs, and here this does its job.
    let identity = keys.issue(&AgentCaller::installer())?;
    let agents = Agents::new(Arc::new(Direct), &bundle.agent_ca, &identity)?;
    let guests = Guests { site: Site(site.into()), agents, supplying: Mutex::default() };
    Ok(Provider { machines: Arc::new(guests), balancers: None, disks: None })
}

fn instance(plan: &Plan, member: Member) -> Instance {
    Instance {
        id: format!("local:///{}", member.name),
        stopped: plan.switched_off.contains(&member.name).then(|| "switched off".into()),
        labels: BTreeMap::new(),
        member,
    }
}

#[async_trait]
impl Machines for Guests {
    async fn list(&self) -> Result<Vec<Instance>> {
        let plan = Plan::load(&self.site)?;
        Ok(plan.all_hosts().into_iter().map(|member| instance(&plan, member)).collect())
    }

    async fn create(&self, order: &MachineOrder<'_>) -> Result<Instance> {
        ensure!(
            order.settings.as_object().is_none_or(|fields| fields.is_empty()),
            "on local, providerSpec takes no field: platform.local.worker sizes every worker"
        );
        let _lock = self.site.lock_plan().await?;
        let mut plan = Plan::load(&self.site)?;
        let (names, kept_free) = (vec![order.name.into()], order.cluster.virtual_addresses());
        let (name, address) =
            place_workers(names, plan.network, &kept_free, &plan.all_hosts())?.remove(0);
        let pod_subnet = order.pod_subnet;
        let member = Member { name, role: Role::Worker, address, pod_subnet, is_node: true };
        plan.reserved.insert(member.name.clone(), member.clone());
        plan.save(&self.site)?;
        Ok(instance(&plan, member))
    }

    async fn admit(&self, instance: &Instance, bundle: &HostBundle) -> Result<()> {
        let plan = Plan::load(&self.site)?;
        guest::prepare(&self.site, bundle, &plan, &Release::open(&plan.release)?).await?;
        let start = |plan: &mut Plan| {
            let reserved = plan.reserved.remove(&instance.member.name);
            plan.add_hosts(reserved.into_iter());
        };
        self.site.replan(start).await
    }

    /// A guest is made from the cluster's first release, and starts no program until it has the one that runs.
    fn assist(&self, instance: &Instance, cluster: &ClusterSpec) {
        let Some(software) = cluster.revision.as_ref().map(|it| it.software.clone()) else {
            return;
        };
        let mut supplying = self.supplying.lock().unwrap_or_else(PoisonError::into_inner);
        supplying.retain(|_, task| !task.is_finished());
        let (site, agents, host) =
            (self.site.clone(), self.agents.clone(), instance.member.clone());
        supplying.entry(host.name.clone()).or_insert_with(|| {
            tokio::spawn(async move {
                if let Err(error) = supply(&site, &agents, &host, &software).await {
                    tracing::warn!(
                        "Cannot send {} to {}: {error:#}",
                        software.version(),
                        host.name
                    );
                }
            })
        });
    }

    async fn delete(&self, name: &str) -> Result<()> {
        self.site.remove_host(name).await
    }
}

async fn supply(site: &Site, agents: &Agents, host: &Member, software: &Software) -> Result<()> {
    let agent = agents.on(host);
    // One that does not answer is still booting.
    if !is_lacking(&agent, software).await.unwrap_or(false) {
        return Ok(());
    }
    let dir = InstallDir::new(site.0.ancestors().nth(2).context("the site has no directory")?)?;
    let mut releases = [dir.upgraded_release(), dir.release()].into_iter().flat_map(Release::open);
    let release = &releases
        .find(|release| release.digest() == software.release_digest)
        .context("the release that the cluster was upgraded to is gone: run `garboard upgrade`")?;
    let scratch = tempfile::tempdir_in(site.host(&host.name))?;
    let archive = scratch.path().join("agent.tar");
    std::fs::write(&archive, AgentPayload::of_directory(&site.agent())?.archive()?)?;
    Supplies { software, release, agent: &archive, scratch: scratch.path() }
        .send(&agent, host)
        .await
}
