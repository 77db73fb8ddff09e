//! Keeps programs running: restarts with back-off, size-capped logs and an ordered stop.

mod log_file;
mod output;
mod pid_file;
mod runner;
mod slot;
mod unit;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use garboard_sys::files;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::sync::watch;

use self::slot::{Goal, Slot};

pub use log_file::LogFile;
pub use slot::State;
pub use unit::Unit;

pub struct Supervisor {
    host: String,
    logs: PathBuf,
    pids: PathBuf,
    slots: Mutex<BTreeMap<String, Slot>>,
}

impl Supervisor {
    /// Ends whatever a killed predecessor left running, since that would hold the ports.
    pub fn new(host: &str, logs: &Path, pids: &Path) -> Result<Self> {
        pid_file::kill_leftovers(pids)?;
        Ok(Self {
            host: host.into(),
            logs: logs.into(),
            pids: pids.into(),
            slots: Mutex::default(),
        })
    }

    /// Starts the unit, or restarts it if it or one of its files has changed.
    /// Returns whether it did either.
    pub fn ensure(&self, unit: Unit) -> Result<bool> {
        let mut files_changed = false;
        for (path, content) in &unit.files {
            files_changed |= files::update(path, content, files::PRIVATE)?;
        }
        let slot = self.slot(&unit.name)?;
        let mut restarts = false;
        slot.goal.send_modify(|goal| {
            restarts = files_changed || !goal.unit.as_ref().is_some_and(|old| old.runs_like(&unit));
            goal.generation += u64::from(restarts);
            goal.unit = Some(Arc::new(unit));
        });
        if restarts {
            slot.state.send_replace(State::Starting);
        }
        Ok(restarts)
    }

    /// Returns once the program has ended.
    pub async fn stop(&self, name: &str) {
        let Some(slot) = self.slots().get(name).cloned() else { return };
        slot.goal.send_modify(|goal| *goal = Goal { unit: None, generation: goal.generation + 1 });
        let _ = slot.state.subscribe().wait_for(|state| *state == State::Stopped).await;
    }

    /// Stops all units, the highest rank first, and those of one rank together.
    pub async fn stop_in_reverse_order(&self) {
        let mut ranks = BTreeMap::<u8, Vec<String>>::new();
        for unit in self.units() {
            ranks.entry(unit.rank).or_default().push(unit.name.clone());
        }
        for names in ranks.values().rev() {
            futures::future::join_all(names.iter().map(|name| self.stop(name))).await;
        }
    }

    /// Has a running program read its files again.
    pub fn hang_up(&self, name: &str) {
        if let State::Running { pid } = self.state(name) {
            let _ = kill(Pid::from_raw(pid.cast_signed()), Signal::SIGHUP);
        }
    }

    /// Cuts short every back-off.
    pub fn retry_now(&self) {
        self.slots().values().for_each(|slot| slot.retry.notify_waiters());
    }

    pub fn state(&self, name: &str) -> State {
        self.slots().get(name).map_or(State::Stopped, |slot| slot.state.borrow().clone())
    }

    /// The units that should be running.
    pub fn units(&self) -> Vec<Arc<Unit>> {
        self.slots().values().filter_map(|slot| slot.goal.borrow().unit.clone()).collect()
    }

    fn slot(&self, name: &str) -> Result<Slot> {
        let mut slots = self.slots();
        if let Some(slot) = slots.get(name) {
            return Ok(slot.clone());
        }
        let log = LogFile::open(self.logs.join(format!("{name}.log")))?;
        let slot = Slot {
            goal: watch::Sender::default(),
            state: watch::Sender::new(State::Stopped),
            retry: Arc::default(),
        };
        let runner = runner::Runner::new(&slot, &self.host, log, self.pids.join(name));
        tokio::spawn(runner.run());
        slots.insert(name.into(), slot.clone());
        Ok(slot)
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<String, Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests;
