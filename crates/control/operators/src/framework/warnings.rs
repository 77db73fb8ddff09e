//! Events that tell an object's owner why it has no effect.

use std::collections::BTreeMap;
use std::time::Duration;

use garboard_cluster::promptly;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder};
use kube::{Client, Resource};
use tokio::time::Instant;

/// The API drops an event after an hour.
const REMINDER: Duration = Duration::from_secs(30 * 60);
const MOST_AT_ONCE: usize = 50;
const LONGEST_NOTE: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub object: ObjectReference,
    pub reason: &'static str,
    pub note: String,
}

impl Warning {
    pub fn new(
        object: &impl Resource<DynamicType = ()>,
        reason: &'static str,
        note: impl Into<String>,
    ) -> Self {
        Self { object: object.object_ref(&()), reason, note: note.into() }
    }
}

pub struct Warnings {
    client: Client,
    reporter: &'static str,
    sent: BTreeMap<(Option<String>, String), Instant>,
}

impl Warnings {
    pub fn new(client: Client, reporter: &'static str) -> Self {
        Self { client, reporter, sent: BTreeMap::new() }
    }

    /// Takes all that hold now, and sends those that are new.
    pub async fn send(&mut self, warnings: impl IntoIterator<Item = Warning>) {
        let (mut earlier, mut allowance) = (std::mem::take(&mut self.sent), MOST_AT_ONCE);
        for Warning { object, reason, note } in warnings {
            let note = note[..note.floor_char_boundary(LONGEST_NOTE)].to_owned();
            let key = (object.uid.clone(), note.clone());
            let last = earlier.remove(&key).filter(|at| at.elapsed() < REMINDER);
            if self.sent.contains_key(&key) || last.is_some() {
                self.sent.extend(last.map(|at| (key, at)));
                continue;
            }
            // The rest wait for the next look, so that a flood of them stalls no operator.
            if allowance == 0 {
                continue;
            }
            allowance -= 1;
            let event = Event {
                type_: EventType::Warning,
                reason: reason.into(),
                note: Some(note),
                action: "Reconcile".into(),
                secondary: None,
            };
            // A recorder that has seen the reason before would count it again, and drop the new note.
            let recorder = Recorder::new(self.client.clone(), self.reporter.into());
            if promptly(recorder.publish(&event, &object)).await.is_ok() {
                self.sent.insert(key, Instant::now());
            }
        }
    }
}
