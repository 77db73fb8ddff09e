//! Measures the history on generated variants of real failures, and fails if a target is missed.
//!
//!     cargo bench -p garboard --no-default-features --bench history -- CASES [RUNS]
//!
//! CASES is the absolute path of a folder of failures, each a folder with `input.txt` and `case.json`. Needs GNU time.

mod vary;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use garboard_diagnose::{Analyzer, Diagnosis, Input};
use garboard_history::{History, NewRun};
use serde_json::Value;
use vary::{Dice, Failure};

const STORED: usize = 5;
/// Analysis takes far longer than storing, so each variant is stored as this many runs.
const COPIES: usize = 5;
const QUERIES: usize = 10;
const MADE_UP_FAULTS: usize = 2000;
const TIMED: usize = 50;
const HANDED_IN: usize = 2000;

struct Case {
    name: String,
    failure: Failure,
    /// Its text shows the cause. The others show only symptoms, and are there to be mistaken for duplicates.
    is_decidable: bool,
}

struct Bench {
    analyzer: Analyzer,
    cases: Vec<Case>,
    folder: tempfile::TempDir,
    history: History,
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let cases = read_cases(Path::new(&arguments.next().context("give the folder of cases")?))?;
    let runs = arguments.next().map_or(Ok(100_000), |runs| runs.parse())?;
    let folder = tempfile::tempdir()?;
    let history = History::create(&folder.path().join("history.db"))?;
    let mut bench = Bench { analyzer: Analyzer::built_in(), cases, folder, history };
    let mut dice = Dice(1);
    let mixed = bench.fill(&mut dice, runs)?;
    let is_accurate = bench.accuracy(&mut dice)?;
    let is_fast = bench.speed(&mut dice)?;
    ensure!(mixed == 0 && is_accurate && is_fast, "a target is missed");
    Ok(())
}

fn read_cases(folder: &Path) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?
    {
        let entry = entry?;
        let Ok(label) = fs::read(entry.path().join("case.json")) else { continue };
        let label: Value = serde_json::from_slice(&label)?;
        if label["healthy"] != true {
            let text = fs::read_to_string(entry.path().join("input.txt"))?;
            cases.push(Case {
                name: entry.file_name().to_string_lossy().into(),
                failure: Failure::new(text, serde_json::from_value(label["evidence"].clone())?),
                is_decidable: label["decidable"] == true,
            });
        }
    }
    ensure!(cases.iter().any(|case| case.is_decidable), "there are no cases");
    cases.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(cases)
}

/// A run's name is that of its failure, a space, and a number.
fn failure_of(run: &str) -> &str {
    run.split(' ').next().unwrap_or_default()
}

impl Bench {
    fn analyze(&self, text: String) -> Diagnosis {
        self.analyzer.analyze(&[Input::Bytes { name: "install.log".into(), bytes: text.into() }])
    }

    /// Every case comes a few times, then some far more often than others. Counts the faults that mix failures.
    fn fill(&mut self, dice: &mut Dice, runs: usize) -> Result<usize> {
        let made_up: Vec<_> = (0..MADE_UP_FAULTS).map(|_| Failure::made_up(dice)).collect();
        let mut members: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        let (mut batch, count) = (Vec::new(), self.cases.len());
        let variants = runs / COPIES;
        for nth in 0..variants {
            let is_early = nth < count * STORED;
            let (name, failure) = if !is_early && dice.below(4) == 0 {
                let which = dice.below(MADE_UP_FAULTS);
                (format!("made-up-{which} {nth}"), &made_up[which])
            } else {
                // Half of the cases keep only their first few runs, which must be found among all the later ones.
                let among = 1 + dice.below(count.div_ceil(2));
                let case = &self.cases[if is_early { nth % count } else { 2 * dice.below(among) }];
                (format!("{} {nth}", case.name), &case.failure)
            };
            let diagnosis = self.analyze(failure.variant(dice, true));
            let names = (0..COPIES).map(|copy| format!("{name}.{copy}"));
            batch.extend(names.map(|name| NewRun::new(&name, &name, &diagnosis)));
            if batch.len() >= 500 || nth + 1 == variants {
                for added in self.history.add(&std::mem::take(&mut batch))? {
                    if let Some(fault) = added.fault {
                        members.entry(fault).or_default().insert(failure_of(&added.run).into());
                    }
                }
            }
        }
        let mixed: Vec<_> = members.values().filter(|failures| failures.len() > 1).collect();
        let size = |name| fs::metadata(self.folder.path().join(name)).map_or(0, |file| file.len());
        let megabytes = (size("history.db") + size("history.db-wal")) / 1_000_000;
        println!(
            "{runs} runs of {count} real and {MADE_UP_FAULTS} made-up failures: {megabytes} MB"
        );
        println!(
            "{} faults, of which {} mix failures (target 0) {mixed:?}",
            members.len(),
            mixed.len()
        );
        Ok(mixed.len())
    }

