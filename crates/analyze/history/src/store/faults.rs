//! Faults: how often each was seen, where, and the bugs that track it.

use garboard_diagnose::{Diagnosis, Precedent, Stamp, printable};
use rusqlite::{OptionalExtension, Params, Result, Row, params};
use serde::Serialize;

use super::columns::{count, masked, run_time, sql_limit};
use super::filter::{CHOSEN, DATED};
use super::similar::fault_of;
use super::{History, StoredRun};
use crate::error;
use crate::error::Error;
use crate::fingerprint::Fingerprint;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fault {
    pub id: String,
    /// The rule and the summary of the first run that had it.
    pub rule: String,
    pub summary: String,
    pub count: u64,
    pub first_seen: Stamp,
    pub last_seen: Stamp,
    pub latest_run: String,
    /// The most hit come first.
    pub versions: Vec<Tally>,
    pub platforms: Vec<Tally>,
    pub links: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Tally {
    pub name: String,
    pub count: u64,
}

impl History {
    /// The most frequent faults.
    pub fn top(&self, limit: usize) -> error::Result<Vec<Fault>> {
        let limit = sql_limit(limit);
        if self.filter.is_empty() {
            let ids = "SELECT id FROM faults WHERE runs > 0 ORDER BY runs DESC, id DESC LIMIT ?";
            return self.faults(ids, [limit]);
        }
        let ids = format!(
            "SELECT fault FROM runs WHERE fault IS NOT NULL AND {CHOSEN}
             GROUP BY fault ORDER BY count(*) DESC, fault DESC LIMIT :limit"
        );
        self.faults(&ids, &*self.filter.parameters(&[(":limit", &limit)]))
    }

    /// The faults that have this id, are of runs with this name, or were found by this rule.
    pub fn faults_named(&self, name: &str) -> error::Result<Vec<Fault>> {
        self.faults(
            "SELECT id FROM faults WHERE runs > 0
             AND (name = ?1 OR rule = ?1 OR id IN (SELECT fault FROM runs WHERE name = ?1)) LIMIT 10",
            [name],
        )
    }

    /// The latest runs of the fault with this id.
    pub fn runs_with(&self, fault: &str, limit: usize) -> error::Result<Vec<StoredRun>> {
        let query = format!(
            "SELECT {} FROM runs JOIN faults ON faults.id = fault WHERE faults.name = :fault AND {CHOSEN}
             ORDER BY time DESC LIMIT :limit",
            StoredRun::COLUMNS
        );
        let limit = sql_limit(limit);
        let parameters = self.filter.parameters(&[(":fault", &fault), (":limit", &limit)]);
        self.read(|database| {
            database.prepare(&query)?.query_map(&*parameters, StoredRun::read)?.collect()
        })
    }

    /// How many dated runs the fault with this id had on each day, in UTC.
    pub fn days_with(&self, fault: &str) -> error::Result<Vec<Tally>> {
        let query = format!(
            "SELECT date(time, 'unixepoch'), count(*) FROM runs JOIN faults ON faults.id = fault
             WHERE faults.name = :fault AND {DATED} AND {CHOSEN} GROUP BY 1 ORDER BY 1"
        );
        let parameters = self.filter.parameters(&[(":fault", &fault)]);
        self.read(|database| database.prepare(&query)?.query_map(&*parameters, tally)?.collect())
    }

    /// The stored runs with this run's fault, if there are any.
    pub fn precedent(&self, diagnosis: &Diagnosis) -> error::Result<Option<Precedent>> {
        let Some((own, _)) = Fingerprint::of(diagnosis) else { return Ok(None) };
        let fault = self.read(|database| match fault_of(database, &own)? {
            // A fault is left empty when its runs are added again and diagnosed differently.
            Some(id) => self.load(id).optional(),
            None => Ok(None),
        })?;
        Ok(fault.map(|fault| Precedent {
            fault: fault.id,
            count: fault.count,
            first_seen: fault.first_seen,
            links: fault.links,
        }))
    }

    /// Attaches a bug's address to the fault with this id.
    pub fn link(&mut self, fault: &str, url: &str) -> error::Result<()> {
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or_default();
        if rest.is_empty() || printable(rest).contains(char::is_whitespace) {
            return Err(Error::BadLink(url.to_owned()));
        }
        const ADD: &str = "INSERT OR IGNORE INTO links SELECT id, ?2 FROM faults WHERE name = ?1";
        self.write(|database| database.execute(ADD, [fault, url]).map(drop))
    }

    /// Says whether there was such a link.
    pub fn unlink(&mut self, fault: &str, url: &str) -> error::Result<bool> {
        const REMOVE: &str =
            "DELETE FROM links WHERE fault = (SELECT id FROM faults WHERE name = ?) AND url = ?";
        self.write(|database| Ok(database.execute(REMOVE, [fault, url])? > 0))
    }

    fn faults(&self, ids: &str, parameters: impl Params) -> error::Result<Vec<Fault>> {
        self.read(|database| {
            let mut statement = database.prepare(ids)?;
            let ids = statement.query_map(parameters, |row| row.get(0))?;
            ids.map(|id| self.load(id?)).collect()
        })
    }

    fn load(&self, id: i64) -> Result<Fault> {
        let mut links = self.connection.prepare_cached("SELECT url FROM links WHERE fault = ?")?;
        let links = links.query_map([id], |row| row.get(0))?.collect::<Result<_>>()?;
        let ((first_seen, _), (last_seen, latest_run)) =
            (self.outermost_run(id, "ASC")?, self.outermost_run(id, "DESC")?);
        let (versions, platforms) = (self.tallies(id, "version")?, self.tallies(id, "platform")?);
        let query = format!(
            "SELECT name, rule, summary,
                iif(:all, runs, (SELECT count(*) FROM runs WHERE fault = :fault AND {CHOSEN}))
             FROM faults WHERE id = :fault"
        );
        let all = self.filter.is_empty();
        let mut fault = self.connection.prepare_cached(&query)?;
        fault.query_row(&*self.filter.parameters(&[(":fault", &id), (":all", &all)]), |row| {
            Ok(Fault {
                id: row.get(0)?,
                rule: row.get(1)?,
                summary: masked(&row.get::<_, String>(2)?),
                count: count(row, 3)?,
                first_seen,
                last_seen,
                latest_run,
                versions,
                platforms,
                links,
            })
        })
    }

    /// The time and name of the fault's first run in this order. One with no date counts only if all are so.
    fn outermost_run(&self, id: i64, order: &str) -> Result<(Stamp, String)> {
        let among = |condition: &str| {
            let query = format!(
                "SELECT time, start, name FROM runs WHERE fault = :fault AND {condition} AND {CHOSEN}
                 ORDER BY time {order} LIMIT 1"
            );
            let read = |row: &Row| Ok((run_time(row, 0, 1)?.0, row.get(2)?));
            let mut statement = self.connection.prepare_cached(&query)?;
            statement.query_row(&*self.filter.parameters(&[(":fault", &id)]), read)
        };
        among(DATED).optional()?.map_or_else(|| among("true"), Ok)
    }

    /// `column` is also the name of the trait under which the counts of all runs are kept.
    fn tallies(&self, id: i64, column: &str) -> Result<Vec<Tally>> {
        if self.filter.is_empty() {
            let mut kept = self.connection.prepare_cached(
                "SELECT name, runs FROM tallies WHERE fault = ? AND trait = ? AND runs > 0 ORDER BY runs DESC, name",
            )?;
            return kept.query_map(params![id, column], tally)?.collect();
        }
        let mut counted = self.connection.prepare_cached(&format!(
            "SELECT {column}, count(*) FROM runs WHERE fault = :fault AND {column} IS NOT NULL AND {CHOSEN}
             GROUP BY 1 ORDER BY 2 DESC, 1"
        ))?;
        counted.query_map(&*self.filter.parameters(&[(":fault", &id)]), tally)?.collect()
    }
}

fn tally(row: &Row) -> Result<Tally> {
    Ok(Tally { name: row.get(0)?, count: count(row, 1)? })
}
