//! Decides whether a sighting was still in force when the install failed.

use garboard_evidence::{Format, Level, Stamp};

use crate::facts::claim::Code;
use crate::facts::marks::Mark;
use crate::graph::component::Component;
use crate::join::standouts::{LAST_WORDS, program_key};
use crate::model::progress::{JobPart, Product, Stage};
use crate::reason::install::{Install, Seen};
use crate::reason::reading::REPEATS;
use crate::rules::file::Strength;
use crate::scan::log::{CONTEXT_LINES, Log, Marked};
use crate::scan::sample::Spot;
use crate::scan::sighting::Field;

/// Retries back off to five minutes, so a longer silence means that an error has stopped.
const LONGEST_BACK_OFF: i64 = 6 * 60;
const SHORTEST_SILENCE: i64 = 60;
/// An error that has been brief has stopped after a shorter one.
const SHORTEST_PAUSE: i64 = 20;
/// A fault that is not normally repeated needs a long silence to count as over.
const LONG_SILENCE: i64 = 15 * 60;
const LONG_SILENCE_IN_GARBOARD: i64 = 2 * 60;
/// A process that logs for this long after a crash has got over it.
const RECOVERY_SECONDS: i64 = 2 * 60;

#[derive(Clone, Copy)]
pub enum Standing<'a> {
    InForce,
    /// It lasted until the installer gave up, and went away later; perhaps with a line that shows it.
    Healed(Option<Seen<'a>>),
    Past(Reason),
}

/// Why a sighting is not the cause.
#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    InGoodRun,
    Ignored,
    Succeeded,
    Advanced,
    Cleared,
    Restarted,
    Recovered,
    Working,
    HealthyNow,
    EarlierAttempt,
    OtherCommand,
    Stopped,
    Brief,
    OutlastsSuccess,
    OffThePath,
    OfTests,
    OfAWorkload,
    OfAStranger,
}

impl Reason {
    /// Whether it shows the error to be harmless or to have recovered, and not only to be an unlikely cause.
    pub fn is_reassuring(self) -> bool {
        !matches!(
            self,
            EarlierAttempt
                | OtherCommand
                | Stopped
                | Brief
                | OutlastsSuccess
                | OffThePath
                | OfTests
                | OfAWorkload
                | OfAStranger
        )
    }

    pub fn words(self) -> &'static str {
        match self {
            InGoodRun => "The good run printed it too.",
            Ignored => "The playbook expects this failure, and ignored it.",
            Succeeded => "The install succeeded in spite of it.",
            Advanced => "The install went on to a later stage.",
            Cleared => "A later line shows that it cleared.",
            Restarted => "The process was restarted, and kept running.",
            Recovered => "A later snapshot shows the object healthy.",
            Working => "The node is ready in spite of it.",
            HealthyNow => "It stopped, and the cluster reports itself healthy.",
            EarlierAttempt => "It belongs to an earlier attempt.",
            OtherCommand => "It comes from a command that installs nothing.",
            Stopped => "It stopped while the install went on.",
            Brief => "Healthy installs print it for a while, and it has not lasted longer.",
            OutlastsSuccess => "The install succeeded, but this was not seen to end.",
            OffThePath => "What the installer waited for does not need it.",
            OfTests => "It comes from the job's tests, after the install.",
            OfAWorkload => "It concerns a workload, and not the platform.",
            OfAStranger => {
                "Every host of the cluster has joined, so the request is of none of them."
            }
        }
    }
}

use Reason::*;
use Standing::*;

