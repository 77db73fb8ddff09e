//! All that is kept of one file.

use std::sync::Arc;

use garboard_evidence::{Object, Record, Source, Stamp, Warning};

use crate::facts::marks::Mark;
use crate::scan::clues::Clue;
use crate::scan::sample::{Sample, Spot};
use crate::scan::sighting::{Sighting, Sightings};
use crate::scan::voices::{Turn, Voices, speaker_of};

/// With so many lines of its host before an error, the log shows that it began there; with so many after it, that the
/// host went on without it.
pub const CONTEXT_LINES: u64 = 100;
/// Fewer files or sections than this were taken out of their bundle by hand.
pub const BUNDLE_PARTS: usize = 5;
const MOST_MARKS: usize = 20_000;
const MOST_OBJECTS: usize = 50_000;
const ZONE_STEP: i64 = 15 * 60;

#[derive(Debug)]
pub struct Marked {
    pub mark: Mark,
    pub host: Option<String>,
    pub sample: Sample,
    /// How many lines with no header came before it.
    pub after_plain: u64,
    /// The further lines of an installer's error.
    pub sequel: Vec<Sample>,
}

impl Marked {
    /// Whether an installer says here why it failed. A playbook's recap only counts the tasks that did.
    pub fn is_error(&self) -> bool {
        match self.mark {
            Mark::GaveUp(_) => !self.sample.text.contains(" unreachable="),
            mark => mark == Mark::Fatal,
        }
    }
}

#[derive(Debug)]
pub struct Observed {
    pub object: Object,
    pub host: Option<String>,
    pub sample: Sample,
}

#[derive(Debug, Default)]
pub struct Log {
    pub source: Arc<Source>,
    pub bytes: u64,
    pub records: u64,
    /// The records with no header.
    pub plain: u64,
    /// The marks and objects that gave way to later ones.
    pub forgotten: usize,
    pub last_line: u64,
    pub recognised: bool,
    /// A program collected it along with a bundle.
    pub is_beside_bundle: bool,
    /// How many sections it has, if it is a report such as `minikube logs`.
    pub sections: usize,
    pub start: Option<Stamp>,
    pub end: Option<Stamp>,
    /// A time with a year, for the lines that lack one.
    pub anchor: Option<Stamp>,
    /// Seconds east of UTC of the times that name no zone.
    pub zone: Option<i64>,
    /// The cluster's domain, from the first address of its API.
    pub domain: Option<String>,
    pub sightings: Sightings,
    pub marks: Vec<Marked>,
    pub clues: Vec<Clue>,
    pub objects: Vec<Observed>,
    pub voices: Voices,
    pub warning: Option<Warning>,
}

impl Log {
    /// A program took it from a host, so nothing was picked out of it or left out.
    pub fn is_collected(&self) -> bool {
        self.source.bundle.is_some() || self.is_beside_bundle || self.is_report()
    }

    /// It holds an installer's own log, and the ends of its node's logs, each in a section.
    pub fn is_report(&self) -> bool {
        self.sections >= BUNDLE_PARTS
    }

    /// The sighting is in the end of a log that a report holds, and may have begun long before.
    pub fn is_in_tail(&self, sighting: &Sighting) -> bool {
        self.is_report() && sighting.unit.is_some()
    }

    /// The latest time in a report's tails. The installer's own log is in another zone.
    pub fn end_of_tails(&self) -> Option<Stamp> {
        let tails = self.voices.all.iter().filter(|voice| voice.unit.is_some());
        let ends = tails.filter_map(|voice| Some(voice.activity?.last));
        ends.reduce(Stamp::later)
    }

    /// The lines that came after a sighting's last.
    pub fn lines_after(&self, sighting: &Sighting) -> Turn {
        let all = self.voices.turn(speaker_of(
            sighting.format,
            sighting.host.as_deref(),
            sighting.unit.as_deref(),
        ));
        Turn {
            own: all.own.saturating_sub(sighting.last_turn.own),
            host: all.host.saturating_sub(sighting.last_turn.host),
        }
    }

    /// If not, it may have been going on for any length of time.
    pub fn shows_onset(&self, sighting: &Sighting) -> bool {
        self.is_collected() || sighting.first_turn.host > CONTEXT_LINES
    }

    /// Whether the log would have shown it again, had it gone on.
    pub fn shows_sequel(&self, sighting: &Sighting) -> bool {
        self.is_collected() || self.lines_after(sighting).host >= CONTEXT_LINES
    }

    /// The text opens with it and closes with it, as a text does that someone cut out to show it.
    pub fn frames(&self, sighting: &Sighting) -> bool {
        !self.shows_onset(sighting) && !self.shows_sequel(sighting)
    }

