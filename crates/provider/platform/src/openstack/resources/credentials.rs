//! The cluster's two application credentials. Neither can make another.

use std::path::PathBuf;

use anyhow::{Context, Result};
use garboard_api::Layout;
use garboard_config::Secret;
use garboard_pki::ClusterKeys;
use garboard_provider::{Refusal, refusal_of};
use garboard_sys::files;
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::openstack::api::{Api, Login, Reference, Service, Session, Site};
use crate::openstack::project::Project;

const FORMAT_VERSION: u32 = 1;
pub const FILE_NAME: &str = "openstack.json";
/// A user who is a member too passes neither on.
const POWERFUL_ROLES: [&str; 2] = ["admin", "manager"];

/// What a control-plane host is given.
#[derive(Serialize, Deserialize)]
pub struct Access {
    version: u32,
    pub site: Site,
    pub operators: Login,
    /// Its tokens can only download an image whose id is known.
    boot: Login,
}

#[derive(Deserialize)]
pub struct Credential {
    id: String,
    name: String,
    pub project_id: String,
    #[serde(default)]
    access_rules: Option<Vec<AccessRule>>,
}

#[derive(Deserialize)]
struct AccessRule {
    id: String,
}

impl Access {
    fn path(layout: &Layout) -> PathBuf {
        layout.data.join(FILE_NAME)
    }

    pub fn load(layout: &Layout) -> Result<Self> {
        let path = Self::path(layout);
        files::read_versioned(&path, FORMAT_VERSION)?
            .with_context(|| format!("{} does not exist", path.display()))
    }

    /// The secrets follow from the cluster's keys. So they are stored nowhere else, and no interruption loses one.
    pub async fn ensure(project: &Project, keys: &ClusterKeys) -> Result<Self> {
        let session = project.api.session().await?;
        let (grant, path) = (&session.grant, collection(&session));
        let is_member = grant.roles.iter().any(|it| it.name == "member");
        let roles = grant
            .roles
            .iter()
            .filter(|it| !is_member || !POWERFUL_ROLES.contains(&it.name.as_str()));
        let roles = Vec::from_iter(roles.map(|it| json!({"id": it.id})));
        let ensure = async |part: &str, rules: Option<serde_json::Value>| {
            let name = project.unique_name(part);
            let secret = Secret(files::digest(format!("{name}\n{}", keys.agent_ca.key.0)));
            let mut fields = json!({"name": name, "description": project.tag(), "secret": secret, "roles": roles});
            if let Some(rules) = rules {
                fields["access_rules"] = rules;
            }
            let find =
                || async { Ok(owned(project).await?.into_iter().find(|it| it.name == name)) };
            let create = || {
                project.api.read(
                    Service::Identity.post(&path, json!({"application_credential": fields})),
                    "application_credential",
                )
            };
            project.attempts.once(&name, find, create).await?;
            anyhow::Ok(Login::NamedCredential {
                name,
                user: Reference::Id { id: grant.user.id.clone() },
                secret,
            })
        };
        let download = json!([{"service": "image", "method": "GET", "path": "/**/images/*/file"}]);
        let (operators, boot) =
            (ensure("operators", None).await?, ensure("boot", Some(download)).await?);
        let site = Site { region: Some(grant.region(&session.site)?), ..session.site.clone() };
        Ok(Self { version: FORMAT_VERSION, site, operators, boot })
    }

    /// Its first token is a new one.
    pub fn boot_api(&self) -> Api {
        let signed_in = (self.site.clone(), self.boot.clone());
        Api::new(move || Ok(signed_in.clone()))
    }

    /// Glance refuses every such token unless it has been told which service it is.
    pub async fn check_boot(&self) -> Result<()> {
        let api = self.boot_api();
        api.session().await?;
        let absent = Service::Image.get("/images/00000000-0000-0000-0000-000000000000/file");
        match api.attempt(absent, &[StatusCode::NOT_FOUND]).await {
            Err(error) if refusal_of(&error) == Some(Refusal::Credentials) => Err(anyhow::anyhow!(
                "Glance refuses a token that has access rules, so no server could fetch the release. The cloud's operator must set `service_type = image` under [keystone_authtoken]"
            )),
            outcome => outcome.map(|_| ()),
        }
    }
}

fn collection(session: &Session) -> String {
    format!("/users/{}/application_credentials", session.grant.user.id)
}

/// Those that this user has made for the cluster.
pub async fn owned(project: &Project) -> Result<Vec<Credential>> {
    let request = Service::Identity.get(collection(&*project.api.session().await?));
    let all: Vec<Credential> = project.api.read(request, "application_credentials").await?;
    Ok(all.into_iter().filter(|it| project.is_unique_name(&it.name)).collect())
}

pub async fn delete(project: &Project, credential: &Credential) -> Result<()> {
    let session = project.api.session().await?;
    project
        .api
        .delete(Service::Identity, format!("{}/{}", collection(&session), credential.id))
        .await?;
    for rule in credential.access_rules.iter().flatten() {
        // Keystone shares equal rules between credentials, and refuses while another cluster's has it.
        let request = Service::Identity
            .delete(format!("/users/{}/access_rules/{}", session.grant.user.id, rule.id));
        project.api.attempt(request, &[StatusCode::FORBIDDEN, StatusCode::NOT_FOUND]).await?;
    }
    Ok(())
}
