//! The logs in the files, without their secrets.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::routing::get;
use axum::{Json, Router};
use garboard_diagnose::{FileSummary, LineQuery, Stamp};
use garboard_evidence::{Chunk, Source};
use serde::Deserialize;
use serde_json::{Value, json};

use super::shared::{Answer, Evidence, Refusal, blocking};

const MOST_FOUND: usize = 1000;
const CURRENT: u32 = u32::MAX;
const PREVIOUS: u32 = CURRENT - 1;

type Shared = State<Arc<Evidence>>;

pub fn routes() -> Router<Arc<Evidence>> {
    Router::new()
        .route("/console/api/files", get(files))
        .route("/console/api/lines", get(lines))
        .route("/api/{version}/namespaces/{namespace}/{kind}/{name}/log", get(of_container))
}

async fn files(State(evidence): Shared) -> Answer<Json<Vec<FileSummary>>> {
    blocking(move || Ok(Json(evidence.files().to_vec()))).await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Search {
    text: Option<String>,
    host: Option<String>,
    unit: Option<String>,
    file: Option<String>,
    since: Option<String>,
    until: Option<String>,
    from_line: Option<u64>,
    #[serde(default)]
    errors: bool,
}

async fn lines(State(evidence): Shared, Query(search): Query<Search>) -> Answer<Json<Value>> {
    let query = LineQuery {
        since: search.since.map(|text| bound(&text, " 00:00:00")).transpose()?,
        until: search.until.map(|text| bound(&text, " 23:59:59")).transpose()?,
        text: search.text,
        host: search.host,
        unit: search.unit,
        file: search.file,
        from_line: search.from_line,
        only_errors: search.errors,
    };
    let mut lines = blocking(move || Ok(query.find(&evidence.inputs, MOST_FOUND + 1))).await?;
    let is_cut = lines.len() > MOST_FOUND;
    lines.truncate(MOST_FOUND);
    Ok(Json(json!({"lines": lines, "isCut": is_cut})))
}

/// A time as the pages show it, which may have no year. What it lacks at its end is taken from `rest`.
fn bound(text: &str, rest: &str) -> Answer<Stamp> {
    let has_year = text.as_bytes().get(2).is_some_and(u8::is_ascii_digit);
    let (prefix, day_length) = if has_year { ("", 10) } else { ("--", 5) };
    let clock = text.len().checked_sub(day_length).map(|given| rest.get(given..).unwrap_or(""));
    clock.and_then(|clock| Stamp::parse(&format!("{prefix}{text}{clock}"))).ok_or_else(|| {
        Refusal::bad_request(format!(
            "{text:?} is not a time. Write 2031-03-04, or 2031-03-04 05:06."
        ))
    })
}

#[derive(Deserialize)]
struct Pod {
    namespace: String,
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LogOptions {
    container: String,
    #[serde(default)]
    previous: bool,
    tail_lines: usize,
}

async fn of_container(
    State(evidence): Shared,
    Path(pod): Path<Pod>,
    Query(options): Query<LogOptions>,
) -> Answer<String> {
    blocking(move || {
        let scan = |chunk: &Chunk| {
            let run = run_of(&chunk.source, &pod, &options.container)?;
            Some((run, chunk.masked().text().into_owned()))
        };
        let mut runs = BTreeMap::<u32, VecDeque<String>>::new();
        garboard_evidence::read(&evidence.inputs, scan, |found| {
            let Some((run, text)) = found else { return };
            let tail = runs.entry(run).or_default();
            tail.extend(text.split_inclusive('\n').map(str::to_owned));
            tail.drain(..tail.len().saturating_sub(options.tail_lines));
        });
        let latest =
            runs.keys().copied().max().map(|run| if run == PREVIOUS { CURRENT } else { run });
        let wanted = latest.and_then(|run| run.checked_sub(options.previous.into()));
        let tail = wanted.and_then(|run| runs.remove(&run));
        tail.map(String::from_iter)
            .ok_or_else(|| Refusal::not_found("The files hold no line of this log."))
    })
    .await
}

/// Which of the container's runs the file is the log of.
fn run_of(source: &Source, pod: &Pod, container: &str) -> Option<u32> {
    let run = source.container.as_ref()?;
    (run.namespace == pod.namespace && run.pod == pod.name && run.container == container)
        .then(|| run.number.unwrap_or(if source.previous { PREVIOUS } else { CURRENT }))
}
