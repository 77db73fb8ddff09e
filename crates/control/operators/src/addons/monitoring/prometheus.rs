//! Runs Prometheus, and keeps its configuration in step with the API. An object that it refuses is left out, so that one
//! project's mistake stops no other's monitoring.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use garboard_api::ports;
use garboard_cluster::{Cache, Changes, Watch};
use garboard_supervisor::Unit;
use garboard_sys::files;
use k8s_openapi::api::core::v1::{ObjectReference, Pod};
use kube::{Api, Resource, ResourceExt};
use serde_json::{Value, json};

use super::objects::{PodMonitor, PrometheusRule, ServiceMonitor, Version, version_of};
use super::project_jobs::{self, pod_targets, service_targets};
use super::stack::{NICENESS, PROMETHEUS, Stack};
use super::{platform_jobs, rules};
use crate::framework::endpoints::Services;
use crate::framework::{Warning, Warnings};

/// Projects choose its work, and it shares its host with etcd.
const MEMORY_LIMIT: u64 = 2 << 30;
const PAUSE: Duration = Duration::from_secs(1);

/// What one object adds.
#[derive(Clone, Default)]
struct Part {
    object: ObjectReference,
    /// Its targets are not in it: they come and go, and Prometheus refuses none.
    version: Version,
    jobs: Vec<Value>,
    groups: Vec<Value>,
}

impl Part {
    fn of(object: &impl Resource<DynamicType = ()>) -> Self {
        Self { object: object.object_ref(&()), version: version_of(object), ..Self::default() }
    }
}

pub struct Prometheus {
    stack: Arc<Stack>,
    built_in: Vec<Value>,
    service_monitors: Cache<ServiceMonitor>,
    pod_monitors: Cache<PodMonitor>,
    rules: Cache<PrometheusRule>,
    compiler: rules::Compiler,
    services: Services,
    pods: Cache<Pod>,
    /// By version, whether Prometheus took each part.
    verdicts: BTreeMap<Version, bool>,
    loaded: String,
    warnings: Warnings,
}

impl Prometheus {
    pub fn new(stack: Arc<Stack>) -> Result<Self> {
        let client = &stack.client;
        Ok(Self {
            built_in: rules::built_in()?,
            service_monitors: Cache::all(Api::all(client.clone())),
            pod_monitors: Cache::all(Api::all(client.clone())),
            rules: Cache::all(Api::all(client.clone())),
            compiler: rules::Compiler::default(),
            services: Services::new(client),
            pods: Cache::trimmed(Api::all(client.clone()), project_jobs::trim_pod),
            verdicts: BTreeMap::new(),
            loaded: String::new(),
            warnings: Warnings::new(client.clone(), PROMETHEUS),
            stack,
        })
    }

