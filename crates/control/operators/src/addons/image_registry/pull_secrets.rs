//! Lets pods pull with no set-up: each namespace has a Secret, and each pod that needs it is given its name.

use base64::prelude::*;
use garboard_api::IMAGE_REGISTRY;
use garboard_cluster::{Cache, Watch, apply};
use garboard_pki::KeyPair;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Namespace, Secret};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use crate::framework::Warning;
use crate::framework::policies::{Mutation, constraints};
use crate::framework::secrets::text_of;

const NAME: &str = "image-registry-pull";
const KEY: &str = ".dockerconfigjson";
pub const PREFIX: &str = "pull~";

/// It goes with the namespace's name as the user's. Each host can work it out, so none is stored outside its namespace.
pub fn password(cluster_ca: &KeyPair, namespace: &Namespace) -> String {
    format!(
        "{PREFIX}{}",
        cluster_ca.derive_secret(&format!("pull/{}", namespace.uid().unwrap_or_default()))
    )
}

pub struct PullSecrets {
    client: Client,
    pub namespaces: Cache<Namespace>,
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
    pub async fn write(&self, cluster_ca: &KeyPair) -> Vec<Warning> {
        tokio::join!(self.namespaces.filled(), self.secrets.filled());
        let mut warnings = Vec::new();
        for namespace in
            self.namespaces.list().iter().filter(|it| it.metadata.deletion_timestamp.is_none())
        {
            let name = namespace.name_any();
            let auth =
                BASE64_STANDARD.encode(format!("{name}:{}", password(cluster_ca, namespace)));
            let wanted = json!({"auths": {IMAGE_REGISTRY: {"auth": auth}}}).to_string();
            if self.secrets.get_in(&name, NAME).and_then(|it| text_of(&it, KEY)).as_ref()
                == Some(&wanted)
            {
                continue;
            }
            let fields = json!({"type": "kubernetes.io/dockerconfigjson", "data": {KEY: ByteString(wanted.into())}});
            if let Err(error) =
                apply(&Api::<Secret>::namespaced(self.client.clone(), &name), NAME, fields).await
            {
                let mut warning = Warning::new(&**namespace, "NoPullSecret", format!("{error:#}"));
                warning.object.namespace = Some(name);
                warnings.push(warning);
            }
        }
        warnings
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
