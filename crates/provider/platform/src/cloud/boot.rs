//! What makes a stock Debian instance a host: two archives, its bundle, and a script that fetches them.

use std::path::PathBuf;

use anyhow::Result;
use garboard_api::Software;
use garboard_release::{Release, Role};
use garboard_sys::files;
use serde::{Deserialize, Serialize};

use crate::payload::AgentPayload;

/// The start of each cloud's script, which then defines `get` and calls `set_up`.
pub const SCRIPT: &str = include_str!("boot.sh");
/// A folder in a bucket, with a [`Files`] for each software that the cluster has run.
pub const SOFTWARE: &str = "software";
const FORMAT_VERSION: u32 = 1;

/// The digests of the two archives that a host fetches.
#[derive(Clone, Serialize, Deserialize)]
pub struct Files {
    version: u32,
    pub agent: String,
    pub programs: String,
}

impl Files {
    pub fn key(software: &Software) -> String {
        format!("{SOFTWARE}/{}.json", software.id())
    }

    pub fn parse(json: &str, name: &str) -> Result<Self> {
        files::parse_versioned(json.as_bytes(), FORMAT_VERSION, name)
    }
}

/// Those archives, on this machine.
pub struct Archives {
    pub files: Files,
    pub agent: tempfile::NamedTempFile,
    pub programs: PathBuf,
}

impl Archives {
    /// Packs them only if the cloud lacks the files.
    pub async fn unless_uploaded(
        uploaded: Option<Files>,
        release: &Release,
    ) -> Result<(Files, Option<Self>)> {
        match uploaded {
            Some(files) => Ok((files, None)),
            None => Self::pack(release).await.map(|it| (it.files.clone(), Some(it))),
        }
    }

    pub async fn pack(release: &Release) -> Result<Self> {
        let release = release.clone();
        let pack = move || {
            let (bytes, agent) =
                (AgentPayload::of_this_program()?.archive()?, tempfile::NamedTempFile::new()?);
            std::fs::write(&agent, &bytes)?;
            let programs = release.programs_archive(Role::ControlPlane)?;
            let digest = garboard_release::files::sha256_of_file(&programs)?;
            let files =
                Files { version: FORMAT_VERSION, agent: files::digest(bytes), programs: digest };
            Ok(Self { files, agent, programs })
        };
        tokio::task::spawn_blocking(pack).await?
    }
}
