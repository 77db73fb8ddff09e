//! The report for a terminal. Its first screen has the cause, the proof, the chain, the fix and the floor.

use garboard_diagnose::{Confidence, Diagnosis, Evidence, Finding, Verdict};

use crate::phrases;
use crate::phrases::times;
use crate::wrap::wrap;

/// How many lines of evidence, and how many entries of a list, are shown unless all are asked for.
const FEW_LINES: usize = 3;
const FEW_ENTRIES: usize = 5;
/// The rows of the terminal that a cited line may fill. The one that matters most gets more.
const SHORT_QUOTE: usize = 2;
const LONG_QUOTE: usize = 6;
const FEW_WORKLOADS: usize = 20;

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "1;31";
const GREEN: &str = "1;32";
const YELLOW: &str = "1;33";

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub width: usize,
    pub colour: bool,
    /// Shows every finding, every cited line in full, and the timeline.
    pub all: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { width: 100, colour: false, all: false }
    }
}

pub fn render(diagnosis: &Diagnosis, options: Options) -> String {
    let mut page = Page { out: String::new(), options, shortened: false };
    if diagnosis.input.recognised {
        page.verdict(diagnosis);
        if let Some(failure) = &diagnosis.progress.job_failure {
            page.paragraph("", &format!("The job failed {}.", phrases::job_failure(failure)));
        }
        page.floor(diagnosis);
        page.list_up_to(
            FEW_WORKLOADS,
            phrases::WORKLOADS,
            &diagnosis.workloads,
            |page, workload| page.item(&phrases::workload(workload)),
        );
        page.other_runs(diagnosis);
        page.details(diagnosis);
    } else {
        page.paragraph("", "Nothing to analyse: the input holds no installer output, log, table or object that Garboard knows.");
    }
    page.list("Warnings", &diagnosis.warnings, |page, warning| {
        page.item(&format!("{}: {}", warning.file, warning.problem))
    });
    page.list("Not read", &diagnosis.input.skipped, |page, skipped| {
        page.item(&format!("{}: {}", skipped.file, skipped.problem))
    });
    if page.shortened {
        let hint = page.paint(DIM, "Add --all for the rest.");
        page.out += &format!("\n{hint}\n");
    }
    page.out
}

struct Page {
    out: String,
    options: Options,
    shortened: bool,
}

impl Page {
    fn paint(&self, style: &str, text: &str) -> String {
        if self.options.colour && !text.is_empty() {
            format!("\x1b[{style}m{text}\x1b[0m")
        } else {
            text.to_owned()
        }
    }

    fn paragraph(&mut self, first: &str, text: &str) {
        self.out += &wrap(first, text, self.options.width);
    }

    fn item(&mut self, text: &str) {
        self.paragraph("  - ", text);
    }

    fn headline(&mut self, style: &str, text: &str) {
        self.out += &(self.paint(style, wrap("", text, self.options.width).trim_end()) + "\n");
    }

    fn heading(&mut self, title: &str) {
        self.out += &format!("\n{}\n", self.paint(BOLD, title));
    }

    fn few(&mut self, count: usize, limit: usize) -> usize {
        self.shortened |= !self.options.all && count > limit;
        if self.options.all { count } else { count.min(limit) }
    }

    fn list<T>(&mut self, title: &str, entries: &[T], show: impl Fn(&mut Self, &T)) {
        self.list_up_to(FEW_ENTRIES, title, entries, show);
    }

    fn list_up_to<T>(
        &mut self,
        most: usize,
        title: &str,
        entries: &[T],
        show: impl Fn(&mut Self, &T),
    ) {
        let shown = self.few(entries.len(), most);
        if shown < entries.len() {
            self.heading(&format!("{title} ({shown} of {})", entries.len()));
        } else if shown > 0 {
            self.heading(title);
        }
        entries[..shown].iter().for_each(|entry| show(self, entry));
    }

    fn verdict(&mut self, diagnosis: &Diagnosis) {
        if let Some(cause) = diagnosis.causes.first() {
            return self.cause(cause, &diagnosis.chain);
        }
        if diagnosis.verdict == Verdict::Healthy {
            return self.headline(GREEN, &format!("{}.", phrases::headline(diagnosis)));
        }
        self.headline(YELLOW, "Inconclusive: the evidence doesn't show a cause.");
        self.paragraph("", &phrases::how_far(diagnosis));
        diagnosis.gaps.iter().for_each(|gap| self.item(gap));
    }