impl<'a> Install<'a> {
    pub fn standing(&self, seen: Seen<'a>) -> Standing<'a> {
        if self.usual.is_some_and(|usual| usual.excuses(&self.logs[seen.log], seen.sighting)) {
            return Past(InGoodRun);
        }
        if self.is_of_a_listed_workload(seen) {
            return Past(OfAWorkload);
        }
        if self.is_a_strangers_request(seen) {
            return Past(OfAStranger);
        }
        let clearing = self.clearing(seen);
        if clearing.is_none() && self.is_present_outage(seen) {
            return InForce;
        }
        let ended = if clearing.is_some() {
            Some(Cleared)
        } else if self.has_restarted(seen) {
            Some(Restarted)
        } else {
            self.stopped(seen)
        };
        let (overtaken, goes_on) = (self.overtaken(seen), matches!(ended, None | Some(Brief)));
        if self.is_vouched_for(seen) {
            return match overtaken {
                None if self.lasted_until_giving_up(seen) => Healed(clearing),
                None | Some(OutlastsSuccess) if goes_on => Past(OutlastsSuccess),
                None | Some(OutlastsSuccess) => Past(HealthyNow),
                Some(reason) => Past(reason),
            };
        }
        match (overtaken, ended) {
            (Some(OutlastsSuccess), _) if !goes_on => Past(Succeeded),
            (Some(reason), _) => Past(reason),
            (None, None) if self.is_off_the_path(seen) => Past(OffThePath),
            (None, None) => InForce,
            (None, Some(_)) if self.lasted_until_giving_up(seen) && !self.is_off_the_path(seen) => {
                Healed(clearing)
            }
            (None, Some(reason)) => Past(reason),
        }
    }

    /// Whoever puts an error beside a healthy status in one text means that the status does not cover it.
    fn is_vouched_for(&self, seen: Seen) -> bool {
        let log = &self.logs[seen.log];
        self.is_healthy && (log.objects.is_empty() || !log.frames(seen.sighting))
    }

    /// A cluster that can record nothing still shows the health that it last had, so that is no excuse.
    fn is_present_outage(&self, seen: Seen) -> bool {
        let sighting = seen.sighting;
        let Some(last) = sighting.last.time else { return false };
        self.rule(seen).vital
            && sighting.count >= REPEATS
            && self.end.is_some_and(|end| end.since(last) <= SHORTEST_SILENCE)
            && self.succeeded_at().map_or(self.is_healthy, |success| last.since(success) > 0)
    }

    /// Why the install's own progress makes it irrelevant, if it does.
    fn overtaken(&self, seen: Seen) -> Option<Reason> {
        let (log, sighting, course) =
            (&self.logs[seen.log], seen.sighting, self.course_of(seen.log));
        let fails_later = |marked: &Marked| {
            marked.mark == Mark::Fatal && marked.sample.spot.position > sighting.last.position
        };
        // An ignored failure may be all that a text has to show.
        if sighting.is_ignored && (!log.frames(sighting) || log.marks.iter().any(fails_later)) {
            return Some(Ignored);
        }
        if let Some(reason) = self.outdone_by_success(seen) {
            return Some(reason);
        }
        if self
            .job_failure
            .as_ref()
            .is_some_and(|(failure, at)| failure.kind == JobPart::Test && *at == seen.log)
        {
            return Some(OfTests);
        }
        let is_among_steps = log
            .marks
            .iter()
            .find(|marked| marked.mark.is_a_step())
            .is_some_and(|first| first.sample.spot.position < sighting.first.position);
        let by_installer = sighting.host.is_none()
            && (sighting.format == Format::Console || (is_among_steps && sighting.unit.is_none()));
        if (by_installer && sighting.last.position.line < course.attempt_start)
            || self.was_retried(seen)
        {
            return Some(EarlierAttempt);
        }
        if by_installer
            && course.asides.contains(&sighting.run)
            && (!log.frames(sighting) || course.succeeded.is_some())
        {
            return Some(OtherCommand);
        }
        // kubeadm's preflight warns of what will bite at a later stage.
        let is_preflight_warning =
            sighting.level == Level::Warning && course.product == Some(Product::Kubeadm);
        let advanced = course
            .advances
            .iter()
            .skip(1)
            .any(|(_, marked)| marked.sample.spot.is_after(sighting.last));
        if by_installer && advanced && !is_preflight_warning && sighting.format != Format::State {
            return Some(Advanced);
        }
        let is_replaced = match sighting.object() {
            Some(name) if sighting.is_code(Code::CrashLoop) => {
                sighting.format == Format::State && self.snapshot.keeps_running(name)
            }
            _ => sighting.unit.as_deref().is_some_and(|unit| self.snapshot.has_replaced(unit)),
        };
        if is_replaced {
            return Some(Restarted);
        }
        if self.is_seen_to_work(seen) {
            return Some(Working);
        }
        let recovered = |name: &String| self.snapshot.recovered.contains(&(seen.log, name.clone()));
        (sighting.format == Format::State
            && self.gave_up().is_none()
            && sighting.unit.as_ref().is_some_and(recovered))
        .then_some(Recovered)
    }

    /// A report in which the API describes a ready node shows that all that a node needs is working. An error that
    /// goes on repeating there still counts.
    fn is_seen_to_work(&self, seen: Seen) -> bool {
        let (log, sighting) = (&self.logs[seen.log], seen.sighting);
        let is_needed = |component| self.graph.needs(Component::NodeJoin, component);
        log.is_in_tail(sighting)
            && log.marks.iter().any(|marked| marked.mark == Mark::NodeReady)
            && self.component(seen).is_some_and(is_needed)
            && (sighting.count < REPEATS || sighting.last.time.is_none())
    }

    fn outdone_by_success(&self, seen: Seen) -> Option<Reason> {
        let (sighting, success) = (seen.sighting, self.course().succeeded?.sample.spot);
        // A report's tails were taken later, and by another clock.
        let is_in_tail = self.logs[seen.log].is_in_tail(sighting);
        if Some(seen.log) == self.leading && !is_in_tail && success.is_after(sighting.last) {
            return Some(Succeeded);
        }
        let since = success
            .time
            .zip(sighting.last.time)
            .filter(|_| !is_in_tail)
            .map(|(success, last)| last.since(success));
        let is_telling = sighting.count > 1 && self.strength(seen) >= Strength::Likely;
        let has_outlasted_start_up =
            sighting.duration() > Some(self.patience(seen)) && !self.is_transient(seen);
        let was_not_awaited = self
            .component(seen)
            .is_some_and(|component| self.graph.does_without(Stage::Complete, component));
        match since {
            _ if sighting.format == Format::State => None,
            Some(..=0) => Some(Succeeded),
            _ if self.is_framed(seen) && (since.is_none() || Some(seen.log) == self.leading) => {
                None
            }
            // A success says nothing of a component that the installer did not wait for.
            _ if is_telling && was_not_awaited => None,
            None if is_telling && has_outlasted_start_up && is_in_tail => None,
            // Errors of the start-up trail off for a while.
            _ => since.is_none_or(|seconds| seconds < LONG_SILENCE).then_some(OutlastsSuccess),
        }
    }

    /// Garboard resumes on the same hosts, whose logs still hold the fault that was fixed. It has everything try
    /// again, so a fault that remains is logged again.
    fn was_retried(&self, seen: Seen) -> bool {
        let course = self.course();
        let start = course.advances.iter().find(|(stage, _)| *stage == Stage::Infrastructure);
        let resumed = start
            .and_then(|(_, start)| start.sample.spot.time)
            .filter(|_| self.is_garboard() && course.attempt_start > 0);
        seen.sighting.format != Format::State
            && resumed
                .zip(seen.sighting.last.time)
                .is_some_and(|(resumed, last)| resumed.since(last) > 0)
    }

    /// A later line, from the same host, that the rule names as the fault's end.
    fn clearing(&self, seen: Seen) -> Option<Seen<'a>> {
        let fault = seen.sighting;
        self.supporting(fault.topic.rule, Field::ClearedBy).find(|end| {
            let same_file = end.log == seen.log;
            let same_host = match (&fault.host, &end.sighting.host) {
                (Some(one), Some(other)) => one == other,
                (None, None) => true,
                _ => same_file,
            };
            let same_subject = fault
                .subject
                .as_ref()
                .zip(end.sighting.subject.as_ref())
                .is_none_or(|(a, b)| a == b);
            let is_later = match end.sighting.last.time.zip(fault.last.time) {
                _ if same_file => end.sighting.last.is_after(fault.last),
                times => times.is_some_and(|(end, fault)| end.since(fault) > 0),
            };
            same_host && same_subject && is_later
        })
    }

