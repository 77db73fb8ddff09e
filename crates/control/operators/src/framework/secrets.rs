//! Certificates in Secrets.

use garboard_pki::KeyPair;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::ObjectMeta;

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";

pub fn text_of(secret: &Secret, key: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&secret.data.as_ref()?.get(key)?.0).into_owned())
}

pub fn pair_of(secret: &Secret) -> Option<KeyPair> {
    Some(KeyPair {
        certificate: text_of(secret, CERTIFICATE)?,
        key: garboard_config::Secret(text_of(secret, KEY)?),
    })
}

pub fn of_pair(name: &str, pair: &KeyPair) -> Secret {
    let data = [(CERTIFICATE, &pair.certificate), (KEY, &pair.key.0)];
    Secret {
        metadata: ObjectMeta { name: Some(name.into()), ..ObjectMeta::default() },
        type_: Some("kubernetes.io/tls".into()),
        data: Some(data.map(|(key, text)| (key.into(), ByteString(text.clone().into()))).into()),
        ..Secret::default()
    }
}

/// For a cache of every Secret, which should hold no more than their certificates.
pub fn keep_only_pair(secret: &mut Secret) {
    secret.data.iter_mut().for_each(|data| data.retain(|key, _| key == CERTIFICATE || key == KEY));
    secret
        .metadata
        .annotations
        .iter_mut()
        .for_each(|it| it.retain(|key, _| key.starts_with("service.beta.openshift.io/")));
}
