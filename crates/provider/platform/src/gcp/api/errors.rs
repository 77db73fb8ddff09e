//! What GCP's errors mean for the caller. An answer writes a reason as `alreadyExists`, and an operation as `RESOURCE_ALREADY_EXISTS`.

use anyhow::Result;
use garboard_provider::{CloudError, Refusal, unless};
use serde_json::Value;

pub const ABSENT: &[&str] = &["notFound"];
pub const EXISTS: &[&str] = &["alreadyExists", "conflict"];
/// What was read has been changed since.
pub const OUTDATED: &[&str] = &["conditionNotMet", "aborted"];

pub fn of_answer(action: &str, status: u16, body: &str) -> CloudError {
    let error = &serde_json::from_str::<Value>(body).unwrap_or_default()["error"];
    let code = error["errors"][0]["reason"].as_str().or(error["status"].as_str());
    let message =
        error["message"].as_str().map_or_else(|| body.chars().take(200).collect(), String::from);
    error_of(action, status, code.map_or(status.to_string(), String::from), message)
}

/// Nothing if the operation has not failed.
pub fn of_operation(action: &str, operation: &Value) -> Option<CloudError> {
    let error = operation["error"]["errors"].get(0)?;
    let [code, message] =
        ["code", "message"].map(|key| error[key].as_str().unwrap_or_default().to_owned());
    let status = operation["httpErrorStatusCode"].as_u64().and_then(|it| it.try_into().ok());
    Some(error_of(action, status.unwrap_or(400), code, message))
}

fn error_of(action: &str, status: u16, code: String, message: String) -> CloudError {
    let refusal = match status {
        _ if is(&code, &["rateLimitExceeded", "rateExceeded"]) => Refusal::Throttled,
        _ if is(&code, &["poolExhausted", "poolExhaustedWithDetails", "spaceExhausted"]) => {
            Refusal::Capacity
        }
        _ if is(&code, &["quotaExceeded", "limitExceeded"]) => Refusal::Quota,
        // IAM answers so when a project has all the service accounts that it may have.
        429 if message.contains("Maximum number") => Refusal::Quota,
        429 => Refusal::Throttled,
        401 => Refusal::Credentials,
        403 => Refusal::Permission,
        408 | 500.. => Refusal::Unanswered,
        _ => Refusal::Other,
    };
    let permission = permission_in(&message).filter(|_| refusal == Refusal::Permission);
    CloudError { action: permission.unwrap_or(action).into(), code, message, refusal }
}

/// Each service words the sentence around it in its own way.
fn permission_in(message: &str) -> Option<&str> {
    let is_permission = |word: &&str| matches!(word.split('.').collect::<Vec<_>>()[..], ["compute" | "dns" | "iam" | "resourcemanager" | "storage", kind, _] if kind != "googleapis");
    message.split([' ', '\'', '"']).find(is_permission)
}

fn is(code: &str, reasons: &[&str]) -> bool {
    let code = code.replace('_', "").to_lowercase();
    reasons.iter().any(|reason| code.ends_with(&reason.to_lowercase()))
}

/// The same call, made from the start, may work in a while.
pub fn is_passing(error: &CloudError) -> bool {
    let message = error.message.to_lowercase();
    let is_new_account = message.contains("service account")
        && ["does not exist", "unknown", "not found"].iter().any(|it| message.contains(it));
    is_new_account
        || error.refusal == Refusal::Throttled
        || is(&error.code, &["resourceNotReady", "externalResourceNotFound"])
        || is(&error.code, OUTDATED)
}

pub trait Tolerate<T> {
    /// Nothing if GCP gave one of these reasons.
    fn tolerate(self, reasons: &[&str]) -> Result<Option<T>>;
}

impl<T> Tolerate<T> for Result<T> {
    fn tolerate(self, reasons: &[&str]) -> Result<Option<T>> {
        unless(self, |error| is(&error.code, reasons))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn answer(status: u16, reason: &str, message: &str) -> CloudError {
        of_answer(
            "a.b.c",
            status,
            &json!({"error": {"message": message, "errors": [{"reason": reason}]}}).to_string(),
        )
    }

    #[test]
    fn a_403_is_not_always_a_lack_of_permission() {
        assert_eq!(answer(403, "rateLimitExceeded", "").refusal, Refusal::Throttled);
        assert_eq!(answer(403, "quotaExceeded", "").refusal, Refusal::Quota);
        assert_eq!(answer(403, "forbidden", "Forbidden").action, "a.b.c");
        assert_eq!(of_answer("a.b.c", 502, "Bad Gateway").refusal, Refusal::Unanswered);
    }

    #[test]
    fn the_missing_permission_is_taken_from_each_services_sentence() {
        for (message, permission) in [
            (
                "Required 'compute.networks.create' permission for 'projects/p'",
                "compute.networks.create",
            ),
            (
                "Permission 'iam.serviceAccounts.create' denied on resource",
                "iam.serviceAccounts.create",
            ),
            (
                "a@p.iam.gserviceaccount.com does not have storage.buckets.create access",
                "storage.buckets.create",
            ),
            ("compute.googleapis.com is disabled", "a.b.c"),
        ] {
            assert_eq!(answer(403, "forbidden", message).action, permission);
        }
    }

    #[test]
    fn an_operation_fails_of_a_lack_of_capacity_with_a_servers_status() {
        let failed = json!({"httpErrorStatusCode": 503, "error": {"errors": [{"code": "ZONE_RESOURCE_POOL_EXHAUSTED"}]}});
        assert_eq!(of_operation("a", &failed).unwrap().refusal, Refusal::Capacity);
        assert!(of_operation("a", &json!({"status": "DONE"})).is_none());
    }
}
