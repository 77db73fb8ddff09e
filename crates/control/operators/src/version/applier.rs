//! Applies the payload, stage by stage, and keeps the release's objects as it has them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Instant;

use anyhow::Result;
use futures::StreamExt;
use garboard_api::{Fact, ManifestFile, ManifestOrigin};
use garboard_cluster::{ClusterVersion, describe, names};
use garboard_sys::BackOff;
use kube::api::{ApiResource, DeleteParams, DynamicObject, Patch, PatchParams};
use kube::core::GroupVersionKind;
use kube::discovery::{self, Scope};
use kube::{Api, Client};
use tokio::sync::{mpsc, watch};

use super::drift::Suspect;
use super::ledger::Ledger;
use super::payload::{Item, Reference, Stage};
use super::{drift, masking, payload};

const CONCURRENCY: usize = 8;
const RETRY: BackOff = BackOff::millis(100, 5000);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    /// The operators' own roles and resource definitions have had their first try.
    pub roles_applied: bool,
    /// Every object that can be tried has been, at least once.
    pub first_pass_done: bool,
    pub applied: usize,
    pub total: usize,
    pub obstacles: Vec<Obstacle>,
    /// The first of those that is a rejection.
    pub rejected: Option<Fact>,
    /// The kinds of the objects that have never been applied.
    pub unapplied_kinds: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    /// The API will refuse the same object every time.
    pub is_rejection: bool,
    pub message: String,
}

pub struct Applier {
    client: Client,
    items: Vec<Item>,
    /// The items that are still to be applied, by index.
    pending: BTreeSet<usize>,
    obstacles: BTreeMap<usize, Obstacle>,
    ever_applied: BTreeSet<usize>,
    resources: HashMap<GroupVersionKind, (ApiResource, Scope)>,
    ledger: Option<Ledger>,
}

impl Applier {
    pub fn new(client: Client, manifests: &[ManifestFile]) -> Self {
        let items = payload::items(manifests);
        Self {
            pending: (0..items.len()).collect(),
            obstacles: BTreeMap::new(),
            ever_applied: BTreeSet::new(),
            resources: HashMap::new(),
            ledger: None,
            client,
            items,
        }
    }

    pub async fn run(mut self, progress: watch::Sender<Progress>) {
        let (report_drift, mut suspects) = mpsc::unbounded_channel();
        let mut watched = HashSet::new();
        let mut stuck_since = Instant::now();
        loop {
            let failure = self.pass(&progress).await.err();
            self.report(&progress, failure.as_ref());
            for item in self.items.iter().filter(|item| item.origin == ManifestOrigin::Release) {
                if let Some((resource, _)) = self.resources.get(&item.reference.gvk())
                    && watched.insert(item.reference.gvk())
                {
                    tokio::spawn(drift::watch(
                        self.client.clone(),
                        resource.clone(),
                        report_drift.clone(),
                    ));
                }
            }
            let mut batch = Vec::new();
            if self.pending.is_empty() && failure.is_none() {
                suspects.recv_many(&mut batch, usize::MAX).await;
                stuck_since = Instant::now();
            }
            // Also bounds the rate of a fight with another writer.
            tokio::time::sleep(RETRY.after(stuck_since.elapsed())).await;
            batch.extend(std::iter::from_fn(|| suspects.try_recv().ok()));
            batch.iter().for_each(|suspect| self.suspect(suspect));
        }
    }

    async fn pass(&mut self, progress: &watch::Sender<Progress>) -> Result<()> {
        let is_release = |item: &Item| item.origin == ManifestOrigin::Release;
        self.apply_where(|item| is_release(item) && item.stage == Stage::Definitions, CONCURRENCY)
            .await;
        self.apply_where(|item| item.stage == Stage::ReleaseSettings, CONCURRENCY).await;
        progress.send_if_modified(|progress| !std::mem::replace(&mut progress.roles_applied, true));

        if self.ledger.is_none() {
            self.ledger = Some(self.open_ledger().await?);
        }
        self.apply_where(|item| !is_release(item), 1).await;
        if let Some(ledger) = &mut self.ledger {
            ledger.save().await?;
        }
        if self.workloads_may_start() {
            self.apply_where(|item| item.stage == Stage::ReleaseWorkloads, CONCURRENCY).await;
        }
        Ok(())
    }

