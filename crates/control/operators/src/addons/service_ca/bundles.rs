//! Puts the authority into the objects that ask for it.

use std::fmt::Debug;

use garboard_cluster::{Cache, Watch, promptly};
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::api::{ApiResource, DynamicObject, ObjectMeta, Patch};
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::framework::Warning;

const ANNOTATIONS: [&str; 2] =
    ["service.beta.openshift.io/inject-cabundle", "service.alpha.openshift.io/inject-cabundle"];
const KEY: &str = "service-ca.crt";

pub struct Bundles {
    client: Client,
    config_maps: Cache<ConfigMap>,
    api_services: Cache<APIService>,
    definitions: Cache<CustomResourceDefinition>,
    mutating: Cache<MutatingWebhookConfiguration>,
    validating: Cache<ValidatingWebhookConfiguration>,
}

impl Bundles {
    pub fn new(client: &Client) -> Self {
        Self {
            config_maps: Cache::trimmed(Api::all(client.clone()), forget_unless_asking),
            api_services: Cache::trimmed(Api::all(client.clone()), forget_unless_asking),
            definitions: Cache::trimmed(Api::all(client.clone()), forget_unless_asking),
            mutating: Cache::trimmed(Api::all(client.clone()), forget_unless_asking),
            validating: Cache::trimmed(Api::all(client.clone()), forget_unless_asking),
            client: client.clone(),
        }
    }

    pub fn watches(&self) -> Vec<Watch> {
        vec![
            self.config_maps.watch(),
            self.api_services.watch(),
            self.definitions.watch(),
            self.mutating.watch(),
            self.validating.watch(),
        ]
    }

    pub fn in_config_map(&self, namespace: &str, name: &str) -> Option<String> {
        self.config_maps.get_in(namespace, name)?.data.as_ref()?.get(KEY).cloned()
    }

    pub async fn inject(&self, authority: &str) -> Vec<Warning> {
        [
            self.inject_into(&self.config_maps, authority).await,
            self.inject_into(&self.api_services, authority).await,
            self.inject_into(&self.definitions, authority).await,
            self.inject_into(&self.mutating, authority).await,
            self.inject_into(&self.validating, authority).await,
        ]
        .concat()
    }

    async fn inject_into<K>(&self, cache: &Cache<K>, authority: &str) -> Vec<Warning>
    where
        K: Resource<DynamicType = ()>
            + Clone
            + Debug
            + Serialize
            + DeserializeOwned
            + Send
            + Sync
            + 'static,
    {
        cache.filled().await;
        let (resource, mut warnings) = (ApiResource::erase::<K>(&()), Vec::new());
        for object in cache.list().into_iter().filter(|object| asks(object.meta())) {
            let present = json!(*object);
            let Some(mut patch) = patch_for(&present, authority) else { continue };
            patch["metadata"] = json!({"resourceVersion": object.resource_version()});
            let api = match object.namespace() {
                Some(namespace) => Api::<DynamicObject>::namespaced_with(
                    self.client.clone(),
                    &namespace,
                    &resource,
                ),
                None => Api::all_with(self.client.clone(), &resource),
            };
            let written =
                promptly(api.patch(&object.name_any(), &Default::default(), &Patch::Merge(patch)))
                    .await;
            match written.and_then(|it| Ok(it.try_parse()?)) {
                Ok(written) => cache.catch_up_with(&written).await,
                Err(error) => {
                    warnings.push(Warning::new(&*object, "NoCABundle", format!("{error:#}")))
                }
            }
        }
        warnings
    }
}

fn asks(metadata: &ObjectMeta) -> bool {
    metadata.annotations.iter().any(|annotations| {
        ANNOTATIONS.iter().any(|key| annotations.get(*key).is_some_and(|it| it == "true"))
    })
}

fn forget_unless_asking<K: Resource + Default>(object: &mut K) {
    if !asks(object.meta()) {
        let ObjectMeta { name, namespace, .. } = std::mem::take(object).meta().clone();
        *object.meta_mut() = ObjectMeta { name, namespace, ..ObjectMeta::default() };
    }
}

/// Nothing if the object has the authority, or no place for it.
fn patch_for(object: &Value, authority: &str) -> Option<Value> {
    let encoded = json!(ByteString(authority.into()));
    match object["kind"].as_str()? {
        "ConfigMap" => {
            (object["data"][KEY] != authority).then(|| json!({"data": {KEY: authority}}))
        }
        "APIService" => {
            (object["spec"]["caBundle"] != encoded).then(|| json!({"spec": {"caBundle": encoded}}))
        }
        "CustomResourceDefinition" => {
            let client = object.pointer("/spec/conversion/webhook/clientConfig")?;
            (client["caBundle"] != encoded).then(|| json!({"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": encoded}}}}}))
        }
        _ => {
            let mut webhooks = object["webhooks"].as_array()?.clone();
            webhooks
                .iter_mut()
                .for_each(|webhook| webhook["clientConfig"]["caBundle"] = encoded.clone());
            (object["webhooks"] != json!(webhooks)).then(|| json!({"webhooks": webhooks}))
        }
    }
}
