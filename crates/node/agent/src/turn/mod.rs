//! New control-plane hosts start in turns where they are slow.
//!
//! A host that starts its API server and its pods has no time to spare. With most hosts in that state, API
//! servers miss their health checks, their clients list everything afresh, and the load feeds itself.

mod window;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::join_all;
use garboard_agent_client::Agents;
use garboard_api::agent::{Activity, Component};
use garboard_api::{EtcdOrigin, HostBundle, Member};
use garboard_pki::KeyPair;
use garboard_supervisor::State;
use garboard_sys::net::Direct;
use tokio::sync::watch;
use tokio::time::Instant;

use self::window::Window;
use crate::etcd::{self, Peer};
use crate::state::Host;

const INTERVAL: Duration = Duration::from_secs(2);
/// For both steps together. A host that is always busy must not keep the others out.
const PATIENCE: Duration = Duration::from_secs(12 * 60);

#[derive(Default)]
pub struct Turn {
    /// The name of the host that this one waits for.
    pub awaited: watch::Sender<Option<String>>,
    first_held_up: OnceLock<Instant>,
    /// From a hold-up until it starts its API server. It keeps its place between the steps.
    is_queued: AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// A lone member needs no other host for its writes, so it goes first. The others then join together,
    /// since two members are less safe than one or three.
    JoinEtcd,
    StartApiServer,
}

impl Turn {
    pub fn activity(&self) -> Result<Activity> {
        let stat = std::fs::read_to_string("/proc/stat")?;
        Activity::parse(&stat, self.is_queued.load(Ordering::Relaxed))
            .context("cannot read /proc/stat")
    }

    fn has_run_out(&self) -> bool {
        self.first_held_up.get().is_some_and(|since| since.elapsed() > PATIENCE)
    }

    fn wait_for(&self, other: Option<&Member>) {
        let name = other.map(|it| it.name.clone());
        if *self.awaited.borrow() == name {
            return;
        }
        match &name {
            Some(name) => tracing::info!("Waiting for this host's turn, since {name} is busy"),
            None => tracing::info!("It is this host's turn"),
        }
        self.awaited.send_replace(name);
    }
}

/// `identity` is one that the other agents accept.
pub async fn wait(host: &Host, bundle: &HostBundle, identity: &KeyPair, step: Step) -> Result<()> {
    if must_take_turns(host, bundle, step).await? {
        let own = &bundle.config.host;
        let others: Vec<_> = bundle.masters().filter(|it| it.address != own.address).collect();
        let agents = Agents::new(Arc::new(Direct), &bundle.agent_ca, identity)?;
        until_calm(&host.turn, &agents, own, &others, step).await;
    }
    host.turn.wait_for(None);
    if step == Step::StartApiServer {
        host.turn.is_queued.store(false, Ordering::Relaxed);
    }
    Ok(())
}

/// The host that founds etcd waits for nobody. Nor does one that has been healthy: it is needed back at once.
async fn must_take_turns(host: &Host, bundle: &HostBundle, step: Step) -> Result<bool> {
    if bundle.node.is_none() || bundle.masters().count() == 1 || !host.revisions.is_new() {
        return Ok(false);
    }
    Ok(match step {
        Step::JoinEtcd => {
            let origin = bundle.control_plane.as_ref().map(|it| it.etcd_origin);
            origin == Some(EtcdOrigin::Join) && !etcd::data::exists(&host.layout)
        }
        Step::StartApiServer => {
            host.supervisor.state(Component::KubeApiserver.name()) == State::Stopped
                && etcd::Client::local(host)?.members().await?.len() > 1
        }
    })
}

async fn until_calm(turn: &Turn, agents: &Agents, own: &Member, others: &[&Member], step: Step) {
    let mut windows: Vec<_> = others.iter().map(|_| Window::default()).collect();
    for readings in 1.. {
        if turn.has_run_out() || step == Step::JoinEtcd && has_several_members(agents, others).await
        {
            return;
        }
        let activities = others.iter().map(async |it| agents.on(it).activity().await.ok());
        windows.iter_mut().zip(join_all(activities).await).for_each(|(it, new)| it.add(new));
        let goes_first =
            |other: &Member| step == Step::StartApiServer && other.address < own.address;
        let busy = others.iter().zip(&windows).find(|(it, window)| window.holds_up(goes_first(it)));
        // Hosts that have been seen to be slow must be calm for longer.
        let needed = if turn.first_held_up.get().is_some() { window::READINGS } else { 2 };
        match busy {
            Some((other, _)) => {
                turn.first_held_up.get_or_init(Instant::now);
                turn.is_queued.store(true, Ordering::Relaxed);
                turn.wait_for(Some(other));
            }
            None if readings >= needed => return,
            None => {}
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

/// etcd is then short of a member, which matters more than any host's load.
async fn has_several_members(agents: &Agents, others: &[&Member]) -> bool {
    let lists = join_all(others.iter().map(async |it| agents.on(it).etcd_members().await)).await;
    lists.into_iter().flatten().any(|members| members.len() > 1)
}
