//! The report as one page. It has no script, and loads nothing.

mod evidence;
mod markup;
mod tables;
mod timeline;

use garboard_diagnose::{Diagnosis, Finding, Role, Verdict};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::evidence::Quoter;
use self::markup::{class, links, list, prose};
use crate::phrases;
use crate::phrases::summary_with_count;
use crate::text::particulars;

/// The console has the same colours.
pub const PALETTE: &str = include_str!("palette.css");
const STYLE: &str = include_str!("style.css");
const MOST_WARNINGS: usize = 100;

/// The timeline and the lines around the evidence come from `diagnosis.detail`.
pub fn render(diagnosis: &Diagnosis) -> String {
    let quoter = Quoter::new(diagnosis);
    let findings = |role: Role, list: &[Finding], skip: usize| {
        html! {
            @for (index, one) in list.iter().enumerate().skip(skip) { (finding(one, role, index, &quoter)) }
        }
    };
    let cause = diagnosis.causes.first();
    // In this order, so that the cause gets its surrounding lines before the page's room runs out.
    let sections = [
        ("chain", "How it led to the failure", chain(&diagnosis.chain)),
        (
            "evidence",
            "Evidence",
            cause.map(|cause| quoter.all(&cause.evidence)).unwrap_or_default(),
        ),
        ("last-error", phrases::LAST_ERROR, quoter.all(&diagnosis.floor.last_error)),
        ("waited-for", phrases::WAITED_FOR, quoter.all(diagnosis.floor.waited_for.as_slice())),
        ("gaps", "Gaps in the evidence", list(diagnosis.gaps.iter().map(|gap| prose(gap)))),
        ("collect", "Collect next", collect_next(diagnosis)),
        ("causes", "Other causes", findings(Role::Cause, &diagnosis.causes, 1)),
        (
            "workloads",
            phrases::WORKLOADS,
            list(diagnosis.workloads.iter().map(|one| prose(&phrases::workload(one)))),
        ),
        ("timeline", "Timeline", timeline::render(diagnosis)),
        ("comparison", "Comparison", comparison(diagnosis, &quoter)),
        ("leads", "Leads", findings(Role::Lead, &diagnosis.leads, 0)),
        ("symptoms", "Symptoms", findings(Role::Symptom, &diagnosis.symptoms, 0)),
        ("operators", "Operators", tables::operators(&diagnosis.facts, &quoter)),
        ("nodes", "Nodes", tables::nodes(&diagnosis.facts, &quoter)),
        ("objects", "Unhealthy objects", tables::others(&diagnosis.facts, &quoter)),
        ("set-aside", phrases::SET_ASIDE, findings(Role::SetAside, &diagnosis.set_aside, 0)),
        ("noise", "Safe to ignore", findings(Role::Noise, &diagnosis.noise, 0)),
        ("notes", "Notes", notes(diagnosis)),
    ];
    let sections: Vec<_> =
        sections.into_iter().filter(|(.., content)| !content.0.is_empty()).collect();
    let files = diagnosis.input.files;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="referrer" content="no-referrer";
                title { (phrases::headline(diagnosis)) }
                style { (PreEscaped(PALETTE)) (PreEscaped(STYLE)) }
            }
            body {
                (verdict(diagnosis))
                nav aria-label="Contents" { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
                main { @for (id, title, content) in &sections { section id=(id) { h2 { (title) } (content) } } }
                footer {
                    "Garboard " (env!("CARGO_PKG_VERSION")) " read " (files) " file" @if files != 1 { "s" }
                    ". Times with no Z are as the logs print them."
                }
            }
        }
    };
    // The page may be printed on a terminal.
    page.0.replace(|character: char| character.is_control() && character != '\n', " ") + "\n"
}

