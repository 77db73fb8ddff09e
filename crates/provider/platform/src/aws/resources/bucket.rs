//! The cluster's private bucket: the release, and each new host's bundle until it has joined.

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::*;
use garboard_api::Software;
use garboard_sys::files;
use reqwest::Method;

use crate::aws::account::Account;
use crate::aws::api::{Body, Request, Service, Tolerate, Xml};
use crate::cloud::boot::{Archives, Files};
use crate::cloud::http::escape;

/// By their digests.
pub const FILES: &str = "files";
pub const SEEDS: &str = "seeds";
pub const OUTPUTS: &str = "outputs.json";

#[derive(Clone, Copy)]
pub struct Bucket<'a>(pub &'a Account);

impl Bucket<'_> {
    /// All accounts share one namespace, so it has the cluster's whole id.
    pub fn name(self) -> String {
        format!("garboard-{}", self.0.cluster_id)
    }

    fn request<'a>(self, action: &'a str, method: Method, suffix: &str) -> Request<'a> {
        Request::new(Service::S3, action, method, format!("/{}{suffix}", self.name()))
    }

    fn on_object<'a>(self, action: &'a str, method: Method, key: &str) -> Request<'a> {
        self.request(
            action,
            method,
            &String::from_iter(key.split('/').map(|part| format!("/{}", escape(part)))),
        )
    }

    pub async fn ensure(self) -> Result<()> {
        let (api, region) = (&self.0.api, &self.0.spec.region);
        let place = match region.as_str() {
            "us-east-1" => String::new(),
            _ => element(
                "CreateBucketConfiguration",
                &format!("<LocationConstraint>{region}</LocationConstraint>"),
            ),
        };
        api.send(self.request("CreateBucket", Method::PUT, "").with(place))
            .await
            .tolerate(&["BucketAlreadyOwnedByYou"])?;
        let blocks =
            ["BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets"];
        let blocks = element(
            "PublicAccessBlockConfiguration",
            &blocks.map(|it| format!("<{it}>true</{it}>")).concat(),
        );
        let tags =
            element("Tagging", &format!("<TagSet>{}</TagSet>", self.0.tag_elements(&self.name())));
        // S3 takes one change to a bucket's settings at a time.
        for (action, setting, xml) in [
            ("PutBucketPublicAccessBlock", "?publicAccessBlock", blocks),
            ("PutBucketTagging", "?tagging", tags),
        ] {
            let checksum = BASE64_STANDARD.encode(hex::decode(files::digest(&xml))?);
            let request = self
                .request(action, Method::PUT, setting)
                .header("x-amz-checksum-sha256", checksum);
            api.send(request.header("x-amz-sdk-checksum-algorithm", "SHA256").with(xml)).await?;
        }
        Ok(())
    }

    pub async fn get(self, key: &str) -> Result<Option<String>> {
        self.0.api.send(self.on_object("GetObject", Method::GET, key)).await.unless_absent()
    }

    fn to_put<'a>(self, key: &str) -> Request<'a> {
        self.on_object("PutObject", Method::PUT, key)
            .header("x-amz-server-side-encryption", "AES256")
    }

    pub async fn put(self, key: &str, text: String) -> Result<()> {
        self.0.api.send(self.to_put(key).with(text)).await.map(drop)
    }

    /// Returns whether there was no such object.
    pub async fn put_new(self, key: &str, text: String) -> Result<bool> {
        let put = self.0.api.send(self.to_put(key).header("if-none-match", "*").with(text)).await;
        Ok(put.tolerate(&["PreconditionFailed"])?.is_some())
    }

    pub async fn delete(self, key: &str) -> Result<()> {
        self.0
            .api
            .send(self.on_object("DeleteObject", Method::DELETE, key))
            .await
            .unless_absent()
            .map(drop)
    }

    pub async fn files_of(self, software: &Software) -> Result<Option<Files>> {
        let key = Files::key(software);
        self.get(&key).await?.map(|json| Files::parse(&json, &key)).transpose()
    }

    /// The list of files comes last, and marks the upload as whole.
    pub async fn upload(self, software: &Software, archives: &Archives) -> Result<()> {
        let Archives { files, agent, programs } = archives;
        tokio::try_join!(
            self.put_file(agent.path(), &files.agent),
            self.put_file(programs, &files.programs)
        )?;
        self.put(&Files::key(software), serde_json::to_string(files)?).await
    }

    async fn put_file(self, path: &Path, sha256: &str) -> Result<()> {
        let request = Request {
            body: Body::File { path, sha256 },
            ..self.to_put(&format!("{FILES}/{sha256}"))
        };
        self.0.api.send(request).await.map(drop).context("cannot upload the release")
    }

    pub async fn destroy(self) -> Result<()> {
        let list = || self.0.api.send(self.request("ListBucket", Method::GET, "?list-type=2"));
        while let Some(page) = list().await.unless_absent()? {
            let page = Xml::parse(&page)?;
            let keys: Vec<_> = page
                .children
                .iter()
                .filter(|it| it.name == "Contents")
                .map(|it| it.text("Key"))
                .collect();
            if keys.is_empty() {
                return self
                    .0
                    .api
                    .send(self.request("DeleteBucket", Method::DELETE, ""))
                    .await
                    .unless_absent()
                    .map(drop);
            }
            for key in keys {
                self.delete(key).await?;
            }
        }
        Ok(())
    }
}

fn element(name: &str, content: &str) -> String {
    format!("<{name} xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">{content}</{name}>")
}
