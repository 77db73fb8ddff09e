//! What one sighting means in its install: whose fault it is, and how much it shows.

use garboard_evidence::{Level, State};

use crate::facts::claim::Code;
use crate::facts::origin::Origin;
use crate::graph::component::Component;
use crate::graph::product::USUAL_PATIENCE;
use crate::graph::program::Program;
use crate::model::area::Area;
use crate::reason::install::{Install, Seen};
use crate::rules::file::Strength;
use crate::scan::log::CONTEXT_LINES;
use crate::scan::sighting::Field;

/// An error that has come this often is no accident.
pub const REPEATS: u64 = 3;
/// A program that retries has got over an error once it has written so many lines without it, over so many seconds.
const CARRYING_ON: (u64, i64) = (20, 45);
/// How Garboard's operators lead in to a pod's last event.
const QUOTING: [&str; 2] = ["has no pod sandbox yet: ", "is not running yet: "];
const KUBELET_CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client-kubelet";
/// These errors name the webhook's service.
const TURNS_CALLS_AWAY: [&str; 4] =
    ["no endpoints available", "connection refused", "connection reset", ": EOF"];
/// The API server's words for 502 and 503. They name no service, but only a running pod sends them.
const ANSWERS_BEFORE_IT_IS_READY: [&str; 2] =
    ["Bad Gateway", "currently unable to handle the request"];

