//! What is to be run.

use std::path::PathBuf;
use std::time::Duration;

/// A program, and all that it is started with. Any change to it restarts the program.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub name: String,
    /// Lower ranks stop later.
    pub rank: u8,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Its working directory. By default, the supervisor's.
    pub directory: Option<PathBuf>,
    /// Written with mode 0600 before it starts.
    pub files: Vec<(PathBuf, String)>,
    /// Arguments that matter only as it starts, so that changing them does not restart it.
    pub start_args: Vec<String>,
    /// How long it may take to stop before it is killed.
    pub grace: Duration,
    /// Its share of a busy processor, as for `nice`: lower is more. By default, the supervisor's.
    pub niceness: Option<i32>,
    /// It can get no more than this, and is the first to be killed when the host runs out.
    pub memory_limit: Option<u64>,
}

impl Unit {
    pub fn new(name: &str, rank: u8, program: PathBuf) -> Self {
        Self {
            name: name.into(),
            rank,
            program,
            args: Vec::new(),
            env: Vec::new(),
            directory: None,
            files: Vec::new(),
            start_args: Vec::new(),
            grace: Duration::from_secs(10),
            niceness: None,
            memory_limit: None,
        }
    }

    pub fn arg(mut self, arg: impl ToString) -> Self {
        self.args.push(arg.to_string());
        self
    }

    /// Adds `--name=value`.
    pub fn flag(self, name: &str, value: impl std::fmt::Display) -> Self {
        self.arg(format!("--{name}={value}"))
    }

    pub fn path_flag(self, name: &str, path: PathBuf) -> Self {
        self.flag(name, path.display())
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.push((name.into(), value.to_string()));
        self
    }

    pub fn file(mut self, path: PathBuf, content: impl ToString) -> Self {
        self.files.push((path, content.to_string()));
        self
    }

    /// Adds a file, and a flag that names it.
    pub fn file_flag(self, name: &str, path: PathBuf, content: impl ToString) -> Self {
        self.path_flag(name, path.clone()).file(path, content)
    }

    pub(super) fn runs_like(&self, other: &Self) -> bool {
        Self { start_args: other.start_args.clone(), ..self.clone() } == *other
    }
}
