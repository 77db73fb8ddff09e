//! All the evidence of one install.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use garboard_evidence::{Stamp, State, printable};

use crate::facts::job::job_failure;
use crate::facts::marks::{Mark, step_in};
use crate::graph::product::Graph;
use crate::join::joins::add_joins;
use crate::join::snapshot::Snapshot;
use crate::join::standouts::{crashing_programs, read_standouts};
use crate::model::progress::{JobFailure, Product};
use crate::reason::course::{Course, leading_course};
use crate::reason::usual::Usual;
use crate::rules::file::{Audience, Rule};
use crate::rules::set::{RuleIndex, RuleSet};
use crate::scan::log::{BUNDLE_PARTS, Log};
use crate::scan::sample::Spot;
use crate::scan::sighting::{Field, Sighting};

const MOST_HOSTS: usize = 500;

/// A sighting, and the index of its log.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub log: usize,
    pub sighting: &'a Sighting,
}

pub struct Install<'a> {
    pub rules: &'a RuleSet,
    pub logs: &'a [Log],
    /// For each log that has marks, by its index.
    courses: HashMap<usize, Course<'a>>,
    no_course: Course<'a>,
    /// The log whose course tells how the install ended.
    pub leading: Option<usize>,
    pub product: Option<Product>,
    pub graph: &'static Graph,
    pub snapshot: Snapshot<'a>,
    /// The cluster says that it is installed and well.
    pub is_healthy: bool,
    /// The latest time in the evidence.
    pub end: Option<Stamp>,
    /// The programs that are seen to be restarted again and again.
    pub crashing: HashSet<String>,
    /// The first failure of a CI job, and the log that tells it.
    pub job_failure: Option<(JobFailure, usize)>,
    support: HashMap<(RuleIndex, Field), Vec<Seen<'a>>>,
    /// What good runs print too.
    pub usual: Option<&'a Usual>,
    /// Whose advice suits the user, once that has been worked out.
    pub audience: OnceCell<Option<Audience>>,
}

impl<'a> Install<'a> {
    pub fn new(rules: &'a RuleSet, logs: &'a mut [Log]) -> Self {
        let shared = logs.iter().find_map(|log| log.anchor);
        let has_bundle =
            logs.iter().filter(|log| log.source.bundle.is_some()).count() >= BUNDLE_PARTS;
        for log in logs.iter_mut() {
            log.is_beside_bundle = has_bundle;
            if let Some(anchor) = log.anchor.or(shared) {
                log.correct_times(|time| time.dated_near(anchor));
            }
        }
        let ends = logs.iter().filter_map(|log| log.end);
        let end = ends.reduce(Stamp::later);
        add_joins(rules, logs, end);
        read_standouts(rules, logs);

        let logs = &*logs;
        let marked = logs.iter().enumerate().filter(|(_, log)| !log.marks.is_empty());
        let courses: Vec<_> = marked.map(|(at, log)| (at, Course::of(log))).collect();
        let leading = leading_course(&courses);
        let named = leading.and_then(|(_, course)| course.product);
        let snapshot = Snapshot::of(logs);
        // What is gathered from inside a cluster has no installer's log.
        let gathered = snapshot.states().any(|state| matches!(state, State::Gathering { .. }));
        let product = named
            .or(gathered.then_some(Product::Garboard))
            .or_else(|| courses.iter().find_map(|(_, course)| course.product));
        let mut install = Self {
            rules,
            logs,
            is_healthy: snapshot.shows_health()
                && !leading.is_some_and(|(_, course)| course.failed_at_set_up()),
            leading: leading.map(|(at, _)| *at),
            courses: courses.into_iter().collect(),
            no_course: Course::default(),
            product,
            graph: Graph::of(product),
            snapshot,
            end,
            crashing: crashing_programs(logs),
            job_failure: first_job_failure(logs),
            support: HashMap::new(),
            usual: None,
            audience: OnceCell::new(),
        };
        for seen in install.sightings().filter(|seen| seen.sighting.topic.field != Field::Patterns)
        {
            let topic = seen.sighting.topic;
            install.support.entry((topic.rule, topic.field)).or_default().push(seen);
        }
        install
    }

    pub fn sightings(&self) -> impl Iterator<Item = Seen<'a>> + use<'a> {
        self.logs.iter().enumerate().flat_map(|(at, log)| {
            log.sightings.all.iter().map(move |sighting| Seen { log: at, sighting })
        })
    }

    /// The sightings that fire a rule.
    pub fn matches(&self) -> impl Iterator<Item = Seen<'a>> + use<'a> {
        self.sightings().filter(|seen| seen.sighting.topic.field == Field::Patterns)
    }

    /// The lines that match one of a rule's other lists of patterns.
    pub fn supporting(&self, rule: RuleIndex, field: Field) -> impl Iterator<Item = Seen<'a>> {
        self.support.get(&(rule, field)).into_iter().flatten().copied()
    }

    pub fn rule(&self, seen: Seen) -> &'a Rule {
        &self.rules[seen.sighting.topic.rule]
    }

    pub fn is_framed(&self, seen: Seen) -> bool {
        self.logs[seen.log].frames(seen.sighting)
    }

    pub fn course_of(&self, log: usize) -> &Course<'a> {
        self.courses.get(&log).unwrap_or(&self.no_course)
    }

    /// The course that tells how the install ended. It is empty without an installer's output.
    pub fn course(&self) -> &Course<'a> {
        self.leading.map_or(&self.no_course, |log| self.course_of(log))
    }

    pub fn is_garboard(&self) -> bool {
        self.product == Some(Product::Garboard)
    }

    pub fn succeeded_at(&self) -> Option<Stamp> {
        self.course().succeeded?.sample.spot.time
    }

    pub fn gave_up(&self) -> Option<Spot> {
        Some(self.course().gave_up?.sample.spot)
    }

    /// Every host that logged a line, has a folder in a bundle, or is a node.
    pub fn hosts(&self) -> Vec<String> {
        let logging = self.logs.iter().flat_map(|log| {
            log.voices.all.iter().flat_map(|voice| &voice.host).chain(&log.source.host)
        });
        let objects = self.snapshot.objects.iter().map(|seen| &seen.observed.object);
        let nodes = objects.filter(|object| matches!(object.state, State::Node { .. }));
        let names: BTreeSet<_> = logging.chain(nodes.map(|node| &node.name)).collect();
        names.into_iter().take(MOST_HOSTS).map(|name| printable(name)).collect()
    }
}

fn first_job_failure(logs: &[Log]) -> Option<(JobFailure, usize)> {
    let failures = logs.iter().enumerate().flat_map(|(at, log)| {
        let marks = log.marks.iter().filter(|marked| marked.mark == Mark::JobFailed);
        marks.filter_map(move |marked| Some((job_failure(step_in(&marked.sample.text)?)?, at)))
    });
    failures.min_by_key(|(failure, _)| failure.kind)
}
