//! The installer's commands, as far as they go with no cluster.
#![cfg(feature = "installer")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const CONFIG: &str = "apiVersion: v1\nmetadata: {name: demo}\nbaseDomain: example.test\n\
    compute: [{name: worker, replicas: 2}]\nplatform: {local: {egress: false}}\n";

struct Run {
    code: Option<i32>,
    out: String,
    err: String,
}

fn garboard(dir: &Path, args: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_garboard"));
    let output = command.current_dir(dir).args(args.split(' ')).output().expect("garboard runs");
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Run { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
}

fn directory_with(config: &str) -> TempDir {
    let dir = TempDir::new().expect("a temporary directory");
    fs::write(dir.path().join("install-config.yaml"), config).expect("the config is written");
    dir
}

#[test]
fn the_default_config_is_valid() {
    let dir = TempDir::new().unwrap();
    assert_eq!(garboard(dir.path(), "create install-config --dir new").code, Some(0));
    let run = garboard(dir.path(), "validate new/install-config.yaml --output json");
    assert_eq!(serde_json::from_str::<Value>(&run.out).unwrap()["valid"], true);
}

#[test]
fn a_bad_config_exits_3_with_every_problem_and_its_line() {
    let dir = directory_with(&format!("{CONFIG}fips: true\nsshkeyy: x\n"));
    let validate = garboard(dir.path(), "validate install-config.yaml");
    assert_eq!(validate.code, Some(3));
    assert!(validate.out.contains("line 6") && validate.out.contains("line 7"), "{}", validate.out);
    let create = garboard(dir.path(), "create cluster");
    assert_eq!(create.code, Some(3));
    assert!(create.err.contains("level=fatal msg=failed to create install config"));
    assert_eq!(garboard(dir.path(), "validate no-such-file").code, Some(3));
}

#[test]
fn a_misnamed_config_is_not_replaced_by_the_default() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("install-config.yml"), CONFIG).unwrap();
    let run = garboard(dir.path(), "create cluster --dry-run");
    assert_eq!(run.code, Some(3));
    assert!(run.err.contains("rename it"));
}

#[test]
fn a_dry_run_streams_its_plan_and_keeps_keys_out_of_the_log() {
    let dir = directory_with(CONFIG);
    let run = garboard(dir.path(), "create cluster --dry-run --output json");
    let events: Vec<Value> =
        run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        events.iter().any(|event| event["message"] == "Plan: add worker worker-1 at 10.0.0.21")
    );
    let log = fs::read_to_string(dir.path().join(".openshift_install.log")).unwrap();
    assert!(log.lines().all(|line| line.starts_with("time=\"") && !line.contains("PRIVATE KEY")));
    let state = fs::metadata(dir.path().join(".garboard/state.json")).unwrap();
    assert_eq!(state.permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_to_string(dir.path().join("install-config.yaml")).unwrap(), CONFIG);
}

#[test]
fn commands_that_need_a_cluster_say_so() {
    let dir = directory_with(CONFIG);
    for command in
        ["status", "ssh worker-0", "wait-for install-complete", "backup", "start cluster"]
    {
        let run = garboard(dir.path(), command);
        assert_eq!(run.code, Some(1), "{command}");
        assert!(run.err.contains("no cluster has been created"), "{command}: {}", run.err);
    }
    assert_eq!(garboard(dir.path(), "destroy cluster --dir mistyped").code, Some(1));
    assert!(!dir.path().join("mistyped").exists());
}

#[test]
fn a_newer_state_file_is_refused_and_kept() {
    let dir = directory_with(CONFIG);
    let state = dir.path().join(".garboard/state.json");
    fs::create_dir(dir.path().join(".garboard")).unwrap();
    fs::write(&state, r#"{"version": 99}"#).unwrap();
    for command in ["create manifests", "destroy cluster"] {
        assert!(garboard(dir.path(), command).err.contains("use a newer garboard"));
    }
    assert_eq!(fs::read_to_string(state).unwrap(), r#"{"version": 99}"#);
}

/// Returns once the command says that it waits for the lock, which is also returned.
fn start_while_locked(dir: &Path) -> (fs::File, Child) {
    let lock = fs::File::open(dir).expect("the directory opens");
    lock.lock().expect("nothing else has the directory");
    let mut command = Command::new(env!("CARGO_BIN_EXE_garboard"));
    command.current_dir(dir).args(["create", "manifests"]).stderr(Stdio::piped());
    let mut child = command.spawn().expect("garboard runs");
    let mut lines = BufReader::new(child.stderr.as_mut().expect("a pipe")).lines();
    assert!(lines.any(|line| line.is_ok_and(|line| line.contains("Waiting up to 10s"))));
    (lock, child)
}

#[test]
fn a_command_waits_for_one_that_is_ending() {
    let dir = directory_with(CONFIG);
    let (lock, mut waiting) = start_while_locked(dir.path());
    lock.unlock().unwrap();
    assert_eq!(waiting.wait().unwrap().code(), Some(0));
    assert!(dir.path().join("manifests").is_dir());
}

#[test]
fn the_wait_for_another_command_can_be_interrupted() {
    let dir = directory_with(CONFIG);
    let (_lock, mut waiting) = start_while_locked(dir.path());
    Command::new("kill").args(["-INT", &waiting.id().to_string()]).status().unwrap();
    assert_eq!(waiting.wait().unwrap().code(), Some(8));
    assert!(!dir.path().join("manifests").exists());
}
