//! Clouds delete slowly and list late, and a cluster makes things until its control plane is gone. So a destroy goes round
//! until it has twice found nothing.

use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use garboard_provider::{Refusal, refusal_of};
use tokio::time::Instant;

use crate::Progress;

const PATIENCE: Duration = Duration::from_secs(20 * 60);
const PAUSE: Duration = Duration::from_secs(2);

/// How one attempt to delete everything went.
#[derive(Default)]
pub struct Round {
    pub found: usize,
    /// The first thing that could not be deleted yet.
    obstacle: Option<Error>,
}

impl Round {
    /// Fails only where another round cannot help.
    pub fn note<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(error) if refusal_of(&error) == Some(Refusal::Other) => {
                self.obstacle.get_or_insert(error);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

pub async fn until_gone<Attempt>(
    progress: Progress<'_>,
    attempt: impl Fn() -> Attempt,
) -> Result<()>
where
    Attempt: Future<Output = Result<Round>>,
{
    let (started, mut empty_rounds) = (Instant::now(), 0);
    loop {
        let Round { found, obstacle } = attempt().await?;
        empty_rounds = if found == 0 && obstacle.is_none() { empty_rounds + 1 } else { 0 };
        if empty_rounds == 2 {
            return Ok(());
        } else if started.elapsed() > PATIENCE {
            return Err(obstacle
                .unwrap_or_else(|| anyhow!("the cloud still lists {found} of its resources")));
        }
        match obstacle {
            Some(obstacle) => {
                progress(format!("Waiting to delete what is still in use: {obstacle:#}"))
            }
            None if found > 0 => progress("Deleting the cluster's resources".into()),
            None => {}
        }
        tokio::time::sleep(PAUSE).await;
    }
}
