//! `ClusterOperator` and `ClusterVersion`, as in OpenShift's `config.openshift.io/v1`.

use std::sync::LazyLock;

use garboard_api::Fact;
use jiff::Timestamp;
use kube::CustomResource;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, CustomResource)]
#[kube(group = "config.openshift.io", version = "v1", kind = "ClusterOperator")]
#[kube(status = "OperatorStatus", no_spec, schema = "disabled")]
pub struct ClusterOperatorFields {}

impl ClusterOperator {
    /// Empty until it is first written.
    pub fn status(&self) -> &OperatorStatus {
        static EMPTY: LazyLock<OperatorStatus> = LazyLock::new(OperatorStatus::default);
        self.status.as_ref().unwrap_or(&EMPTY)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OperatorStatus {
    pub conditions: Conditions,
    pub versions: Vec<OperandVersion>,
    pub extension: Extension,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extension {
    /// For the MESSAGE column, which OpenShift's own API server computes.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperandVersion {
    pub name: String,
    pub version: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, CustomResource)]
#[kube(group = "config.openshift.io", version = "v1", kind = "ClusterVersion")]
#[kube(status = "VersionStatus", no_spec, schema = "disabled")]
pub struct ClusterVersionFields {}

impl ClusterVersion {
    /// Empty until it is first written.
    pub fn status(&self) -> &VersionStatus {
        static EMPTY: LazyLock<VersionStatus> = LazyLock::new(VersionStatus::default);
        self.status.as_ref().unwrap_or(&EMPTY)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VersionStatus {
    pub conditions: Conditions,
    pub desired: DesiredRelease,
    pub history: Vec<HistoryEntry>,
    /// The digest of the manifests that this status is about.
    pub version_hash: String,
    /// The generation of the ClusterConfig that it is about.
    pub config_generation: u64,
}

impl VersionStatus {
    /// The cluster has been fully installed at some time.
    pub fn has_completed(&self) -> bool {
        self.latest_completed().is_some()
    }

    pub fn latest_completed(&self) -> Option<&DesiredRelease> {
        let entry = self.history.iter().find(|entry| entry.state == HistoryState::Completed);
        entry.map(|entry| &entry.release)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DesiredRelease {
    pub version: String,
    /// Tells apart builds of one version.
    #[serde(default)]
    pub image: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    pub state: HistoryState,
    #[serde(flatten)]
    pub release: DesiredRelease,
    pub started_time: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub completion_time: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HistoryState {
    Partial,
    Completed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConditionType {
    Available,
    Progressing,
    Degraded,
    Failing,
    RetrievedUpdates,
    /// One that an operator of the user's reports.
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Truth {
    True,
    False,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: ConditionType,
    pub status: Truth,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub last_transition_time: Timestamp,
    /// What the message says, as data for the analyser.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<LastingFact>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastingFact {
    /// For how long it has held, roughly.
    pub seconds: u64,
    #[serde(flatten)]
    pub fact: Fact,
}

impl Condition {
    pub fn new(kind: ConditionType, holds: bool, reason: &str, message: impl Into<String>) -> Self {
        let status = if holds { Truth::True } else { Truth::False };
        Self {
            kind,
            status,
            reason: reason.into(),
            message: message.into(),
            last_transition_time: Timestamp::UNIX_EPOCH,
            facts: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conditions(pub Vec<Condition>);

impl Conditions {
    pub fn get(&self, kind: ConditionType) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.kind == kind)
    }

    pub fn holds(&self, kind: ConditionType) -> bool {
        self.get(kind).is_some_and(|condition| condition.status == Truth::True)
    }

    /// Available, and neither changing nor in trouble.
    pub fn are_settled(&self) -> bool {
        use ConditionType::*;
        self.holds(Available)
            && ![Progressing, Degraded, Failing].into_iter().any(|kind| self.holds(kind))
    }

    /// Whether a host has given a change up.
    pub fn report_a_rollback(&self) -> bool {
        let facts = self.get(ConditionType::Degraded).map_or(&[][..], |it| &it.facts);
        facts.iter().any(|lasting| matches!(lasting.fact, Fact::RolledBack { .. }))
    }

    /// The condition that says most: trouble, else work in hand, else availability.
    pub fn headline(&self) -> Option<&Condition> {
        use ConditionType::*;
        let kind = [Failing, Degraded, Progressing].into_iter().find(|kind| self.holds(*kind));
        self.get(kind.unwrap_or(Available))
    }

    /// Sets each transition time: `now` where the status differs from `earlier`'s.
    pub fn since(mut self, earlier: &Self, now: Timestamp) -> Self {
        for condition in &mut self.0 {
            let unchanged =
                earlier.get(condition.kind).filter(|earlier| earlier.status == condition.status);
            condition.last_transition_time =
                unchanged.map_or(now, |earlier| earlier.last_transition_time);
        }
        self
    }
}

/// One of the cluster's own that is firing, and is not silenced.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Alert {
    pub name: String,
    pub severity: String,
    pub summary: String,
    /// What to do.
    pub description: String,
}
