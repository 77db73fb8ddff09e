//! Keeps an older copy of the install directory from undoing what a newer one did.
//!
//! Each change gets a generation, which the hosts keep. A directory knows the generations that
//! it made, so any other on a host shows that the cluster has moved on without it.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use garboard_api::Member;
use garboard_assets::Record;
use jiff::Timestamp;

use crate::cluster::{Cluster, on_each};
use crate::wait::Step;

pub const OVERTAKEN: &str = "someone else has just changed the cluster, so this change was not made: \
                             bring the config and the manifests up to date, and run the command again";

/// A cluster of the first release has the generation 0, which no directory records.
pub fn is_foreign(generation: u64, known: &BTreeSet<u64>) -> bool {
    generation != 0 && !known.contains(&generation)
}

/// The time, so that two copies of a directory never make the same one.
pub fn after(last: Option<u64>) -> u64 {
    let now = u64::try_from(Timestamp::now().as_millisecond()).unwrap_or(0);
    now.max(last.map_or(1, |last| last + 1))
}

/// What a cluster says of itself, as far as it answers.
#[derive(Default)]
pub struct Live {
    pub generations: BTreeSet<u64>,
    /// Nothing if the API does not answer.
    hosts: Option<Vec<Member>>,
}

impl Live {
    pub async fn of(cluster: &Cluster) -> Self {
        let hosts = async {
            cluster.tunnel.check_ready().await.ok()?;
            cluster.registered_hosts().await.ok()
        };
        let masters = async {
            let mut masters = cluster.members().await.unwrap_or_default();
            masters.retain(Member::is_master);
            ask(cluster, &masters).await
        };
        let (hosts, generations) = tokio::join!(hosts, masters);
        Self { generations: generations.into_iter().collect(), hosts }
    }

    /// Whether each change that the hosts have seen was made from this directory.
    pub fn is_all_known_to(&self, record: &Record) -> bool {
        !self.generations.iter().any(|it| is_foreign(*it, &record.generations))
    }

    pub fn ensure_known_to(&self, record: &Record) -> Result<()> {
        let strangers: Vec<_> = self.strangers(record).map(|host| host.name.as_str()).collect();
        let foreign = self.generations.iter().rfind(|it| is_foreign(**it, &record.generations));
        let evidence = match (strangers.as_slice(), foreign) {
            ([], None) => return Ok(()),
            // The cluster made them itself.
            (_, None) if self.strangers(record).all(|it| record.leaves_to_the_cluster(it)) => {
                return Ok(());
            }
            ([], Some(generation)) => {
                let time = Timestamp::from_millisecond(i64::try_from(*generation)?)?;
                format!("the cluster was changed at {time:.0}")
            }
            (names, _) => format!("the cluster also has {}", names.join(", ")),
        };
        let advice = if record.members.is_empty() {
            "`garboard create ignition-configs`"
        } else {
            "`garboard create cluster`. If they are meant to replace the cluster's, see \
             `garboard create cluster --take-over --dry-run`"
        };
        bail!(
            "this is an older copy of the install directory: {evidence}. Nothing was changed. \
             Bring its config and manifests up to date, and run {advice}"
        )
    }

    /// Whether the cluster's hosts are exactly those of `record`, if that lists any.
    pub fn has_hosts_of(&self, record: &Record) -> bool {
        let wanted: BTreeSet<_> = record.members.iter().collect();
        let are_wanted = |hosts: &Vec<Member>| hosts.iter().collect::<BTreeSet<_>>() == wanted;
        wanted.is_empty() || self.hosts.as_ref().is_some_and(are_wanted)
    }

    /// Makes `record` describe the cluster as it is, so that a plan names every difference.
    pub fn adopt_into(&self, record: &mut Record) {
        record.generations.extend(&self.generations);
        let Some(hosts) = self.hosts.as_ref().filter(|hosts| !hosts.is_empty()) else { return };
        let strangers: Vec<_> = self.strangers(record).cloned().collect();
        record.members.retain(|member| hosts.contains(member));
        record.members.extend(strangers);
    }

    /// With no host list, hosts join by Ignition and only the cluster knows them.
    fn strangers<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = &'a Member> {
        self.hosts.iter().flatten().filter(|host| {
            !record.members.is_empty()
                && record.hosts().all(|known| known.name != host.name)
                && !record.departed.contains(&host.name)
        })
    }
}

/// For hosts that may have been off when the plan was made. A change that took effect reached
/// a majority of them, so a majority shows it.
pub async fn check_masters(cluster: &Cluster, masters: &[Member]) -> Step {
    let answers = ask(cluster, masters).await;
    let has_majority = masters.is_empty() || answers.len() * 2 > masters.len();
    let live = Live { generations: answers.into_iter().collect(), hosts: None };
    match live.ensure_known_to(&cluster.record) {
        Err(error) => Step::Failed(error.to_string()),
        Ok(()) if has_majority => Step::Done,
        Ok(()) => Step::waiting("most of the control-plane hosts' agents do not answer"),
    }
}

/// Gives `next` a new generation if hosts are to be told anything new, or if `force` is set.
pub fn advance(earlier: Option<&Record>, next: &mut Record, force: bool) {
    if let Some(earlier) = earlier {
        next.generations.clone_from(&earlier.generations);
        next.cluster.generation = earlier.cluster.generation;
        let is_same =
            (&earlier.cluster, BTreeSet::from_iter(&earlier.members), &earlier.manifests_digest)
                == (&next.cluster, BTreeSet::from_iter(&next.members), &next.manifests_digest);
        if is_same && !force {
            return;
        }
    }
    next.cluster.generation = after(next.generations.last().copied());
    next.generations.insert(next.cluster.generation);
}

async fn ask(cluster: &Cluster, masters: &[Member]) -> Vec<u64> {
    let statuses = on_each(masters, |host| async { cluster.agents.on(host).status().await }).await;
    statuses.into_iter().flatten().map(|status| status.generation).collect()
}

#[cfg(test)]
mod tests {
    use super::super::change::tests::record;
    use super::*;

    fn changed(earlier: Option<&Record>, hosts: &str) -> Record {
        let mut next = record(hosts, "", earlier);
        advance(earlier, &mut next, false);
        next
    }

    fn live(record: &Record) -> Live {
        let hosts = Some(record.members.clone());
        Live { generations: [record.cluster.generation].into(), hosts }
    }

    #[test]
    fn only_the_directory_that_made_a_change_knows_it() {
        let old = changed(None, "m:1 w:2");
        assert_eq!(changed(Some(&old), "m:1 w:2").cluster.generation, old.cluster.generation);
        let new = changed(Some(&old), "m:1 w:3");
        assert!(new.cluster.generation > old.cluster.generation);
        assert!(live(&new).ensure_known_to(&new).is_ok());
        assert!(live(&old).ensure_known_to(&new).is_ok(), "a host may lag behind");
        let refusal = live(&new).ensure_known_to(&old).unwrap_err().to_string();
        assert!(refusal.contains("the cluster was changed at"), "{refusal}");
    }

    #[test]
    fn a_host_that_was_taken_over_keeps_its_subnet() {
        let mut old = changed(None, "m:1 gone:2");
        let new = changed(Some(&old), "m:1 w:3");
        assert!(live(&new).ensure_known_to(&old).unwrap_err().to_string().contains("also has w"));
        live(&new).adopt_into(&mut old);
        assert!(live(&new).ensure_known_to(&old).is_ok());
        assert_eq!(changed(Some(&old), "m:1 w:3").members, new.members);
    }
}
