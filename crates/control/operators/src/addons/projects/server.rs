//! `project.openshift.io/v1`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures::StreamExt;
use garboard_cluster::{Cache, Changes, describe, promptly};
use http::{HeaderMap, StatusCode, header};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::rbac::v1::RoleBinding;
use kube::api::{DeleteParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::request::{ProjectRequest, admin_binding};
use super::visible::{self, right_to_see};
use crate::serving::access::{Caller, Right, User};
use crate::serving::aggregated::{Kind, Options, discovery, success};
use crate::serving::{Answer, Failure, Server};

const PROJECT: Kind = Kind {
    api_version: "project.openshift.io/v1",
    name: "Project",
    plural: "projects",
    is_namespaced: false,
    // Told of `watch`, the garbage collector would follow each namespace twice.
    verbs: &["delete", "get", "list"],
    columns: &[
        ("Name", "/metadata/name"),
        ("Display Name", "/metadata/annotations/openshift.io~1display-name"),
        ("Status", "/status/phase"),
    ],
};
const REQUEST: Kind = Kind {
    name: "ProjectRequest",
    plural: "projectrequests",
    verbs: &["create", "list"],
    ..PROJECT
};
const LONGEST_WATCH: u64 = 1800;
const PAUSE: Duration = Duration::from_millis(100);

struct Projects {
    server: Arc<Server>,
    client: Client,
    api: Api<Namespace>,
    /// These only wake the watches.
    namespaces: Cache<Namespace>,
    bindings: Cache<RoleBinding>,
}

type Shared = State<Arc<Projects>>;

pub fn routes(server: Arc<Server>, client: Client) -> Router {
    let api = Api::all(client.clone());
    let (namespaces, bindings) = (Cache::all(api.clone()), Cache::all(Api::all(client.clone())));
    discovery(&[PROJECT, REQUEST])
        .route("/apis/project.openshift.io/v1/projects", get(list))
        .route("/apis/project.openshift.io/v1/projects/{name}", get(read).delete(delete))
        .route(
            "/apis/project.openshift.io/v1/projectrequests",
            get(async || success()).post(create),
        )
        .with_state(Arc::new(Projects { server, client, api, namespaces, bindings }))
}

fn project(mut namespace: Namespace) -> Value {
    namespace.metadata.managed_fields = None;
    PROJECT.object(json!(namespace))
}

/// The API's refusal, about a project.
fn refusal(error: kube::Error) -> Failure {
    let code = if let kube::Error::Api(status) = &error {
        StatusCode::from_u16(status.code).ok()
    } else {
        None
    };
    Failure::new(
        code.unwrap_or(StatusCode::SERVICE_UNAVAILABLE),
        describe(&error).replacen("namespaces", "project", 1),
    )
}

impl Projects {
    async fn visible(&self, user: &User, options: &Options) -> Answer<BTreeMap<String, Value>> {
        let namespaces =
            visible::namespaces(&self.client, &self.server.access, user, options).await?;
        Ok(namespaces.into_iter().map(|it| (it.name_any(), project(it))).collect())
    }

    async fn make(&self, namespace: &Namespace, user: &User, dry_run: bool) -> Answer<Namespace> {
        let made = self
            .api
            .create(&PostParams { dry_run, field_manager: None }, namespace)
            .await
            .map_err(refusal)?;
        if dry_run {
            return Ok(made);
        }
        let name = made.name_any();
        let bindings = Api::namespaced(self.client.clone(), &name);
        if let Err(error) =
            promptly(bindings.create(&PostParams::default(), &admin_binding(&user.name))).await
        {
            self.api.delete(&name, &DeleteParams::default()).await?;
            return Err(error.into());
        }
        tracing::info!("Made the project {name} for {:?}", user.name);
        // The user's next command would otherwise overtake the role.
        for _ in 0..30 {
            if self.server.access.allows(user, right_to_see(Some(&name))).await? {
                break;
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(made)
    }
}

async fn list(
    State(projects): Shared,
    Caller(user): Caller,
    Query(options): Query<Options>,
    headers: HeaderMap,
) -> Answer<Response> {
    if options.send_initial_events.is_some() {
        return Err(Failure::bad_request("sendInitialEvents is not supported"));
    }
    if options.is_watch() {
        return Ok(watch(projects, user, options, headers));
    }
    Ok(PROJECT
        .list(&headers, projects.visible(&user, &options).await?.into_values().collect())
        .into_response())
}

/// There is no history to resume from, so it starts with every project.
fn watch(projects: Arc<Projects>, user: User, options: Options, headers: HeaderMap) -> Response {
    let end = tokio::time::sleep(Duration::from_secs(
        options.timeout_seconds.unwrap_or(LONGEST_WATCH).min(LONGEST_WATCH),
    ));
    // One that a client has listed and now waits for may be gone already.
    let awaited = options
        .only_field("metadata.name")
        .ok()
        .flatten()
        .filter(|_| !options.resource_version.is_empty());
    let stand_in = |name: &str| {
        (
            name.to_owned(),
            PROJECT.object(json!({"metadata": {"name": name, "resourceVersion": "1"}})),
        )
    };
    let known = BTreeMap::from_iter(awaited.map(stand_in));
    let request = Arc::new((projects, user, options, headers));
    let batches = futures::stream::unfold((known, None::<Changes>), move |(known, changes)| {
        let request = request.clone();
        async move {
            let (projects, user, options, headers) = &*request;
            if let Some(mut changes) = changes {
                changes.next().await;
                tokio::time::sleep(PAUSE).await;
            }
            let changes = Changes::of(&[projects.namespaces.watch(), projects.bindings.watch()]);
            let now = projects.visible(user, options).await.ok()?;
            let line = |(kind, object): (&str, &Value)| {
                format!(
                    "{}\n",
                    json!({"type": kind, "object": PROJECT.one(headers, object.clone()).0})
                )
            };
            let lines: String = events(&known, &now).into_iter().map(line).collect();
            Some((anyhow::Ok(lines), (now, Some(changes))))
        }
    });
    ([(header::CONTENT_TYPE, "application/json")], Body::from_stream(batches.take_until(end)))
        .into_response()
}

fn events<'a>(
    before: &'a BTreeMap<String, Value>,
    now: &'a BTreeMap<String, Value>,
) -> Vec<(&'static str, &'a Value)> {
    let changed = now.iter().filter(|(name, object)| before.get(*name) != Some(object));
    let changed = changed.map(|(name, object)| {
        (if before.contains_key(name) { "MODIFIED" } else { "ADDED" }, object)
    });
    let gone = before.iter().filter(|(name, _)| !now.contains_key(*name));
    changed.chain(gone.map(|(_, object)| ("DELETED", object))).collect()
}

async fn read(
    State(projects): Shared,
    Caller(user): Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> Answer<Json<Value>> {
    projects.server.access.require(&user, right_to_see(Some(&name))).await?;
    Ok(PROJECT.one(&headers, project(projects.api.get(&name).await.map_err(refusal)?)))
}

async fn delete(
    State(projects): Shared,
    Caller(user): Caller,
    Path(name): Path<String>,
    Query(options): Query<Options>,
    body: Bytes,
) -> Answer<Json<Value>> {
    let right = Right {
        verb: "delete",
        group: "project.openshift.io",
        resource: "projects/namespace",
        namespace: Some(&name),
    };
    projects.server.access.require(&user, right).await?;
    let asked = &serde_json::from_slice::<Value>(&body).unwrap_or_default()["preconditions"];
    let [uid, resource_version] =
        ["uid", "resourceVersion"].map(|field| asked[field].as_str().map(String::from));
    let parameters = DeleteParams {
        dry_run: options.is_dry_run(&body),
        preconditions: Some(kube::api::Preconditions { uid, resource_version }),
        ..DeleteParams::default()
    };
    projects.api.delete(&name, &parameters).await.map_err(refusal)?;
    Ok(success())
}

async fn create(
    State(projects): Shared,
    Caller(user): Caller,
    Query(options): Query<Options>,
    body: Bytes,
) -> Answer<(StatusCode, Json<Value>)> {
    let request: ProjectRequest = serde_json::from_slice(&body).map_err(Failure::bad_request)?;
    let namespace = request.namespace(&user.name)?;
    // It goes on if the client hangs up, so that no project is left with no administrator.
    let made =
        tokio::spawn(
            async move { projects.make(&namespace, &user, options.dry_run.is_some()).await },
        );
    Ok((StatusCode::CREATED, Json(project(made.await??))))
}
