//! The cluster operators. They run as one process on each control-plane host, of which one
//! leads, so they need no pod, pod network or admission to start. Beside it runs the add-on server, which answers
//! people and programs on every control-plane host.

mod addons;
mod cluster_config;
mod framework;
pub mod manifests;
mod operators;
mod serving;
#[cfg(test)]
mod tests;
mod version;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use garboard_agent_client::Agents;
use garboard_api::{AddOnServerConfig, Layout, OperatorsConfig};
use garboard_provider::Provider;
use garboard_sys::net::Direct;
use garboard_sys::{files, logfmt};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::framework::readiness::mark_ready;
use crate::framework::{Account, Accounts, Context, Leadership, Reports, Starter};

/// Runs until it loses the lead. The agent then starts it again, as a candidate.
pub async fn run(
    config_path: &Path,
    open_provider: fn(&Layout) -> Result<Option<Provider>>,
) -> Result<()> {
    let config: OperatorsConfig = start(config_path)?;
    let provider = open_provider(&config.layout)?;
    let add_ons = addons::of(config.config.cluster.capabilities());
    let accounts = Account::CORE.into_iter().chain(add_ons.iter().map(|add_on| add_on.account));
    let accounts = Accounts::new(&config.cluster_ca, config.agent_client.validity()?, accounts)?;
    let agents = Agents::new(Arc::new(Direct), &config.agent_ca, &config.agent_client)?;
    let (client, own) = (accounts.client(Account::CLUSTER_VERSION), config.config.clone());
    tokio::select! {
        never = cluster_config::follow(client, agents.clone(), own) => match never {},
        stopped = stand_for_leader(config, accounts, agents, provider) => stopped,
    }
}

/// Runs until it is told to stop.
pub async fn serve_add_ons(config_path: &Path) -> Result<()> {
    let config: AddOnServerConfig = start(config_path)?;
    let add_ons = addons::of(config.capabilities.as_ref());
    let accounts = add_ons.iter().map(|add_on| add_on.account).chain([Account::ADD_ON_SERVER]);
    let accounts = Accounts::new(&config.cluster_ca, config.serving.validity()?, accounts)?;
    let mount = |server: &_, mounts: &mut _| {
        add_ons.iter().try_for_each(|add_on| (add_on.serve)(server, mounts))
    };
    serving::run(config, accounts, mount).await
}

fn start<Config: DeserializeOwned>(path: &Path) -> Result<Config> {
    logfmt::install(|line| eprint!("{line}"));
    let json = files::read(path)?.with_context(|| format!("{} does not exist", path.display()))?;
    serde_json::from_slice(&json).ok().with_context(|| format!("{} is damaged", path.display()))
}

async fn stand_for_leader(
    config: OperatorsConfig,
    accounts: Accounts,
    agents: Agents,
    provider: Option<Provider>,
) -> Result<()> {
    let leadership = Leadership::new(
        accounts.client(Account::CLUSTER_VERSION),
        &config.config.host.name,
        config.config.cluster.generation,
        config.config.cluster.control_plane_replicas > 1,
    );
    leadership.acquire(|| mark_ready(&config.ready_file)).await;
    tracing::info!("Leading the operators");
    tokio::select! {
        lost = leadership.keep() => Err(lost),
        stopped = lead(config, accounts, agents, provider) => stopped,
    }
}

async fn lead(
    config: OperatorsConfig,
    accounts: Accounts,
    agents: Agents,
    provider: Option<Provider>,
) -> Result<()> {
    let mut tasks = JoinSet::new();
    let (progress, mut payload) = watch::channel(version::Progress::default());
    let manifests = version::with_versioned_images(&config.config);
    let applier = version::Applier::new(accounts.client(Account::CLUSTER_VERSION), &manifests);
    tasks.spawn(applier.run(progress));
    payload.wait_for(|progress| progress.roles_applied).await?;

    let context = Arc::new(Context::new(config, accounts, agents, provider));
    let mut starter = Starter { context: &context, tasks: &mut tasks, reports: Reports::default() };
    operators::start_all(&mut starter, payload.clone());
    addons::of(context.cluster().capabilities())
        .iter()
        .for_each(|add_on| (add_on.start)(&mut starter));
    let reports = starter.reports;
    tasks.spawn(version::publish(context, reports, payload));
    // None of them returns, so this is a panic.
    tasks.join_next().await.context("no operator ran")?.context("an operator stopped")
}
