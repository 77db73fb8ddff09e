//! What AWS's errors mean for the caller.

use anyhow::Result;
use garboard_provider::{CloudError, Refusal, unless};
use serde_json::Value;

use super::Xml;

pub fn of_answer(action: String, status: u16, body: &str) -> CloudError {
    let (code, message) = match (Xml::parse(body), serde_json::from_str::<Value>(body)) {
        (Ok(xml), _) => {
            let error = xml.at("Errors/Error").or(xml.at("Error")).unwrap_or(&xml);
            // Route 53 refuses a change in a form of its own.
            let listed = xml.items("Messages").first().map(|it| (&*xml.name, &*it.value));
            let (code, message) = listed.unwrap_or((error.text("Code"), error.text("Message")));
            (code.to_owned(), message.to_owned())
        }
        (_, Ok(json)) => {
            let text = |key: &str| json[key].as_str().unwrap_or_default();
            let code = text("__type").rsplit('#').next().unwrap_or_default();
            (code.into(), [text("message"), text("Message")].concat())
        }
        _ => (String::new(), body.chars().take(200).collect()),
    };
    let code = if code.is_empty() { status.to_string() } else { code };
    CloudError { refusal: refusal(&code, status), action, code, message }
}

fn refusal(code: &str, status: u16) -> Refusal {
    match code.trim_end_matches("Exception") {
        "RequestLimitExceeded"
        | "Throttling"
        | "TooManyRequests"
        | "SlowDown"
        | "PriorRequestNotComplete"
        | "RequestThrottled"
        | "429" => Refusal::Throttled,
        "InsufficientInstanceCapacity"
        | "InsufficientVolumeCapacity"
        | "InsufficientCapacity"
        | "InsufficientFreeAddressesInSubnet"
        | "SpotMaxPriceTooLow"
        | "Unsupported" => Refusal::Capacity,
        "UnauthorizedOperation" | "AccessDenied" | "OptInRequired" => Refusal::Permission,
        "AuthFailure"
        | "InvalidClientTokenId"
        | "InvalidAccessKeyId"
        | "SignatureDoesNotMatch"
        | "UnrecognizedClient"
        | "ExpiredToken"
        | "RequestExpired" => Refusal::Credentials,
        "MaxSpotInstanceCountExceeded" => Refusal::Quota,
        other if other.ends_with("LimitExceeded") || other.starts_with("TooMany") => Refusal::Quota,
        "RequestTimeout" | "OperationAborted" | "ConcurrentModification" => Refusal::Throttled,
        _ if status >= 500 => Refusal::Unanswered,
        _ => Refusal::Other,
    }
}

pub fn is_absent(error: &CloudError) -> bool {
    error.code.contains("NotFound") || error.code.starts_with("NoSuch")
}

/// The call names something so new that this part of AWS has not heard of it.
pub fn is_lag(error: &CloudError) -> bool {
    is_absent(error)
        || matches!(&*error.code, "InvalidSubnet" | "InvalidSecurityGroup" | "InvalidVPCId")
        || (error.code == "InvalidParameterValue" && error.message.contains("iamInstanceProfile"))
}

pub trait Tolerate<T> {
    /// Nothing if AWS answered with one of these codes.
    fn tolerate(self, codes: &[&str]) -> Result<Option<T>>;

    /// Nothing if AWS has no such thing.
    fn unless_absent(self) -> Result<Option<T>>;
}

impl<T> Tolerate<T> for Result<T> {
    fn tolerate(self, codes: &[&str]) -> Result<Option<T>> {
        unless(self, |error| codes.contains(&error.code.as_str()))
    }

    fn unless_absent(self) -> Result<Option<T>> {
        unless(self, is_absent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_services_form_of_an_error_is_read() {
        let cases = [
            (
                503,
                "<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>",
                Refusal::Throttled,
            ),
            (
                500,
                "<Response><Errors><Error><Code>InsufficientInstanceCapacity</Code></Error></Errors></Response>",
                Refusal::Capacity,
            ),
            (
                400,
                "<ErrorResponse><Error><Code>TooManyLoadBalancers</Code></Error></ErrorResponse>",
                Refusal::Quota,
            ),
            (403, "<Error><Code>AccessDenied</Code></Error>", Refusal::Permission),
            (
                400,
                r#"{"__type": "a#TooManyRequestsException", "Message": "slow"}"#,
                Refusal::Throttled,
            ),
            (502, "Bad Gateway", Refusal::Unanswered),
        ];
        for (status, body, expected) in cases {
            let error = of_answer("a:B".into(), status, body);
            assert_eq!(error.refusal, expected, "{body}");
        }
    }
}
