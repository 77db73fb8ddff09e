//! Lets pods pull with no set-up: each namespace has a Secret, and each pod that needs it is given its name.

use anyhow::Result;
use base64::prelude::*;
use garboard_api::IMAGE_REGISTRY;
use garboard_cluster::{Cache, Watch, apply};
use garboard_pki::random_text;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Namespace, Secret};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use crate::framework::Warning;
use crate::framework::policies::{Mutation, constraints};
use crate::framework::secrets::text_of;

pub const NAME: &str = "image-registry-pull";
const KEY: &str = ".dockerconfigjson";
pub const PREFIX: &str = "pull~";

/// It goes with the namespace's name as the user's. It is random, so deleting the Secret revokes it.
pub fn password_in(secret: &Secret) -> Option<String> {
    let config: Value = serde_json::from_str(&text_of(secret, KEY)?).ok()?;
    let login = BASE64_STANDARD.decode(config["auths"][IMAGE_REGISTRY]["auth"].as_str()?).ok()?;
    let (user, password) = str::from_utf8(&login).ok()?.split_once(':')?;
    (secret.namespace().as_deref() == Some(user) && password.starts_with(PREFIX))
        .then(|| password.into())
}

pub struct PullSecrets {
    client: Client,
    namespaces: Cache<Namespace>,
    secrets: Cache<Secret>,
}

impl PullSecrets {
    pub fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            namespaces: Cache::all(Api::all(client.clone())),
            secrets: Cache::selecting(Api::all(client.clone()), &format!("metadata.name={NAME}")),
        }
    }

    pub fn watches(&self) -> Vec<Watch> {
        vec![self.namespaces.watch(), self.secrets.watch()]
    }

    /// One that cannot be written, as under a quota, is its namespace's trouble.
    pub async fn write(&self) -> Vec<Warning> {
        tokio::join!(self.namespaces.filled(), self.secrets.filled());
        let mut warnings = Vec::new();
        for namespace in
            self.namespaces.list().iter().filter(|it| it.metadata.deletion_timestamp.is_none())
        {
            let name = namespace.name_any();
            if self.password(&name).is_none()
                && let Err(error) = self.issue(&name).await
            {
                let mut warning = Warning::new(&**namespace, "NoPullSecret", format!("{error:#}"));
                warning.object.namespace = Some(name);
                warnings.push(warning);
            }
        }
        warnings
    }

    pub fn password(&self, namespace: &str) -> Option<String> {
        password_in(&*self.secrets.get_in(namespace, NAME)?)
    }

    async fn issue(&self, namespace: &str) -> Result<()> {
        let auth = BASE64_STANDARD.encode(format!("{namespace}:{PREFIX}{}", random_text()?));
        let config = json!({"auths": {IMAGE_REGISTRY: {"auth": auth}}}).to_string();
        let fields = json!({"type": "kubernetes.io/dockerconfigjson", "data": {KEY: ByteString(config.into())}});
        let written =
            apply(&Api::<Secret>::namespaced(self.client.clone(), namespace), NAME, fields).await?;
        self.secrets.catch_up_with(&written).await;
        Ok(())
    }
}

/// A node runs an image that it holds with no question to the registry, unless the pod has it always pull.
pub fn mutation() -> Mutation {
    let lists = ["containers", "initContainers"]
        .map(|name| (name, format!("object.spec.?{name}.orValue([])")));
    let is_ours = format!("c.?image.orValue('').startsWith('{IMAGE_REGISTRY}/')");
    let mut patches = Vec::from(lists.clone().map(|(name, list)| {
        let path = format!("'/spec/{name}/' + string({list}.map(it, it.name).indexOf(c.name)) + '/imagePullPolicy'");
        format!("{list}.filter(c, {is_ours}).map(c, JSONPatch{{op: 'add', path: {path}, value: 'Always'}})")
    }));
    patches.push(format!(
        "(!has(object.spec.imagePullSecrets) ? [JSONPatch{{op: 'add', path: '/spec/imagePullSecrets', value: [{{'name': '{NAME}'}}]}}] \
         : object.spec.imagePullSecrets.exists(s, s.?name.orValue('') == '{NAME}') ? [] \
         : [JSONPatch{{op: 'add', path: '/spec/imagePullSecrets/-', value: {{'name': '{NAME}'}}}}])"
    ));
    Mutation {
        name: "image-registry-pull.garboard.io".into(),
        constraints: constraints("", "pods", &["CREATE"]),
        condition: lists.map(|(_, list)| format!("{list}.exists(c, {is_ours})")).join(" || "),
        patch: patches.join(" + "),
    }
}