    /// A user's object holds the workloads back if it is rejected, or if its definition is
    /// about to be served. One that waits for anything else may be waiting for those workloads.
    /// Once they run, nothing holds back their repair.
    fn workloads_may_start(&self) -> bool {
        let holds_back = |(index, obstacle): (&usize, &Obstacle)| {
            let item = &self.items[*index];
            item.origin == ManifestOrigin::User
                && (obstacle.is_rejection
                    || !self.resources.contains_key(&item.reference.gvk())
                        && self.defines_kind_of(&item.reference))
        };
        !self.obstacles.iter().any(holds_back)
            || self
                .ever_applied
                .iter()
                .any(|index| self.items[*index].stage == Stage::ReleaseWorkloads)
    }

    /// Skips what is applied already. Until the install has completed, an object whose file is
    /// gone is deleted, since removing a file is how a user takes back a mistake.
    async fn open_ledger(&mut self) -> Result<Ledger> {
        let mut ledger = Ledger::load(&self.client).await?;
        let version =
            Api::<ClusterVersion>::all(self.client.clone()).get_opt(names::CLUSTER_VERSION).await;
        let installing = match version {
            Ok(version) => version.is_none_or(|version| !version.status().has_completed()),
            Err(error) => return Err(error.into()),
        };
        for reference in ledger.entries.clone().into_keys() {
            if self.items.iter().all(|item| item.reference != reference) {
                if installing {
                    self.delete(&reference).await?;
                }
                ledger.entries.remove(&reference);
            }
        }
        for (index, item) in
            self.items.iter().enumerate().filter(|(_, item)| item.origin == ManifestOrigin::User)
        {
            if *ledger.entries.entry(item.reference.clone()).or_default() == Some(item.digest()) {
                self.pending.remove(&index);
                self.ever_applied.insert(index);
            }
        }
        ledger.save().await?;
        Ok(ledger)
    }

