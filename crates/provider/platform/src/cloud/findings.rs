//! What preflight finds on any cloud.

use anyhow::Error;
use garboard_provider::{Refusal, refusal_of};
use garboard_remote::{Area, Finding};

/// A little under 4 GiB, which no cloud gives in full.
pub const LEAST_MEMORY_MIB: u64 = 3500;

pub fn no_access(cloud: &str, error: &Error, fix: &str) -> Finding {
    let summary = format!("{cloud} cannot be called");
    Finding::error("cloud-credentials", Area::CloudPermission, summary, format!("{error:#}"), fix)
}

/// `platform` is as in the install config.
pub fn lacks_permission(platform: &str, found: String) -> Finding {
    let fix = format!("grant the rights that docs/{platform}.md lists");
    Finding::error(
        "cloud-permission",
        Area::CloudPermission,
        "the cloud identity lacks permissions",
        found,
        fix,
    )
}

/// Of an error that came up while the config was held against the account.
pub fn unsuitable(platform: &str, error: &Error) -> Finding {
    let found = format!("{error:#}");
    if refusal_of(error) == Some(Refusal::Permission) {
        return lacks_permission(platform, found);
    }
    let fix = format!("change platform.{platform}, or the account");
    Finding::error(
        "cloud-settings",
        Area::CloudApi,
        "the account cannot take this config",
        found,
        fix,
    )
}

pub fn unchecked(what: &str, error: &Error) -> Finding {
    let (summary, fix) = (
        format!("{what} could not be checked"),
        "grant all of the installer's rights, or go on without the check",
    );
    Finding::warning("cloud-unchecked", Area::CloudPermission, summary, format!("{error:#}"), fix)
}

pub struct Quota<'a> {
    /// What it counts.
    pub of: &'a str,
    /// By which the cloud knows it.
    pub name: &'a str,
    pub limit: usize,
    pub used: usize,
}

impl Quota<'_> {
    pub fn shortage(&self, needed: usize) -> Option<Finding> {
        let Self { of, name, limit, used } = *self;
        let found =
            format!("{needed} more {of} are needed, {used} are in use, and {name} allows {limit}");
        let (summary, fix) =
            (format!("the quota of {of} is too low"), "free some, or ask for a higher quota");
        (needed > 0 && used + needed > limit)
            .then(|| Finding::error("cloud-quota", Area::CloudQuota, summary, found, fix))
    }
}

pub fn unfit_type(found: String, example: &str) -> Finding {
    let fix = format!("choose one such as {example}");
    Finding::error(
        "cloud-instance-type",
        Area::CloudApi,
        "an instance type cannot be used",
        found,
        fix,
    )
}

/// Another cluster of the same name would lose its records.
pub fn name_taken(zone: &str, record: &str) -> Finding {
    let (found, fix) = (
        format!("the zone {zone} has {record}"),
        "rename the cluster, or delete the record if nothing uses it",
    );
    Finding::error("cloud-name-taken", Area::Dns, "the cluster's name is taken", found, fix)
}