impl Install<'_> {
    pub fn area(&self, seen: Seen) -> Option<Area> {
        seen.sighting.claim.as_ref().map_or(self.rule(seen).area, |claim| claim.area)
    }

    pub fn component(&self, seen: Seen) -> Option<Component> {
        let own =
            seen.sighting.claim.as_ref().map_or(self.rule(seen).component, |claim| claim.component);
        own.or(self.area(seen).map(Component::usual_for))
    }

    pub fn is_transient(&self, seen: Seen) -> bool {
        seen.sighting.claim.as_ref().map_or(self.rule(seen).transient, |claim| claim.transient)
    }

    pub fn is_permanent(&self, seen: Seen) -> bool {
        seen.sighting.claim.as_ref().map_or(self.rule(seen).permanent, |claim| claim.permanent)
    }

    /// What its rule says that it shows.
    pub fn stated_strength(&self, seen: Seen) -> Strength {
        match &seen.sighting.claim {
            None => self.rule(seen).strength.unwrap_or_default(),
            Some(claim) if seen.sighting.count < claim.needs_count => Strength::Lead,
            Some(claim) => claim.strength,
        }
    }

    /// What it shows here.
    pub fn strength(&self, seen: Seen) -> Strength {
        match self.stated_strength(seen) {
            _ if self.is_only_a_bystander(seen) || self.is_a_stray_guess(seen) => Strength::Lead,
            Strength::Decisive if self.was_got_over(seen) => Strength::Weak,
            _ if self.was_got_over(seen) => Strength::Lead,
            // Nothing says that it mattered.
            _ if self.is_only_a_warning(seen) && self.gave_up().is_none() => Strength::Lead,
            Strength::Decisive if self.is_only_a_warning(seen) => Strength::Likely,
            strength => strength,
        }
    }

    /// An installer goes on after a warning, so that may tell why it failed later, but proves less than an error.
    fn is_only_a_warning(&self, seen: Seen) -> bool {
        let sighting = seen.sighting;
        self.leading == Some(seen.log)
            && sighting.unit.is_none()
            && sighting.level == Level::Warning
            && self.gave_up().is_none_or(|error| sighting.last.position < error.position)
    }

    /// An error that no rule knows counts only as an installer's own, or where the text is about it.
    fn is_a_stray_guess(&self, seen: Seen) -> bool {
        seen.sighting.is_guess()
            && !self.is_framed(seen)
            && self.course_of(seen.log).last_mark.is_none()
    }

    pub fn is_in_last_error(&self, seen: Seen) -> bool {
        self.leading == Some(seen.log)
            && self.gave_up().is_some_and(|error| error.position == seen.sighting.last.position)
    }

    /// Whether its program went on working, and did not meet it again.
    fn was_got_over(&self, seen: Seen) -> bool {
        let (log, sighting) = (&self.logs[seen.log], seen.sighting);
        // An installer stops at a setting that it refuses.
        let is_installers = self.leading == Some(seen.log) && sighting.unit.is_none();
        if is_installers
            && sighting.level == Level::Warning
            && self.area(seen) == Some(Area::Config)
        {
            return log.lines_after(sighting).own > CONTEXT_LINES && !self.is_in_last_error(seen);
        }
        if sighting.is_crash()
            || self.is_permanent(seen)
            || sighting.is_guess()
            || log.lines_after(sighting).own < CARRYING_ON.0
        {
            return false;
        }
        let place = sighting.unit.as_deref().and_then(|unit| Program::named(unit).place);
        let activity = log.voices.activity(sighting.host.as_deref(), sighting.unit.as_deref());
        let silence =
            activity.zip(sighting.last.time).map(|(activity, last)| activity.last.since(last));
        // It may have lasted until the installer gave up, and have been put right since.
        let is_late = self
            .gave_up()
            .and_then(|spot| spot.time)
            .filter(|_| !log.is_in_tail(sighting))
            .zip(sighting.last.time)
            .is_some_and(|(end, last)| end.since(last) <= CARRYING_ON.1);
        place.is_some_and(|place| place.speaker.retries())
            && silence > Some(sighting.longest_pause().max(CARRYING_ON.1))
            && !is_late
    }

    /// A team's own rule may well be about its own pods and programs.
    pub fn is_bystander(&self, seen: Seen) -> bool {
        let rule = self.rule(seen);
        match seen.sighting.origin {
            Origin::Platform => false,
            Origin::Stranger if !rule.speakers.is_empty() => !rule.shared,
            _ => rule.is_built_in && !rule.shared,
        }
    }

    /// A bystander can be the cause only where the text is about it, or where a stranger keeps on saying it.
    fn is_only_a_bystander(&self, seen: Seen) -> bool {
        self.is_bystander(seen)
            && match seen.sighting.origin {
                Origin::Stranger => !self.is_framed(seen) && seen.sighting.count < REPEATS,
                _ => !self.is_framed(seen) || self.leading.is_some(),
            }
    }

    /// With a cluster's objects at hand, its workloads get an answer of their own.
    pub fn is_of_a_listed_workload(&self, seen: Seen) -> bool {
        seen.sighting.origin == Origin::Workload
            && !self.snapshot.objects.is_empty()
            && self.is_only_a_bystander(seen)
    }

    /// Garboard approves its own hosts' kubelets, and leaves any other's request pending on purpose.
    pub fn is_a_strangers_request(&self, seen: Seen) -> bool {
        self.is_garboard()
            && seen.sighting.is_code(Code::CsrPending)
            && seen.sighting.samples.iter().all(|line| line.text.contains(KUBELET_CLIENT_SIGNER))
            && self.snapshot.has_healthy_operator("hosts")
    }

    /// Whether the installer gave up in a stage that does not need the sighting's component.
    pub fn is_off_the_path(&self, seen: Seen) -> bool {
        let rule = self.rule(seen);
        // A team's rule is in the graph only if it says where.
        let component =
            self.component(seen).filter(|_| rule.is_built_in || rule.component.is_some());
        let stage = self.course().given_up_in;
        stage
            .zip(component)
            .is_some_and(|(stage, component)| self.graph.does_without(stage, component))
    }

    /// Whether `other` can say anything about `seen`. Another host's own log cannot.
    pub fn bears_on(&self, other: Seen, seen: Seen) -> bool {
        other.log == seen.log
            || match (&other.sighting.host, &seen.sighting.host) {
                (Some(one), Some(other)) => one == other,
                (Some(_), None) => self.is_framed(other) || !self.is_framed(seen),
                (None, _) => true,
            }
    }

    pub fn conditions_hold(&self, seen: Seen) -> bool {
        let index = seen.sighting.topic.rule;
        let lines =
            |field| self.supporting(index, field).filter(move |other| self.bears_on(*other, seen));
        let is_met = |nth| lines(Field::Requires).any(|other| other.sighting.topic.index == nth);
        let is_reported = seen.sighting.fact.is_some() && self.rule(seen).fact.is_some();
        is_reported
            || ((0..self.rule(seen).requires.len()).all(is_met)
                && lines(Field::Absent).next().is_none())
    }

    /// Seconds for which a healthy install may print it.
    pub fn patience(&self, seen: Seen) -> i64 {
        let component = self.component(seen).filter(|_| seen.sighting.claim.is_none());
        let is_starting = component == Some(Component::Admission) && self.awaits_a_backend(seen);
        match component
            .and_then(|component| self.graph.patience(component))
            .filter(|_| !is_starting)
        {
            Some(patience) if self.stated_strength(seen) >= Strength::Likely => patience.seconds,
            Some(patience) => patience.weak_seconds,
            None => USUAL_PATIENCE,
        }
    }

    /// Whether a webhook fails as a server that is starting does, and has a pod that may yet serve it.
    fn awaits_a_backend(&self, seen: Seen) -> bool {
        let said = |words: &str| seen.sighting.samples.iter().any(|line| line.text.contains(words));
        let objects = self.snapshot.objects.iter().map(|seen| &seen.observed.object);
        let pods = objects.filter(|object| matches!(object.state, State::Pod { .. }));
        let mut namespaces = pods.filter_map(|pod| pod.namespace.as_deref());
        ANSWERS_BEFORE_IT_IS_READY.into_iter().any(said)
            || TURNS_CALLS_AWAY.into_iter().any(said)
                && namespaces.any(|namespace| said(&format!(".{namespace}.svc:")))
    }

    /// Garboard's operators and installer pass on what other hosts said. Such a line is cited last, and the host that
    /// logged it is not the one at fault.
    pub fn is_relayed(&self, seen: Seen) -> bool {
        (self.leading == Some(seen.log) || seen.sighting.unit.as_deref() == Some("operators"))
            && self.is_garboard()
    }

    /// An event is quoted long after it happened. Where a host logged the fault itself, only that log can say whether
    /// it goes on.
    pub fn is_second_hand(&self, seen: Seen) -> bool {
        let is_quote =
            |one: Seen| QUOTING.iter().any(|words| one.sighting.samples[0].text.contains(words));
        let is_first_hand = |other: Seen| {
            other.sighting.topic.rule == seen.sighting.topic.rule
                && other.sighting.host.is_some()
                && !is_quote(other)
        };
        self.is_garboard() && is_quote(seen) && self.matches().any(is_first_hand)
    }
}
