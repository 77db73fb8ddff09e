//! What the agent's parts share.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use garboard_api::{HostBundle, HostConfig, Layout, Registries, Revision};
use garboard_sys::files;
use jiff::Timestamp;
use tokio::sync::{Mutex, watch};

use crate::certificates::Certificates;
use crate::machine_config::Machine;
use crate::refused::Refused;
use crate::revision::Revisions;
use crate::turn::Turn;
use garboard_supervisor::Supervisor;

pub struct Host {
    pub layout: Layout,
    pub garboard: PathBuf,
    pub supervisor: Supervisor,
    pub certificates: Certificates,
    pub machine: Machine,
    pub revisions: Revisions,
    pub turn: Turn,
    /// Held while the trees of programs are changed.
    pub staging: Mutex<()>,
    bundle: watch::Sender<Arc<HostBundle>>,
    /// Why each step of the set-up that is failing fails.
    pub setup_errors: watch::Sender<BTreeMap<&'static str, String>>,
    /// Why the last scheduled backup failed, if it did.
    pub backup_failure: watch::Sender<Option<String>>,
    /// When the newest scheduled backup was taken, or else 1970.
    pub last_backup: watch::Sender<Timestamp>,
    /// The digest of the configuration that the programs have been given.
    pub applied_config: watch::Sender<String>,
    pub applied_revision: watch::Sender<Option<Revision>>,
}

impl Host {
    pub fn new(
        layout: Layout,
        garboard: PathBuf,
        bundle: HostBundle,
        revisions: Revisions,
    ) -> Result<Self> {
        files::remove(&layout.scratch())?;
        DirBuilder::new().recursive(true).mode(0o700).create(layout.scratch())?;
        Ok(Self {
            supervisor: Supervisor::new(
                &bundle.config.host.name,
                &layout.logs,
                &layout.data.join("pids"),
            )?,
            certificates: Certificates::new(layout.clone()),
            machine: Machine::new(&layout),
            bundle: watch::Sender::new(Arc::new(bundle)),
            setup_errors: watch::Sender::default(),
            backup_failure: watch::Sender::default(),
            last_backup: watch::Sender::default(),
            applied_config: watch::Sender::default(),
            applied_revision: watch::Sender::default(),
            staging: Mutex::default(),
            turn: Turn::default(),
            revisions,
            layout,
            garboard,
        })
    }

    pub fn bundle(&self) -> Arc<HostBundle> {
        self.bundle.borrow().clone()
    }

    /// Those of the revision that the host runs, or is trying.
    pub fn registries(&self) -> Registries {
        let config = &self.bundle().config;
        let revision = self.revisions.in_effect(config);
        revision.map_or_else(|| config.cluster.registries.clone(), |revision| revision.registries)
    }

    pub fn watch_bundle(&self) -> watch::Receiver<Arc<HostBundle>> {
        self.bundle.subscribe()
    }

    /// Takes this host's configuration, unless it is older than the one that it holds.
    pub fn set_config(&self, config: HostConfig) -> Result<()> {
        let present = &self.bundle().config;
        let name = &present.host.name;
        ensure!(
            (&config.cluster.id, &config.host) == (&present.cluster.id, &present.host),
            Refused(format!("this is {name}, and the configuration is another host's"))
        );
        ensure!(
            config.cluster.generation >= present.cluster.generation,
            Refused(format!(
                "{name} has a newer configuration, from another copy of the install directory"
            ))
        );
        self.change_bundle(|bundle| bundle.config = config)
    }

    /// Saves a change to the bundle, and only then lets it take effect.
    pub fn change_bundle(&self, change: impl FnOnce(&mut HostBundle)) -> Result<()> {
        let mut saved = Ok(());
        self.bundle.send_if_modified(|current| {
            let mut changed = HostBundle::clone(current);
            change(&mut changed);
            if changed == **current {
                return false;
            }
            saved = changed.save(&self.layout.bundle());
            if saved.is_ok() {
                *current = Arc::new(changed);
            }
            saved.is_ok()
        });
        saved
    }
}
