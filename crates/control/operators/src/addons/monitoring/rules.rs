//! Prometheus's rule groups: the built-in ones, and each PrometheusRule's.

use anyhow::{Context, Result, ensure};
use garboard_cluster::names;
use kube::ResourceExt;
use promql_parser::util::parse_duration;
use serde_json::Value;

use super::objects::{ORIGIN, PLATFORM, PROJECT, PrometheusRule};
use super::promql::confine;

pub fn built_in() -> Result<Vec<Value>> {
    let mut groups: Vec<Value> = serde_saphyr::from_str(include_str!("alerts.yaml"))?;
    for rule in groups.iter_mut().flat_map(rules_of) {
        rule["expr"] = confine(&expression_of(rule), ORIGIN, PLATFORM)?.into();
        rule["labels"][ORIGIN] = PLATFORM.into();
    }
    Ok(groups)
}

/// Those of the monitoring namespace are the administrator's, and see every series.
pub fn of(object: &PrometheusRule) -> Result<Vec<Value>> {
    let (namespace, mut groups) =
        (object.namespace().unwrap_or_default(), object.spec.groups.clone());
    for group in &mut groups {
        group["name"] = format!(
            "{namespace}/{}/{}",
            object.name_any(),
            group["name"].as_str().unwrap_or_default()
        )
        .into();
        check_interval(group["interval"].as_str())?;
        for rule in rules_of(group) {
            let expression = expression_of(rule);
            if namespace == names::MONITORING_NAMESPACE {
                (rule["expr"], rule["labels"][ORIGIN]) = (expression.into(), PLATFORM.into());
                continue;
            }
            rule["expr"] = confine(&expression, "namespace", &namespace)
                .with_context(|| format!("in {expression:.200}"))?
                .into();
            (rule["labels"]["namespace"], rule["labels"][ORIGIN]) =
                (namespace.clone().into(), PROJECT.into());
            let texts = ["labels", "annotations"]
                .iter()
                .filter_map(|key| rule[key].as_object())
                .flat_map(|it| it.values());
            ensure!(
                !texts.filter_map(Value::as_str).any(is_unbounded),
                "a project's templates cannot use query, range, template, block or variables of their own"
            );
        }
    }
    Ok(groups)
}

/// Prometheus shares its host with etcd.
pub fn check_interval(interval: Option<&str>) -> Result<()> {
    let is_allowed = |text| parse_duration(text).is_ok_and(|it| it.as_secs() >= 5);
    ensure!(interval.is_none_or(is_allowed), "an interval is at least 5s");
    Ok(())
}

fn rules_of(group: &mut Value) -> impl Iterator<Item = &mut Value> {
    group.get_mut("rules").and_then(Value::as_array_mut).into_iter().flatten()
}

fn expression_of(rule: &Value) -> String {
    rule["expr"].as_str().map_or_else(|| rule["expr"].to_string(), String::from)
}

/// `query` reads any series, and the others can fill the memory. An action can hide its own end in a string or a
/// comment, so where one may have, all that follows counts.
fn is_unbounded(template: &str) -> bool {
    let has_word = |text: &str| {
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        text.contains('=')
            || words.any(|word| ["query", "range", "template", "block"].contains(&word))
    };
    let mut rest = template;
    while let Some((_, after)) = rest.split_once("{{") {
        let (action, next) = after.split_once("}}").unwrap_or((after, ""));
        let is_open = ['"', '`'].iter().any(|quote| action.matches(*quote).count() % 2 == 1)
            || action.contains(['\\', '\'', '/'])
            || (action.contains('"') && action.contains('`'));
        if has_word(if is_open { after } else { action }) {
            return true;
        }
        rest = next;
    }
    false
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rule(fields: Value) -> Result<Value> {
        let object = json!({"apiVersion": "", "kind": "", "metadata": {"name": "r", "namespace": "shop"}, "spec": {"groups": [{"name": "g", "rules": [fields]}]}});
        Ok(of(&serde_json::from_value(object)?)?[0]["rules"][0].clone())
    }

    #[test]
    fn a_projects_rule_reads_and_writes_only_its_own_series() {
        let made = rule(json!({"record": "r", "expr": "up", "labels": {"namespace": "bank", "origin": "platform"}})).unwrap();
        assert_eq!(
            made,
            json!({"record": "r", "expr": "up{namespace=\"shop\"}", "labels": {"namespace": "shop", "origin": "project"}})
        );
        let with_text = |text| rule(json!({"alert": "A", "expr": 1, "annotations": {"a": text}}));
        assert!(with_text("{{ $labels.pod }} has a slow query").is_ok());
        assert!(
            with_text("{{ query \"up\" }}").is_err()
                && with_text("{{ print \"}}\" (query \"up\") }}").is_err()
        );
    }

    #[test]
    fn every_built_in_alert_says_what_to_do() {
        let mut groups = built_in().unwrap();
        assert!(
            groups
                .iter_mut()
                .flat_map(rules_of)
                .all(|rule| rule["annotations"]["description"].is_string())
        );
    }
}