    fn cause(&mut self, cause: &Finding, chain: &[String]) {
        self.headline(RED, &format!("Cause: {}", cause.summary));
        self.headline(DIM, &particulars(cause));
        self.out.push('\n');
        self.paragraph("", &cause.explanation);
        if cause.healed {
            self.paragraph("", "It healed, but too late for the installer.");
        }
        self.heading("Evidence");
        let shown = self.few(cause.evidence.len(), FEW_LINES);
        for (nth, line) in cause.evidence[..shown].iter().enumerate() {
            self.quote_in(if nth == 0 { LONG_QUOTE } else { SHORT_QUOTE }, "  ", line);
        }
        if let [first, rest @ ..] = chain
            && !rest.is_empty()
        {
            self.heading("How it led to the failure");
            self.paragraph("  ", first);
            rest.iter().for_each(|link| self.paragraph("  -> ", link));
        }
        self.heading("Fix");
        self.paragraph("  ", &cause.fix);
        cause.links.iter().for_each(|link| self.out += &format!("  See {link}\n"));
    }

    fn quote(&mut self, indent: &str, evidence: &Evidence) {
        self.quote_in(SHORT_QUOTE, indent, evidence);
    }

    fn quote_in(&mut self, rows: usize, indent: &str, evidence: &Evidence) {
        let room = if self.options.all {
            usize::MAX / 2
        } else {
            rows * self.options.width.saturating_sub(8)
        };
        let [before, found, after] = excerpt(evidence, room);
        let place = self.paint(DIM, &format!("{}:{}", evidence.file, evidence.line));
        self.out +=
            &format!("{indent}{place}\n{indent}  {before}{}{after}\n", self.paint(BOLD, &found));
    }

    fn floor(&mut self, diagnosis: &Diagnosis) {
        if let Some(first) = diagnosis.floor.last_error.first() {
            let step = diagnosis.progress.step.as_ref().map(|step| format!(", at the step {step}"));
            self.heading(&format!("{}{}", phrases::LAST_ERROR, step.unwrap_or_default()));
            self.out +=
                &format!("  {}\n", self.paint(DIM, &format!("{}:{}", first.file, first.line)));
            for line in &diagnosis.floor.last_error {
                self.out += &format!("    {}\n", line.text);
            }
        }
        if let Some(wait) = &diagnosis.floor.waited_for {
            self.heading(phrases::WAITED_FOR);
            self.quote("  ", wait);
        }
        if diagnosis.causes.is_empty() {
            self.list("Leads", &diagnosis.leads, |page, lead| {
                page.item(&phrases::summary_with_count(lead));
                lead.evidence
                    .iter()
                    .take(1)
                    .for_each(|line| page.quote_in(LONG_QUOTE, "    ", line));
            });
        }
        let lasting = phrases::lasting(diagnosis);
        let shown = self.few(lasting.len(), FEW_LINES);
        self.list(phrases::LASTING, &lasting[..shown], |page, finding| page.cited(finding));
    }

    fn other_runs(&mut self, diagnosis: &Diagnosis) {
        if let Some(precedent) = &diagnosis.history {
            self.heading("History");
            self.paragraph("  ", &phrases::seen_before(precedent));
            precedent.links.iter().for_each(|url| self.paragraph("  Bug: ", url));
        }
        if let Some(lists) = diagnosis.comparison.as_ref().map(phrases::differences) {
            if lists.is_empty() {
                self.heading(phrases::NO_DIFFERENCE);
            }
            for (title, list) in lists {
                self.list(title, list, |page, difference| page.item(&difference.what));
            }
        }
    }

