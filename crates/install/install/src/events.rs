//! The one stream of events that feeds the terminal, `--output json` and the log file.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use garboard_api::VERSION;
use garboard_assets::InstallDir;
use garboard_diagnose::{Diagnosis, Finding};
use garboard_sys::logfmt;
use jiff::Timestamp;
use serde::Serialize;

use crate::level::Level;
use crate::waiting_lines::WaitingLines;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Release,
    Preflight,
    Infrastructure,
    Api,
    Bootstrap,
    RemoveHosts,
    Operators,
    Upgrade,
}

impl std::fmt::Display for Phase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Release => "Release",
            Self::Preflight => "Preflight",
            Self::Infrastructure => "Infrastructure",
            Self::Api => "API",
            Self::Bootstrap => "Bootstrap Complete",
            Self::RemoveHosts => "Remove Hosts",
            Self::Operators => "Cluster Operators Available",
            Self::Upgrade => "Upgrade",
        })
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct PhaseTime {
    pub phase: Phase,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Log {
        level: Level,
        message: String,
    },
    PhaseStarted {
        phase: Phase,
    },
    /// What the present phase is doing or waiting for.
    Waiting {
        level: Level,
        message: String,
    },
    PhaseFinished(PhaseTime),
    /// What seems to be holding up the install, whenever that changes.
    Suspect {
        suspect: Option<Box<Finding>>,
    },
    Diagnosis {
        diagnosis: Box<Diagnosis>,
    },
    InstallComplete {
        kubeconfig: String,
        phases: Vec<PhaseTime>,
    },
}

impl Event {
    /// Its line in a log, if it has one.
    pub fn line(&self) -> Option<(Level, &str)> {
        match self {
            Self::Log { level, message } | Self::Waiting { level, message } => {
                Some((*level, message))
            }
            _ => None,
        }
    }
}

type Listener = dyn Fn(Timestamp, &Event) + Send + Sync;

#[derive(Clone)]
pub struct Reporter {
    listener: Arc<Listener>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    log: Option<File>,
    phase: Option<Phase>,
    times: Vec<PhaseTime>,
    waiting: WaitingLines,
}

impl Reporter {
    pub fn new(listener: impl Fn(Timestamp, &Event) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), state: Arc::default() }
    }

    /// From now on, every line also goes to the install directory's log, whatever its level.
    pub fn open_log(&self, dir: &InstallDir) -> Result<()> {
        let path = dir.join(InstallDir::LOG);
        let open = || {
            std::fs::create_dir_all(dir.path())?;
            File::options().append(true).create(true).mode(0o644).open(&path)
        };
        self.state().log =
            Some(open().with_context(|| format!("cannot write {}", path.display()))?);
        self.debug(format!("Garboard {VERSION}"));
        Ok(())
    }

    pub fn emit(&self, event: Event) {
        let now = Timestamp::now();
        if let (Some(log), Some((level, message))) = (&mut self.state().log, event.line()) {
            // A full disk must not hide the error that it causes.
            let _ = log.write_all(logfmt::line(now, level.name(), message).as_bytes());
        }
        (self.listener)(now, &event);
    }

    /// For the analyser, and so in the log file alone.
    pub(crate) fn record_fact(&self, fact: &garboard_api::Fact, message: &str) {
        if let Some(log) = &mut self.state().log {
            let _ = log
                .write_all(logfmt::line_with(fact, Timestamp::now(), "error", message).as_bytes());
        }
    }

    pub fn log(&self, level: Level, message: impl Into<String>) {
        self.emit(Event::Log { level, message: message.into() });
    }

    pub fn debug(&self, message: impl Into<String>) {
        self.log(Level::Debug, message);
    }

    pub fn info(&self, message: impl Into<String>) {
        self.log(Level::Info, message);
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.log(Level::Warning, message);
    }

    pub fn error(&self, message: impl Into<String>) {
        self.log(Level::Error, message);
    }

    /// Says what the phase is waiting for, unless the user has just been told so.
    pub fn waiting(&self, message: String) {
        let level = self.state().waiting.level_for(&message, Instant::now());
        if let Some(level) = level {
            self.emit(Event::Waiting { level, message });
        }
    }

    /// Like `waiting`. `full` is only logged, until `plain` has stood for too long.
    pub(crate) fn waiting_in_detail(&self, plain: String, full: String) {
        if plain == full || self.state().waiting.is_overdue(&plain, Instant::now()) {
            return self.waiting(full);
        }
        self.waiting(plain);
        if self.state().waiting.is_new_detail(&full) {
            self.debug(full);
        }
    }

    pub(crate) async fn phase<T, E>(
        &self,
        phase: Phase,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let started = Instant::now();
        self.state().waiting.pause_from(started);
        self.state().phase = Some(phase);
        self.emit(Event::PhaseStarted { phase });
        let outcome = work.await?;
        let time = PhaseTime { phase, seconds: started.elapsed().as_millis() as f64 / 1000.0 };
        self.state().times.push(time);
        self.emit(Event::PhaseFinished(time));
        Ok(outcome)
    }

    pub(crate) fn present_phase(&self) -> Option<Phase> {
        self.state().phase
    }

    pub(crate) fn phase_times(&self) -> Vec<PhaseTime> {
        self.state().times.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// As Go prints whole seconds: `1h2m3s`.
pub(crate) fn go_duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, s) => format!("{s}s"),
        (0, m, s) => format!("{m}m{s}s"),
        (h, m, s) => format!("{h}h{m}m{s}s"),
    }
}
