//! A service account for each role. The workers' has no right but in the bucket.

use anyhow::{Result, ensure};
use garboard_config::Role;
use reqwest::Method;
use serde_json::{Value, json};

use crate::gcp::api::{ABSENT, EXISTS, Request, Service, Tolerate, persist, text};
use crate::gcp::project::Project;

/// In the project, so that the control plane can make workers, disks and balancers.
pub const CONTROL_PLANE_ROLES: [&str; 2] =
    ["roles/compute.instanceAdmin.v1", "roles/compute.loadBalancerAdmin"];

/// It has at most 30 characters.
fn id(project: &Project, role: Role) -> String {
    project.name(&role.to_string()[..1])
}

pub fn email(project: &Project, role: Role) -> String {
    format!("{}@{}.iam.gserviceaccount.com", id(project, role), project.spec.project_id)
}

pub fn member(project: &Project, role: Role) -> String {
    format!("serviceAccount:{}", email(project, role))
}

fn iam<'a>(project: &Project, verb: &str, method: Method, suffix: &str) -> Request<'a> {
    Request::new(
        Service::IAM,
        &format!("serviceAccounts.{verb}"),
        method,
        format!("v1/{}/serviceAccounts{suffix}", project.root()),
    )
}

pub fn on_project<'a>(project: &Project, verb: &str, body: &Value) -> Request<'a> {
    Request::new(
        Service::CloudResourceManager,
        &format!("projects.{verb}"),
        Method::POST,
        format!("v1/{}:{verb}", project.root()),
    )
    .json(body)
}

async fn get(project: &Project, role: Role) -> Result<Option<Value>> {
    project
        .api
        .call(iam(project, "get", Method::GET, &format!("/{}", email(project, role))))
        .await
        .tolerate(ABSENT)
}

async fn ensure_account(project: &Project, role: Role) -> Result<()> {
    if let Some(found) = get(project, role).await? {
        ensure!(
            project.owns(&found),
            "{} exists, and this cluster has not made it",
            email(project, role)
        );
        return Ok(());
    }
    let account =
        json!({"displayName": project.name(&role.to_string()), "description": project.mark()});
    let request = iam(project, "create", Method::POST, "")
        .json(&json!({"accountId": id(project, role), "serviceAccount": account}));
    project.api.call(request).await.tolerate(EXISTS).map(drop)
}

pub async fn ensure(project: &Project) -> Result<()> {
    tokio::try_join!(ensure_account(project, Role::Master), ensure_account(project, Role::Worker))?;
    let master = member(project, Role::Master);
    // To launch an instance is to act as its account.
    let policy = json!({"policy": {"bindings": [{"role": "roles/iam.serviceAccountUser", "members": [master]}]}});
    let of_workers = iam(
        project,
        "setIamPolicy",
        Method::POST,
        &format!("/{}:setIamPolicy", email(project, Role::Worker)),
    )
    .json(&policy);
    tokio::try_join!(
        persist(|| project.api.call(of_workers.clone())),
        edit_policy(project, |bindings| grant(bindings, &master)),
    )
    .map(drop)
}

/// Returns how many there were.
pub async fn delete(project: &Project) -> Result<usize> {
    let mut count = 0;
    for role in [Role::Master, Role::Worker] {
        if get(project, role).await?.is_some_and(|found| project.owns(&found)) {
            edit_policy(project, |bindings| revoke(bindings, &member(project, role))).await?;
            let request =
                iam(project, "delete", Method::DELETE, &format!("/{}", email(project, role)));
            project.api.call(request).await.tolerate(ABSENT)?;
            count += 1;
        }
    }
    Ok(count)
}

/// The policy is everyone's. Its etag keeps others' changes, and version 3 their conditions.
async fn edit_policy(project: &Project, edit: impl Fn(&mut Vec<Value>)) -> Result<()> {
    persist(|| async {
        let mut policy = project
            .api
            .call(on_project(
                project,
                "getIamPolicy",
                &json!({"options": {"requestedPolicyVersion": 3}}),
            ))
            .await?;
        ensure!(!text(&policy["etag"]).is_empty(), "the project's IAM policy has no etag");
        let before = policy["bindings"].as_array().cloned().unwrap_or_default();
        let mut bindings = before.clone();
        edit(&mut bindings);
        if bindings != before {
            (policy["bindings"], policy["version"]) = (bindings.into(), 3.into());
            project
                .api
                .call(on_project(project, "setIamPolicy", &json!({"policy": policy})))
                .await?;
        }
        Ok(())
    })
    .await
}

fn grant(bindings: &mut Vec<Value>, member: &str) {
    for role in CONTROL_PLANE_ROLES {
        let plain = bindings.iter_mut().find(|it| it["role"] == role && it["condition"].is_null());
        match plain.and_then(|it| it["members"].as_array_mut()) {
            Some(members) if members.iter().any(|it| it == member) => {}
            Some(members) => members.push(member.into()),
            None => bindings.push(json!({"role": role, "members": [member]})),
        }
    }
}

fn revoke(bindings: &mut Vec<Value>, member: &str) {
    bindings.retain_mut(|binding| {
        binding["members"].as_array_mut().is_none_or(|members| {
            members.retain(|it| it != member);
            !members.is_empty()
        })
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bindings_of_others_stay_as_they_are() {
        let theirs = vec![
            json!({"role": CONTROL_PLANE_ROLES[0], "members": ["user:a"], "condition": {"expression": "false"}}),
            json!({"role": CONTROL_PLANE_ROLES[1], "members": ["user:b"]}),
        ];
        let mut bindings = theirs.clone();
        grant(&mut bindings, "serviceAccount:m");
        grant(&mut bindings, "serviceAccount:m");
        assert_eq!((bindings.len(), &bindings[0]), (3, &theirs[0]));
        assert_eq!(bindings[1]["members"], json!(["user:b", "serviceAccount:m"]));
        revoke(&mut bindings, "serviceAccount:m");
        assert_eq!(bindings, theirs);
    }
}
