//! A cloud's errors, in its own words and as facts for the analyser.

use anyhow::Result;
use garboard_api::Fact;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{action}: {code}: {message}")]
pub struct CloudError {
    /// As in a policy, such as `ec2:RunInstances`. For a late record, its name.
    pub action: String,
    pub code: String,
    pub message: String,
    pub refusal: Refusal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Capacity,
    Credentials,
    Permission,
    Quota,
    LateRecord,
    Throttled,
    /// The call may or may not have taken effect.
    Unanswered,
    Other,
}

/// Nothing unless a [`CloudError`] is among the error's causes.
pub fn fact_of(error: &anyhow::Error) -> Option<Fact> {
    let CloudError { action, code, refusal, .. } = error.downcast_ref::<CloudError>()?.clone();
    Some(match refusal {
        Refusal::Capacity => Fact::CloudLacksCapacity { code },
        Refusal::Credentials => Fact::CloudCredentialsRefused { code },
        Refusal::Permission => Fact::CloudPermissionDenied { action },
        Refusal::Quota => Fact::CloudQuotaReached { action, code },
        Refusal::LateRecord => Fact::CloudRecordLate { name: action },
        Refusal::Throttled | Refusal::Unanswered | Refusal::Other => {
            Fact::CloudCallFailed { action, code }
        }
    })
}

/// Nothing if the cloud answered with an error that `is_fine`.
pub fn unless<T>(outcome: Result<T>, is_fine: impl Fn(&CloudError) -> bool) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.downcast_ref().is_some_and(is_fine) => Ok(None),
        other => other.map(Some),
    }
}

pub fn refusal_of(error: &anyhow::Error) -> Option<Refusal> {
    error.downcast_ref::<CloudError>().map(|error| error.refusal)
}
