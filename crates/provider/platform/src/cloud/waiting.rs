//! Waits for a cloud.

use std::time::Duration;

use anyhow::{Result, bail};
use garboard_pki::random_bytes;
use garboard_sys::BackOff;
use tokio::time::Instant;

pub const POLL: Duration = Duration::from_secs(1);
const RETRY: BackOff = BackOff::millis(200, 5000);

/// The pause before a call is repeated. Calls that were throttled together must not come back together.
pub async fn back_off(failures: u32) -> Result<()> {
    let share = 0.5 + f64::from(random_bytes::<1>()?[0]) / 510.0;
    tokio::time::sleep(RETRY.after_failures(failures).mul_f64(share)).await;
    Ok(())
}

/// Looks until there is an answer. `what` completes "timed out waiting for".
pub async fn wait_for<T, Look>(what: &str, limit: Duration, look: impl Fn() -> Look) -> Result<T>
where
    Look: Future<Output = Result<Option<T>>>,
{
    let started = Instant::now();
    loop {
        match look().await? {
            Some(answer) => return Ok(answer),
            None if started.elapsed() > limit => {
                bail!("timed out after {limit:?} waiting for {what}")
            }
            None => tokio::time::sleep((started.elapsed() / 25).clamp(POLL / 2, 3 * POLL)).await,
        }
    }
}