    pub async fn run(mut self) {
        let own = [
            self.stack.hosts.watch(),
            self.service_monitors.watch(),
            self.pod_monitors.watch(),
            self.rules.watch(),
            self.pods.watch(),
        ];
        let watches = [own.to_vec(), self.services.watches()].concat();
        let mut changes = Changes::of(&watches);
        while let Err(error) = self.start() {
            tracing::error!("Cannot start Prometheus: {error:#}");
            tokio::time::sleep(10 * PAUSE).await;
        }
        loop {
            // It fails while Prometheus starts. Why that lasts, if it does, is in the operator's message.
            if !watches.iter().all(Watch::is_filled) || self.follow().await.is_ok() {
                changes.next().await;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// With no project's objects, for it would not start with one that it refuses.
    fn start(&self) -> Result<()> {
        self.write(&[])?;
        let (config, files) = (&self.stack.server.config, &self.stack.files);
        let unit = Unit::new(PROMETHEUS, 1, config.layout.program(PROMETHEUS))
            .path_flag("config.file", files.dir.join("prometheus.json"))
            .path_flag("storage.tsdb.path", files.dir.join(PROMETHEUS))
            .flag("storage.tsdb.retention.time", "7d")
            .flag("storage.tsdb.retention.size", "1GB")
            .flag("web.listen-address", format!("127.0.0.1:{}", ports::PROMETHEUS))
            .path_flag("web.config.file", files.web_config.clone())
            .arg("--web.enable-lifecycle")
            .arg("--web.enable-admin-api")
            .env("GOMEMLIMIT", MEMORY_LIMIT / 4 * 3)
            .flag("query.max-samples", 5_000_000)
            .flag("query.max-concurrency", 4)
            .flag("query.timeout", "30s")
            .flag("rules.alert.resend-delay", "5s")
            .flag("log.level", "warn");
        self.stack
            .server
            .supervisor
            .ensure(Unit {
                grace: Duration::from_secs(5),
                memory_limit: Some(MEMORY_LIMIT),
                niceness: Some(NICENESS),
                ..unit
            })
            .map(drop)
    }

    async fn follow(&mut self) -> Result<()> {
        let (parts, mut warnings) = self.parts();
        let versions: BTreeSet<_> = parts.iter().map(|part| part.version.clone()).collect();
        self.verdicts.retain(|version, _| versions.contains(version));
        let untried: Vec<_> =
            versions.into_iter().filter(|version| !self.verdicts.contains_key(version)).collect();
        for part in
            parts.iter().filter(|part| !part.groups.is_empty() && untried.contains(&part.version))
        {
            self.stack
                .forget_predecessor(part.object.namespace.as_deref().unwrap_or_default())
                .await?;
        }
        if self.load(&parts, &untried).await? {
            self.verdicts.extend(untried.into_iter().map(|version| (version, true)));
        } else {
            for version in untried {
                let is_taken = self.load(&parts, std::slice::from_ref(&version)).await?;
                self.verdicts.insert(version, is_taken);
            }
            self.load(&parts, &[])
                .await?
                .then_some(())
                .ok_or(anyhow!("it refuses what it took before"))?;
        }
        let refused =
            parts.into_iter().filter(|part| self.verdicts.get(&part.version) == Some(&false));
        let note = "Prometheus refuses it: check its regular expressions, templates and names, and that no timeout is over its interval";
        warnings.extend(refused.map(|part| Warning {
            object: part.object,
            reason: "InvalidConfiguration",
            note: note.into(),
        }));
        self.warnings.send(warnings).await;
        Ok(())
    }

    /// Says whether Prometheus takes the parts on `trial` beside those that it has taken. If not, the files are put back.
    async fn load(&mut self, parts: &[Part], trial: &[Version]) -> Result<bool> {
        let with = |trial: &[Version]| {
            Vec::from_iter(parts.iter().filter(|it| {
                self.verdicts.get(&it.version) == Some(&true) || trial.contains(&it.version)
            }))
        };
        let (tried, known) = (with(trial), with(&[]));
        let digest = self.write(&tried)?;
        if digest == self.loaded {
            return Ok(true);
        }
        let outcome = self.stack.reload(ports::PROMETHEUS).await;
        self.loaded = if matches!(outcome, Ok(Ok(()))) {
            digest
        } else {
            self.write(&known).map(|_| String::new())?
        };
        Ok(outcome?.is_ok())
    }

    /// Returns the digest of what it wrote.
    fn write(&self, parts: &[&Part]) -> Result<String> {
        let (files, host) = (&self.stack.files, &self.stack.server.config.host);
        let mut jobs = platform_jobs::all(files, &self.stack.members(), host);
        jobs.extend(parts.iter().flat_map(|part| part.jobs.clone()));
        let groups: Vec<_> =
            self.built_in.iter().chain(parts.iter().flat_map(|part| &part.groups)).collect();
        // Each has its own host's Alertmanager, and those agree among themselves on who sends what.
        let alertmanager = json!({"scheme": "https", "tls_config": files.client_tls(), "static_configs": [{"targets": [format!("127.0.0.1:{}", ports::ALERTMANAGER)]}]});
        let config = json!({
            "global": {"scrape_interval": "60s", "scrape_timeout": "20s", "evaluation_interval": "30s"},
            "alerting": {"alertmanagers": [alertmanager]},
            "rule_files": ["rules.json"],
            "scrape_configs": jobs,
        });
        files::update(
            &files.dir.join("rules.json"),
            json!({"groups": groups}).to_string(),
            files::PRIVATE,
        )?;
        files::update(&files.dir.join("prometheus.json"), config.to_string(), files::PRIVATE)?;
        Ok(files::digest_of(&(config, groups)))
    }

    fn parts(&mut self) -> (Vec<Part>, Vec<Warning>) {
        let (services, slices, pods) = (
            by_namespace(self.services.services.list()),
            self.services.slices(),
            by_namespace(self.pods.list()),
        );
        let mut outcomes = Vec::new();
        for object in self.service_monitors.list() {
            let (namespace, monitor) = (object.namespace().unwrap_or_default(), &object.spec.0);
            let services = services.get(&namespace).map_or(&[][..], Vec::as_slice);
            let name = format!("serviceMonitor/{namespace}/{}", object.name_any());
            let jobs = project_jobs::jobs(&name, &namespace, monitor, |selector, endpoint| {
                service_targets(monitor, selector, endpoint, services, &slices)
            });
            outcomes.push((Part::of(&*object), jobs, Ok(Vec::new())));
        }
        for object in self.pod_monitors.list() {
            let (namespace, monitor) = (object.namespace().unwrap_or_default(), &object.spec.0);
            let (pods, job) = (
                pods.get(&namespace).map_or(&[][..], Vec::as_slice),
                format!("{namespace}/{}", object.name_any()),
            );
            let jobs = project_jobs::jobs(
                &format!("podMonitor/{job}"),
                &namespace,
                monitor,
                |selector, endpoint| pod_targets(monitor, selector, endpoint, pods, &job),
            );
            outcomes.push((Part::of(&*object), jobs, Ok(Vec::new())));
        }
        for (object, groups) in self.compiler.compile(self.rules.list()) {
            outcomes.push((Part::of(&*object), Ok(Vec::new()), groups.map_err(anyhow::Error::msg)));
        }
        let (mut parts, mut warnings) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            match outcome {
                (part, Ok(jobs), Ok(groups)) => parts.push(Part { jobs, groups, ..part }),
                (part, Err(error), _) | (part, _, Err(error)) => {
                    warnings.push(Warning {
                        object: part.object,
                        reason: "InvalidConfiguration",
                        note: format!("{error:#}"),
                    });
                }
            }
        }
        parts.sort_by_key(|part| (part.object.namespace.clone(), part.object.uid.clone()));
        for project in parts.chunk_by_mut(|a, b| a.object.namespace == b.object.namespace) {
            project_jobs::limit_samples(
                project.iter_mut().flat_map(|part| &mut part.jobs).collect(),
            );
        }
        (parts, warnings)
    }
}

fn by_namespace<K: Resource>(objects: Vec<Arc<K>>) -> BTreeMap<String, Vec<Arc<K>>> {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    for object in objects {
        grouped.entry(object.namespace().unwrap_or_default()).or_default().push(object);
    }
    grouped
}
