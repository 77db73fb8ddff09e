//! A live copy of some of the API's objects.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::BoxStream;
use garboard_sys::BackOff;
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::client::WATCH_SECONDS;
use crate::watch::{State, Watch};

const RETRY: BackOff = BackOff::millis(100, 2000);
/// A new role or definition takes a moment to be served, and an API server to restart.
const PATIENCE: Duration = Duration::from_secs(10);
const CATCH_UP: Duration = Duration::from_secs(2);

/// It stops watching when it is dropped.
pub struct Cache<K: Resource<DynamicType = ()> + Clone + 'static> {
    store: Store<K>,
    namespace: Option<String>,
    watch: Watch,
    task: AbortHandle,
}

impl<K> Cache<K>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    pub fn all(api: Api<K>) -> Self {
        Self::selecting(api, "")
    }

    /// `fields` is a field selector.
    pub fn selecting(api: Api<K>, fields: &str) -> Self {
        Self::start(api, fields, Interest::default())
    }

    /// Keeps only what `trim` leaves of each object, and tells of no change to the rest.
    pub fn trimmed(api: Api<K>, trim: fn(&mut K)) -> Self
    where
        K: PartialEq,
    {
        let differs = |old: &K, new: &K| {
            let mut new = new.clone();
            new.meta_mut().resource_version = old.resource_version();
            *old != new
        };
        Self::start(api, "", Interest { trim, differs })
    }

    fn start(api: Api<K>, fields: &str, interest: Interest<K>) -> Self {
        let mut config = watcher::Config::default().timeout(WATCH_SECONDS);
        config.field_selector = (!fields.is_empty()).then(|| fields.into());
        let namespace = api.namespace().map(String::from);
        let subject = match &namespace {
            Some(namespace) => format!("{} in {namespace}", K::plural(&())),
            None => K::plural(&()).into(),
        };
        let (store, writer) = reflector::store();
        let (state, receiver) = watch::channel(State::default());
        let follower =
            Follower { subject: subject.clone(), writer, state, interest, patience: PATIENCE };
        let task = tokio::spawn(follower.follow(watcher::watcher(api, config).boxed()));
        Self {
            store,
            namespace,
            watch: Watch { subject, state: receiver },
            task: task.abort_handle(),
        }
    }

    /// Until then, an empty cache does not mean that there are no objects. If that is never,
    /// [`Self::watch`] says why.
    pub async fn filled(&self) {
        let _ = self.watch.state.clone().wait_for(|state| state.is_filled).await;
    }

    pub fn is_filled(&self) -> bool {
        self.watch.is_filled()
    }

    pub fn watch(&self) -> Watch {
        self.watch.clone()
    }

    /// In order of name.
    pub fn list(&self) -> Vec<Arc<K>> {
        let mut objects = self.store.state();
        objects.sort_unstable_by(|a, b| a.meta().name.cmp(&b.meta().name));
        objects
    }

    /// In the cache's namespace, if it has one.
    pub fn get(&self, name: &str) -> Option<Arc<K>> {
        let mut reference = ObjectRef::new(name);
        reference.namespace.clone_from(&self.namespace);
        self.store.get(&reference)
    }

    pub fn get_in(&self, namespace: &str, name: &str) -> Option<Arc<K>> {
        self.store.get(&ObjectRef::new(name).within(namespace))
    }

    /// Lets the next look see a write, so that no step is decided on a cache that lacks the last one.
    pub async fn catch_up_with(&self, written: &K) {
        let version = |object: &K| object.resource_version()?.parse::<u64>().ok();
        let (reference, mut state) = (ObjectRef::from_obj(written), self.watch.state.clone());
        let has_it =
            |_: &State| self.store.get(&reference).and_then(|it| version(&it)) >= version(written);
        let _ = tokio::time::timeout(CATCH_UP, state.wait_for(has_it)).await;
    }
}

impl<K: Resource<DynamicType = ()> + Clone + 'static> Drop for Cache<K> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Which parts of an object, and which changes to it, matter.
struct Interest<K> {
    trim: fn(&mut K),
    differs: fn(&K, &K) -> bool,
}

