//! What the rollout of a revision does next. It follows from the agents' own records and the nodes' annotations
//! alone, so a new leader carries on where the last one stopped.

use garboard_api::{Member, RevisionStatus, RevisionSummary};

#[derive(Clone, Debug)]
pub struct HostState {
    pub member: Member,
    pub wanted: RevisionSummary,
    /// Or why its agent cannot be asked.
    pub status: Result<RevisionStatus, String>,
    /// What is wrong with its programs or its Node.
    pub problem: Option<String>,
    /// It serves nothing: its API server, or on a worker its kubelet, is not healthy.
    pub is_down: bool,
    /// It has been cordoned for the change.
    pub has_turn: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Begin,
    Cordon,
    DrainAndBegin,
    AwaitTrial,
    Judge(RevisionSummary),
    Uncordon,
    RolledBack(String),
    NotStaged,
    /// Nothing else may go down while this host is.
    AwaitHealth(String),
}

impl HostState {
    pub fn is_pending(&self) -> bool {
        self.status.as_ref().is_ok_and(|it| !it.is_new && !it.has_reached(&self.wanted))
    }

    pub fn is_done(&self) -> bool {
        self.status.is_ok() && !self.is_pending()
    }

    /// Such a change stops no pod, and may be what the nodes lack to become Ready. So it does not wait for that.
    pub fn changes_only_registries(&self) -> bool {
        self.current().is_some_and(|current| current.differs_only_in_registries(&self.wanted))
    }

    fn failure(&self) -> Option<&str> {
        self.status.as_ref().ok()?.failure_of(&self.wanted)
    }

    fn trouble(&self) -> Option<&String> {
        self.status.as_ref().err().or(self.problem.as_ref())
    }

    fn current(&self) -> Option<&RevisionSummary> {
        self.status.as_ref().ok()?.current.as_ref()
    }
}

/// The one host to act on or to wait for. Control-plane hosts go first, so that no kubelet is ahead of the API.
pub fn next(hosts: &[HostState]) -> Option<(&HostState, Step)> {
    for host in hosts {
        match host.status.as_ref().ok().and_then(|status| status.trial.as_ref()) {
            Some(trial) if trial.has_passed => {
                return Some((host, Step::Judge(trial.revision.clone())));
            }
            Some(_) => return Some((host, Step::AwaitTrial)),
            None => {}
        }
    }
    let failure = hosts.iter().find_map(|host| Some((host, host.failure()?)));
    let is_over =
        |host: &&HostState| host.status.is_ok() && (failure.is_some() || !host.is_pending());
    if let Some(host) = hosts.iter().filter(|host| host.has_turn).find(is_over) {
        return Some((host, Step::Uncordon));
    }
    if let Some((host, reason)) = failure {
        return Some((host, Step::RolledBack(reason.into())));
    }
    // One that is down already costs nothing more, and the change may be its repair.
    let order = |host: &&HostState| (!host.member.is_master(), !host.has_turn, !host.is_down);
    let host = hosts.iter().filter(|host| host.is_pending() || host.has_turn).min_by_key(order)?;
    let keeps_software = host.current().is_some_and(|it| it.software == host.wanted.software);
    let is_repair = (host.is_down && keeps_software) || host.changes_only_registries();
    let matters = |other: &&HostState| {
        let is_itself = other.member == host.member;
        (other.member.is_master() || !host.member.is_master())
            && (other.status.is_err() || !(is_itself || is_repair))
    };
    let unwell = hosts.iter().filter(matters).find_map(|other| Some((other, other.trouble()?)));
    Some(match unwell {
        Some((other, why)) => (other, Step::AwaitHealth(why.clone())),
        None if !host.status.as_ref().is_ok_and(|it| it.holds(&host.wanted.software)) => {
            (host, Step::NotStaged)
        }
        None if host.has_turn => (host, Step::DrainAndBegin),
        None if needs_drain(host, hosts) => (host, Step::Cordon),
        None => (host, Step::Begin),
    })
}

fn needs_drain(host: &HostState, hosts: &[HostState]) -> bool {
    let (to, members) = (host.wanted.software.kubernetes, hosts.iter().map(|it| &it.member));
    host.current()
        .is_some_and(|it| host.member.is_drained_between(it.software.kubernetes, to, members))
}

#[cfg(test)]
mod tests {
    use Step::*;
    use garboard_api::{RolledBack as Failure, Software, Trial};
    use garboard_config::Role;

    use super::*;

