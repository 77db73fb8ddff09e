//! The names of an install directory's files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

#[derive(Clone, Debug)]
pub struct InstallDir(PathBuf);

impl InstallDir {
    pub const CONFIG: &str = "install-config.yaml";
    pub const KUBECONFIG: &str = "auth/kubeconfig";
    pub const KUBEADMIN_PASSWORD: &str = "auth/kubeadmin-password";
    pub const CA: &str = "auth/ca.crt";
    pub const METADATA: &str = "metadata.json";
    pub const MANIFESTS: &str = "manifests";
    /// OpenShift's name, which CI scripts look for.
    pub const LOG: &str = ".openshift_install.log";
    pub(crate) const SCRATCH: &str = "scratch";

    /// The directory need not exist yet.
    pub fn new(path: &Path) -> Result<Self> {
        std::path::absolute(path)
            .map(Self)
            .with_context(|| format!("cannot use {path:?} as the install directory"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    /// Garboard's own files, which only the user can enter.
    pub fn private(&self) -> PathBuf {
        self.0.join(".garboard")
    }

    /// The cluster's own copy of its release.
    pub fn release(&self) -> PathBuf {
        self.private().join("release")
    }

    /// The programs that the cluster was upgraded to, where its machines are still made from its first release.
    pub fn upgraded_release(&self) -> PathBuf {
        self.private().join("upgraded-release")
    }

    /// For files on their way to hosts. Whoever takes the directory's lock empties it.
    pub fn scratch(&self) -> Result<PathBuf> {
        let dir = self.private().join(Self::SCRATCH);
        std::fs::create_dir_all(&dir).with_context(|| format!("cannot make {}", dir.display()))?;
        Ok(dir)
    }

    /// A local cluster's hosts, disks and logs.
    pub fn local_site(&self) -> PathBuf {
        self.private().join("local")
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.private().join("state.json")
    }
}
