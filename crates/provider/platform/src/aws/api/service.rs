//! The services that are called, and where each is.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Ec2,
    Elb,
    Iam,
    Quotas,
    Route53,
    S3,
    Sts,
}

impl Service {
    /// As in a signature, a policy and `serviceEndpoints`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ec2 => "ec2",
            Self::Elb => "elasticloadbalancing",
            Self::Iam => "iam",
            Self::Quotas => "servicequotas",
            Self::Route53 => "route53",
            Self::S3 => "s3",
            Self::Sts => "sts",
        }
    }

    pub fn endpoint_variable(self) -> String {
        let id = match self {
            Self::Elb => "elastic_load_balancing_v2",
            Self::Quotas => "service_quotas",
            Self::Route53 => "route_53",
            other => other.name(),
        };
        format!("AWS_ENDPOINT_URL_{}", id.to_uppercase())
    }

    fn is_global(self) -> bool {
        matches!(self, Self::Iam | Self::Route53)
    }

    pub fn signing_region(self, region: &str) -> &str {
        if self.is_global() { "us-east-1" } else { region }
    }

    pub fn public_endpoint(self, region: &str) -> String {
        match self.is_global() {
            true => format!("https://{}.amazonaws.com", self.name()),
            false => format!("https://{}.{region}.amazonaws.com", self.name()),
        }
    }

    /// The form of a call to a service that speaks the query protocol. Nulls and empty lists are left out.
    pub fn form(self, action: &str, parameters: &Value) -> Vec<(String, String)> {
        let version = match self {
            Self::Elb => "2015-12-01",
            Self::Iam => "2010-05-08",
            Self::Sts => "2011-06-15",
            _ => "2016-11-15",
        };
        let mut form = vec![("Action".into(), action.into()), ("Version".into(), version.into())];
        for (name, value) in parameters.as_object().into_iter().flatten() {
            self.flatten(name.clone(), value, &mut form);
        }
        form
    }

    fn flatten(self, name: String, value: &Value, form: &mut Vec<(String, String)>) {
        match value {
            Value::Null => {}
            Value::String(text) => form.push((name, text.clone())),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, it)| self.flatten(format!("{name}.{key}"), it, form))
            }
            Value::Array(items) => {
                let infix = if self == Self::Ec2 { "" } else { ".member" };
                items
                    .iter()
                    .zip(1..)
                    .for_each(|(it, n)| self.flatten(format!("{name}{infix}.{n}"), it, form))
            }
            other => form.push((name, other.to_string())),
        }
    }
}
