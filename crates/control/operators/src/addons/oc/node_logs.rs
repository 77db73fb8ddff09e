//! `oc adm node-logs NODE -u UNIT`. OpenShift's kubelet answers it from the journal. Upstream's serves only files, and
//! Garboard's programs log to files, so this fetches those with the caller's own token.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::routing::get;
use garboard_api::ports;
use http::{HeaderMap, StatusCode};
use regex::{Regex, RegexBuilder};
use url::Url;

use crate::serving::access::bearer_token;
use crate::serving::{Answer, Failure, Server, http as upstream};

const UNITS: &str = "kubelet, containerd, kube-proxy, agent or another file of /var/log/garboard";

pub fn routes(server: Arc<Server>) -> Router {
    Router::new().route("/api/v1/nodes/{node}/proxy/logs/journal", get(journal)).with_state(server)
}

#[derive(Default)]
struct Selection {
    units: Vec<String>,
    pattern: Option<Regex>,
    tail: Option<usize>,
}

impl Selection {
    fn parse(query: &[(String, String)]) -> Answer<Self> {
        let mut selection = Self::default();
        let ignores_case =
            query.iter().any(|(name, value)| name == "case-sensitive" && value == "false");
        for (name, value) in query {
            match name.as_str() {
                "unit" => selection.units.push(value.trim_end_matches(".service").into()),
                "tail" => selection.tail = Some(value.parse().map_err(Failure::bad_request)?),
                "grep" => {
                    let pattern = RegexBuilder::new(value).case_insensitive(ignores_case).build();
                    selection.pattern = Some(pattern.map_err(Failure::bad_request)?);
                }
                // `oc` sends each option under two names.
                "query" | "pattern" | "tailLines" | "case-sensitive" | "timeout" => {}
                other => {
                    return Err(Failure::bad_request(format!(
                        "--{other} is not supported: there are --unit, --grep and --tail"
                    )));
                }
            }
        }
        if selection.units.is_empty() {
            return Err(Failure::bad_request(format!("name a unit with -u: {UNITS}")));
        }
        Ok(selection)
    }

    /// Each line starts with its time.
    fn apply(&self, logs: &str) -> String {
        let mut lines: Vec<_> = logs
            .lines()
            .filter(|line| self.pattern.as_ref().is_none_or(|it| it.is_match(line)))
            .collect();
        if self.units.len() > 1 {
            lines.sort_by_key(|line| line.trim_start_matches("time=\""));
        }
        let skipped = lines.len().saturating_sub(self.tail.unwrap_or(usize::MAX));
        lines[skipped..].iter().flat_map(|line| [line, "\n"]).collect()
    }
}

async fn journal(
    State(server): State<Arc<Server>>,
    Path(node): Path<String>,
    Query(query): Query<Vec<(String, String)>>,
    headers: HeaderMap,
) -> Answer<String> {
    let token = bearer_token(&headers).ok_or_else(Failure::unauthorized)?;
    let selection = Selection::parse(&query)?;
    let mut logs = String::new();
    for unit in &selection.units {
        let mut url = Url::parse(&upstream::local_url(ports::API, "api/v1/nodes"))?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.extend([&node, "proxy", "logs", "garboard", &format!("{unit}.log")]);
        }
        let answer = server.anonymous.get(url).bearer_auth(token).send().await?;
        match answer.status() {
            StatusCode::OK => logs += &answer.text().await?,
            StatusCode::NOT_FOUND => {
                let advice = format!(
                    "{node} has no log of {unit}: name {UNITS}. For the system's units, run `garboard ssh {node} journalctl`"
                );
                return Err(Failure::bad_request(advice));
            }
            code => {
                return Err(Failure::new(code, format!("cannot read the logs of {node}: {code}")));
            }
        }
    }
    Ok(selection.apply(&logs))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(query: &str) -> Answer<Selection> {
        Selection::parse(&Vec::from_iter(
            url::form_urlencoded::parse(query.as_bytes()).into_owned(),
        ))
    }

    #[test]
    fn the_tail_is_of_the_lines_that_match() {
        let selection = parse("unit=a&unit=b&grep=X&case-sensitive=false&tail=2").unwrap();
        assert_eq!(selection.apply("1 x\n4 x\n5 y\n2 x\n"), "2 x\n4 x\n");
        assert!(parse("unit=a&since=-1h").err().unwrap().message.starts_with("--since is not"));
    }
}