    /// Whether a process that crashed was started again, and then stayed up.
    fn has_restarted(&self, seen: Seen) -> bool {
        let sighting = seen.sighting;
        let activity =
            self.logs[seen.log].voices.activity(sighting.host.as_deref(), sighting.unit.as_deref());
        let Some((activity, last)) =
            activity.zip(sighting.last.time).filter(|_| sighting.is_crash())
        else {
            return false;
        };
        // A panic that the process caught leaves it running, but broken.
        let was_caught =
            sighting.samples.iter().any(|sample| sample.text.contains("Observed a panic"));
        let is_new = if sighting.pid.is_some() && sighting.pid != Some(1) {
            activity.pid != sighting.pid
        } else {
            !was_caught
        };
        // A text may skip the crashes in between, so the new process itself must be seen to last.
        let start = if activity.since.since(last) > 0 { activity.since } else { last };
        is_new
            && (activity.last.since(start) > RECOVERY_SECONDS
                || activity.last.since(last) > LONG_SILENCE)
    }

    /// The time up to which the sighting's source would have shown it again.
    fn horizon(&self, seen: Seen) -> Option<Stamp> {
        let (log, sighting, course) =
            (&self.logs[seen.log], seen.sighting, self.course_of(seen.log));
        if log.source.previous || sighting.format == Format::Event {
            return self.end;
        }
        if log.is_in_tail(sighting) {
            return log.end_of_tails();
        }
        if let Some(end) = self.end_of_well_pods_log(log) {
            return Some(end);
        }
        let own = || {
            log.voices
                .activity(sighting.host.as_deref(), sighting.unit.as_deref())
                .map(|unit| unit.last)
        };
        if !log.shows_sequel(sighting) {
            // Lines that name no speaker may be from any number of programs.
            return own().filter(|_| sighting.unit.is_some() || sighting.format == Format::Console);
        }
        // Commands that were run days later don't lengthen the install.
        if course.closed.is_some() { course.last_mark?.time } else { log.end }
    }

