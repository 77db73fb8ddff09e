//! What one agent says, and what becomes of it.

use std::time::Duration;

use garboard_api::agent::{Component, Health, HostStatus};
use garboard_api::{HostConfig, Member, Revision, RevisionStatus, RolledBack, Trial};
use garboard_sys::files;
use tokio::time::Instant;

/// How long a host's programs are down in a trial.
const RESTART: Duration = Duration::from_secs(20);

pub struct ScriptedHost {
    pub config: HostConfig,
    pub members_digest: String,
    pub revision: RevisionStatus,
    pub machine_config: Option<String>,
    /// Its agent does not answer.
    pub is_down: bool,
    /// How long its agent takes to give its status.
    pub delay: Duration,
    /// It rolls back whatever it tries.
    pub fails_trials: bool,
    restarted: Option<Instant>,
}

impl ScriptedHost {
    /// One that is healthy, and runs what `config` says.
    pub fn new(config: HostConfig, members: &[Member]) -> Self {
        let current = config.cluster.revision_for(&config.host).map(|revision| revision.summary());
        Self {
            revision: RevisionStatus { current, ..RevisionStatus::default() },
            members_digest: files::digest_of(&members),
            machine_config: None,
            is_down: false,
            delay: Duration::ZERO,
            fails_trials: false,
            restarted: None,
            config,
        }
    }

    pub fn name(&self) -> &str {
        &self.config.host.name
    }

    pub(super) fn begin(&mut self, revision: &Revision) {
        self.revision.trial = Some(Trial { revision: revision.summary(), has_passed: false });
        self.restarted = Some(Instant::now());
    }

    pub(super) fn status(&mut self) -> HostStatus {
        if self.restarted.take_if(|time| time.elapsed() >= RESTART).is_some() {
            self.end_restart();
        }
        let health = match self.restarted {
            Some(_) => Health::Unhealthy("starting".into()),
            None => Health::Healthy,
        };
        use Component::{Etcd, KubeApiserver, KubeControllerManager, KubeScheduler, Kubelet};
        let components: &[_] = match self.config.host.is_master() {
            true => &[Etcd, KubeApiserver, KubeControllerManager, KubeScheduler],
            false => &[Kubelet],
        };
        HostStatus {
            config_digest: files::digest_of(&self.config),
            generation: self.config.cluster.generation,
            members_digest: self.members_digest.clone(),
            components: components.iter().map(|component| (*component, health.clone())).collect(),
            setup_error: None,
            certificates: Default::default(),
            node: None,
            revision: Some(self.revision.clone()),
            backup_failure: None,
            awaited_host: None,
        }
    }

    fn end_restart(&mut self) {
        if let Some(Trial { revision, .. }) = self.revision.trial.take_if(|_| self.fails_trials) {
            self.revision.failure = Some(RolledBack { revision, reason: "it crashed".into() });
        }
        self.revision.trial.iter_mut().for_each(|trial| trial.has_passed = true);
    }
}
