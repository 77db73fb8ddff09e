//! Checks hosts before an install, changing nothing that lasts.
//!
//! `facts` and `survey` observe; `checks` judges what they saw, without I/O.

mod checks;
mod facts;
mod finding;
mod options;
mod ports;
mod survey;

use std::time::SystemTime;

use garboard_config::InstallConfig;

use self::checks::{Offset, Subject};
use self::facts::Facts;
use self::options::STEP_LIMIT;
use self::survey::required_names;
use crate::{Ssh, for_each_host, probe};

pub use finding::{Area, Finding, some_of};
pub use options::PreflightOptions;

/// Checks all `hosts`. One that cannot be checked is a finding, and stops no other. Errors come first.
pub async fn preflight(
    config: &InstallConfig,
    hosts: &[Ssh],
    options: &PreflightOptions,
) -> Vec<Finding> {
    let mut findings = Vec::from_iter(checks::proxy::of_config(config));
    let (mut subjects, mut to_survey) = (Vec::new(), Vec::new());
    let observed =
        for_each_host(hosts, options.concurrency, |ssh| observe(config, ssh, options)).await;
    for (ssh, observed) in hosts.iter().zip(observed) {
        match observed {
            Ok(subject) => {
                findings.extend(checks::of_host(config, &subject));
                if checks::can_be_probed(&subject) {
                    to_survey.push((ssh, subject.facts.sockets.keys().copied().collect()));
                }
                subjects.push(subject);
            }
            Err(finding) => findings.push(finding),
        }
    }
    findings.extend(checks::fleet::all(&subjects));
    let (surveyed, own_dns) =
        tokio::join!(survey::run(config, &to_survey, options), check_own_dns(config));
    findings.extend(surveyed.into_iter().chain(own_dns));

    let position = |finding: &Finding| {
        hosts.iter().position(|ssh| Some(&ssh.host().name) == finding.host.as_ref())
    };
    findings.sort_by_cached_key(|finding| (finding.severity, position(finding)));
    findings
}

async fn observe(
    config: &InstallConfig,
    ssh: &Ssh,
    options: &PreflightOptions,
) -> Result<Subject, Finding> {
    let name = &ssh.host().name;
    let unchecked = |found: String, fix: &str| {
        Finding::error(
            "host-unreadable",
            Area::HostResources,
            "the host could not be checked",
            found,
            fix,
        )
        .on(name)
    };
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();

    ssh.connect().await?;
    let before = now();
    let Ok(output) =
        tokio::time::timeout(STEP_LIMIT, ssh.run(facts::SCRIPT, tokio::io::empty())).await
    else {
        return Err(unchecked(
            format!("no answer in {} s", STEP_LIMIT.as_secs()),
            "look for a hung mount, or a stuck systemd",
        ));
    };
    let (after, output) = (now(), output?);
    let mut facts = Facts::parse(&output.text()).map_err(|section| {
        let found = format!(
            "cannot read {section}: {}",
            output.stderr.lines().next().unwrap_or("no message")
        );
        unchecked(found, "use a Linux host with systemd and coreutils")
    })?;

    let is_member = options.members.contains(name);
    let taken = ports::services(config, ssh.host().role)
        .into_iter()
        .filter_map(|service| facts.sockets.get(&service.port));
    let inodes: Vec<_> = taken.map(u64::to_string).collect();
    if !is_member && !inodes.is_empty() {
        let script = format!("set -- {}\n{}", inodes.join(" "), include_str!("owners.sh"));
        // The finding stands without the owner's name.
        if let Ok(Ok(output)) =
            tokio::time::timeout(STEP_LIMIT, ssh.run(&script, tokio::io::empty())).await
        {
            for (inode, owner) in output.text().lines().filter_map(|line| line.split_once(' ')) {
                facts
                    .socket_owners
                    .entry(inode.parse().unwrap_or_default())
                    .or_insert_with(|| owner.to_owned());
            }
        }
    }
    let offset = Offset { least: facts.clock - after, most: facts.clock - before };
    Ok(Subject { host: ssh.host().clone(), is_member, facts, offset })
}

/// The kubeconfig names `api`, so this machine needs that record too.
async fn check_own_dns(config: &InstallConfig) -> Option<Finding> {
    let name = required_names(config).into_iter().next()?;
    let check = move || checks::probed::record(&name, &probe::resolve(&name));
    let finding = tokio::task::spawn_blocking(check).await.ok()??;
    Some(Finding {
        summary: format!("on this machine, {}", finding.summary),
        ..finding.fatal_if(false)
    })
}
