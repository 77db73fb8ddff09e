//! Lists the objects.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use garboard_evidence::MISSING_FROM_API;
use serde_json::Value;

use super::stripping::strip;
use crate::sources::PATIENCE;

/// Each list's name in a bundle, and its path in the API.
const LISTS: [(&str, &str); 15] = [
    ("clusteroperators", "/apis/config.openshift.io/v1/clusteroperators"),
    ("clusterversion", "/apis/config.openshift.io/v1/clusterversions"),
    ("csr", "/apis/certificates.k8s.io/v1/certificatesigningrequests"),
    ("daemonsets", "/apis/apps/v1/daemonsets"),
    ("deployments", "/apis/apps/v1/deployments"),
    ("events", "/api/v1/events"),
    ("machineconfigpools", "/apis/machineconfiguration.openshift.io/v1/machineconfigpools"),
    ("machines", "/apis/machine.openshift.io/v1beta1/machines"),
    (MUTATING, "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"),
    ("namespaces", "/api/v1/namespaces"),
    ("nodes", "/api/v1/nodes"),
    ("persistentvolumeclaims", "/api/v1/persistentvolumeclaims"),
    ("pods", "/api/v1/pods"),
    ("services", "/api/v1/services"),
    (VALIDATING, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"),
];
pub const MUTATING: &str = "mutatingwebhookconfigurations";
pub const VALIDATING: &str = "validatingwebhookconfigurations";
const PAGE: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub enum Events {
    All,
    Warnings,
}

#[derive(Default)]
pub struct Objects {
    pub(super) lists: BTreeMap<&'static str, Vec<Value>>,
    pub missing: Vec<String>,
}

impl Objects {
    pub async fn read(client: &kube::Client, events: Events) -> Self {
        let read = async |(name, path): (&'static str, &'static str)| {
            let only_warnings = name == "events" && events == Events::Warnings;
            let filter = if only_warnings { "&fieldSelector=type%3DWarning" } else { "" };
            (name, list(client, &format!("{path}?limit={PAGE}{filter}")).await)
        };
        let (mut objects, mut failures) = (Self::default(), BTreeMap::<_, Vec<_>>::new());
        let lists = futures::future::join_all(LISTS.map(read));
        let (lists, readiness) = tokio::join!(lists, get(client, "/readyz", PATIENCE));
        for (name, outcome) in lists {
            match outcome {
                Ok(Some(items)) => drop(objects.lists.insert(name, items)),
                Ok(None) => {}
                Err(error) => failures.entry(format!("{error:#}")).or_default().push(name),
            }
        }
        for (error, names) in failures {
            let what = if names.len() == LISTS.len() { "objects".into() } else { names.join(", ") };
            objects.missing.push(format!("{MISSING_FROM_API}{what}: {error}"));
        }
        // A server whose etcd has lost its quorum may still list what it has cached.
        if readiness.is_err() && !objects.is_empty() {
            objects.missing.push(format!("{MISSING_FROM_API}readiness: /readyz fails"));
        }
        objects
    }

    pub fn unread(why: &anyhow::Error) -> Self {
        Self { missing: vec![format!("{MISSING_FROM_API}objects: {why:#}")], ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.lists.is_empty()
    }

    pub fn get(&self, list: &str) -> &[Value] {
        self.lists.get(list).map_or(&[], Vec::as_slice)
    }
}

/// Nothing if the cluster has no such kind.
async fn list(client: &kube::Client, query: &str) -> Result<Option<Vec<Value>>> {
    let (mut items, mut next) = (Vec::new(), String::new());
    loop {
        let Some(text) = get(client, &format!("{query}&continue={next}"), PATIENCE).await? else {
            return Ok(None);
        };
        let mut page: Value = serde_json::from_str(&text).context("the answer is not JSON")?;
        let kind = page["kind"].as_str().unwrap_or_default().trim_end_matches("List").to_owned();
        let version = page["apiVersion"].clone();
        let found = page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take);
        for mut item in found.into_iter().flatten().filter(Value::is_object) {
            strip(&mut item);
            (item["kind"], item["apiVersion"]) = (kind.as_str().into(), version.clone());
            items.push(item);
        }
        next = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
        if next.is_empty() {
            return Ok(Some(items));
        }
    }
}

pub async fn get(client: &kube::Client, path: &str, limit: Duration) -> Result<Option<String>> {
    let request = http::Request::get(path).body(Vec::new())?;
    match tokio::time::timeout(limit, client.request_text(request)).await {
        Ok(Ok(text)) => Ok(Some(text)),
        Ok(Err(kube::Error::Api(status))) if status.code == 404 => Ok(None),
        Ok(Err(error)) => Err(anyhow!(garboard_cluster::describe(&error))),
        Err(_) => Err(anyhow!("no answer in {limit:?}")),
    }
}
