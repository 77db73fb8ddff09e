//! The core operators, as the leader runs them.

use std::sync::Arc;

use garboard_api::{ClusterSpec, HostConfig, OperatorsConfig};
use garboard_cluster::Conditions;
use garboard_testkit::Scene;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::framework::{Accounts, Context, Reports, Starter};
use crate::version::Progress;

/// They stop when it is dropped.
pub struct Running {
    reports: Reports,
    _tasks: JoinSet<()>,
}

impl Running {
    /// On `master-0`, with `cluster` as its configuration.
    pub fn start(scene: &Scene, cluster: &ClusterSpec) -> Self {
        let config = OperatorsConfig {
            config: HostConfig::new(cluster, &scene.member("master-0"), &[]),
            layout: garboard_api::Layout::standard(),
            agent_ca: String::new(),
            agent_client: scene.keys.agent_ca.clone(),
            cluster_ca: scene.keys.cluster_ca.clone(),
            ready_file: Default::default(),
        };
        let accounts = Accounts::all_as(&scene.api.client());
        let context =
            Arc::new(Context::new(config, accounts, scene.agents_client().unwrap(), None));
        let mut tasks = JoinSet::new();
        let mut starter =
            Starter { context: &context, tasks: &mut tasks, reports: Reports::default() };
        let applied = Progress { first_pass_done: true, ..Progress::default() };
        crate::operators::start_all(&mut starter, watch::channel(applied).1);
        Self { reports: starter.reports, _tasks: tasks }
    }

    pub fn conditions(&self, operator: &str) -> Conditions {
        self.reports.borrow()[operator].clone().unwrap_or_default()
    }

    pub fn says(&self, operator: &str, words: &str) -> bool {
        self.conditions(operator).0.iter().any(|condition| condition.message.contains(words))
    }
}
