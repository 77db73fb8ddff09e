//! A log that never takes more than twice its cap.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const CAP: u64 = 10 << 20;

pub struct LogFile {
    path: PathBuf,
    file: File,
    size: u64,
    cap: u64,
}

impl LogFile {
    pub fn open(path: PathBuf) -> Result<Self> {
        Self::with_cap(path, CAP)
    }

    pub(super) fn with_cap(path: PathBuf, cap: u64) -> Result<Self> {
        let file = append_to(&path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { size: file.metadata()?.len(), path, file, cap })
    }

    /// Where the older half of the log at `path` lies.
    pub fn previous(path: &Path) -> PathBuf {
        path.with_added_extension("1")
    }

    /// A full disk loses lines, but must not stop the program that prints them.
    pub fn append(&mut self, lines: &[u8]) {
        if self.size + lines.len() as u64 > self.cap
            && fs::rename(&self.path, Self::previous(&self.path)).is_ok()
            && let Ok(file) = append_to(&self.path)
        {
            (self.file, self.size) = (file, 0);
        }
        if self.file.write_all(lines).is_ok() {
            self.size += lines.len() as u64;
        }
    }
}

fn append_to(path: &Path) -> std::io::Result<File> {
    if let Some(dir) = path.parent() {
        fs::create_dir_all(dir)?;
    }
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}
