//! The life of one supervised program.

use std::io::PipeReader;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use garboard_api::Fact;
use garboard_sys::{BackOff, logfmt};
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rustix::process::{Resource, Rlimit, prlimit};
use tokio::process::{Child, Command};
use tokio::sync::{Notify, watch};

use super::output::Output;
use super::slot::{Goal, Slot, State};
use super::unit::Unit;
use super::{LogFile, pid_file};

const RESTART: BackOff = BackOff::millis(500, 30_000);
/// A program that ran this long is no longer in a crash loop.
const STABLE_AFTER: Duration = Duration::from_secs(60);
/// A descendant may keep the pipe open, so its end cannot be waited for.
const LAST_OUTPUT: Duration = Duration::from_millis(200);
/// A program stands still once its pipe is full. This outlasts an agent that is frozen or swapped out for minutes.
const PIPE_BYTES: i32 = 1 << 20;

pub(super) struct Runner {
    goal: watch::Receiver<Goal>,
    state: watch::Sender<State>,
    retry: Arc<Notify>,
    output: Output,
    pid_file: PathBuf,
}

impl Runner {
    pub(super) fn new(slot: &Slot, host: &str, log: LogFile, pid_file: PathBuf) -> Self {
        Self {
            goal: slot.goal.subscribe(),
            state: slot.state.clone(),
            retry: slot.retry.clone(),
            output: Output::new(host, log),
            pid_file,
        }
    }

    pub(super) async fn run(mut self) {
        let mut restarts = 0;
        while self.goal.has_changed().is_ok() {
            let Goal { unit, generation } = self.goal.borrow_and_update().clone();
            let Some(unit) = unit else {
                self.state.send_replace(State::Stopped);
                let _ = self.goal.changed().await;
                continue;
            };
            let started = Instant::now();
            let ending = match self.run_once(&unit, generation).await {
                Ok(Some(status)) => format!("{} after {:.1?}", describe(status), started.elapsed()),
                Ok(None) => {
                    restarts = 0;
                    continue;
                }
                Err(error) => format!("could not be started: {}: {error}", unit.program.display()),
            };
            restarts = if started.elapsed() > STABLE_AFTER { 1 } else { restarts + 1 };
            let delay = RESTART.after_failures(restarts);
            let (program, ran_seconds) = (unit.name.to_string(), started.elapsed().as_secs());
            logfmt::report(
                &Fact::ProgramExited { program, restart: restarts, ran_seconds },
                &format!("{} {ending}; restart {restarts} in {delay:?}", unit.name),
            );
            let last_words = self.output.take_last_line();
            let why = format!("{ending} (restart {restarts}): {last_words}");
            self.state.send_replace(State::BackingOff { restarts, why });
            tokio::select! {
                () = tokio::time::sleep(delay) => {}
                () = self.retry.notified() => restarts = 0,
                () = superseded(&mut self.goal, generation) => restarts = 0,
            }
        }
    }

    /// Returns how the program ended, or nothing if it was told to stop.
    async fn run_once(
        &mut self,
        unit: &Unit,
        generation: u64,
    ) -> std::io::Result<Option<ExitStatus>> {
        let (mut child, pipe) = spawn(unit)?;
        let pid = child.id().unwrap_or_default();
        pid_file::record(&self.pid_file, pid);
        set_niceness(unit, pid);
        if let Err(error) = limit_memory(unit, pid) {
            tracing::warn!("{} has no limit on its memory: {error}", unit.name);
        }
        let copied = self.output.copy(pipe, format!("{}[{pid}]", unit.name));
        self.state.send_replace(State::Running { pid });
        tracing::info!("Started {} as process {pid}", unit.name);

        let ending = tokio::select! {
            status = child.wait() => status.map(Some),
            () = superseded(&mut self.goal, generation) => terminate(&mut child, pid, unit).await.map(|()| None),
        };
        let _ = tokio::time::timeout(LAST_OUTPUT, copied).await;
        let _ = std::fs::remove_file(&self.pid_file);
        ending
    }
}

async fn superseded(goal: &mut watch::Receiver<Goal>, generation: u64) {
    let _ = goal.wait_for(|goal| goal.generation != generation).await;
}

fn spawn(unit: &Unit) -> std::io::Result<(Child, PipeReader)> {
    let (reader, writer) = std::io::pipe()?;
    // A user who has used up the allowance for pipes keeps the usual size.
    let _ = fcntl(&writer, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES));
    let child = Command::new(&unit.program)
        .args(&unit.args)
        .args(&unit.start_args)
        .current_dir(unit.directory.as_deref().unwrap_or(".".as_ref()))
        // The caller's proxy or Kubernetes settings must not steer a cluster's programs.
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .envs(unit.env.iter().cloned())
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .process_group(0)
        .spawn()?;
    Ok((child, reader))
}

/// Linux keeps a niceness for each thread, and only a process group's id reaches them all.
fn set_niceness(unit: &Unit, pid: u32) {
    if let Some(niceness) = unit.niceness
        && let Some(group) = rustix::process::Pid::from_raw(pid.cast_signed())
        && let Err(error) = rustix::process::setpriority_pgrp(Some(group), niceness)
    {
        tracing::warn!("{} runs at the usual priority: {error}", unit.name);
    }
}

fn limit_memory(unit: &Unit, pid: u32) -> std::io::Result<()> {
    let Some((bytes, process)) =
        unit.memory_limit.zip(rustix::process::Pid::from_raw(pid.cast_signed()))
    else {
        return Ok(());
    };
    prlimit(Some(process), Resource::Data, Rlimit { current: Some(bytes), maximum: Some(bytes) })?;
    std::fs::write(format!("/proc/{pid}/oom_score_adj"), "1000")
}

async fn terminate(child: &mut Child, pid: u32, unit: &Unit) -> std::io::Result<()> {
    let group = Pid::from_raw(pid.cast_signed());
    let _ = killpg(group, Signal::SIGTERM);
    if tokio::time::timeout(unit.grace, child.wait()).await.is_err() {
        tracing::warn!("{} did not stop within {:?}, and is killed", unit.name, unit.grace);
        let _ = killpg(group, Signal::SIGKILL);
        child.wait().await?;
    }
    tracing::info!("Stopped {}", unit.name);
    Ok(())
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal().and_then(|number| Signal::try_from(number).ok())) {
        (Some(code), _) => format!("exited with status {code}"),
        (None, Some(signal)) => format!("was killed by {signal}"),
        (None, None) => format!("ended with {status}"),
    }
}
