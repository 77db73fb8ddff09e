//! What each host's agent last said.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use garboard_agent_client::Agents;
use garboard_api::Member;
use garboard_api::agent::{Component, Health, HostStatus};
use garboard_cluster::{Cache, Changes, Host, Signal, Watch};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::back_off::{RETRY, rest_after};

const HEALTHY_INTERVAL: Duration = Duration::from_secs(10);
/// However many healthy workers there are, one is asked at most this often. A Node that changes is asked at once.
const WORKER_PACE: Duration = Duration::from_millis(100);
const NODE_INTERVAL: Duration = Duration::from_secs(3);
const FIRST_ROUND: Duration = Duration::from_secs(1);
const MOST_OPEN_CALLS: usize = 128;

pub type Answer = Result<Arc<HostStatus>, String>;

pub struct Fleet {
    agents: Agents,
    answers: watch::Sender<BTreeMap<String, Answer>>,
    pollers: watch::Sender<BTreeMap<Member, Poller>>,
    calls_to_workers: Semaphore,
    any_changed: Signal,
    master_changed: Signal,
}

struct Poller {
    refresh: Arc<Notify>,
    task: AbortHandle,
}

impl Fleet {
    /// Asks each host on a schedule of its own, so that a dead one delays no other.
    pub fn follow(hosts: Arc<Cache<Host>>, agents: Agents) -> Arc<Self> {
        let fleet = Arc::new(Self {
            agents,
            answers: watch::Sender::default(),
            pollers: watch::Sender::default(),
            calls_to_workers: Semaphore::new(MOST_OPEN_CALLS),
            any_changed: Signal::default(),
            master_changed: Signal::default(),
        });
        let shared = fleet.clone();
        tokio::spawn(async move {
            let mut changes = Changes::of(&[hosts.watch()]);
            loop {
                shared.set_members(hosts.list().iter().map(|host| host.member()).collect());
                changes.next().await;
            }
        });
        fleet
    }

    pub fn size(&self) -> u32 {
        u32::try_from(self.pollers.borrow().len()).unwrap_or(u32::MAX)
    }

    pub fn watch(&self) -> Watch {
        self.any_changed.watch()
    }

    pub fn watch_masters(&self) -> Watch {
        self.master_changed.watch()
    }

    pub fn status(&self, host: &Member) -> Answer {
        let answer = self.answers.borrow().get(&host.name).cloned();
        answer.unwrap_or_else(|| Err("its agent has not answered yet".into()))
    }

    /// Why `component` is not healthy on `host`, if it is not.
    pub fn problem(&self, host: &Member, component: Component) -> Option<String> {
        match self.status(host) {
            Err(unreachable) => Some(unreachable),
            Ok(status) => match status.components.get(&component) {
                Some(Health::Healthy) => None,
                Some(Health::Unhealthy(why)) => {
                    Some(status.setup_error.clone().unwrap_or_else(|| why.clone()))
                }
                None => Some("the host does not run it".into()),
            },
        }
    }

    /// Has the host asked again soon, after something was done to it.
    pub fn refresh(&self, host: &Member) {
        if let Some(poller) = self.pollers.borrow().get(host) {
            poller.refresh.notify_one();
        }
    }

    /// Asks the host now, and remembers the answer.
    pub async fn ask(&self, host: &Member) -> Answer {
        let answer = self.agents.on(host).status().await;
        let answer =
            answer.map(Arc::new).map_err(|error| format!("its agent does not answer: {error:#}"));
        let is_news = self.answers.send_if_modified(|answers| {
            answers.insert(host.name.clone(), answer.clone()).as_ref() != Some(&answer)
        });
        if is_news {
            self.any_changed.notify();
        }
        if is_news && host.is_master() {
            self.master_changed.notify();
        }
        answer
    }

    /// Gives the hosts a moment to answer, so that a restart does not report them all as down.
    pub async fn first_round(&self, members: &[Member]) {
        let mut answers = self.answers.subscribe();
        let all = answers
            .wait_for(|answers| members.iter().all(|member| answers.contains_key(&member.name)));
        let _ = tokio::time::timeout(FIRST_ROUND, all).await;
    }

    fn set_members(self: &Arc<Self>, members: BTreeSet<Member>) {
        self.pollers.send_modify(|pollers| {
            for (gone, poller) in pollers.extract_if(.., |member, _| !members.contains(member)) {
                poller.task.abort();
                self.answers.send_modify(|answers| drop(answers.remove(&gone.name)));
            }
            for member in members {
                pollers.entry(member).or_insert_with_key(|member| {
                    let refresh = Arc::new(Notify::new());
                    let task = tokio::spawn(self.clone().poll(member.clone(), refresh.clone()));
                    Poller { refresh, task: task.abort_handle() }
                });
            }
        });
    }

    async fn poll(self: Arc<Self>, host: Member, refresh: Arc<Notify>) {
        let mut last_settled = Instant::now();
        loop {
            let asked = Instant::now();
            let answer = if host.is_master() {
                self.ask(&host).await
            } else {
                let _permit = self.calls_to_workers.acquire().await;
                self.ask(&host).await
            };
            let pause = if answer.as_deref().is_ok_and(is_settled) {
                last_settled = Instant::now();
                let paced =
                    if host.is_master() { Duration::ZERO } else { WORKER_PACE * self.size() };
                HEALTHY_INTERVAL.max(paced)
            } else {
                // A booting node has better uses for its time, and its pods take longer still.
                let least = if host.is_node { NODE_INTERVAL } else { Duration::ZERO };
                // The agent checks each of its programs for an answer.
                let rest = answer.map_or(Duration::ZERO, |_| rest_after(asked.elapsed()));
                RETRY.after(last_settled.elapsed()).max(least).max(rest.min(HEALTHY_INTERVAL))
            };
            let _ = tokio::time::timeout(pause, refresh.notified()).await;
        }
    }
}

fn is_settled(status: &HostStatus) -> bool {
    status.problem().is_none()
        && status.node.as_ref().is_none_or(|node| node.serving_certificate.is_some())
}
