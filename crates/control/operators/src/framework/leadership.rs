//! A Lease that lets one control-plane host run the operators.
//!
//! It records the generation of its holder's configuration. A host with an older one never leads,
//! since it would undo the change that it missed.

use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::PostParams;
use kube::{Api, Client, ResourceExt};
use tokio::time::Instant;

const NAME: &str = "garboard-operators";
const GENERATION: &str = "garboard.io/generation";
/// A rival takes over after seeing no renewal for this long.
const LEASE: Duration = Duration::from_secs(60);
/// The leader gives up sooner, so that two never lead at once, but outlasts a failover of etcd.
const RENEW_DEADLINE: Duration = Duration::from_secs(50);
/// A lone host has no rival, and starting afresh would only add to the load that delayed it.
const LONE_RENEW_DEADLINE: Duration = Duration::from_secs(120);
/// Each try, by the leader or a rival, is a round among etcd's members.
const INTERVAL: Duration = Duration::from_secs(5);
/// After a failure, and until a candidate knows that another host leads.
const RETRY: Duration = Duration::from_secs(1);

pub struct Leadership {
    leases: Api<Lease>,
    host: String,
    generation: u64,
    renew_deadline: Duration,
}

impl Leadership {
    pub fn new(client: Client, host: &str, generation: u64, has_rivals: bool) -> Self {
        Self {
            leases: Api::namespaced(client, "kube-system"),
            host: host.into(),
            generation,
            renew_deadline: if has_rivals { RENEW_DEADLINE } else { LONE_RENEW_DEADLINE },
        }
    }

    /// Calls `standing_by` whenever it sees another host renew the lease.
    pub async fn acquire(&self, standing_by: impl Fn()) {
        // Timed by this host's clock alone, since the holder's may differ.
        let mut seen: Option<(Option<String>, Instant)> = None;
        let (mut has_warned, mut pause) = (false, RETRY);
        loop {
            if let Ok(Ok(lease)) =
                tokio::time::timeout(RENEW_DEADLINE, self.leases.get_opt(NAME)).await
            {
                let version =
                    lease.as_ref().and_then(|lease| lease.metadata.resource_version.clone());
                if seen.as_ref().is_none_or(|(last, _)| *last != version) {
                    if seen.is_some() {
                        standing_by();
                        pause = INTERVAL;
                    }
                    seen = Some((version, Instant::now()));
                }
                let expired = seen.as_ref().is_some_and(|(_, since)| since.elapsed() > LEASE);
                let is_free = expired || lease.as_ref().is_none_or(|lease| self.holds(lease));
                if lease.as_ref().is_some_and(|lease| generation_of(lease) > self.generation) {
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!(
                            "This host missed a change, and does not lead until it has it"
                        );
                    }
                } else if is_free && self.write(lease).await.is_ok() {
                    return;
                }
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// Returns when the lead is lost, with the reason.
    pub async fn keep(&self) -> anyhow::Error {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let renew = async {
                loop {
                    match self.leases.get_opt(NAME).await {
                        Ok(Some(lease)) if !self.holds(&lease) => return false,
                        Ok(lease) if self.write(lease.clone()).await.is_ok() => return true,
                        _ => tokio::time::sleep(RETRY).await,
                    }
                }
            };
            match tokio::time::timeout(self.renew_deadline, renew).await {
                Ok(true) => {}
                Ok(false) => return anyhow!("another host took over the operators"),
                Err(_) => {
                    return anyhow!(
                        "leader election lost: the API did not answer for {:?}",
                        self.renew_deadline
                    );
                }
            }
        }
    }

    fn holds(&self, lease: &Lease) -> bool {
        lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_ref()) == Some(&self.host)
    }

    /// Fails if the lease has changed since `present` was read.
    async fn write(&self, present: Option<Lease>) -> Result<Lease> {
        let exists = present.is_some();
        let mut lease = present.unwrap_or_default();
        lease.metadata.name = Some(NAME.into());
        lease.annotations_mut().insert(GENERATION.into(), self.generation.to_string());
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.host.clone()),
            lease_duration_seconds: LEASE.as_secs().try_into().ok(),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..LeaseSpec::default()
        });
        let parameters = PostParams::default();
        Ok(match exists {
            true => self.leases.replace(NAME, &parameters, &lease).await?,
            false => self.leases.create(&parameters, &lease).await?,
        })
    }
}

fn generation_of(lease: &Lease) -> u64 {
    lease.annotations().get(GENERATION).and_then(|text| text.parse().ok()).unwrap_or(0)
}
