//! A certificate with its key.

use anyhow::{Result, anyhow};
use base64::prelude::*;
use garboard_config::Secret;
use jiff::Timestamp;
use ring::hmac;
use serde::{Deserialize, Serialize};
use x509_parser::extensions::GeneralName;

use crate::tls;

/// Both halves are PEM.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyPair {
    pub certificate: String,
    pub key: Secret,
}

impl KeyPair {
    pub fn validity(&self) -> Result<Validity> {
        Validity::of_pem(self.certificate.as_bytes())
    }

    pub fn is_self_signed(&self) -> bool {
        let block = x509_parser::pem::parse_x509_pem(self.certificate.as_bytes());
        block.is_ok_and(|(_, block)| {
            block.parse_x509().is_ok_and(|it| it.issuer().as_raw() == it.subject().as_raw())
        })
    }

    /// The DNS names that the certificate serves.
    pub fn server_names(&self) -> Result<Vec<String>> {
        let chain = tls::certificates(&self.certificate)?;
        let parsed = chain.first().and_then(|der| x509_parser::parse_x509_certificate(der).ok());
        let (_, certificate) = parsed.ok_or(anyhow!("not a certificate"))?;
        let extension = certificate.subject_alternative_name()?;
        let others = extension.iter().flat_map(|names| &names.value.general_names);
        let others = others.filter_map(|name| match name {
            GeneralName::DNSName(name) => Some(*name),
            _ => None,
        });
        let common = certificate.subject().iter_common_name().filter_map(|name| name.as_str().ok());
        Ok(others.chain(common).map(str::to_lowercase).collect())
    }

    /// With nothing around or between its certificates, so that every program reads the same ones.
    pub fn tidied(self) -> Result<Self> {
        let block = |der: &[u8]| {
            let text = BASE64_STANDARD.encode(der);
            let lines: Vec<_> = text.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
            format!(
                "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
                lines.join("\n")
            )
        };
        let certificate =
            tls::certificates(&self.certificate)?.iter().map(|der| block(der)).collect();
        Ok(Self { certificate, ..self })
    }

    /// A secret that only the key's holders can work out, and that is another for each purpose.
    pub fn derive_secret(&self, purpose: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.key.0.as_bytes());
        hex::encode(hmac::sign(&key, purpose.as_bytes()))
    }

    /// Both in one file, so that a program that reloads them never sees a mismatched pair.
    pub fn combined(&self) -> String {
        format!("{}{}", self.certificate, self.key.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Validity {
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl Validity {
    /// Of the first certificate in `pem`.
    pub fn of_pem(pem: &[u8]) -> Result<Self> {
        let (_, block) = x509_parser::pem::parse_x509_pem(pem).map_err(|_| anyhow!("not PEM"))?;
        let certificate = block.parse_x509().map_err(|_| anyhow!("not a certificate"))?;
        let validity = certificate.validity();
        Ok(Self {
            not_before: Timestamp::from_second(validity.not_before.timestamp())?,
            not_after: Timestamp::from_second(validity.not_after.timestamp())?,
        })
    }

    /// With a third of its life left, which leaves time to notice a renewal that fails.
    pub fn renewal_time(&self) -> Timestamp {
        self.not_after - self.not_after.duration_since(self.not_before) / 3
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        now < self.not_before || now >= self.renewal_time()
    }
}