    fn accuracy(&self, dice: &mut Dice) -> Result<bool> {
        let (mut asked, mut right, mut strangers) = (0, 0, 0);
        for case in &self.cases {
            let mut found = 0;
            for _ in 0..QUERIES {
                let diagnosis = self.analyze(case.failure.variant(dice, true));
                let matches = self.history.similar(&diagnosis, None, 20)?;
                let is_own =
                    |one: &&garboard_history::Match| failure_of(&one.run.name) == case.name;
                found += usize::from(matches.first().filter(is_own).is_some());
                strangers += usize::from(!matches.iter().all(|one| is_own(&one)));
            }
            if case.is_decidable {
                (asked, right) = (asked + QUERIES, right + found);
                if found < QUERIES {
                    println!("  {}: {found} of {QUERIES}", case.name);
                }
            }
        }
        println!("right duplicate first: {right} of {asked} queries (target 95%)");
        println!(
            "another failure listed: {strangers} of {} queries (target 0)",
            self.cases.len() * QUERIES
        );
        Ok(right * 100 >= asked * 95 && strangers == 0)
    }

    /// The milliseconds of wall time and of CPU time that `garboard history` takes, from start to exit.
    fn time(&self, arguments: &[&str]) -> Result<[f64; 2]> {
        let mut command = Command::new("time");
        command.args([
            "-f",
            "%U %S",
            env!("CARGO_BIN_EXE_garboard"),
            "history",
            "--db",
            "history.db",
        ]);
        let start = Instant::now();
        let output = command.args(arguments).current_dir(&self.folder).output()?;
        let wall = start.elapsed().as_secs_f64();
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{said}");
        let seconds = said.split_whitespace().rev().take(2).map(str::parse::<f64>);
        Ok([wall * 1e3, seconds.sum::<Result<f64, _>>()? * 1e3])
    }

    /// Writes a new variant as a log and as its diagnosis.
    fn write(&self, dice: &mut Dice, nth: usize) -> Result<[String; 2]> {
        let text = self.cases[nth % self.cases.len()].failure.variant(dice, false);
        let names = ["log", "json"].map(|ending| format!("{nth}.{ending}"));
        fs::write(self.folder.path().join(&names[0]), &text)?;
        fs::write(self.folder.path().join(&names[1]), serde_json::to_vec(&self.analyze(text))?)?;
        Ok(names)
    }

    fn speed(&self, dice: &mut Dice) -> Result<bool> {
        let files = (0..HANDED_IN).map(|nth| self.write(dice, nth)).collect::<Result<Vec<_>>>()?;
        let words =
            ["timed out", "connection refused", "nil map", "quota", "x509: cert", "no such words"];
        let mut times: BTreeMap<&str, Vec<[f64; 2]>> = BTreeMap::new();
        for (nth, [log, json]) in files.iter().take(TIMED).enumerate() {
            for (title, arguments) in [
                ("similar JSON", &["similar", json][..]),
                ("similar LOG", &["similar", log]),
                ("top", &["top"]),
                ("search", &["search", words[nth % words.len()]]),
                ("add JSON", &["add", json]),
            ] {
                times.entry(title).or_default().push(self.time(arguments)?);
            }
        }
        let mut is_fast = true;
        for (title, mut times) in times {
            times.sort_by(|one, other| one[0].total_cmp(&other[0]));
            let [median, slow] = [50, 95].map(|percent| times[TIMED * percent / 100][0]);
            let cpu = times.iter().map(|time| time[1]).sum::<f64>() / TIMED as f64;
            println!(
                "{title}: median {median:.0} ms, 95th percentile {slow:.0} ms, mean CPU {cpu:.0} ms"
            );
            is_fast &= slow < 100.0 || title.starts_with("add");
            is_fast &= median < 50.0 || title != "similar LOG";
        }
        let rest = files[TIMED..].iter().map(|[_, json]| json.as_str());
        let [wall, cpu] = self.time(&["add"].into_iter().chain(rest).collect::<Vec<_>>())?;
        println!("add, {} JSON files at once: {wall:.0} ms, CPU {cpu:.0} ms", HANDED_IN - TIMED);
        Ok(is_fast)
    }
}
