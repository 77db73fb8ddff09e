//! The cluster's private bucket: the release, and each new host's bundle until it has joined.

use anyhow::{Context, Result};
use garboard_api::Software;
use garboard_config::Role;
use reqwest::Method;
use serde_json::json;

use super::accounts;
use crate::cloud::boot::{Archives, Files};
use crate::cloud::http::escape;
use crate::gcp::api::{ABSENT, Body, EXISTS, OUTDATED, Request, Service, Tolerate, persist, text};
use crate::gcp::project::Project;

#[derive(Clone, Copy)]
pub struct Bucket<'a>(pub &'a Project);

pub fn seeds(role: Role) -> String {
    format!("seeds/{role}/")
}

impl Bucket<'_> {
    /// All projects share one namespace, so it has the cluster's whole id.
    pub fn name(self) -> String {
        format!("garboard-{}", self.0.cluster_id)
    }

    fn request<'a>(self, action: &str, method: Method, suffix: &str) -> Request<'a> {
        Request::new(
            Service::Storage,
            action,
            method,
            format!("storage/v1/b/{}{suffix}", self.name()),
        )
    }

    pub async fn ensure(self) -> Result<()> {
        let Project { api, spec, .. } = self.0;
        let bucket = json!({"name": self.name(), "location": spec.region, "labels": self.0.labels(&[]),
            "iamConfiguration": {"uniformBucketLevelAccess": {"enabled": true}, "publicAccessPrevention": "enforced"},
            // Otherwise a deleted bundle could be had for another week.
            "softDeletePolicy": {"retentionDurationSeconds": "0"}});
        let request =
            Request::new(Service::Storage, "buckets.insert", Method::POST, "storage/v1/b".into());
        api.call(request.query("project", &spec.project_id).json(&bucket))
            .await
            .tolerate(EXISTS)
            .map(drop)
    }

    /// It replaces the first policy, by which every viewer of the project could read the bundles.
    pub async fn set_policy(self) -> Result<()> {
        let under = |prefix: &str| {
            format!(
                "resource.name.startsWith('projects/_/buckets/{}/objects/{prefix}')",
                self.name()
            )
        };
        let for_workers = json!({"title": "The release and bundles", "expression": format!("{} || {}", under("files/"), under(&seeds(Role::Worker)))});
        let policy = json!({"version": 3, "bindings": [
            {"role": "roles/storage.admin", "members": [format!("projectOwner:{}", self.0.spec.project_id)]},
            {"role": "roles/storage.objectAdmin", "members": [accounts::member(self.0, Role::Master)]},
            // The one role that reads and does not list.
            {"role": "roles/storage.legacyObjectReader", "members": [accounts::member(self.0, Role::Worker)], "condition": for_workers},
        ]});
        persist(|| {
            self.0.api.call(self.request("buckets.setIamPolicy", Method::PUT, "/iam").json(&policy))
        })
        .await
        .map(drop)
    }

    pub async fn get(self, key: &str) -> Result<Option<String>> {
        let request = self.request("objects.get", Method::GET, &format!("/o/{}", escape(key)));
        self.0.api.send(&request.query("alt", "media")).await.tolerate(ABSENT)
    }

    fn to_put<'a>(self, key: &str, body: Body<'a>) -> Request<'a> {
        let request = Request::new(
            Service::Storage,
            "objects.insert",
            Method::POST,
            format!("upload/storage/v1/b/{}/o", self.name()),
        );
        request.query("uploadType", "media").query("name", key).body(body)
    }

    pub async fn put(self, key: &str, body: Body<'_>) -> Result<()> {
        self.0.api.call(self.to_put(key, body)).await.map(drop)
    }

    /// Returns whether there was no such object.
    pub async fn put_new(self, key: &str, text: String) -> Result<bool> {
        let request = self.to_put(key, Body::Text(text)).query("ifGenerationMatch", "0");
        Ok(self.0.api.call(request).await.tolerate(OUTDATED)?.is_some())
    }

    pub async fn delete(self, key: &str) -> Result<()> {
        let request =
            self.request("objects.delete", Method::DELETE, &format!("/o/{}", escape(key)));
        self.0.api.call(request).await.tolerate(ABSENT).map(drop)
    }

    pub async fn files_of(self, software: &Software) -> Result<Option<Files>> {
        let key = Files::key(software);
        self.get(&key).await?.map(|json| Files::parse(&json, &key)).transpose()
    }

    /// The list of files comes last, and marks the upload as whole.
    pub async fn upload(self, software: &Software, archives: &Archives) -> Result<()> {
        let Archives { files, agent, programs } = archives;
        let [agent_key, programs_key] =
            [&files.agent, &files.programs].map(|digest| format!("files/{digest}"));
        tokio::try_join!(
            self.put(&agent_key, Body::File(agent.path())),
            self.put(&programs_key, Body::File(programs))
        )
        .context("cannot upload the release")?;
        self.put(&Files::key(software), Body::Text(serde_json::to_string(files)?)).await
    }

    pub async fn destroy(self) -> Result<()> {
        let api = &self.0.api;
        let Some(objects) = api
            .list(self.request("objects.list", Method::GET, "/o"), "items")
            .await
            .tolerate(ABSENT)?
        else {
            return Ok(());
        };
        for object in objects {
            self.delete(text(&object["name"])).await?;
        }
        api.call(self.request("buckets.delete", Method::DELETE, ""))
            .await
            .tolerate(ABSENT)
            .map(drop)
    }
}
