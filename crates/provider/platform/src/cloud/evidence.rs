//! Writes down what only a cloud can say about a cluster, for the log bundle.

use std::path::{Path, PathBuf};

use anyhow::Result;
use garboard_api::Fact;
use garboard_assets::Record;
use garboard_sys::{files, logfmt};
use jiff::Timestamp;

use super::firewall::Opening;

pub struct Log {
    path: PathBuf,
    text: String,
}

impl Log {
    pub fn new(dir: &Path, cloud: &str) -> Self {
        Self { path: dir.join(format!("infrastructure/{cloud}.log")), text: String::new() }
    }

    pub fn note(&mut self, message: &str) {
        self.text += &logfmt::line(Timestamp::now(), "info", message);
    }

    fn fault(&mut self, fact: &Fact, message: &str) {
        self.text += &logfmt::line_with(fact, Timestamp::now(), "error", message);
    }

    /// `down` is the instance's state, if it is neither running nor starting.
    pub fn instance(&mut self, record: &Record, host: &str, down: Option<String>, message: &str) {
        match down.filter(|_| record.members.iter().any(|member| member.name == host)) {
            Some(state) => {
                self.fault(&Fact::InstanceNotRunning { host: host.into(), state }, message)
            }
            None => self.note(message),
        }
    }

    /// `kind` is the cloud's word for what `name` names.
    pub fn missing_rule(&mut self, kind: &str, name: String, opening: &Opening) {
        let (ports, purpose) = (opening.traffic.to_string(), opening.purpose.to_owned());
        let message = format!("The {kind} {name} lacks its rule for {purpose}, on {ports}");
        self.fault(&Fact::FirewallRuleMissing { group: name, ports, purpose }, &message);
    }

    pub fn save(&self) -> Result<()> {
        files::write(&self.path, &self.text, files::PRIVATE)
    }
}

pub fn save_console(dir: &Path, host: &str, output: impl AsRef<[u8]>) -> Result<()> {
    // The cloud's word for the host is anyone's to write, and here it names a file.
    let name = host.replace(['/', '.'], "-");
    files::write(&dir.join(format!("serial/{name}.log")), output, files::PRIVATE)
}
