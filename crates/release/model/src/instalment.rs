//! A control-plane host gets its programs in two instalments, so that the API server starts while the
//! other three quarters are on their way.

use std::path::Path;

use crate::manifest::MANIFEST_FILE;

/// The host's tree has a file of this name until the second instalment is in it.
pub const INCOMPLETE_MARK: &str = "incomplete";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Instalment {
    ControlPlane,
    Rest,
}

impl Instalment {
    /// `file` is a path in the programs tree. What is not known to be late comes first.
    pub(crate) fn has(self, file: &str) -> bool {
        const LATE_FOLDERS: &[&str] = &["cni", "images"];
        const LATE_PROGRAMS: &[&str] = &[
            "containerd",
            "containerd-shim-runc-v2",
            "coredns",
            "ctr",
            "kube-proxy",
            "kubectl",
            "kubelet",
            "prometheus",
            "prometheus-alertmanager",
            "prometheus-node-exporter",
            "runc",
        ];
        let path = Path::new(file);
        let is_late = LATE_FOLDERS.iter().any(|folder| path.starts_with(folder))
            || LATE_PROGRAMS.iter().any(|program| path.ends_with(program));
        file == MANIFEST_FILE || is_late == (self == Self::Rest)
    }
}