    async fn delete(&mut self, reference: &Reference) -> Result<()> {
        let Ok(api) = self.api_for(reference).await else { return Ok(()) };
        match api.delete(&reference.name, &DeleteParams::background()).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => {}
            Err(error) => anyhow::bail!("cannot delete {reference}: {}", describe(&error)),
            Ok(_) => tracing::info!("Deleted {reference}, which is no longer in the manifests"),
        }
        Ok(())
    }

    async fn apply_where(&mut self, wanted: impl Fn(&Item) -> bool, concurrency: usize) {
        let chosen: Vec<_> =
            self.pending.iter().copied().filter(|index| wanted(&self.items[*index])).collect();
        let mut jobs = Vec::new();
        for index in chosen {
            let item = self.items[index].clone();
            let api = self.api_for(&item.reference).await;
            jobs.push(async move { (index, async { apply(&api?, &item).await }.await) });
        }
        let outcomes: Vec<_> = futures::stream::iter(jobs).buffered(concurrency).collect().await;
        for (index, outcome) in outcomes {
            self.record(index, outcome);
        }
    }

    fn record(&mut self, index: usize, outcome: Result<(), Obstacle>) {
        let item = &self.items[index];
        let Err(Obstacle { is_rejection, message }) = outcome else {
            self.pending.remove(&index);
            self.obstacles.remove(&index);
            self.ever_applied.insert(index);
            if let Some(ledger) =
                self.ledger.as_mut().filter(|_| item.origin == ManifestOrigin::User)
            {
                tracing::info!("Applied {} from {}", item.reference, item.file);
                ledger.entries.insert(item.reference.clone(), Some(item.digest()));
            }
            return;
        };
        let verb = if is_rejection { "The API rejected" } else { "Waiting to apply" };
        let message = format!("{verb} {} from {}: {message}", item.reference, item.file);
        let obstacle = Obstacle { is_rejection, message };
        let is_new = self.obstacles.insert(index, obstacle.clone()).as_ref() != Some(&obstacle);
        if is_new && (is_rejection || !self.defines_kind_of(&item.reference)) {
            match is_rejection {
                true => tracing::error!("{}", obstacle.message),
                false => tracing::info!("{}", obstacle.message),
            }
        }
    }

    /// A definition that was just applied is served within moments.
    fn defines_kind_of(&self, reference: &Reference) -> bool {
        self.items.iter().any(|item| item.defines(reference))
    }

    async fn api_for(&mut self, reference: &Reference) -> Result<Api<DynamicObject>, Obstacle> {
        let gvk = reference.gvk();
        if !self.resources.contains_key(&gvk) {
            let (resource, capabilities) =
                discovery::pinned_kind(&self.client, &gvk).await.map_err(|error| {
                    let is_unknown = match &error {
                        kube::Error::Api(status) => status.is_not_found(),
                        error => matches!(error, kube::Error::Discovery(_)),
                    };
                    let (kind, version) = (&gvk.kind, &reference.api_version);
                    let is_rejection = is_unknown && is_built_in(&gvk.group);
                    let message = match is_unknown {
                        true if !is_rejection && self.defines_kind_of(reference) => {
                            "the API does not serve its kind yet".into()
                        }
                        true => format!("no matches for kind \"{kind}\" in version \"{version}\""),
                        false => describe(&error),
                    };
                    Obstacle { is_rejection, message }
                })?;
            self.resources.insert(gvk.clone(), (resource, capabilities.scope));
        }
        let (resource, scope) = &self.resources[&gvk];
        Ok(match scope {
            Scope::Cluster => Api::all_with(self.client.clone(), resource),
            Scope::Namespaced => Api::namespaced_with(
                self.client.clone(),
                reference.namespace.as_deref().unwrap_or("default"),
                resource,
            ),
        })
    }

    fn suspect(&mut self, suspect: &Suspect) {
        let is_meant = |item: &Item| match suspect {
            Suspect::Object(reference) => item.reference == *reference,
            Suspect::Kind(kind) => item.reference.kind == *kind,
        };
        let release = self
            .items
            .iter()
            .enumerate()
            .filter(|(_, item)| item.origin == ManifestOrigin::Release);
        self.pending.extend(release.filter(|(_, item)| is_meant(item)).map(|(index, _)| index));
    }

    fn report(&self, progress: &watch::Sender<Progress>, failure: Option<&anyhow::Error>) {
        let failure =
            failure.map(|error| Obstacle { is_rejection: false, message: format!("{error:#}") });
        let rejected = self
            .obstacles
            .iter()
            .find(|(_, obstacle)| obstacle.is_rejection)
            .map(|(index, _)| &self.items[*index]);
        let now = Progress {
            rejected: rejected.map(|item| Fact::ManifestRejected {
                object: item.reference.to_string(),
                file: item.file.clone(),
            }),
            roles_applied: true,
            first_pass_done: true,
            applied: self.ever_applied.len(),
            total: self.items.len(),
            obstacles: self.obstacles.values().cloned().chain(failure).collect(),
            unapplied_kinds: (self.pending.difference(&self.ever_applied))
                .map(|index| self.items[*index].reference.kind.clone())
                .collect(),
        };
        progress.send_if_modified(|progress| std::mem::replace(progress, now.clone()) != now);
    }
}

async fn apply(api: &Api<DynamicObject>, item: &Item) -> Result<(), Obstacle> {
    let parameters = PatchParams::apply("cluster-version-operator").force().validation_strict();
    let applied = api.patch(&item.reference.name, &parameters, &Patch::Apply(&item.object)).await;
    applied.map(drop).map_err(|error| Obstacle {
        is_rejection: matches!(&error, kube::Error::Api(status) if is_rejection(status.code, &status.message)),
        message: masking::masked(&describe(&error), &item.object),
    })
}

/// No definition can add a kind to a group whose name has no dot.
fn is_built_in(group: &str) -> bool {
    !group.contains('.')
}

fn is_rejection(code: u16, message: &str) -> bool {
    match code {
        400 | 405 | 413 | 415 | 422 => true,
        // Others, such as a service account that is yet to be made, pass.
        403 => ["denied the request", "denied request", "violates PodSecurity"]
            .iter()
            .any(|words| message.contains(words)),
        // Server-side apply reports a field that is not in the schema as an internal error.
        500 => message.contains("failed to create typed patch object"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_rejection;

    #[test]
    fn only_what_cannot_heal_is_a_rejection() {
        assert!(is_rejection(422, "spec.selector: Required value"));
        assert!(is_rejection(
            500,
            "failed to create typed patch object: .spec.replica: field not declared in schema"
        ));
        assert!(!is_rejection(
            500,
            "Internal error occurred: failed calling webhook \"a.test\": connection refused"
        ));
        assert!(!is_rejection(
            403,
            "pods \"a\" is forbidden: serviceaccount \"default\" not found"
        ));
        assert!(!is_rejection(404, "namespaces \"a\" not found"));
    }
}
