//! The host's logs and state, for a log bundle or a running install's diagnosis.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use garboard_api::Layout;
use garboard_api::agent::{Evidence, EvidenceRequest};
use garboard_api::vitals::FILE as VITALS;
use garboard_sys::command;
use jiff::Timestamp;
use tokio::process::Command;

use crate::state::Host;
use crate::vitals;
use garboard_supervisor::LogFile;

const PROGRAM_TAIL: u64 = 4 << 20;
const CONTAINER_TAIL: u64 = 128 << 10;
const COMMAND_TIMEOUT: Duration = Duration::from_secs(6);

pub async fn collect(host: &Host, request: &EvidenceRequest) -> Evidence {
    let is_node = host.bundle().config.host.is_node;
    let mut evidence = Evidence {
        time: Timestamp::now(),
        files: Default::default(),
        cursors: Default::default(),
        missing: Vec::new(),
    };
    let mut logs = program_logs(&host.layout);
    if is_node {
        logs.extend(container_logs());
    }
    for (name, path, limit) in logs {
        match read_since(&path, request.cursors.get(&name).copied().unwrap_or(0), limit) {
            Ok((text, cursor)) => {
                evidence.cursors.insert(name.clone(), cursor);
                evidence.files.extend((!text.is_empty()).then_some((name, text)));
            }
            Err(error) => evidence.missing.push(format!("{name}: {error}")),
        }
    }
    match vitals::measure(&host.layout, &host.bundle().config.host.name) {
        Ok(lines) => {
            // With a cursor, a follower keeps the earlier measurements.
            evidence.cursors.insert(VITALS.into(), 0);
            evidence.files.insert(VITALS.into(), lines);
        }
        Err(error) => evidence.missing.push(format!("{VITALS}: {error:#}")),
    }
    if request.with_commands {
        let run = async |(name, mut command): (&'static str, Command)| {
            (name, tokio::time::timeout(COMMAND_TIMEOUT, command::run(&mut command, "")).await)
        };
        for (name, outcome) in
            futures::future::join_all(commands(&host.layout, is_node).into_iter().map(run)).await
        {
            match outcome {
                Ok(Ok(text)) => drop(evidence.files.insert(name.into(), text)),
                Ok(Err(error)) => evidence.missing.push(format!("{name}: {error:#}")),
                Err(_) => {
                    evidence.missing.push(format!("{name}: no answer in {COMMAND_TIMEOUT:?}"))
                }
            }
        }
    }
    evidence
}

/// A log's name in the bundle, its path, and how much of its end to take.
type Log = (String, PathBuf, u64);

fn program_logs(layout: &Layout) -> Vec<Log> {
    let logs = entries(&layout.logs).filter(|(name, _)| name.ends_with(".log"));
    logs.map(|(name, path)| (format!("journals/{name}"), path, PROGRAM_TAIL)).collect()
}

fn container_logs() -> Vec<Log> {
    let mut logs = Vec::new();
    for (pod, pod_dir) in entries(Path::new("/var/log/pods")) {
        let pod = pod
            .rsplit_once('_')
            .map_or(pod.as_str(), |(namespace_and_name, _uid)| namespace_and_name);
        for (container, dir) in entries(&pod_dir) {
            for (run, path) in entries(&dir).filter(|(name, _)| name.ends_with(".log")) {
                logs.push((format!("containers/{pod}_{container}-{run}"), path, CONTAINER_TAIL));
            }
        }
    }
    logs
}

fn entries(dir: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}

fn commands(layout: &Layout, is_node: bool) -> Vec<(&'static str, Command)> {
    let command = |program: PathBuf, args: &[&str]| {
        let mut command = Command::new(program);
        command.args(args);
        command
    };
    let mut commands = vec![
        ("network/ip-addr.txt", command(layout.program("ip"), &["address"])),
        ("network/ip-route.txt", command(layout.program("ip"), &["route"])),
        ("disk.txt", command("df".into(), &["-h", &layout.data.to_string_lossy()])),
    ];
    // The rest would describe the user's own machine on a host that only shares it.
    if is_node {
        let journal = ["--no-pager", "--output=short-iso-precise", "--utc", "--lines=5000"];
        commands.extend([
            ("journals/journal.log", command("journalctl".into(), &journal)),
            (
                "failed-units.txt",
                command("systemctl".into(), &["--failed", "--no-pager", "--plain"]),
            ),
            ("network/nftables.txt", command(layout.program("nft"), &["list", "ruleset"])),
            ("network/resolv.conf", command("cat".into(), &["/etc/resolv.conf"])),
            ("meminfo.txt", command("cat".into(), &["/proc/meminfo"])),
        ]);
    }
    commands
}

/// The whole lines written since `cursor`, at most the last `limit` bytes, and the next cursor.
fn read_since(path: &Path, cursor: u64, limit: u64) -> std::io::Result<(String, u64)> {
    let size = path.metadata()?.len();
    let rotated = cursor > size;
    let start = if rotated { 0 } else { cursor };
    let mut text = Vec::new();
    if (rotated || cursor == 0) && size < limit {
        text = read_range(&LogFile::previous(path), cursor, limit - size).unwrap_or_default().0;
    }
    let (current, end) = read_range(path, start, limit)?;
    text.extend(current);
    Ok((String::from_utf8_lossy(&text).into_owned(), end))
}

fn read_range(path: &Path, from: u64, limit: u64) -> std::io::Result<(Vec<u8>, u64)> {
    let mut file = File::open(path)?;
    let start = from.max(file.metadata()?.len().saturating_sub(limit));
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
    let end = start + bytes.len() as u64;
    if start > from {
        bytes.drain(..bytes.iter().position(|byte| *byte == b'\n').map_or(0, |first| first + 1));
    }
    Ok((bytes, end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_follows_a_log_across_its_rotation() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("a.log");
        std::fs::write(&path, "one\ntwo\nthr").unwrap();
        assert_eq!(read_since(&path, 0, 100).unwrap(), ("one\ntwo\n".into(), 8));
        assert_eq!(read_since(&path, 0, 9).unwrap(), ("two\n".into(), 8));
        std::fs::write(LogFile::previous(&path), "one\ntwo\nthree\n").unwrap();
        std::fs::write(&path, "four\n").unwrap();
        assert_eq!(read_since(&path, 8, 100).unwrap(), ("three\nfour\n".into(), 5));
    }
}
