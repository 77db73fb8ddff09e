//! What Garboard's own components tell the analyser as data, beside the sentence that they tell people.
//!
//! A rule names a kind, and its summary and fix name the fields. Both are stored in logs and bundles, so they may be
//! added to but not changed.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all_fields = "camelCase")]
pub enum Fact {
    ProgramExited {
        program: String,
        restart: u32,
        ran_seconds: u64,
    },
    DiskFull {
        host: String,
        path: String,
    },
    DiskHasRoom {
        host: String,
    },
    MemoryShort {
        host: String,
    },
    MemoryAmple {
        host: String,
    },
    /// `direction` is "ahead of" or "behind" the installer's.
    ClockOff {
        host: String,
        seconds: u64,
        amount: String,
        direction: String,
    },
    WebhookDeadlock {
        webhook: String,
        configuration: String,
        name: String,
        service: String,
    },
    ManifestRejected {
        object: String,
        file: String,
    },
    JoinCredentialExpired {
        host: String,
    },
    MemberNotJoined {
        host: String,
    },
    UnhealthyMember {
        host: String,
    },
    RolledBack {
        host: String,
        change: String,
    },
    NoNetworkPlugin,
    PodUnreachable {
        host: String,
        sender: String,
    },
    /// The same on a network that the user's manifests brought.
    OwnNetworkCarriesNothing {
        host: String,
        sender: String,
    },
    LargePacketsLost {
        host: String,
        sender: String,
    },
    NoDnsRecord {
        name: String,
    },
    LoadBalancerNotForwarding {
        address: String,
    },
    AddOnServerUnreachable {
        host: String,
    },
    IdentityProviderUnusable {
        name: String,
    },
    AggregatedApiUnavailable {
        name: String,
    },
    RouterLacksRoutes {
        address: String,
    },
    ConsoleRouteRefused {
        host: String,
    },
    SigningKeyUnusable {
        secret: String,
    },
    RegistryCannotStore,
    AlertmanagerConfigRefused,
    AddressNotHeld {
        address: String,
    },
    CloudQuotaReached {
        action: String,
        code: String,
    },
    CloudPermissionDenied {
        action: String,
    },
    CloudCredentialsRefused {
        code: String,
    },
    CloudLacksCapacity {
        code: String,
    },
    CloudCallFailed {
        action: String,
        code: String,
    },
    CloudRecordLate {
        name: String,
    },
    FirewallRuleMissing {
        group: String,
        ports: String,
        purpose: String,
    },
    InstanceNotRunning {
        host: String,
        state: String,
    },
    /// One that a later release reports.
    #[serde(other)]
    Unknown,
}
