//! Which namespaces a user sees as projects.

use std::collections::BTreeSet;

use garboard_cluster::promptly;
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::rbac::v1::{RoleBinding, Subject};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use crate::serving::access::{Access, Right, User};
use crate::serving::aggregated::Options;
use crate::serving::{Answer, Failure};

/// Kubernetes' roles `view`, `edit` and `admin` all have it.
pub fn right_to_see(namespace: Option<&str>) -> Right<'_> {
    Right { verb: "get", group: "", resource: "namespaces", namespace }
}

/// It reads from the API, so that a project shows as soon as it is made.
pub async fn namespaces(
    client: &Client,
    access: &Access,
    user: &User,
    options: &Options,
) -> Answer<Vec<Namespace>> {
    let selection =
        ListParams::default().labels(&options.label_selector).fields(&options.field_selector);
    let all = promptly(Api::<Namespace>::all(client.clone()).list(&selection))
        .await
        .map_err(Failure::bad_request)?
        .items;
    if access.allows(user, right_to_see(None)).await? {
        return Ok(all);
    }
    let bindings =
        promptly(Api::<RoleBinding>::all(client.clone()).list(&ListParams::default())).await?;
    let bound: BTreeSet<_> = bindings
        .into_iter()
        .filter(|binding| binds(binding, user))
        .filter_map(|it| it.namespace())
        .collect();
    let mut visible = Vec::new();
    for namespace in all.into_iter().filter(|namespace| bound.contains(&namespace.name_any())) {
        if access.allows(user, right_to_see(namespace.metadata.name.as_deref())).await? {
            visible.push(namespace);
        }
    }
    Ok(visible)
}

fn binds(binding: &RoleBinding, user: &User) -> bool {
    let is_user = |subject: &Subject| match subject.kind.as_str() {
        "Group" => user.groups.contains(&subject.name),
        "ServiceAccount" => user.name.ends_with(&format!(":{}", subject.name)),
        _ => subject.name == user.name,
    };
    binding.subjects.iter().flatten().any(is_user)
}
