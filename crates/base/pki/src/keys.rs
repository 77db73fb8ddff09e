//! A cluster's root secrets.

use anyhow::Result;
use base64::prelude::*;
use garboard_config::Secret;
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyUsagePurpose,
};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use super::{Authority, KeyPair, Subject, TEN_YEARS, Validity, random_bytes};

/// With these and a copy of etcd's data, a cluster can be rebuilt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterKeys {
    pub cluster_ca: KeyPair,
    pub etcd_ca: KeyPair,
    pub front_proxy_ca: KeyPair,
    pub agent_ca: KeyPair,
    /// Signs service-account tokens. PEM.
    pub service_account_key: Secret,
    /// Encrypts Secrets in etcd. 32 bytes, in base64.
    pub encryption_key: Secret,
}

impl ClusterKeys {
    pub fn generate() -> Result<Self> {
        Ok(Self {
            cluster_ca: KeyPair::authority("cluster-ca")?,
            etcd_ca: KeyPair::authority("etcd-ca")?,
            front_proxy_ca: KeyPair::authority("front-proxy-ca")?,
            agent_ca: KeyPair::authority("agent-ca")?,
            service_account_key: Secret(new_key()?.serialize_pem()),
            encryption_key: Secret(BASE64_STANDARD.encode(random_bytes::<32>()?)),
        })
    }

    pub fn authority(&self, authority: Authority) -> &KeyPair {
        match authority {
            Authority::Cluster => &self.cluster_ca,
            Authority::Etcd => &self.etcd_ca,
            Authority::FrontProxy => &self.front_proxy_ca,
            Authority::Agent => &self.agent_ca,
        }
    }

    pub fn service_account_public_key(&self) -> Result<String> {
        Ok(rcgen::KeyPair::from_pem(&self.service_account_key.0)?.public_key_pem())
    }

    pub fn issue(&self, subject: &Subject) -> Result<KeyPair> {
        self.authority(subject.authority).sign(subject)
    }
}

impl KeyPair {
    pub fn authority(common_name: &str) -> Result<KeyPair> {
        let mut params = CertificateParams::default();
        params.distinguished_name = name(common_name, Some("garboard"));
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let now = OffsetDateTime::now_utc();
        (params.not_before, params.not_after) = (now - TEN_YEARS / 10, now + TEN_YEARS);
        let key = new_key()?;
        Ok(KeyPair {
            certificate: params.self_signed(&key)?.pem(),
            key: Secret(key.serialize_pem()),
        })
    }

    /// It vouches only for itself, so whoever trusts it can also stop doing so.
    pub fn self_signed(subject: &Subject) -> Result<KeyPair> {
        let key = new_key()?;
        let params = parameters(subject, subject.validity_from(Timestamp::now()))?;
        Ok(KeyPair {
            certificate: params.self_signed(&key)?.pem(),
            key: Secret(key.serialize_pem()),
        })
    }

    /// Makes a new key, and a certificate for it that this authority signs.
    pub fn sign(&self, subject: &Subject) -> Result<KeyPair> {
        self.sign_for(subject, subject.validity_from(Timestamp::now()))
    }

    pub fn sign_for(&self, subject: &Subject, validity: Validity) -> Result<KeyPair> {
        let issuer =
            Issuer::from_ca_cert_pem(&self.certificate, rcgen::KeyPair::from_pem(&self.key.0)?)?;
        let key = new_key()?;
        Ok(KeyPair {
            certificate: parameters(subject, validity)?.signed_by(&key, &issuer)?.pem(),
            key: Secret(key.serialize_pem()),
        })
    }
}

fn parameters(subject: &Subject, validity: Validity) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(subject.server_names.clone())?;
    params.distinguished_name = name(&subject.common_name, subject.group.as_deref());
    let date = |time: Timestamp| OffsetDateTime::from_unix_timestamp(time.as_second());
    (params.not_before, params.not_after) = (date(validity.not_before)?, date(validity.not_after)?);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.use_authority_key_identifier_extension = true;
    if !subject.server_names.is_empty() {
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
    }
    if subject.is_client {
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
    }
    Ok(params)
}

/// P-256 is many times faster than the default, P-384, and small clients such as BusyBox know it.
fn new_key() -> Result<rcgen::KeyPair> {
    Ok(rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

fn name(common_name: &str, organization: Option<&str>) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    if let Some(organization) = organization {
        name.push(DnType::OrganizationName, organization);
    }
    name.push(DnType::CommonName, common_name);
    name
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn a_certificate_is_due_well_before_it_expires() {
        let subject = Subject { lifetime: Duration::from_secs(300), ..Subject::admin() };
        let validity =
            ClusterKeys::generate().unwrap().issue(&subject).unwrap().validity().unwrap();
        let after = |seconds| Timestamp::now() + SignedDuration::from_secs(seconds);
        assert!(!validity.is_due(after(150)));
        assert!(validity.is_due(after(200)));
        assert!(validity.is_due(after(-3600)), "a clock that was set back makes it unusable");
    }

    #[test]
    fn keys_do_not_show_in_debug_output() {
        assert!(!format!("{:?}", ClusterKeys::generate().unwrap()).contains("PRIVATE KEY"));
    }
}