    fn revision(kubernetes: &str) -> RevisionSummary {
        let software = Software {
            release_digest: kubernetes.into(),
            kubernetes: kubernetes.parse().unwrap(),
            agent_digest: String::new(),
            garboard: String::new(),
            images: Default::default(),
        };
        RevisionSummary {
            software,
            settings_digest: String::new(),
            registries_digest: String::new(),
            overrides_digest: None,
        }
    }

    /// Names that start with `m` are control-plane hosts. Each is to run 1.34.3, and has been sent it.
    fn host(name: &str, current: &str) -> HostState {
        let member = Member {
            name: name.into(),
            role: if name.starts_with('m') { Role::Master } else { Role::Worker },
            address: [192, 0, 2, 1].into(),
            pod_subnet: Default::default(),
            is_node: name.starts_with('w'),
        };
        let wanted = revision("1.34.3");
        let staged = vec![wanted.software.id()];
        let status =
            RevisionStatus { current: Some(revision(current)), staged, ..Default::default() };
        HostState {
            member,
            wanted,
            status: Ok(status),
            problem: None,
            is_down: false,
            has_turn: false,
        }
    }

    fn old(name: &str) -> HostState {
        host(name, "1.33.4")
    }

    fn new(name: &str) -> HostState {
        host(name, "1.34.3")
    }

    fn with(mut host: HostState, change: impl FnOnce(&mut RevisionStatus)) -> HostState {
        change(host.status.as_mut().unwrap());
        host
    }

    fn down(host: HostState) -> HostState {
        HostState { status: Err("down".into()), ..host }
    }

    fn in_turn(host: HostState) -> HostState {
        HostState { has_turn: true, ..host }
    }

    #[track_caller]
    fn check(hosts: &[HostState], name: &str, step: Step) {
        let found = next(hosts).map(|(host, step)| (host.member.name.as_str(), step));
        assert_eq!(found, Some((name, step)));
    }

    #[test]
    fn the_control_plane_goes_first_a_host_at_a_time() {
        check(&[old("w1"), new("m1"), old("m2"), old("m3")], "m2", Begin);
        let trying = |has_passed| {
            with(old("m2"), |it| {
                it.trial = Some(Trial { revision: revision("1.34.3"), has_passed })
            })
        };
        check(&[old("m1"), trying(false)], "m2", AwaitTrial);
        check(&[old("m1"), trying(true)], "m2", Judge(revision("1.34.3")));
        assert!(next(&[new("m1"), new("w1"), down(new("w2"))]).is_none());
    }

    #[test]
    fn no_host_goes_down_beside_another() {
        check(&[down(new("m1")), old("m2")], "m1", AwaitHealth("down".into()));
        let sick = HostState { problem: Some("sick".into()), ..new("m1") };
        let also_sick = HostState { problem: Some("starting".into()), ..old("m2") };
        check(&[sick.clone(), also_sick], "m1", AwaitHealth("sick".into()));
        check(&[sick, old("m2")], "m1", AwaitHealth("sick".into()));
        check(&[new("m1"), down(new("w1")), old("w2")], "w1", AwaitHealth("down".into()));
        check(&[new("m1"), down(in_turn(old("w1")))], "w1", AwaitHealth("down".into()));
        check(&[old("m1"), down(old("w1"))], "m1", Begin);
    }

    #[test]
    fn only_a_minor_upgrade_drains_and_only_where_pods_can_move() {
        check(&[old("w1"), old("w2")], "w1", Cordon);
        check(&[old("w1"), in_turn(old("w2"))], "w2", DrainAndBegin);
        check(&[old("w1"), in_turn(new("w2"))], "w2", Uncordon);
        check(&[host("w1", "1.34.0"), host("w2", "1.34.0")], "w1", Begin);
        check(&[new("m1"), old("w1")], "w1", Begin);
    }

    #[test]
    fn a_rollback_stops_the_rollout_and_gives_the_node_back() {
        let failure = Failure { revision: revision("1.34.3"), reason: "why".into() };
        let failed = with(old("w2"), |it| it.failure = Some(failure));
        check(&[old("w1"), in_turn(failed.clone())], "w2", Uncordon);
        check(&[old("w1"), failed], "w2", RolledBack("why".into()));
    }

    #[test]
    fn a_host_is_not_drained_for_programs_that_it_lacks() {
        check(&[with(old("w1"), |it| it.staged.clear()), old("w2")], "w1", NotStaged);
    }
}
