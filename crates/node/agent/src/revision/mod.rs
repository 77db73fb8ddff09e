//! Which revision the host runs. A change is written down first, and the programs follow the record. So after a
//! power cut at any point the host runs the old revision or the new one, and never a mixture.

#[cfg(test)]
mod tests;
mod trees;
mod trial;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use garboard_api::{
    HostConfig, Layout, Revision, RevisionStatus, RevisionSummary, RolledBack, Trial,
};
use garboard_release::Manifest;
use garboard_sys::files;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

pub use trees::{ENTRIES, Trees};
pub use trial::until_restart;

const FORMAT_VERSION: u32 = 1;
/// A trial outlasts a power cut or two, but not an agent that keeps crashing.
const MOST_STARTS: u32 = 4;

pub struct Revisions {
    pub trees: Trees,
    path: PathBuf,
    /// Of the programs that this agent started with.
    pub manifest: Manifest,
    release_digest: String,
    /// A new host has none.
    record: watch::Sender<Option<Record>>,
    trial_has_passed: AtomicBool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    current: Option<Revision>,
    /// With none, the programs that the host was installed with.
    tree: Option<String>,
    trial: Option<Attempt>,
    failure: Option<RolledBack>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Attempt {
    revision: Revision,
    tree: Option<String>,
    starts: u32,
}

impl Revisions {
    /// As the agent starts.
    pub fn open(layout: &Layout) -> Result<Self> {
        let manifest = Manifest::read(&layout.programs)?;
        let this = Self {
            trees: Trees(layout.programs.clone()),
            record: watch::Sender::new(files::read_versioned(&layout.revision(), FORMAT_VERSION)?),
            path: layout.revision(),
            release_digest: manifest.digest(),
            manifest,
            trial_has_passed: AtomicBool::new(false),
        };
        match this.attempt() {
            Some(attempt) if attempt.starts >= MOST_STARTS => {
                this.roll_back(&format!("the agent or the host stopped {MOST_STARTS} times"))?;
            }
            Some(attempt) => this.update(|record| {
                record.trial = Some(Attempt { starts: attempt.starts + 1, ..attempt });
            })?,
            None => {}
        }
        Ok(this)
    }

    /// What the host's programs are to be started with.
    pub fn in_effect(&self, config: &HostConfig) -> Option<Revision> {
        match &*self.record.borrow() {
            None => config.cluster.revision_for(&config.host),
            Some(Record { trial: Some(attempt), .. }) => Some(attempt.revision.clone()),
            Some(record) => record.current.clone(),
        }
    }

    pub fn changes(&self) -> watch::Receiver<Option<Record>> {
        self.record.subscribe()
    }

    /// Whether the host was made from an older release than the cluster runs, and must be sent that.
    pub fn awaits_release(&self, config: &HostConfig) -> bool {
        let wanted = config.cluster.revision.as_ref();
        self.is_new() && wanted.is_some_and(|it| it.software.release_digest != self.release_digest)
    }

    pub fn status(&self, config: &HostConfig) -> RevisionStatus {
        let record = self.record.borrow().clone().unwrap_or_else(|| Record {
            current: config.cluster.revision_for(&config.host),
            ..Record::default()
        });
        let has_passed = self.trial_has_passed.load(Ordering::Relaxed);
        RevisionStatus {
            is_new: self.is_new(),
            current: record.current.filter(|_| !self.awaits_release(config)).map(|it| it.summary()),
            trial: record.trial.map(|it| Trial { revision: it.revision.summary(), has_passed }),
            failure: record.failure,
            staged: self.trees.names(),
        }
    }

    /// A new host has been seen healthy with `revision`, and from now on changes only in its turn.
    pub fn settle(&self, revision: Option<Revision>) -> Result<()> {
        if !self.is_new() {
            return Ok(());
        }
        self.update(|record| record.current = revision)
    }