    fn details(&mut self, diagnosis: &Diagnosis) {
        self.list("Collect next", &diagnosis.missing, |page, missing| {
            page.item(&format!("{}:", missing.what.trim_end_matches('.')));
            page.out += &format!("      {}\n", missing.how);
        });
        self.list("Other causes", diagnosis.causes.get(1..).unwrap_or_default(), |page, cause| {
            page.cited(cause);
            page.paragraph("    Fix: ", &cause.fix);
        });
        if !diagnosis.causes.is_empty() && self.options.all {
            self.list("Leads", &diagnosis.leads, Self::cited);
        }
        self.list("Notes", &diagnosis.notes, |page, note| page.item(note));
        self.list("Symptoms", &diagnosis.symptoms, |page, symptom| page.entry(symptom, ""));
        self.list(phrases::SET_ASIDE, &diagnosis.set_aside, |page, finding| {
            page.entry(finding, finding.reason.as_deref().unwrap_or(""))
        });
        self.list("Safe to ignore", &diagnosis.noise, |page, noise| {
            page.entry(noise, noise.reason.as_deref().unwrap_or(""))
        });
        self.list("Other installs in the input", &diagnosis.other_installs, |page, other| {
            let verdict =
                if other.verdict == Verdict::Healthy { "healthy" } else { "no cause shown" };
            page.item(&format!(
                "{}: {}",
                other.files.join(", "),
                other.cause.as_deref().unwrap_or(verdict)
            ));
        });
        if self.options.all {
            self.list("Timeline", &diagnosis.timeline, |page, event| {
                let host = event.host.as_ref().map(|host| format!("{host}: ")).unwrap_or_default();
                page.paragraph(&format!("  {}  ", event.time), &format!("{host}{}", event.what));
            });
        }
    }

    fn cited(&mut self, finding: &Finding) {
        self.item(&format!("{}{}", finding.summary, times(finding)));
        finding.evidence.iter().take(1).for_each(|line| self.quote("    ", line));
    }

    fn entry(&mut self, finding: &Finding, reason: &str) {
        let stop = if reason.is_empty() { "" } else { "." };
        self.item(&format!("{}{}{stop} {reason}", finding.summary, times(finding)));
        if self.options.all {
            finding.evidence.iter().take(1).for_each(|line| self.quote("    ", line));
        }
    }
}

pub fn particulars(cause: &Finding) -> String {
    let confidence = match cause.confidence {
        Confidence::High => "high",
        Confidence::Medium => "medium",
        Confidence::Low => "low",
    };
    let mut parts: Vec<String> = cause.area.iter().map(ToString::to_string).collect();
    parts.extend([format!("{confidence} confidence"), format!("rule {}", cause.id)]);
    parts.extend(match cause.hosts.as_slice() {
        [] => None,
        [host] => Some(format!("on {host}")),
        [host, others @ ..] => Some(format!("on {host} and {} more", others.len())),
    });
    parts.extend(cause.first_seen.zip(cause.last_seen).map(|(first, last)| {
        if first == last {
            format!("at {first}")
        } else {
            format!("{} times from {first} to {last}", cause.count)
        }
    }));
    parts.join(", ")
}

/// About `room` bytes of a line: what precedes its match, the match, and what follows.
pub(crate) fn excerpt(evidence: &Evidence, room: usize) -> [String; 3] {
    let text = &evidence.text;
    let from = text.floor_char_boundary(evidence.highlight[0]);
    let to = text.floor_char_boundary(evidence.highlight[1]).max(from);
    // An error ends with its reason, so a long match loses its middle, and what follows it gets more room.
    let (found, kept) = if to - from > room {
        let head = &text[from..text.floor_char_boundary(from + room / 4)];
        (format!("{head}…{}", &text[text.ceil_char_boundary(to - room / 2)..to]), room / 4 * 3)
    } else {
        (text[from..to].to_owned(), to - from)
    };
    let after = (text.len() - to).min((room - kept) / 3 * 2);
    let start = text.floor_char_boundary(from.saturating_sub(room - kept - after));
    let end = text.floor_char_boundary(to + (room - kept).saturating_sub(from - start));
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    [
        format!("{}{}", mark(start > 0), &text[start..from]),
        found,
        format!("{}{}", &text[to..end], mark(end < text.len())),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_around_its_match() {
        let text = format!("{}FAULT{}", "é".repeat(50), "z".repeat(100));
        let evidence = Evidence { text, highlight: [100, 105], ..Evidence::default() };
        assert_eq!(excerpt(&evidence, 13), ["…éé", "FAULT", "zzzz…"]);
        let evidence = Evidence { highlight: [0, 105], ..evidence };
        assert_eq!(excerpt(&evidence, 16), ["", "éé…éFAULT", "zzzz…"]);
    }
}
