//! The history database's faults.

use std::path::PathBuf;

use axum::extract::{Path, State};
use axum::routing::get;
use axum::{Json, Router};
use garboard_history::{Error, Fault, History};
use serde_json::{Value, json};

use super::shared::{Answer, Refusal, blocking};

const MOST_FAULTS: usize = 50;
const MOST_RUNS: usize = 1000;

type Database = State<Option<PathBuf>>;

pub fn routes(database: Option<PathBuf>) -> Router {
    Router::new()
        .route("/console/api/faults", get(commonest))
        .route("/console/api/faults/{id}", get(one))
        .with_state(database)
}

async fn commonest(database: Database) -> Answer<Json<Vec<Value>>> {
    let faults = ask(database, |history| {
        history.top(MOST_FAULTS)?.iter().map(|fault| with_days(history, fault)).collect()
    });
    Ok(Json(faults.await?))
}

async fn one(database: Database, Path(id): Path<String>) -> Answer<Json<Value>> {
    let found = ask(database, move |history| {
        let Some(fault) = history.faults_named(&id)?.pop() else { return Ok(None) };
        let runs = history.runs_with(&fault.id, MOST_RUNS)?;
        Ok(Some(json!({"fault": with_days(history, &fault)?, "runs": runs})))
    });
    found.await?.map(Json).ok_or_else(|| Refusal::not_found("The history has no such fault."))
}

fn with_days(history: &History, fault: &Fault) -> Result<Value, Error> {
    let mut value = json!(fault);
    value["days"] = json!(history.days_with(&fault.id)?);
    Ok(value)
}

/// It is opened each time, so that runs which have been added since are there.
async fn ask<T: Send + 'static>(
    State(path): Database,
    query: impl FnOnce(&History) -> Result<T, Error> + Send + 'static,
) -> Answer<T> {
    blocking(move || {
        let history =
            path.map_or(Ok(None), |path| History::open(&path)).map_err(Refusal::failed)?;
        let absent =
            || Refusal::not_found("There is no history. `garboard history add` makes one.");
        query(&history.ok_or_else(absent)?).map_err(Refusal::failed)
    })
    .await
}