fn verdict(diagnosis: &Diagnosis) -> Markup {
    let tone = match diagnosis.verdict {
        Verdict::CauseFound => "cause",
        Verdict::Inconclusive => "symptom",
        Verdict::Healthy => "healthy",
    };
    html! {
        header id="cause-0" class=(tone) {
            h1 { (prose(&phrases::headline(diagnosis))) }
            @if let Some(cause) = diagnosis.causes.first() {
                p.aside { (particulars(cause)) }
                p { (prose(&cause.explanation)) @if cause.healed { " It healed, but too late for the installer." } }
                p { strong { "Fix:" } " " (prose(&cause.fix)) (links(&cause.links)) }
            }
            @if let Some(precedent) = &diagnosis.history {
                p { (phrases::seen_before(precedent)) (links(&precedent.links)) }
            }
            dl { @for (label, value) in phrases::about(diagnosis) { div { dt { (label) } dd { (value) } } } }
        }
    }
}

/// Boxes joined by arrows. They are a list, so that they wrap, and a screen reader reads them in order.
fn chain(links: &[String]) -> Markup {
    let kind = |nth| match nth {
        0 => ("cause", "Root cause"),
        _ if nth + 1 == links.len() => ("stage", "In the end"),
        _ => ("symptom", "Then"),
    };
    html! {
        @if !links.is_empty() {
            ol.chain {
                @for (nth, link) in links.iter().enumerate() {
                    @let (tone, label) = kind(nth);
                    li {
                        @if nth > 0 { svg viewBox="0 0 32 16" aria-hidden="true" { path d="M3 8h25m-7-6 7 6-7 6" {} } }
                        div class=(tone) { small { (label) } (prose(link)) }
                    }
                }
            }
        }
    }
}

fn finding(finding: &Finding, role: Role, index: usize, quoter: &Quoter) -> Markup {
    html! {
        article id={ (class(role)) "-" (index) } class=(class(role)) {
            h3 { (prose(&summary_with_count(finding))) }
            p.aside {
                @if role == Role::Cause {
                    (prose(&finding.explanation)) " " strong { "Fix:" } " " (prose(&finding.fix))
                } @else {
                    (prose(finding.reason.as_deref().unwrap_or_default()))
                }
            }
            (quoter.all(&finding.evidence))
        }
    }
}

fn collect_next(diagnosis: &Diagnosis) -> Markup {
    list(diagnosis.missing.iter().map(|one| html! { (prose(&one.what)) br; code { (one.how) } }))
}

fn comparison(diagnosis: &Diagnosis, quoter: &Quoter) -> Markup {
    let Some(comparison) = &diagnosis.comparison else { return html! {} };
    let lists = phrases::differences(comparison);
    html! {
        @if lists.is_empty() { p { (phrases::NO_DIFFERENCE) } }
        @for (title, differences) in lists {
            h3 { (title) }
            @for one in differences.iter() {
                @if let Some(line) = &one.evidence {
                    (quoter.opening((&line.file, line.line, &line.text), prose(&one.what)))
                } @else {
                    div.quote { (prose(&one.what)) }
                }
            }
        }
    }
}

fn notes(diagnosis: &Diagnosis) -> Markup {
    let others = diagnosis.other_installs.iter().take(MOST_WARNINGS).map(|other| {
        let verdict = if other.verdict == Verdict::Healthy { "healthy" } else { "no cause shown" };
        format!(
            "Another install is in {}: {}",
            other.files.join(", "),
            other.cause.as_deref().unwrap_or(verdict)
        )
    });
    let warnings = diagnosis
        .warnings
        .iter()
        .take(MOST_WARNINGS)
        .chain(&diagnosis.input.skipped)
        .map(|one| format!("{}: {}", one.file, one.problem));
    let rest = diagnosis.warnings.len().saturating_sub(MOST_WARNINGS);
    let rest = (rest > 0).then(|| format!("{rest} more files were not fully read."));
    let notes = diagnosis.notes.iter().cloned().chain(others).chain(warnings).chain(rest);
    list(notes.map(|note| html! { (note) }))
}
