//! Tells the pruner's pod what is in use. It cannot start until it is told, so it never goes by an old list.

use std::collections::BTreeSet;

use anyhow::Result;
use garboard_api::IMAGE_REGISTRY;
use garboard_cluster::{Cache, Watch, apply, promptly};
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet};
use k8s_openapi::api::batch::v1::{CronJob, Job};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Pod};
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::{Api, Client, ResourceExt};
use regex::Regex;
use serde_json::json;

use super::objects::NAMESPACE;

const NAME: &str = "image-pruner-keep";

pub struct KeepList {
    client: Client,
    api: Api<ConfigMap>,
    maps: Cache<ConfigMap>,
}

impl KeepList {
    pub fn new(client: &Client) -> Self {
        let api = Api::namespaced(client.clone(), NAMESPACE);
        Self { client: client.clone(), maps: Cache::all(api.clone()), api }
    }

    pub fn watch(&self) -> Watch {
        self.maps.watch()
    }

    pub async fn follow(&self, is_pruning: bool) -> Result<()> {
        match (is_pruning, self.maps.get(NAME)) {
            (true, None) => {
                drop(apply(&self.api, NAME, json!({"data": {"list": self.in_use().await?}})).await?)
            }
            (false, Some(_)) => drop(promptly(self.api.delete(NAME, &Default::default())).await?),
            _ => {}
        }
        Ok(())
    }

    /// Each project's uid, and each digest that a pod runs or a workload names.
    async fn in_use(&self) -> Result<String> {
        let namespaces = promptly(
            Api::<Namespace>::all(self.client.clone()).list_metadata(&ListParams::default()),
        )
        .await?;
        let mut lines: BTreeSet<_> = namespaces.iter().filter_map(ResourceExt::uid).collect();
        let by_digest = Regex::new(&format!(
            r#""image(?:ID)?":"{}/[^"@]+@(sha256:[0-9a-f]+)"#,
            regex::escape(IMAGE_REGISTRY)
        ))?;
        let erased = [
            ApiResource::erase::<Pod>,
            ApiResource::erase::<Deployment>,
            ApiResource::erase::<ReplicaSet>,
            ApiResource::erase::<StatefulSet>,
            ApiResource::erase::<DaemonSet>,
            ApiResource::erase::<Job>,
            ApiResource::erase::<CronJob>,
        ];
        for resource in erased.map(|erase| erase(&())) {
            let api = Api::<DynamicObject>::all_with(self.client.clone(), &resource);
            for object in promptly(api.list(&ListParams::default())).await? {
                lines.extend(
                    by_digest
                        .captures_iter(&object.data.to_string())
                        .map(|found| found[1].to_owned()),
                );
            }
        }
        Ok(lines.into_iter().map(|line| line + "\n").collect())
    }
}
