//! `release.json`, which describes a programs tree.

use std::collections::BTreeMap;
use std::path::Path;

use garboard_config::KubernetesVersion;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files;

pub const PROGRAMS_DIR: &str = "programs";
pub const GUEST_DIR: &str = "guest";
/// The version of every format in this crate: the manifest, the index and the release file.
pub const FORMAT: u32 = 1;
pub const MANIFEST_FILE: &str = "release.json";

/// What a programs tree holds, and where that came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub format: u32,
    pub kubernetes_version: KubernetesVersion,
    pub images: Vec<Image>,
    pub packages: Vec<Package>,
    /// Every file of the whole tree, by its path in it. A host has only those of its role.
    pub files: BTreeMap<String, FileDigest>,
}

/// An OCI archive in the programs tree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// Its tag is its program's version. In the first release it is `latest`.
    pub name: String,
    /// The archive's path in the tree.
    pub file: String,
    /// The archive's digest, in hexadecimal.
    pub sha256: String,
}

impl Image {
    /// Its other name, which is the same in every release.
    pub fn latest(&self) -> String {
        format!("{}:latest", self.name.split(':').next().unwrap_or_default())
    }
}

/// An upstream package, in the version that went into the release.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Package {
    pub source: Source,
    pub name: String,
    pub version: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    CondaForge,
    Debian,
    /// The project's own downloads.
    Upstream,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDigest {
    pub size: u64,
    pub sha256: String,
}

/// What a host does, and so which programs it needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Gets the whole tree, for it may run workloads too.
    ControlPlane,
    Worker,
}

impl Role {
    pub fn of(role: garboard_config::Role) -> Self {
        match role {
            garboard_config::Role::Master => Self::ControlPlane,
            garboard_config::Role::Worker => Self::Worker,
        }
    }

    pub fn needs(self, file: &str) -> bool {
        const CONTROL_PLANE_ONLY: &[&str] = &[
            "coredns",
            "etcd",
            "etcdctl",
            "etcdutl",
            "kube-apiserver",
            "kube-controller-manager",
            "kube-scheduler",
            "kubectl",
            "prometheus",
            "prometheus-alertmanager",
        ];
        self == Self::ControlPlane
            || !file.rsplit('/').next().is_some_and(|name| CONTROL_PLANE_ONLY.contains(&name))
    }
}

impl Manifest {
    /// Reads the manifest of the programs tree at `tree`.
    pub fn read(tree: &Path) -> Result<Self> {
        let path = tree.join(MANIFEST_FILE);
        parse(&files::read(&path)?, &path.display().to_string())
    }

    /// The files that a host in `role` needs, and whose content its tree, made from `present`, lacks.
    pub fn files_beyond<'a>(
        &'a self,
        present: &'a Self,
        role: Role,
    ) -> impl Iterator<Item = (&'a String, &'a FileDigest)> {
        self.files.iter().filter(move |(name, digest)| {
            role.needs(name) && present.files.get(*name) != Some(digest)
        })
    }

    /// Identifies the release: the SHA-256 digest of `release.json`, in hexadecimal.
    pub fn digest(&self) -> String {
        files::sha256(&to_json(self))
    }
}

/// The digest of every file below `dir`.
pub fn digest_tree(dir: &Path) -> Result<BTreeMap<String, FileDigest>> {
    let digest = |path: &Path| {
        Ok(FileDigest { size: files::size(path)?, sha256: files::sha256_of_file(path)? })
    };
    files::walk(dir)?.into_iter().map(|name| Ok((name.clone(), digest(&dir.join(name))?))).collect()
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec_pretty(value).expect("plain data with string keys is valid JSON")
}

/// Parses a versioned document. The version comes first, for a newer document may have any shape.
pub fn parse<T: DeserializeOwned>(json: &[u8], what: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    let damaged = |error: serde_json::Error| Error::Damaged {
        what: what.to_owned(),
        problem: error.to_string(),
    };
    let Versioned { format } = serde_json::from_slice(json).map_err(damaged)?;
    if format > FORMAT.into() {
        return Err(Error::NewerFormat { what: what.to_owned(), found: format, supported: FORMAT });
    }
    serde_json::from_slice(json).map_err(damaged)
}
