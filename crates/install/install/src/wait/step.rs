//! What one look at the cluster tells a wait.

use std::fmt::Display;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    Done,
    Waiting(Awaited),
    /// Waiting longer would not help.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Awaited {
    /// With no program's own error in it: most of those are normal while a cluster starts.
    pub plain: String,
    /// For the log, and for a wait that has gone on too long.
    pub full: String,
}

impl Step {
    pub fn waiting(plain: impl Into<String>) -> Self {
        let plain = plain.into();
        Self::Waiting(Awaited { full: plain.clone(), plain })
    }

    pub fn waiting_in_detail(plain: impl Into<String>, full: impl Display) -> Self {
        Self::Waiting(Awaited { plain: plain.into(), full: format!("{full:#}") })
    }

    pub fn waiting_because(plain: impl Into<String>, error: impl Display) -> Self {
        let plain = plain.into();
        Self::Waiting(Awaited { full: format!("{plain}: {error:#}"), plain })
    }

    pub fn after_agent_error(host: &str, error: &anyhow::Error) -> Self {
        if garboard_agent_client::is_refusal(error) {
            return Self::Failed(format!("{host} refuses its configuration: {error:#}"));
        }
        Self::waiting_because(format!("{host} does not have its configuration yet"), error)
    }
}
