//! Where a host's files lie.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The release's programs.
    pub programs: PathBuf,
    pub data: PathBuf,
    pub logs: PathBuf,
}

impl Layout {
    pub const PROGRAMS: &str = "/opt/garboard";
    pub const DATA: &str = "/var/lib/garboard";
    pub const LOGS: &str = "/var/log/garboard";
    /// The `garboard` program, which brings its own libraries.
    pub const AGENT_PROGRAM: &str = "/opt/garboard/agent/garboard";
    pub const AGENT_SERVICE: &str = "garboard-agent.service";
    pub const CONTAINERD_SOCKET: &str = "/run/garboard/containerd.sock";
    /// The usual places, where networks and storage drivers that run as pods expect them.
    pub const CNI_CONFIG: &str = "/etc/cni/net.d";
    pub const KUBELET_DATA: &str = "/var/lib/kubelet";

    /// A machine of its own: a server or a guest.
    pub fn standard() -> Self {
        Self { programs: Self::PROGRAMS.into(), data: Self::DATA.into(), logs: Self::LOGS.into() }
    }

    /// A host that is a directory of another machine.
    pub fn under(root: &Path, programs: &Path) -> Self {
        Self { programs: programs.into(), data: root.join("data"), logs: root.join("logs") }
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.programs.join("bin").join(name)
    }

    /// The `garboard` program that goes with the host's programs.
    pub fn agent(&self) -> PathBuf {
        self.programs.join("agent")
    }

    /// Which revision the host runs, and which it is trying.
    pub fn revision(&self) -> PathBuf {
        self.data.join("revision.json")
    }

    pub fn bundle(&self) -> PathBuf {
        self.data.join("host.json")
    }

    /// A file that the agent generates for a program.
    pub fn config(&self, name: &str) -> PathBuf {
        self.data.join("config").join(name)
    }

    pub fn pki(&self, name: &str) -> PathBuf {
        self.data.join("pki").join(name)
    }

    pub fn etcd(&self) -> PathBuf {
        self.data.join("etcd")
    }

    /// Files on their way to or from the installer. The agent empties it as it starts.
    pub fn scratch(&self) -> PathBuf {
        self.data.join("scratch")
    }

    pub fn volumes(&self) -> PathBuf {
        self.data.join("volumes")
    }
}