impl<K> Default for Interest<K> {
    fn default() -> Self {
        Self { trim: |_| {}, differs: |_, _| true }
    }
}

/// The task that keeps a cache up to date.
struct Follower<K: Resource<DynamicType = ()> + Clone + 'static> {
    subject: String,
    writer: Writer<K>,
    state: watch::Sender<State>,
    interest: Interest<K>,
    /// How long errors must go on to be told.
    patience: Duration,
}

impl<K: Resource<DynamicType = ()> + Clone + 'static> Follower<K> {
    async fn follow(mut self, mut events: BoxStream<'static, watcher::Result<Event<K>>>) {
        let mut failing_since = None;
        loop {
            match tokio::time::timeout(self.patience + RETRY.most, events.next()).await {
                Ok(None) => return,
                Ok(Some(Ok(event))) => {
                    if !matches!(event, Event::Init | Event::InitApply(_)) {
                        failing_since = None;
                    }
                    self.apply(event);
                }
                Ok(Some(Err(error))) => {
                    let lasted = failing_since.get_or_insert_with(Instant::now).elapsed();
                    self.set_failure((lasted >= self.patience).then(|| describe(&error)));
                    tokio::time::sleep(RETRY.after(lasted)).await;
                }
                // A watch that resumes sends nothing, so silence is the only sign of that.
                Err(_) if self.state.borrow().is_filled => {
                    failing_since = None;
                    self.set_failure(None);
                }
                Err(_) => {}
            }
        }
    }

    fn apply(&mut self, event: Event<K>) {
        let event = event.modify(|object| {
            object.meta_mut().managed_fields = None;
            (self.interest.trim)(object);
        });
        let is_news = match &event {
            Event::Apply(new) => (self.writer.as_reader().get(&ObjectRef::from_obj(new)))
                .is_none_or(|old| (self.interest.differs)(&old, new)),
            Event::Delete(_) | Event::InitDone => true,
            Event::Init | Event::InitApply(_) => return self.writer.apply_watcher_event(&event),
        };
        self.writer.apply_watcher_event(&event);
        let well = State { is_filled: true, failure: None };
        self.state
            .send_if_modified(|state| std::mem::replace(state, well.clone()) != well || is_news);
    }

    fn set_failure(&self, failure: Option<String>) {
        if self.state.borrow().failure == failure {
            return;
        }
        if let Some(why) = &failure {
            tracing::warn!("Cannot watch {}: {why}", self.subject);
        }
        self.state.send_modify(|state| state.failure = failure);
    }
}

fn describe(error: &watcher::Error) -> String {
    use watcher::Error::*;
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => {
            crate::describe(error)
        }
        WatchError(status) => status.message.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use futures::channel::mpsc;
    use k8s_openapi::api::core::v1::Node;
    use kube::core::Status;

    use super::*;

    #[tokio::test]
    async fn a_refusal_is_told_until_the_watch_resumes() {
        let (state, mut seen) = watch::channel(State::default());
        let follower = Follower::<Node> {
            subject: "nodes".into(),
            writer: Writer::default(),
            state,
            interest: Interest::default(),
            patience: Duration::ZERO,
        };
        let (events, stream) = mpsc::unbounded();
        tokio::spawn(follower.follow(stream.boxed()));
        let refusal = || {
            let status = Status::failure("nodes is forbidden", "Forbidden").boxed();
            Err(watcher::Error::WatchFailed(kube::Error::Api(status)))
        };
        let mut reaches = async |is_filled, failure: Option<&str>| {
            let expected = State { is_filled, failure: failure.map(String::from) };
            let reached = seen.wait_for(|state| *state == expected);
            tokio::time::timeout(Duration::from_secs(60), reached).await.is_ok()
        };

        events.unbounded_send(refusal()).unwrap();
        assert!(reaches(false, Some("nodes is forbidden")).await);
        events.unbounded_send(Ok(Event::InitDone)).unwrap();
        assert!(reaches(true, None).await);
        events.unbounded_send(refusal()).unwrap();
        assert!(reaches(true, Some("nodes is forbidden")).await);
        assert!(reaches(true, None).await);
    }
}