    /// The line that opened the latest run of an installer.
    pub fn run(&self) -> u64 {
        let started = self.marks.iter().rfind(|marked| matches!(marked.mark, Mark::Started(_)));
        started.map_or(0, |marked| marked.sample.spot.position.line)
    }

    /// Whether anything in it looks like a log, a table or an object.
    pub fn is_evidence(&self) -> bool {
        self.recognised || !self.marks.is_empty() || !self.sightings.all.is_empty()
    }

    pub fn note_time(&mut self, record: &Record) {
        let Some(time) = record.time else { return };
        if self.end != Some(time) {
            self.widen(time);
        }
        if self.anchor.is_none() {
            self.anchor = Some(time).filter(|time| time.has_year()).or(record.inner_time);
        }
        if let (None, Some(inner)) = (self.zone, record.inner_time) {
            let offset = (time.since(inner) + ZONE_STEP / 2).div_euclid(ZONE_STEP) * ZONE_STEP;
            self.zone = Some(offset).filter(|offset| offset.abs() <= 14 * 3600);
        }
    }

    fn widen(&mut self, time: Stamp) {
        if self.start.is_none_or(|start| time.since(start) < 0) {
            self.start = Some(time);
        }
        if self.end.is_none_or(|end| time.since(end) > 0) {
            self.end = Some(time);
        }
    }

    /// Adds the file's next chunk.
    pub fn append(&mut self, mut next: Self) {
        for sighting in &mut next.sightings.all {
            let earlier = self.voices.turn(speaker_of(
                sighting.format,
                sighting.host.as_deref(),
                sighting.unit.as_deref(),
            ));
            sighting.first_turn = sighting.first_turn.after(earlier);
            sighting.last_turn = sighting.last_turn.after(earlier);
        }
        self.voices.append(next.voices);
        let run = self.run();
        self.sightings.append(next.sightings, run);
        self.bytes += next.bytes;
        self.records += next.records;
        self.sections += next.sections;
        self.last_line = next.last_line;
        self.recognised |= next.recognised;
        next.start.into_iter().chain(next.end).for_each(|time| self.widen(time));
        self.anchor = self.anchor.or(next.anchor);
        self.zone = self.zone.or(next.zone);
        self.domain = self.domain.take().or(next.domain);
        self.clues.extend(next.clues);
        for marked in next.marks {
            self.marks.push(Marked { after_plain: self.plain + marked.after_plain, ..marked });
        }
        self.plain += next.plain;
        self.objects.extend(next.objects);
        self.forgotten += self.marks.drain(..self.marks.len().saturating_sub(MOST_MARKS)).len();
        self.forgotten +=
            self.objects.drain(..self.objects.len().saturating_sub(MOST_OBJECTS)).len();
    }

    /// For a file that has been read to its end.
    pub fn close(&mut self) {
        self.sightings.close();
        self.voices.close();
        self.marks.shrink_to_fit();
        self.objects.shrink_to_fit();
    }

    /// What could not be read of the file, or was not kept.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        let (name, mut warnings) = (&self.source.name, Vec::from_iter(self.warning.take()));
        let (evicted, lost) = (self.sightings.evicted, self.sightings.lost + self.forgotten);
        if evicted > 0 {
            let problem = format!(
                "it has too many different errors that no rule knows: {evicted} early ones gave way to those that repeat or come later"
            );
            warnings.push(Warning::remark(name, problem));
        }
        if lost > 0 {
            let problem =
                format!("it has too many findings, steps or objects: {lost} were dropped");
            warnings.push(Warning::new(name, problem));
        }
        warnings
    }

    /// Rewrites every time that is kept.
    pub fn correct_times(&mut self, correct: impl Fn(Stamp) -> Stamp) {
        let correct_spot = |spot: &mut Spot| spot.time = spot.time.map(&correct);
        for sighting in &mut self.sightings.all {
            let samples = sighting.samples.iter_mut().chain(&mut sighting.sequel);
            let samples = samples.map(|sample| &mut sample.spot);
            samples.chain([&mut sighting.first, &mut sighting.last]).for_each(correct_spot);
        }
        for marked in &mut self.marks {
            let samples = marked.sequel.iter_mut().chain([&mut marked.sample]);
            samples.for_each(|sample| correct_spot(&mut sample.spot));
        }
        for activity in self.voices.all.iter_mut().filter_map(|voice| voice.activity.as_mut()) {
            (activity.last, activity.since) = (correct(activity.last), correct(activity.since));
        }
        (self.start, self.end) = (self.start.map(&correct), self.end.map(&correct));
    }
}
