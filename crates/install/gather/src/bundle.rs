//! A log bundle in memory, and as an archive in OpenShift's layout.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use garboard_api::{Fact, VERSION};
use garboard_evidence::{BUNDLE_VERSION, Input};
use garboard_sys::{files, logfmt};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::Secrets;

const INDEX: &str = "gather.json";
/// What the gatherer measured itself, worded as a log so that rules can read and cite it.
const OBSERVATIONS: &str = "gather.log";

#[derive(Clone, Debug)]
pub struct Bundle {
    time: Timestamp,
    pub(crate) files: BTreeMap<String, String>,
    pub hosts: Vec<HostRecord>,
    /// What could not be collected, and why.
    pub missing: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HostRecord {
    pub name: String,
    pub address: Ipv4Addr,
    pub channel: Channel,
    /// How far the host's clock is ahead of the installer's.
    pub clock_offset_seconds: Option<i64>,
}

/// How a host's logs were had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Agent,
    Ssh,
    /// Only what its platform keeps outside it.
    Console,
    #[default]
    None,
}

impl Bundle {
    pub(crate) fn new() -> Self {
        Self {
            time: Timestamp::now(),
            files: BTreeMap::new(),
            hosts: Vec::new(),
            missing: Vec::new(),
        }
    }

    pub(crate) fn observe(&mut self, fact: &Fact, message: &str) {
        let line = logfmt::line_with(fact, Timestamp::now(), "info", message);
        self.files.entry(OBSERVATIONS.into()).or_default().push_str(&line);
    }

    fn name(&self) -> String {
        format!("log-bundle-{}", self.time.strftime("%Y%m%d%H%M%S"))
    }

    /// For the analyser, under the paths that the archive has.
    pub fn into_inputs(self) -> Vec<Input> {
        let root = self.name();
        let input = |(name, text): (String, String)| Input::Bytes {
            name: format!("{root}/{name}"),
            bytes: text.into_bytes(),
        };
        self.files.into_iter().map(input).collect()
    }

    /// The same, with who answered and who did not.
    pub fn into_indexed_inputs(mut self) -> Vec<Input> {
        self.add_index();
        self.into_inputs()
    }

    /// Says who was asked, and what could not be had.
    pub(crate) fn add_index(&mut self) {
        let index = json!({
            "garboardBundleVersion": BUNDLE_VERSION,
            "gatheredBy": format!("Garboard {VERSION}"),
            "time": self.time,
            "hosts": self.hosts,
            "missing": self.missing,
        });
        self.files.insert(INDEX.into(), format!("{index:#}\n"));
    }

    /// Masks secrets, and writes the archive into `dir` for its owner alone: masking may miss one.
    pub fn save(&mut self, dir: &Path, secrets: &Secrets) -> Result<PathBuf> {
        self.add_index();
        // Hosts name their own files, and must not choose where those are unpacked.
        self.files.retain(|name, _| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        });
        let root = self.name();
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        for (name, text) in &mut self.files {
            *text = secrets.mask_file(name, text);
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(files::PRIVATE);
            header.set_mtime(self.time.as_second().try_into().unwrap_or_default());
            archive.append_data(&mut header, format!("{root}/{name}"), text.as_bytes())?;
        }
        let path = dir.join(format!("{root}.tar.gz"));
        files::write(&path, archive.into_inner()?.finish()?, files::PRIVATE)?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn an_archive_has_no_secret_and_no_path_outside_it() {
        let mut bundle = Bundle::new();
        let planted = [
            ("workers/w/journals/kubelet.log", "joining with --token abc123.0123456789abcdef"),
            ("workers/w/journals/containerd.log", "login failed for plain-words"),
            ("workers/w/journals/a.log", "Env:[]EnvVar{EnvVar{Name:A,Value:in-env,ValueFrom:nil,}"),
            ("resources/events.json", r#"{"items": [{"message": "password=\"in-event\" said"}]}"#),
            (
                "resources/nodes.json",
                r#"{"password": "in-field", "machineID": "5f0c1e9a7b3d48e2a6c4f19d0b7e3a5c"}"#,
            ),
            ("workers/w/../../../escape", "outside"),
        ];
        bundle.files.extend(planted.map(|(name, text)| (name.into(), text.into())));
        let dir = tempfile::tempdir().unwrap();
        // ops:plain-words
        let secrets = Secrets::of_pull_secret(r#"{"auths":{"r":{"auth":"b3BzOnBsYWluLXdvcmRz"}}}"#);
        let path = bundle.save(dir.path(), &secrets).unwrap();

        let mut all = Vec::new();
        let file = std::fs::File::open(path).unwrap();
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        flate2::read::GzDecoder::new(file).read_to_end(&mut all).unwrap();
        let all = String::from_utf8_lossy(&all);
        for secret in
            ["0123456789abcdef", "plain-words", "in-env", "in-event", "in-field", "escape"]
        {
            assert!(!all.contains(secret), "{secret}");
        }
        assert!(all.contains("login failed for REDACTED") && all.contains("garboardBundleVersion"));
        assert!(all.contains("5f0c1e9a7b3d48e2a6c4f19d0b7e3a5c"));
        serde_json::from_str::<serde_json::Value>(&bundle.files["resources/events.json"]).unwrap();
    }
}
