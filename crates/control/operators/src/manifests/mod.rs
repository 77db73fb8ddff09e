//! The release's manifests: those here, and each add-on's.

use garboard_api::ClusterSpec;

use crate::addons;
use crate::framework::{Manifest, manifest};

const CORE: &[Manifest] = &[
    manifest!("0000_00_cluster-config.yaml"),
    manifest!("0000_00_cluster-version_definitions.yaml"),
    manifest!("0000_01_cluster-version_operators.yaml"),
    manifest!("0000_10_control-plane_roles.yaml"),
    manifest!("0000_80_kubelet-config.yaml"),
    manifest!("0000_80_machine-config.yaml"),
];

/// Each file's name and text.
pub fn render(cluster: &ClusterSpec) -> Vec<(&'static str, String)> {
    let common = [
        ("ADD_ON_SERVICE_ADDRESS", cluster.add_on_service_address().to_string()),
        ("CLUSTER_ID", cluster.id.clone()),
        ("DOMAIN", cluster.domain.clone()),
    ];
    let mut files: Vec<_> = CORE.iter().map(|manifest| fill(manifest, &common)).collect();
    for add_on in addons::of(cluster.capabilities()) {
        let values = [&(add_on.values)(cluster), &common[..]].concat();
        let manifests = add_on.manifests.iter().filter(|manifest| (manifest.is_for)(cluster));
        files.extend(manifests.map(|manifest| fill(manifest, &values)));
    }
    files
}

fn fill(manifest: &Manifest, values: &[(&str, String)]) -> (&'static str, String) {
    let blank =
        |text: String, (name, value): &(_, String)| text.replace(&format!("${{{name}}}"), value);
    (manifest.name, values.iter().fold(manifest.template.into(), blank))
}
