//! Glance is the one core service that holds files. It has the release, and each new host's bundle until that has joined.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use garboard_api::Software;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use crate::cloud::boot::Archives;
use crate::cloud::waiting::wait_for;
use crate::openstack::api::{Body, Service};
use crate::openstack::project::Project;

const PATIENCE: Duration = Duration::from_secs(20 * 60);

#[derive(Clone, Deserialize)]
pub struct Image {
    pub id: String,
    pub name: Option<String>,
    status: String,
    owner: Option<String>,
    visibility: String,
    tags: Vec<String>,
    created_at: String,
    pub min_disk: u32,
    os_distro: Option<String>,
    os_version: Option<String>,
    architecture: Option<String>,
    garboard_sha256: Option<String>,
}

impl Image {
    pub fn sha256(&self) -> &str {
        self.garboard_sha256.as_deref().unwrap_or_default()
    }

    fn is_whole(&self) -> bool {
        self.status == "active"
    }

    fn is_debian_13(&self) -> bool {
        let name = self.name.as_deref().unwrap_or_default().to_lowercase().replace([' ', '_'], "-");
        let is_described = self.os_distro.as_deref() == Some("debian")
            && self.os_version.as_ref().is_some_and(|it| it.split('.').next() == Some("13"));
        let is_amd64 =
            self.architecture.as_deref().is_none_or(|it| matches!(it, "x86_64" | "amd64"))
                && !name.contains("arm64");
        is_amd64 && (is_described || name == "debian-13" || name.starts_with("debian-13-generic"))
    }
}

/// The two archives that make a server a host.
pub struct Release {
    pub agent: Image,
    pub programs: Image,
}

/// The system that servers boot. `wanted` is a name or an id.
pub async fn system(project: &Project, wanted: Option<&str>) -> Result<Image> {
    let (id, request) = (
        project.id().await?,
        Service::Image.get("/images").with("status", "active").with("limit", "200"),
    );
    let mut found: Vec<Image> = project.api.list(request, "images").await?;
    let Some(wanted) = wanted else {
        // Any other project can share an image of any name.
        found.retain(|it| {
            it.is_debian_13() && (it.visibility == "public" || it.owner.as_ref() == Some(&id))
        });
        let newest = found.into_iter().max_by(|a, b| a.created_at.cmp(&b.created_at));
        return newest.context("Glance has no image of Debian 13: upload Debian's generic cloud image, and name it in clusterOSImage");
    };
    found.retain(|it| it.id == wanted || it.name.as_deref() == Some(wanted));
    ensure!(found.len() < 2, "several images are named {wanted}: write the id of one");
    found.pop().with_context(|| format!("Glance has no active image {wanted}"))
}

pub async fn owned(project: &Project) -> Result<Vec<Image>> {
    let (id, tag) = (project.id().await?, project.tag());
    let all: Vec<Image> =
        project.api.list(Service::Image.get("/images").with("tag", &tag), "images").await?;
    Ok(all
        .into_iter()
        .filter(|it| it.tags.contains(&tag) && it.owner.as_ref() == Some(&id))
        .collect())
}

async fn find(project: &Project, part: &str) -> Result<Option<Image>> {
    Ok(owned(project).await?.into_iter().find(|it| it.name == Some(project.name(part))))
}

pub async fn delete(project: &Project, image: &Image) -> Result<()> {
    project.api.delete(Service::Image, format!("/images/{}", image.id)).await?;
    project.attempts.forget(image.name.as_deref().unwrap_or_default())
}

/// Returns whether the image lacked its data. `fields` are added to a new one's.
async fn store(
    project: &Project,
    part: &str,
    mut fields: serde_json::Value,
    data: Body<'_>,
) -> Result<bool> {
    let name = project.name(part);
    for (key, value) in [
        ("name", &*name),
        ("disk_format", "raw"),
        ("container_format", "bare"),
        ("visibility", "private"),
    ] {
        fields[key] = value.into();
    }
    fields["tags"] = json!([project.tag()]);
    let create = || async {
        Ok(Image::deserialize(
            project.api.call(Service::Image.post("/images", fields.clone())).await?,
        )?)
    };
    let image = project.attempts.once(&name, || find(project, part), create).await?;
    let fill = || async {
        let now =
            find(project, part).await?.with_context(|| format!("the image {name} is gone"))?;
        // It is `saving` until Glance has noticed that an earlier upload was cut.
        ensure!(
            ["queued", "saving", "active"].contains(&&*now.status),
            "the image {name} is {}: delete it",
            now.status
        );
        if now.status == "queued" {
            let upload = Service::Image.request(
                Method::PUT,
                format!("/images/{}/file", now.id),
                data.clone(),
            );
            project.api.try_change(upload, &[StatusCode::CONFLICT]).await?;
        }
        Ok(now.is_whole().then_some(()))
    };
    if !image.is_whole() {
        wait_for(&format!("Glance to take {name}"), PATIENCE, fill).await?;
    }
    Ok(!image.is_whole())
}

fn parts_of(software: &Software) -> [String; 2] {
    ["agent", "programs"].map(|kind| format!("{kind}-{}", software.id()))
}

pub async fn release(project: &Project, software: &Software) -> Result<Option<Release>> {
    let all = owned(project).await?;
    let [agent, programs] = parts_of(software).map(|part| {
        all.iter().find(|it| it.is_whole() && it.name == Some(project.name(&part))).cloned()
    });
    Ok(agent.zip(programs).map(|(agent, programs)| Release { agent, programs }))
}

pub async fn upload(project: &Project, software: &Software, archives: &Archives) -> Result<()> {
    let put = async |part: &str, path: &std::path::Path, sha256: &str| {
        if let Some(other) =
            find(project, part).await?.filter(|it| !it.is_whole() && it.sha256() != sha256)
        {
            delete(project, &other).await?;
        }
        store(project, part, json!({"garboard_sha256": sha256}), Body::File(path)).await
    };
    let ([agent, programs], files) = (parts_of(software), &archives.files);
    let both = tokio::try_join!(
        put(&agent, archives.agent.path(), &files.agent),
        put(&programs, &archives.programs, &files.programs)
    );
    both.map(|_| ()).context("cannot upload the release")
}

fn seed_part(host: &str) -> String {
    format!("{host}-bundle")
}

/// Returns whether the host gets this one, and not one from an earlier attempt. Its server already knows the `id`.
pub async fn put_seed(project: &Project, host: &str, id: &str, archive: &[u8]) -> Result<bool> {
    store(project, &seed_part(host), json!({"id": id}), Body::Bytes(archive)).await
}

pub async fn delete_seed(project: &Project, host: &str) -> Result<()> {
    match find(project, &seed_part(host)).await? {
        Some(seed) => delete(project, &seed).await,
        None => Ok(()),
    }
}
