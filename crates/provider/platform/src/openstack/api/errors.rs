//! Each service words its errors in its own way.

use garboard_provider::{CloudError, Refusal};
use reqwest::StatusCode;
use serde_json::Value;

const LONGEST_MESSAGE: usize = 400;

pub fn of_answer(action: String, status: StatusCode, body: &str) -> CloudError {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    // Octavia and Glance give it at the top, and the others under a key of their choice.
    let inner = json
        .as_object()
        .into_iter()
        .flat_map(|it| it.values())
        .find(|it| it["message"].is_string());
    let detail = inner.unwrap_or(&json);
    let message =
        plain(detail["message"].as_str().or(detail["faultstring"].as_str()).unwrap_or(body));
    let code = detail["type"]
        .as_str()
        .or(status.canonical_reason())
        .unwrap_or(status.as_str())
        .replace(' ', "");
    let refusal = match status.as_u16() {
        401 => Refusal::Credentials,
        _ if code == "OverQuota" || is_about_quota(&message) => Refusal::Quota,
        403 => Refusal::Permission,
        413 => Refusal::Quota,
        429 | 503 => Refusal::Throttled,
        502 | 504 => Refusal::Unanswered,
        _ if matches!(&*code, "IpAddressGenerationFailure" | "ExternalIpAddressExhausted") => {
            Refusal::Capacity
        }
        _ => Refusal::Other,
    };
    let code = if refusal == Refusal::Quota { "OverQuota".into() } else { code };
    CloudError { action, code, message, refusal }
}

/// Why Nova could not build a server, which it says only afterwards.
pub fn of_fault(message: &str) -> CloudError {
    let (code, refusal) = if message.starts_with("No valid host") {
        ("NoValidHost", Refusal::Capacity)
    } else if is_about_quota(message) {
        // It counts again once it has taken the request, for others may have come at the same time.
        ("OverQuota", Refusal::Quota)
    } else {
        ("BuildFailed", Refusal::Other)
    };
    CloudError {
        action: "POST /servers in Nova".into(),
        code: code.into(),
        message: plain(message),
        refusal,
    }
}

fn is_about_quota(message: &str) -> bool {
    ["Quota exceeded", "Quota has been met"].iter().any(|it| message.contains(it))
}

/// One line with no HTML.
fn plain(text: &str) -> String {
    let parts = text
        .split('<')
        .enumerate()
        .map(|(index, part)| part.split_once('>').filter(|_| index > 0).map_or(part, |it| it.1));
    Vec::from_iter(parts.flat_map(str::split_whitespace))
        .join(" ")
        .chars()
        .take(LONGEST_MESSAGE)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_service_s_error_is_understood() {
        for (status, body, refusal, text) in [
            (
                403,
                r#"{"forbidden": {"code": 403, "message": "Quota exceeded for cores"}}"#,
                Refusal::Quota,
                "OverQuota: Quota exceeded for cores",
            ),
            (
                403,
                r#"{"faultcode": "Client", "faultstring": "Policy does not allow"}"#,
                Refusal::Permission,
                "Forbidden: Policy does not allow",
            ),
            (
                409,
                r#"{"NeutronError": {"type": "PortInUse", "message": "In use"}}"#,
                Refusal::Other,
                "PortInUse: In use",
            ),
            (
                504,
                "<html><h1>Down</h1>\nfor now</html>",
                Refusal::Unanswered,
                "GatewayTimeout: Down for now",
            ),
        ] {
            let error = of_answer("call".into(), StatusCode::from_u16(status).unwrap(), body);
            assert_eq!((error.refusal, error.to_string()), (refusal, format!("call: {text}")));
        }
    }
}
