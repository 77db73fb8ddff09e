use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use super::*;

fn supervisor(dir: &TempDir) -> Supervisor {
    Supervisor::new("host-a", dir.path(), &dir.path().join("pids")).unwrap()
}

fn shell(name: &str, rank: u8, script: &str) -> Unit {
    Unit::new(name, rank, "/bin/sh".into()).arg("-c").arg(script)
}

fn log(dir: &TempDir, name: &str) -> String {
    fs::read_to_string(dir.path().join(name)).unwrap_or_default()
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.unwrap();
}

#[tokio::test]
async fn a_crash_is_logged_quoted_and_restarted() {
    let dir = TempDir::new().unwrap();
    let supervisor = supervisor(&dir);
    supervisor.ensure(shell("crash", 0, "printf 'panic: boom' >&2; exit 2")).unwrap();
    let state = || format!("{:?}", supervisor.state("crash"));
    until(|| state().contains("(restart 2): panic: boom") && state().contains("status 2")).await;
    assert!(log(&dir, "crash.log").contains(" host-a crash["));
}

#[tokio::test]
async fn only_a_real_change_restarts_a_program() {
    let dir = TempDir::new().unwrap();
    let supervisor = supervisor(&dir);
    let config = dir.path().join("config");
    let unit = |text: &str| {
        shell("app", 0, "cat \"$0\"; exec sleep 60")
            .arg(config.display())
            .file(config.clone(), text)
    };
    assert!(supervisor.ensure(unit("one\n")).unwrap());
    until(|| log(&dir, "app.log").contains("one")).await;
    assert!(
        !supervisor.ensure(Unit { start_args: vec!["later".into()], ..unit("one\n") }).unwrap()
    );
    assert!(supervisor.ensure(unit("two\n")).unwrap());
    until(|| log(&dir, "app.log").contains("two")).await;
    assert_eq!(log(&dir, "app.log").lines().count(), 2);
    supervisor.stop("app").await;
}

#[tokio::test]
async fn programs_stop_in_reverse_order_and_a_deaf_one_is_killed() {
    let dir = TempDir::new().unwrap();
    let supervisor = supervisor(&dir);
    let order = dir.path().join("order");
    for (rank, name) in [(0, "store"), (1, "server")] {
        let script = format!("trap 'echo {name} >> \"$0\"; exit' TERM; echo up; sleep 60 & wait");
        supervisor.ensure(shell(name, rank, &script).arg(order.display())).unwrap();
    }
    let deaf = shell("deaf", 2, "trap '' TERM; echo up; sleep 60");
    supervisor.ensure(Unit { grace: Duration::from_millis(50), ..deaf }).unwrap();
    until(|| {
        ["store.log", "server.log", "deaf.log"].iter().all(|name| log(&dir, name).contains("up"))
    })
    .await;
    supervisor.stop_in_reverse_order().await;
    assert_eq!(log(&dir, "order"), "server\nstore\n");
    assert_eq!(supervisor.state("deaf"), State::Stopped);
}

#[tokio::test]
async fn a_new_supervisor_ends_what_the_last_one_left() {
    let dir = TempDir::new().unwrap();
    let old = supervisor(&dir);
    old.ensure(shell("orphan", 0, "exec sleep 60")).unwrap();
    until(|| matches!(old.state("orphan"), State::Running { .. })).await;
    supervisor(&dir);
    until(|| format!("{:?}", old.state("orphan")).contains("SIGKILL")).await;
    old.stop("orphan").await;
}

#[tokio::test]
async fn a_program_runs_at_its_niceness() {
    let dir = TempDir::new().unwrap();
    let supervisor = supervisor(&dir);
    let unit = shell("meek", 0, "while sleep 0.05; do nice; done");
    supervisor.ensure(Unit { niceness: Some(19), ..unit }).unwrap();
    until(|| log(&dir, "meek.log").ends_with(": 19\n")).await;
    supervisor.stop("meek").await;
}

#[test]
fn a_log_keeps_its_newest_lines_within_the_cap() {
    let dir = TempDir::new().unwrap();
    let mut file = LogFile::with_cap(dir.path().join("a.log"), 8).unwrap();
    for line in 0..9 {
        file.append(format!("{line}..\n").as_bytes());
    }
    assert_eq!((log(&dir, "a.log.1"), log(&dir, "a.log")), ("6..\n7..\n".into(), "8..\n".into()));
}
