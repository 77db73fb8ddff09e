//! The release's manifests are written before there is a release, so they name its images by `latest`. They are applied
//! with the images' versions, and an upgrade that changes one then replaces its pods.

use garboard_api::{HostConfig, ManifestFile, ManifestOrigin};
use garboard_release::REGISTRY_IMAGE;
use serde_json::Value;

pub fn with_versioned_images(config: &HostConfig) -> Vec<ManifestFile> {
    let mut manifests = config.manifests.clone();
    let Some(revision) = &config.cluster.revision else { return manifests };
    let mut own: Vec<_> =
        manifests.iter_mut().filter(|file| file.origin == ManifestOrigin::Release).collect();
    // A release file may be older than an add-on, whose operator then says so.
    let can_run = |object: &Value| {
        let image =
            object.pointer("/spec/template/spec/containers/0/image").and_then(Value::as_str);
        image != Some(REGISTRY_IMAGE) || revision.software.images.contains_key(REGISTRY_IMAGE)
    };
    own.iter_mut().for_each(|file| file.objects.retain(can_run));
    for object in own.into_iter().flat_map(|file| &mut file.objects) {
        let containers = object.pointer_mut("/spec/template/spec/containers");
        for container in containers.and_then(Value::as_array_mut).into_iter().flatten() {
            let name = container["image"].as_str().unwrap_or_default();
            if let Some(versioned) = revision.software.images.get(name) {
                container["image"] = versioned.as_str().into();
            }
        }
    }
    manifests
}
