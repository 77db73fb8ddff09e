//! A ProjectRequest, and the objects that it becomes.

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::rbac::v1::{RoleBinding, RoleRef, Subject};
use kube::api::ObjectMeta;
use serde::Deserialize;

use crate::serving::{Answer, Failure};

const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectRequest {
    metadata: ObjectMeta,
    display_name: String,
    description: String,
}

impl ProjectRequest {
    pub fn namespace(&self, requester: &str) -> Answer<Namespace> {
        let name = self.metadata.name.clone().unwrap_or_default();
        // Some of these are exempt from Pod Security, and may not exist yet.
        if name == "openshift"
            || ["openshift-", "kube-"].iter().any(|start| name.starts_with(start))
        {
            return Err(Failure::forbidden(format!(
                "cannot request the project {name:?}: such names are the platform's"
            )));
        }
        if self.metadata.labels.as_ref().is_some_and(|labels| !labels.is_empty()) {
            return Err(Failure::forbidden(
                "metadata.labels: only a cluster administrator can label a project",
            ));
        }
        let annotations = [
            ("requester", requester),
            ("display-name", &self.display_name),
            ("description", &self.description),
        ];
        let annotations =
            annotations.map(|(key, value)| (format!("openshift.io/{key}"), value.to_owned()));
        let metadata = ObjectMeta {
            name: Some(name),
            annotations: Some(annotations.into()),
            ..ObjectMeta::default()
        };
        Ok(Namespace { metadata, ..Namespace::default() })
    }
}

pub fn admin_binding(user: &str) -> RoleBinding {
    let subject = Subject {
        api_group: Some(RBAC.into()),
        kind: "User".into(),
        name: user.into(),
        namespace: None,
    };
    RoleBinding {
        metadata: ObjectMeta { name: Some("admin".into()), ..ObjectMeta::default() },
        role_ref: RoleRef {
            api_group: RBAC.into(),
            kind: "ClusterRole".into(),
            name: "admin".into(),
        },
        subjects: Some(vec![subject]),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_request_gets_out_of_pod_security() {
        let is_granted = |metadata| {
            ProjectRequest::deserialize(json!({"metadata": metadata}))
                .unwrap()
                .namespace("ann")
                .is_ok()
        };
        assert!(is_granted(json!({"name": "shop"})));
        assert!(!is_granted(json!({"name": "openshift-ingress"})));
        assert!(!is_granted(json!({"name": "kube-system"})));
        assert!(!is_granted(
            json!({"name": "shop", "labels": {"pod-security.kubernetes.io/enforce": "privileged"}})
        ));
    }
}
