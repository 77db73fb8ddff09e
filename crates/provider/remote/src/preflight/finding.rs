//! What preflight reports.

use std::fmt;

use garboard_config::Severity;
use serde::Serialize;

use crate::{Cause, Error};

/// The part of the cluster that a finding is about, in the analyser's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Area {
    Clock,
    CloudApi,
    CloudPermission,
    CloudQuota,
    Config,
    ContainerRuntime,
    Dns,
    Etcd,
    HostNetwork,
    HostResources,
    Kubelet,
    PodNetwork,
    Proxy,
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Area::Clock => "clock",
            Area::CloudApi => "cloud-api",
            Area::CloudPermission => "cloud-permission",
            Area::CloudQuota => "cloud-quota",
            Area::Config => "config",
            Area::ContainerRuntime => "container-runtime",
            Area::Dns => "dns",
            Area::Etcd => "etcd",
            Area::HostNetwork => "host-network",
            Area::HostResources => "host-resources",
            Area::Kubelet => "kubelet",
            Area::PodNetwork => "pod-network",
            Area::Proxy => "proxy",
        })
    }
}

impl Serialize for Area {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// The kind of fault, as `docs/preflight.md` lists it.
    pub id: &'static str,
    pub area: Area,
    pub severity: Severity,
    /// `None` for the install config, and for the machine that runs the installer.
    pub host: Option<String>,
    pub summary: String,
    /// The evidence, on one line.
    pub found: String,
    pub fix: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(host) = &self.host {
            write!(f, "{host}: ")?;
        }
        write!(f, "{} ({}). Fix: {}.", self.summary, self.found, self.fix)
    }
}

impl Finding {
    pub fn error(
        id: &'static str,
        area: Area,
        summary: impl Into<String>,
        found: impl AsRef<str>,
        fix: impl Into<String>,
    ) -> Self {
        // Evidence comes from the host, and goes to a terminal.
        let found = found
            .as_ref()
            .split(|c: char| c.is_control() || c == ' ')
            .filter(|word| !word.is_empty());
        let found = found.collect::<Vec<_>>().join(" ");
        Finding {
            id,
            area,
            severity: Severity::Error,
            host: None,
            summary: summary.into(),
            found,
            fix: fix.into(),
        }
    }

    pub fn warning(
        id: &'static str,
        area: Area,
        summary: impl Into<String>,
        found: impl AsRef<str>,
        fix: impl Into<String>,
    ) -> Self {
        Finding::error(id, area, summary, found, fix).fatal_if(false)
    }

    pub(super) fn fatal_if(self, fatal: bool) -> Self {
        Finding { severity: if fatal { Severity::Error } else { Severity::Warning }, ..self }
    }

    pub(super) fn on(self, host: &str) -> Self {
        Finding { host: Some(host.to_owned()), ..self }
    }
}

impl From<Error> for Finding {
    fn from(Error { host, cause }: Error) -> Self {
        let (id, area, summary) = match &cause {
            Cause::Unreachable(_) => {
                ("ssh-unreachable", Area::HostNetwork, "the host does not answer")
            }
            Cause::Refused(_) => ("ssh-refused", Area::HostNetwork, "the host does not offer SSH"),
            Cause::Dropped(_) => ("ssh-dropped", Area::HostNetwork, "the host stopped answering"),
            Cause::Jump { .. } => {
                ("ssh-jump-host", Area::HostNetwork, "the jump host cannot be used")
            }
            Cause::KeyRejected(_) => {
                ("ssh-key-rejected", Area::Config, "the host refuses the login")
            }
            Cause::HostKeyChanged { .. } => {
                ("ssh-host-key-changed", Area::Config, "the host is not trusted")
            }
            Cause::NoSudo(_) => ("no-root", Area::Config, "the install needs root"),
            Cause::ForwardingProhibited(_) => {
                ("ssh-no-forwarding", Area::Config, "the agent cannot be reached through SSH")
            }
            _ => ("ssh-failed", Area::Config, "the host could not be checked"),
        };
        Finding::error(id, area, summary, cause.to_string(), cause.fix()).on(&host)
    }
}

/// "a, b, c and 97 more".
pub fn some_of(items: impl IntoIterator<Item: fmt::Display>) -> String {
    const SHOWN: usize = 6;
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => items.join(", "),
    }
}
