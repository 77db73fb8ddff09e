//! From paths and buffers to chunks of text.

mod archive;
mod cut;
mod decode;
mod layout;
mod omissions;
mod source;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use archive::walk;

use crate::{Record, objects, printable, redact, text};
pub(crate) use source::Syntax;
pub use source::{ContainerRun, Source};

/// Something to read. Any of them may be compressed, or an archive.
#[derive(Clone, Debug)]
pub enum Input {
    /// A file or a folder.
    Path(PathBuf),
    /// The same, but no link in it is followed out of it.
    Confined(PathBuf),
    StandardInput,
    /// A file held in memory. A name such as `workers/<host>/journals/<unit>.log` tells whose log it is.
    Bytes {
        name: String,
        bytes: Vec<u8>,
    },
}

/// A file that was not read as a whole, or not as it was meant to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub file: String,
    pub problem: String,
    #[serde(default)]
    pub kind: WarningKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WarningKind {
    /// What was not read may show a failure.
    #[default]
    Incomplete,
    /// Files of a kind that tells nothing of what happened. One warning stands for all of that kind.
    Skipped,
    /// Nothing that the verdict rests on is lost.
    Remark,
}

impl Warning {
    pub fn is_newer_bundle(&self) -> bool {
        self.problem.ends_with(crate::NEWER_BUNDLE)
    }

    pub fn new(file: &str, problem: impl ToString) -> Self {
        Self { file: file.to_owned(), problem: problem.to_string(), kind: WarningKind::Incomplete }
    }

    /// Fit to be shown: a parser's message may quote the file.
    pub fn masked(self) -> Self {
        Self { file: printable(&self.file), problem: printable(&redact(&self.problem)), ..self }
    }

    pub fn remark(file: &str, problem: impl ToString) -> Self {
        Self { kind: WarningKind::Remark, ..Self::new(file, problem) }
    }
}

/// A run of whole lines of a log, or a whole document.
#[derive(Debug)]
pub struct Chunk {
    pub source: Arc<Source>,
    first_line: u64,
    syntax: Syntax,
    bytes: Vec<u8>,
}

impl Chunk {
    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The number of its first line in the file.
    pub fn first_line(&self) -> u64 {
        self.first_line
    }

    /// Its lines as they stand in the file, secrets and all.
    pub fn text(&self) -> Cow<'_, str> {
        str::from_utf8(&self.bytes)
            .map_or_else(|_| String::from_utf8_lossy(&self.bytes), Into::into)
    }

    /// The same lines without their secrets, even those that only a neighbouring line gives away.
    pub fn masked(&self) -> Self {
        let bytes = redact(&self.text()).into_owned().into_bytes();
        Self { source: self.source.clone(), bytes, ..*self }
    }

    /// Visits each Kubernetes object as it stands in the file, secrets and all.
    pub fn objects(&self, visit: &mut dyn FnMut(serde_json::Value)) {
        objects::whole(&self.text(), self.syntax, visit);
    }

    /// Visits each record. A document that does not parse is read as text, and gives a warning.
    pub fn records(&self, visit: &mut dyn FnMut(&Record)) -> Option<Warning> {
        let content = self.text();
        let name = self.source.name.trim_end_matches(".gz");
        let saved = [".json", ".yaml", ".yml", ".xml"].iter().any(|ending| name.ends_with(ending));
        let outcome = objects::read(&content, self.syntax, visit);
        // Whoever pastes an object may mean any field of it, not only its status.
        let pasted = !saved && self.source.bundle.is_none() && content.len() < text::PASTE_BYTES;
        // A bundle's other JSON files are inventories and metrics, but for the records of the bootstrap's services.
        let is_inventory = self.syntax == Syntax::Json
            && outcome == Ok(false)
            && self.source.bundle.is_some()
            && !["services/", "etcd_info/"].iter().any(|folder| name.contains(folder));
        if pasted || (outcome != Ok(true) && !is_inventory) {
            text::read(&content, self.first_line, &self.source, visit);
        }
        outcome
            .err()
            .filter(|_| saved)
            .map(|error| Warning::new(&self.source.name, format!("read as text: {error}")))
    }
}