    /// Garboard gathers a host's logs all at once. So a pod that is ready, or gone, has had nothing to say since its
    /// last line, for as long as its host's other logs go on.
    fn end_of_well_pods_log(&self, log: &Log) -> Option<Stamp> {
        let run = log.source.container.as_ref().filter(|_| self.is_garboard())?;
        if !self.snapshot.rules_out_trouble(&run.namespace, &run.pod) {
            return None;
        }
        let of_host = self.logs.iter().filter(|other| other.source.host == log.source.host);
        of_host.filter_map(|other| other.end).reduce(Stamp::later)
    }

    /// Why it counts as over, if it does.
    fn stopped(&self, seen: Seen) -> Option<Reason> {
        let (log, sighting) = (&self.logs[seen.log], seen.sighting);
        let is_transient = self.is_transient(seen);
        if sighting.format == Format::State {
            let age = self.end.zip(sighting.first.time).map(|(end, first)| end.since(first));
            let is_new = age.is_some_and(|age| age < self.patience(seen));
            return (is_transient && is_new && log.shows_onset(sighting)).then_some(Brief);
        }
        let is_gone = log.source.previous || sighting.format == Format::Event;
        if (sighting.is_crash() && !is_gone) || self.ends_a_crash_loop(seen) {
            return None;
        }
        let silence =
            self.horizon(seen).zip(sighting.last.time).map(|(horizon, last)| horizon.since(last));
        let has_stopped = match silence {
            Some(silence) => {
                self.longest_silence(seen, is_gone).is_some_and(|longest| silence > longest)
            }
            None if log.is_in_tail(sighting) => {
                is_transient && log.lines_after(sighting).own >= LAST_WORDS
            }
            None => (is_transient || is_gone) && log.lines_after(sighting).host > CONTEXT_LINES,
        };
        if has_stopped {
            return Some(Stopped);
        }
        let is_short = sighting.duration().is_some_and(|duration| duration < self.patience(seen));
        let is_brief = is_transient
            && is_short
            && !log.frames(sighting)
            && !(log.is_in_tail(sighting) && sighting.count >= REPEATS);
        (is_brief && !self.was_cut_short(seen, silence.unwrap_or(0))).then_some(Brief)
    }

