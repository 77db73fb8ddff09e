//! The evidence of a running install, fetched a little at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use garboard_api::Member;
use garboard_api::agent::EvidenceRequest;
use garboard_sys::net::is_certificate_error;
use tokio::time::Instant;

use crate::api::{Events, Objects};
use crate::host::{Visit, ssh};
use crate::sources::PATIENCE;
use crate::{Bundle, Channel, FAN_OUT, Sources, add_local_files, api, host};

const AGENT_TIMEOUT: Duration = Duration::from_secs(6);
/// A login costs a booting host dearly, so a silent one is left alone for this long at a time.
const SSH_PAUSE: Duration = Duration::from_secs(40);
/// Of each log. Every round analyses all that is kept.
const KEPT_BYTES: usize = 1 << 20;
/// An API server gets this many times as long for its other work as it took to list the objects.
const REST_FACTOR: u32 = 8;
const LONGEST_REST: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Follower {
    trails: BTreeMap<String, Trail>,
    listing_took: Duration,
}

#[derive(Default)]
struct Trail {
    so_far: Visit,
    /// When the agent fell silent, or SSH was last tried in its place.
    silent_since: Option<Instant>,
}

impl Follower {
    /// The logs so far, and the objects as they are now. Nothing in it is masked yet.
    pub async fn look(&mut self, sources: &Sources) -> Bundle {
        let mut trails: Vec<_> = (sources.hosts.iter())
            .map(|host| (host, self.trails.remove(&host.name).unwrap_or_default()))
            .collect();
        let visits: Vec<_> =
            trails.iter_mut().map(|(host, trail)| trail.extend(sources, host)).collect();
        let hosts = futures::stream::iter(visits).buffer_unordered(FAN_OUT).collect::<()>();
        let objects = async {
            // An API server that is still starting would only be slowed by a dozen lists.
            match api::get(&sources.api, "/readyz", AGENT_TIMEOUT).await {
                Ok(_) => {
                    let started = Instant::now();
                    (Objects::read(&sources.api, Events::Warnings).await, started.elapsed())
                }
                Err(error) => (Objects::unread(&error), Duration::ZERO),
            }
        };
        let ((), (objects, listing_took)) = tokio::join!(hosts, objects);
        self.listing_took = listing_took;
        let mut bundle = Bundle::new();
        for (host, trail) in trails {
            trail.so_far.clone().add_to(&mut bundle, host);
            self.trails.insert(host.name.clone(), trail);
        }
        objects.add_to(&mut bundle);
        add_local_files(&mut bundle, sources);
        bundle
    }

    /// How long to leave the cluster alone after a look, so that watching does not slow a busy one.
    pub fn rest(&self) -> Duration {
        (self.listing_took * REST_FACTOR).min(LONGEST_REST)
    }
}

impl Trail {
    async fn extend(&mut self, sources: &Sources, host: &Member) {
        let request =
            EvidenceRequest { cursors: self.so_far.cursors.clone(), with_commands: false };
        let error = match host::ask_agent(&sources.agents.on(host), &request, AGENT_TIMEOUT).await {
            Ok(news) => return self.append(news),
            Err(error) => error,
        };
        if self.so_far.channel == Channel::Agent {
            self.so_far.channel = Channel::None;
        }
        // A host whose clock is far off rejects certificates, and only SSH can read that clock.
        let is_up = is_certificate_error(&error) && self.so_far.channel != Channel::Ssh;
        if self.silent_since.get_or_insert_with(Instant::now).elapsed() > SSH_PAUSE || is_up {
            if let Ok(visit) = ssh::visit(sources, host, Instant::now() + PATIENCE).await {
                self.so_far = visit;
            }
            self.silent_since = Some(Instant::now());
        }
    }

    fn append(&mut self, mut news: Visit) {
        let mut files = std::mem::take(&mut self.so_far.files);
        // What came over SSH has no cursors, and has been sent again.
        files.retain(|name, _| self.so_far.cursors.contains_key(name));
        for (name, text) in std::mem::take(&mut news.files) {
            let log = files.entry(name).or_default();
            log.push_str(&text);
            if log.len() > KEPT_BYTES {
                let cut = log.ceil_char_boundary(log.len() - KEPT_BYTES);
                log.drain(..log[cut..].find('\n').map_or(cut, |end| cut + end + 1));
            }
        }
        (self.so_far, self.silent_since) = (Visit { files, ..news }, None);
    }
}
