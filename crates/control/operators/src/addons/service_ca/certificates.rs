//! The certificate that a Service asks for.

use std::time::Duration;

use anyhow::{Result, ensure};
use garboard_pki::{Authority, KeyPair, Subject};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Secret, Service};
use kube::{Resource, ResourceExt};

use crate::framework::secrets;

const ANNOTATIONS: [&str; 2] = [
    "service.beta.openshift.io/serving-cert-secret-name",
    "service.alpha.openshift.io/serving-cert-secret-name",
];
const ORIGIN: &str = "service.beta.openshift.io/originating-service-name";

pub struct Wanted<'a> {
    service: &'a Service,
    pub namespace: String,
    pub secret: &'a str,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Keep,
    Issue,
}

impl<'a> Wanted<'a> {
    pub fn by(service: &'a Service) -> Option<Self> {
        let secret = ANNOTATIONS.iter().find_map(|key| service.annotations().get(*key))?;
        service.metadata.deletion_timestamp.is_none().then(|| Self {
            service,
            namespace: service.namespace().unwrap_or_default(),
            secret,
        })
    }

    /// Fails if the Secret is someone else's.
    pub fn step(
        &self,
        present: Option<&Secret>,
        authority: &KeyPair,
        now: Timestamp,
    ) -> Result<Step> {
        let Some(present) = present else { return Ok(Step::Issue) };
        ensure!(
            present.annotations().get(ORIGIN) == self.service.metadata.name.as_ref(),
            "the Secret {} exists, and was not made for this Service: name another, or delete it",
            self.secret
        );
        let is_good = |pair: KeyPair| {
            pair.certificate.ends_with(&authority.certificate)
                && pair.validity().is_ok_and(|it| !it.is_due(now))
        };
        Ok(if secrets::pair_of(present).is_some_and(is_good) { Step::Keep } else { Step::Issue })
    }

    pub fn issue(&self, authority: &KeyPair, lifetime: Duration) -> Result<Secret> {
        let short = format!("{}.{}.svc", self.service.name_any(), self.namespace);
        let mut server_names = vec![format!("{short}.cluster.local"), short];
        // Each pod of a headless Service has a name below it.
        if self.service.spec.as_ref().is_some_and(|spec| spec.cluster_ip.as_deref() == Some("None"))
        {
            server_names.extend(server_names.clone().iter().map(|name| format!("*.{name}")));
        }
        let subject = Subject::client(Authority::Cluster, &server_names[1], lifetime);
        let mut pair = authority.sign(&Subject { server_names, is_client: false, ..subject })?;
        pair.certificate += &authority.certificate;
        let mut secret = secrets::of_pair(self.secret, &pair);
        secret.annotations_mut().insert(ORIGIN.into(), self.service.name_any());
        secret.owner_references_mut().extend(self.service.owner_ref(&()));
        Ok(secret)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_certificate_is_renewed_when_it_is_due_or_of_another_authority_and_no_other_secret_is_touched()
     {
        let metadata =
            json!({"name": "web", "namespace": "shop", "annotations": {ANNOTATIONS[0]: "tls"}});
        let service = serde_json::from_value(json!({"metadata": metadata})).unwrap();
        let (wanted, authority) = (Wanted::by(&service).unwrap(), KeyPair::authority("a").unwrap());
        let (hour, now) = (Duration::from_secs(3600), Timestamp::now());
        let secret = wanted.issue(&authority, hour).unwrap();
        assert!(
            secrets::pair_of(&secret)
                .unwrap()
                .server_names()
                .unwrap()
                .contains(&"web.shop.svc".into())
        );
        assert_eq!(wanted.step(Some(&secret), &authority, now).unwrap(), Step::Keep);
        assert_eq!(
            wanted.step(Some(&secret), &authority, now + hour * 3 / 4).unwrap(),
            Step::Issue
        );
        assert_eq!(
            wanted.step(Some(&secret), &KeyPair::authority("b").unwrap(), now).unwrap(),
            Step::Issue
        );
        assert!(wanted.step(Some(&Secret::default()), &authority, now).is_err());
    }
}
