//! What the hosts run now, and what follows from that for an upgrade.

use anyhow::{Context, Result, ensure};
use garboard_api::agent::HostStatus;
use garboard_api::{Member, Revision, RevisionStatus};
use garboard_config::KubernetesVersion;

use crate::cluster::{Cluster, on_each};

/// Kubernetes lets a kubelet be this many minor versions behind the API.
const KUBELET_SKEW: u32 = 3;

/// Control-plane hosts first.
pub struct Fleet(pub Vec<Host>);

pub struct Host {
    pub member: Member,
    pub kubernetes: KubernetesVersion,
    /// An agent of the first release has none.
    pub revision: Option<RevisionStatus>,
    pub problem: Option<String>,
}

impl Fleet {
    pub async fn ask(cluster: &Cluster) -> Result<Self> {
        let mut members = cluster.members().await?;
        members.sort_by_key(|member| (member.role, member.name.clone()));
        let ask = async |member: &Member| {
            let status: HostStatus =
                cluster.agents.on(member).status().await.with_context(|| {
                    format!("every host must be up, and {} does not answer", member.name)
                })?;
            let current = status.revision.as_ref().and_then(|it| it.current.as_ref());
            // A new host that has been made from an older release runs nothing until it has the cluster's.
            let unrecorded = match &status.revision {
                Some(revision) if revision.is_new => cluster.record.cluster.kubernetes(),
                _ => KubernetesVersion::OF_FIRST_RELEASE,
            };
            Ok(Host {
                member: member.clone(),
                kubernetes: current.map_or(unrecorded, |it| it.software.kubernetes),
                problem: status.problem().map(|it| it.to_string()),
                revision: status.cluster_revision(),
            })
        };
        on_each(&members, ask).await.into_iter().collect::<Result<_>>().map(Self)
    }

    pub fn members(&self) -> Vec<Member> {
        self.0.iter().map(|host| host.member.clone()).collect()
    }

    pub fn with_old_agents(&self) -> Vec<&Member> {
        self.0.iter().filter(|host| host.revision.is_none()).map(|host| &host.member).collect()
    }

    pub fn has_reached(&self, target: &Revision) -> bool {
        self.0.iter().all(|host| host.has_reached(target))
    }

    pub fn that_rolled_back(&self, target: &Revision) -> Vec<&Member> {
        let has_failed = |host: &&Host| {
            let wanted = target.for_host(&host.member).summary();
            host.revision.as_ref().is_some_and(|status| status.failure_of(&wanted).is_some())
        };
        self.0.iter().filter(has_failed).map(|host| &host.member).collect()
    }

    /// Whether a node will be emptied on the way to `target`.
    pub fn drains(&self, host: &Host, target: KubernetesVersion) -> bool {
        host.member.is_drained_between(host.kubernetes, target, self.0.iter().map(|it| &it.member))
    }

    pub fn check_skew(&self, target: KubernetesVersion) -> Result<()> {
        for Host { member: Member { name, .. }, kubernetes, .. } in &self.0 {
            ensure!(
                target.minor >= kubernetes.minor,
                "{name} has Kubernetes {kubernetes}, and cannot go back to {target}. To undo an upgrade, destroy \
                 the cluster and restore the backup from before it"
            );
        }
        for Host { member, kubernetes, .. } in &self.0 {
            let most = if member.is_master() { 1 } else { KUBELET_SKEW };
            ensure!(
                target.minor - kubernetes.minor <= most,
                "{} has Kubernetes {kubernetes}, and {target} would skip a minor version: upgrade to 1.{} first",
                member.name,
                kubernetes.minor + 1
            );
        }
        Ok(())
    }

    pub fn plan(&self, target: &Revision) -> Vec<String> {
        let mut steps = vec!["take a backup".to_owned()];
        if !self.with_old_agents().is_empty() {
            steps.push(
                "exempt the namespaces that exist from Pod Security, and replace each host's agent"
                    .into(),
            );
        }
        let (version, kubernetes) = (target.software.version(), target.software.kubernetes);
        for host in self.0.iter().filter(|host| !host.has_reached(target)) {
            let drain = if self.drains(host, kubernetes) { "drain and " } else { "" };
            let Member { role, name, .. } = &host.member;
            steps.push(format!(
                "{drain}take {role} {name} from Kubernetes {} to {version}",
                host.kubernetes
            ));
        }
        steps
    }
}

impl Host {
    fn has_reached(&self, target: &Revision) -> bool {
        let wanted = target.for_host(&self.member).summary();
        self.revision.as_ref().is_some_and(|status| status.has_reached(&wanted))
    }
}

#[cfg(test)]
mod tests {
    use garboard_config::Role;

    use super::*;

    fn skew(masters: [&str; 2], worker: &str, target: &str) -> Result<()> {
        let host = |role, version: &str| Host {
            member: Member {
                name: format!("{role}"),
                role,
                address: [192, 0, 2, 1].into(),
                pod_subnet: Default::default(),
                is_node: true,
            },
            kubernetes: version.parse().unwrap(),
            revision: None,
            problem: None,
        };
        let [first, second] = masters.map(|version| host(Role::Master, version));
        Fleet(vec![first, second, host(Role::Worker, worker)]).check_skew(target.parse().unwrap())
    }

    #[test]
    fn a_cluster_goes_one_minor_version_forward_or_to_any_patch() {
        assert!(skew(["1.33.4"; 2], "1.32.3", "1.34.3").is_ok());
        assert!(skew(["1.34.3"; 2], "1.34.3", "1.34.0").is_ok());
        let refusal = skew(["1.32.3"; 2], "1.32.3", "1.34.3").unwrap_err().to_string();
        assert!(refusal.ends_with("upgrade to 1.33 first"), "{refusal}");
    }

    #[test]
    fn an_upgrade_can_be_called_off_only_until_a_host_has_kept_it() {
        assert!(skew(["1.33.4"; 2], "1.33.4", "1.33.4").is_ok());
        assert!(skew(["1.34.3", "1.33.4"], "1.33.4", "1.33.4").is_err());
    }
}
