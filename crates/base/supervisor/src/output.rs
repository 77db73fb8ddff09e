//! Writes a program's output as a journal would show it, so that even a panic has a time.
//!
//! A program whose pipe is full stands still, and etcd then loses its leader. So one thread only reads the pipe, and
//! another waits for the disk.

use std::io::{BufRead, BufReader, PipeReader, Read};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use jiff::Timestamp;
use tokio::sync::{oneshot, watch};

use super::LogFile;

const LONGEST_LINE: u64 = 64 * 1024;
/// More lines than this are lost while the disk stalls.
const BACKLOG: usize = 8192;

enum Entry {
    Line(String),
    /// Told once all before it is in the log.
    End(oneshot::Sender<()>),
}

pub struct Output {
    host: String,
    entries: SyncSender<Entry>,
    last_line: watch::Sender<String>,
}

impl Output {
    pub fn new(host: &str, mut log: LogFile) -> Self {
        Self::to(host, move |line| log.append(line.as_bytes()))
    }

    fn to(host: &str, mut write: impl FnMut(&str) + Send + 'static) -> Self {
        let (entries, backlog) = sync_channel(BACKLOG);
        thread::spawn(move || {
            for entry in backlog {
                match entry {
                    Entry::Line(line) => write(&line),
                    Entry::End(done) => _ = done.send(()),
                }
            }
        });
        Self { host: host.into(), entries, last_line: watch::Sender::default() }
    }

    /// The answer comes when the pipe has been closed, and its lines written.
    pub fn copy(&self, pipe: PipeReader, tag: String) -> oneshot::Receiver<()> {
        let (host, entries, last_line) =
            (self.host.clone(), self.entries.clone(), self.last_line.clone());
        let (done, copied) = oneshot::channel();
        let stamped = move |text: &str| {
            let time = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00");
            Entry::Line(format!("{time} {host} {tag}: {text}\n"))
        };
        thread::spawn(move || {
            let notice = |lost: u64| {
                stamped(&format!("({lost} lines were lost while the log could not be written)"))
            };
            let mut lost = 0;
            for line in lines(pipe) {
                if lost > 0 && entries.try_send(notice(lost)).is_ok() {
                    lost = 0;
                }
                lost += u64::from(entries.try_send(stamped(&line)).is_err());
                if !line.trim().is_empty() {
                    last_line.send_replace(line.chars().take(400).collect());
                }
            }
            for entry in (lost > 0).then(|| notice(lost)).into_iter().chain([Entry::End(done)]) {
                let _ = entries.send(entry);
            }
        });
        copied
    }

    pub fn take_last_line(&self) -> String {
        self.last_line.send_replace(String::new())
    }
}

/// One that is too long comes in pieces.
fn lines(pipe: PipeReader) -> impl Iterator<Item = String> {
    let mut pipe = BufReader::new(pipe);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length = pipe.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).ok()?;
        (length > 0)
            .then(|| String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned())
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_stalled_disk_does_not_stop_the_program_and_each_lost_line_is_counted() {
        const PRINTED: usize = 5 * BACKLOG;
        // It takes a line only when the test does.
        let (disk, written) = sync_channel(0);
        let output = Output::to("h", move |line| disk.send(line.to_owned()).unwrap());
        let (reader, mut writer) = std::io::pipe().unwrap();
        output.copy(reader, "etcd[1]".into());
        writer.write_all("a line of etcd's\n".repeat(PRINTED).as_bytes()).unwrap();
        drop((writer, output));
        let lost = |line: &str| {
            line.split_once(": (")?.1.split_once(" lines were lost")?.0.parse::<usize>().ok()
        };
        let counts: Vec<_> = written.iter().map(|line| lost(&line).unwrap_or(1)).collect();
        assert!(counts.len() < PRINTED);
        assert_eq!(counts.iter().sum::<usize>(), PRINTED);
    }
}
