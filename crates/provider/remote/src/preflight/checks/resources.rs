//! Memory, processors, swap and disk space.

use garboard_config::Role;

use super::subject::Subject;
use crate::preflight::facts::{Disk, Facts};
use crate::preflight::finding::{Area, Finding, some_of};

/// The directories of `Facts::disks`, and the MiB that an install writes to each.
const DIRECTORIES: [(&str, u64); 3] =
    [("/opt/garboard", 1200), ("/var/lib/garboard", 900), ("/var/log/garboard", 100)];
/// Below this share of free space, the kubelet's default is to evict pods.
const EVICTION_PERCENT: u64 = 15;

pub fn all(subject: &Subject) -> Vec<Finding> {
    let (facts, role) = (&subject.facts, subject.host.role);
    let mut findings: Vec<_> =
        [memory(facts, role), processors(facts, role), swap(facts)].into_iter().flatten().collect();
    for (index, disk) in facts.disks.iter().enumerate() {
        let shares_disk = |other: &Disk| other.mount_point == disk.mount_point;
        if !facts.disks[..index].iter().any(shares_disk) {
            let held: Vec<_> = DIRECTORIES
                .into_iter()
                .zip(&facts.disks)
                .filter(|(_, other)| shares_disk(other))
                .map(|(held, _)| held)
                .collect();
            findings.extend(
                mount_options(disk, &held).or_else(|| space(disk, &held, subject.is_member)),
            );
        }
    }
    findings
}

fn memory(facts: &Facts, role: Role) -> Option<Finding> {
    // The kernel keeps some for itself, so a host of 2 GiB reports less.
    let (least, enough, advised_gib) =
        if role == Role::Master { (1200, 1700, 2) } else { (400, 850, 1) };
    (facts.memory_mib < enough).then(|| {
        let (found, fix) = (
            format!("MemTotal: {} MiB", facts.memory_mib),
            format!("give it {advised_gib} GiB or more"),
        );
        Finding::error(
            "memory",
            Area::HostResources,
            format!("too little memory for a {role}"),
            found,
            fix,
        )
        .fatal_if(facts.memory_mib < least)
    })
}

fn processors(facts: &Facts, role: Role) -> Option<Finding> {
    let count =
        facts.paths.iter().filter(|path| path.starts_with("/sys/devices/system/cpu/")).count();
    (role == Role::Master && count == 1).then(|| {
        let summary = "with one processor, a busy control plane can starve etcd";
        Finding::warning(
            "processors",
            Area::HostResources,
            summary,
            "1 processor",
            "give it 2 or more",
        )
    })
}

fn swap(facts: &Facts) -> Option<Finding> {
    (!facts.swaps.is_empty()).then(|| {
        let summary = "swap is on, and the kubelet refuses to start with it";
        let found = format!("/proc/swaps: {}", some_of(&facts.swaps));
        Finding::error(
            "swap",
            Area::Kubelet,
            summary,
            found,
            "run `swapoff -a`, and remove it from /etc/fstab",
        )
    })
}

fn mount_options(disk: &Disk, held: &[(&str, u64)]) -> Option<Finding> {
    // Containers run from the data directory, as the cluster's programs do from theirs.
    let runs_programs = held.iter().any(|(directory, _)| !directory.starts_with("/var/log"));
    let option = disk
        .options
        .iter()
        .find(|option| *option == "ro" || (*option == "noexec" && runs_programs))?;
    let directories = some_of(held.iter().map(|(directory, _)| directory));
    let summary = format!(
        "{} in {directories}",
        if option == "ro" { "nothing can be written" } else { "no program can run" }
    );
    let found = format!("{} is mounted {option}", disk.mount_point);
    Some(Finding::error(
        "disk-mount",
        Area::HostResources,
        summary,
        found,
        format!("mount it without {option}, or mount another disk there"),
    ))
}

fn space(disk: &Disk, held: &[(&str, u64)], is_member: bool) -> Option<Finding> {
    let needed = if is_member { 0 } else { held.iter().map(|(_, mib)| mib).sum() };
    let holds_data = held.iter().any(|(directory, _)| directory.starts_with("/var/lib"));
    let advised = needed + if holds_data { disk.size_mib * EVICTION_PERCENT / 100 } else { 0 };
    let summary = if disk.free_mib < needed {
        format!(
            "the install needs {needed} MiB in {}",
            some_of(held.iter().map(|(directory, _)| directory))
        )
    } else if disk.free_mib < advised {
        format!(
            "under {EVICTION_PERCENT}% of the disk will be free, at which the kubelet evicts pods"
        )
    } else {
        return None;
    };
    let found = format!("{} has {} of {} MiB free", disk.mount_point, disk.free_mib, disk.size_mib);
    let fix = format!("free at least {} MiB there, or enlarge it", advised - disk.free_mib);
    Some(
        Finding::error("disk-space", Area::HostResources, summary, found, fix)
            .fatal_if(disk.free_mib < needed),
    )
}
