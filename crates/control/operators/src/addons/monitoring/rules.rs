//! Prometheus's rule groups: the built-in ones, and each PrometheusRule's.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use garboard_cluster::names;
use kube::ResourceExt;
use promql_parser::util::parse_duration;
use serde_json::Value;

use super::objects::{ORIGIN, PLATFORM, PROJECT, PrometheusRule, Version, version_of};
use super::promql::confine;

const MOST_RULES_OF_PROJECT: usize = 500;
const MOST_SERIES_OF_RULE: usize = 1000;

pub fn built_in() -> Result<Vec<Value>> {
    let mut groups: Vec<Value> = serde_saphyr::from_str(include_str!("alerts.yaml"))?;
    for rule in groups.iter_mut().flat_map(rules_of) {
        rule["expr"] = confine(&expression_of(rule), ORIGIN, PLATFORM)?.into();
        rule["labels"][ORIGIN] = PLATFORM.into();
    }
    Ok(groups)
}

/// Each object's groups. Parsing is slow, so it is done once for each version of an object.
#[derive(Default)]
pub struct Compiler(BTreeMap<Version, Groups>);

type Groups = Result<Vec<Value>, String>;

impl Compiler {
    /// Where a project has too many rules, its newest objects are refused.
    pub fn compile(
        &mut self,
        mut objects: Vec<Arc<PrometheusRule>>,
    ) -> Vec<(Arc<PrometheusRule>, Groups)> {
        objects.sort_by_key(|object| (object.creation_timestamp(), object.name_any()));
        let (mut earlier, mut counts) = (std::mem::take(&mut self.0), BTreeMap::<_, usize>::new());
        let compile = |object: Arc<PrometheusRule>| {
            let namespace = object.namespace().unwrap_or_default();
            let is_limited = namespace != names::MONITORING_NAMESPACE;
            let own: usize = object
                .spec
                .groups
                .iter()
                .filter_map(|it| it["rules"].as_array())
                .map(Vec::len)
                .sum();
            let count = counts.entry(namespace).or_default();
            if is_limited && *count + own > MOST_RULES_OF_PROJECT {
                return (
                    object,
                    Err(format!("a project has at most {MOST_RULES_OF_PROJECT} rules")),
                );
            }
            *count += own;
            let version = version_of(&*object);
            let groups = earlier
                .remove(&version)
                .unwrap_or_else(|| of(&object).map_err(|error| format!("{error:#}")));
            self.0.insert(version, groups.clone());
            (object, groups)
        };
        objects.into_iter().map(compile).collect()
    }
}

/// Those of the monitoring namespace are the administrator's, and see every series.
fn of(object: &PrometheusRule) -> Result<Vec<Value>> {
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
        if namespace != names::MONITORING_NAMESPACE {
            group["limit"] = MOST_SERIES_OF_RULE.into();
        }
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
    fn a_project_with_too_many_rules_loses_only_its_own_newest() {
        let object = |(namespace, name): (&str, &str)| {
            let rules = vec![json!({"record": "r", "expr": "up"}); 300];
            let object = json!({"apiVersion": "", "kind": "", "metadata": {"name": name, "uid": name, "namespace": namespace}, "spec": {"groups": [{"name": "g", "rules": rules}]}});
            Arc::new(serde_json::from_value(object).unwrap())
        };
        let compiled = Compiler::default()
            .compile([("shop", "a"), ("shop", "b"), ("bank", "c")].map(object).into());
        assert_eq!(
            Vec::from_iter(compiled.iter().map(|(_, groups)| groups.is_ok())),
            [true, false, true]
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