    /// The longest that it may go unlogged while it lasts. `None` for a fault that silence does not end.
    fn longest_silence(&self, seen: Seen, is_gone: bool) -> Option<i64> {
        let (log, sighting) = (&self.logs[seen.log], seen.sighting);
        if !log.shows_sequel(sighting) {
            return self.is_transient(seen).then_some(LONG_SILENCE);
        }
        let host_came_up = log.marks.iter().any(|marked| {
            marked.mark == Mark::HostUp
                && marked.host == sighting.host
                && marked.sample.spot.is_after(sighting.last)
        });
        if self.is_transient(seen) || host_came_up {
            return Some(sighting.longest_pause().clamp(SHORTEST_SILENCE, LONGEST_BACK_OFF));
        }
        let cannot_heal = self.is_permanent(seen) && self.strength(seen) == Strength::Decisive;
        let stands = cannot_heal && !is_gone && !self.advanced_since(sighting.last);
        (!stands).then_some(if self.is_garboard() {
            LONG_SILENCE_IN_GARBOARD
        } else {
            LONG_SILENCE
        })
    }

    /// Whether an error is brief only because the install or the log ended while it went on. Garboard's installs are
    /// stopped early while much is still starting, and have a shorter patience instead.
    fn was_cut_short(&self, seen: Seen, silence: i64) -> bool {
        let sighting = seen.sighting;
        if self.is_garboard() || silence > sighting.longest_pause().max(SHORTEST_PAUSE) {
            return false;
        }
        let began_after = |time: Option<Stamp>| {
            time.zip(sighting.first.time).map(|(time, first)| first.since(time))
        };
        let is_telling = self.strength(seen) >= Strength::Likely;
        match self.gave_up() {
            Some(_) if self.logs[seen.log].is_in_tail(sighting) => is_telling,
            Some(gave_up) => {
                (sighting.count >= REPEATS || is_telling)
                    && began_after(gave_up.time).is_none_or(|seconds| seconds <= 0 || is_telling)
            }
            // Nothing says that an install failed, so it must tell much, and not be part of a start-up.
            None => {
                let is_past_start_up = self.course().succeeded.is_some()
                    || began_after(self.logs[seen.log].start) > Some(self.patience(seen));
                is_telling && sighting.count >= REPEATS && is_past_start_up
            }
        }
    }

    /// A container that exits at once says why only once, however long it has been failing.
    fn ends_a_crash_loop(&self, seen: Seen) -> bool {
        let (log, sighting) = (&self.logs[seen.log], seen.sighting);
        let container = sighting.unit.as_deref().filter(|_| sighting.format != Format::Journal);
        sighting.claim.is_none()
            && log.lines_after(sighting).own < LAST_WORDS
            && container.is_some_and(|unit| self.crashing.contains(&program_key(unit)))
    }

    fn advanced_since(&self, spot: Spot) -> bool {
        let latest = self.course().advances.last().and_then(|(_, marked)| marked.sample.spot.time);
        latest.zip(spot.time).is_some_and(|(latest, time)| latest.since(time) > 0)
    }

    fn lasted_until_giving_up(&self, seen: Seen) -> bool {
        let sighting = seen.sighting;
        let Some(gave_up) = self.gave_up().filter(|_| !self.logs[seen.log].is_in_tail(sighting))
        else {
            return false;
        };
        let Some((gave_up, (first, last))) =
            gave_up.time.zip(sighting.first.time.zip(sighting.last.time))
        else {
            // With nothing to compare, trust the person who chose these lines to explain the failure.
            return self.is_framed(seen) && !self.is_transient(seen);
        };
        let end = self.clearing(seen).and_then(|end| end.sighting.last.time);
        let reached =
            end.map_or(gave_up.since(last) <= SHORTEST_SILENCE, |end| end.since(gave_up) >= 0);
        reached
            && gave_up.since(first) >= if self.is_transient(seen) { self.patience(seen) } else { 0 }
    }
}
