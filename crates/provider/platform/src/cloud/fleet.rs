//! Where a cloud's instances are, and where the next one goes.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use garboard_provider::{INTERRUPTIBLE, Instance};
use tokio::time::Instant;

const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
/// The operator may look several times a second, and clouds throttle.
const LISTING_LIFETIME: Duration = Duration::from_secs(3);

/// An [`Instance`]'s.
pub fn labels(
    region: &str,
    zone: &str,
    instance_type: &str,
    is_spot: bool,
) -> BTreeMap<String, String> {
    let labels = [
        (ZONE_LABEL, zone),
        ("topology.kubernetes.io/region", region),
        ("node.kubernetes.io/instance-type", instance_type),
    ];
    let spot = is_spot.then_some((INTERRUPTIBLE, ""));
    labels.into_iter().chain(spot).map(|(key, value)| (key.into(), value.into())).collect()
}

/// The cloud's last list of instances.
#[derive(Default)]
pub struct Listing {
    last: tokio::sync::Mutex<Option<(Instant, Vec<Instance>)>>,
    pub spread: Spread,
}

impl Listing {
    /// `fresh` is awaited only if the last list is too old.
    pub async fn get(
        &self,
        fresh: impl Future<Output = Result<Vec<Instance>>>,
    ) -> Result<Vec<Instance>> {
        let mut last = self.last.lock().await;
        if let Some((_, instances)) =
            last.as_ref().filter(|(time, _)| time.elapsed() < LISTING_LIFETIME)
        {
            return Ok(instances.clone());
        }
        let instances = fresh.await?;
        self.spread.know(&instances);
        Ok(last.insert((Instant::now(), instances)).1.clone())
    }

    pub async fn forget(&self) {
        *self.last.lock().await = None;
    }
}

/// Which zone each host is in or is being launched in, so that launches side by side still spread.
#[derive(Default)]
pub struct Spread(Mutex<BTreeMap<String, String>>);

impl Spread {
    pub fn know(&self, instances: &[Instance]) {
        let placed =
            instances.iter().map(|it| (it.member.name.clone(), it.labels[ZONE_LABEL].clone()));
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = placed.collect();
    }

    /// Those with the fewest hosts of the pool first.
    pub fn zones_for(&self, host: &str, zones: &[String]) -> Vec<String> {
        let mut placed = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let pool = |name: &str| name.rsplit_once('-').map(|(pool, _)| pool.to_owned());
        let mut zones = zones.to_vec();
        zones.sort_by_key(|zone| {
            placed.iter().filter(|(name, it)| *it == zone && pool(name) == pool(host)).count()
        });
        placed.extend(zones.first().map(|zone| (host.into(), zone.clone())));
        zones
    }
}