    /// Does nothing while another trial is under way, or this one's failure stands.
    pub fn begin(&self, revision: Revision) -> Result<()> {
        let record = self.record.borrow().clone().context("the host has not been healthy yet")?;
        let has_failed = record.failure.is_some_and(|it| it.revision == revision.summary());
        if record.trial.is_some() || has_failed || record.current.as_ref() == Some(&revision) {
            return Ok(());
        }
        let (mut present, mut tree) = (record.tree.clone(), record.tree);
        if record.current.is_none_or(|current| current.software != revision.software) {
            let (id, version) = (revision.software.id(), revision.software.version());
            ensure!(self.trees.names().contains(&id), "the host has not been sent {version}");
            (present, tree) = (Some(self.trees.adopt()?), Some(id));
        }
        tracing::info!("Trying {}", describe(&revision.summary()));
        self.trial_has_passed.store(false, Ordering::Relaxed);
        self.update(|record| {
            (record.tree, record.failure) = (present, None);
            record.trial = Some(Attempt { revision, tree, starts: 0 });
        })
    }

    pub fn accept(&self, revision: &RevisionSummary) -> Result<()> {
        let Some(attempt) = self.attempt().filter(|it| it.revision.summary() == *revision) else {
            return Ok(());
        };
        ensure!(self.trial_has_passed.load(Ordering::Relaxed), "the host is not healthy");
        tracing::info!("Keeping {}", describe(revision));
        self.update(|record| {
            *record =
                Record { current: Some(attempt.revision), tree: attempt.tree, ..Record::default() };
        })
    }

    pub fn forget_failure(&self) -> Result<()> {
        if self.is_new() {
            return Ok(());
        }
        self.update(|record| record.failure = None)
    }

    /// Makes room for the tree `id`. Only the one that runs stays.
    pub fn make_room(&self, id: &str) -> Result<()> {
        ensure!(self.attempt().is_none(), "the host is in the middle of another change");
        ensure!(self.trees.adopt()? != id, "the host runs that already");
        self.trees.remove_others()
    }

    /// Points the programs at the tree that the record names, and says whether that changed them. Nothing may be
    /// running from them.
    pub fn switch_tree(&self) -> Result<bool> {
        let Some(tree) = self.tree_to_switch_to() else { return Ok(false) };
        tracing::info!("Switching to the programs in trees/{tree}");
        self.trees.switch_to(&tree).map(|()| true)
    }

    fn tree_to_switch_to(&self) -> Option<String> {
        let record = self.record.borrow().clone()?;
        let wanted = record.trial.map_or(record.tree, |attempt| attempt.tree);
        wanted.filter(|wanted| Some(wanted) != self.trees.current().as_ref())
    }

    /// A host that has run nothing has nothing to go back to, and so no trial.
    fn take_awaited_release(&self, config: &HostConfig) -> Result<()> {
        let revision = config.cluster.revision_for(&config.host);
        let tree = revision.as_ref().map(|revision| revision.software.id());
        if self.awaits_release(config)
            && self.trees.names().iter().any(|it| Some(it) == tree.as_ref())
        {
            self.update(|record| (record.current, record.tree) = (revision, tree))?;
        }
        Ok(())
    }

    fn roll_back(&self, reason: &str) -> Result<()> {
        let Some(attempt) = self.attempt() else { return Ok(()) };
        let revision = attempt.revision.summary();
        tracing::warn!("Rolling back {}: {reason}", describe(&revision));
        let failure = RolledBack { revision, reason: reason.into() };
        self.update(|record| (record.trial, record.failure) = (None, Some(failure)))
    }

    pub fn is_new(&self) -> bool {
        self.record.borrow().is_none()
    }

    fn attempt(&self) -> Option<Attempt> {
        self.record.borrow().as_ref()?.trial.clone()
    }

    /// Saves the change, and only then lets it take effect.
    fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = self.record.borrow().clone().unwrap_or_default();
        change(&mut record);
        record.version = FORMAT_VERSION;
        files::write_json(&self.path, &record)?;
        self.record.send_replace(Some(record));
        Ok(())
    }
}

fn describe(revision: &RevisionSummary) -> String {
    format!("{} with the settings {:.8}", revision.software.version(), revision.settings_digest)
}
