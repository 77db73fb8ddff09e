//! Stands before the registry, and lets each caller into the projects in which they have a role.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use garboard_api::ports;
use garboard_cluster::promptly;
use garboard_pki::{KeyPair, tls};
use garboard_sys::files;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use k8s_openapi::api::core::v1::{Namespace, PersistentVolume};
use kube::api::Patch;
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tokio::sync::Mutex;

use super::objects::{NAMESPACE, Objects, TLS_NAME};
use super::paths::Target;
use super::pull_secrets;
use crate::serving::access::{Right, User, basic_login, bearer_token};
use crate::serving::http::{builder, forward};
use crate::serving::{Answer, Failure, Server};

struct Gate {
    server: Arc<Server>,
    client: Client,
    objects: Objects,
    /// For the registry at that address, with that certificate.
    connection: Mutex<Option<(Ipv4Addr, KeyPair, reqwest::Client)>>,
    /// The volume that is known to outlive its claim.
    retained: Mutex<Option<String>>,
}

enum Caller {
    User(User),
    /// A node, for the pods of this namespace.
    Pods(String),
}

pub fn routes(server: Arc<Server>, client: Client) -> Router {
    let gate = Gate {
        objects: Objects::new(&client),
        connection: Mutex::default(),
        retained: Mutex::default(),
        server,
        client,
    };
    Router::new()
        .route("/v2/", any(answer))
        .route("/v2/{*rest}", any(answer))
        .with_state(Arc::new(gate))
}

async fn answer(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    let mut response = gate.pass(request).await.unwrap_or_else(refusal);
    let headers = response.headers_mut();
    headers.insert("docker-distribution-api-version", HeaderValue::from_static("registry/2.0"));
    // What users push must not run as a page where they sign in.
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
    response
}

/// In the registry's own form, which clients quote.
fn refusal(failure: Failure) -> Response {
    let code = match failure.code {
        StatusCode::UNAUTHORIZED => "UNAUTHORIZED",
        StatusCode::FORBIDDEN => "DENIED",
        StatusCode::NOT_FOUND => "NAME_UNKNOWN",
        _ => "UNAVAILABLE",
    };
    let challenge = (failure.code == StatusCode::UNAUTHORIZED)
        .then_some([(header::WWW_AUTHENTICATE, "Basic realm=\"registry\"")]);
    (failure.code, challenge, Json(json!({"errors": [{"code": code, "message": failure.message}]})))
        .into_response()
}

/// A caller chooses it, and it goes into a path of the API.
fn is_namespace_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

impl Gate {
    async fn pass(&self, mut request: Request) -> Answer<Response> {
        let caller = self.caller(request.headers()).await?;
        let uri = request.uri().clone();
        if uri.path() == "/v2/" {
            return Ok(Json(json!({})).into_response());
        }
        let target = Target::of(uri.path()).ok_or_else(|| {
            Failure::new(StatusCode::NOT_FOUND, "an image's name is PROJECT/NAME")
        })?;
        let writes = !matches!(*request.method(), Method::GET | Method::HEAD);
        self.authorize(caller, target.project, writes).await?;
        let project = self.namespace(target.project).await?;
        let uid = project
            .and_then(|it| it.uid())
            .ok_or_else(|| Failure::not_found(format!("project {}", target.project)))?;
        self.objects.filled().await;
        // The operator's probe stores nothing.
        if writes && !uri.path().starts_with(&format!("/v2/{NAMESPACE}/probe/blobs/uploads/")) {
            self.prepare_for_write().await?;
        }
        request.headers_mut().remove(header::AUTHORIZATION);
        let url = format!(
            "https://{TLS_NAME}:{}{}",
            ports::IMAGE_REGISTRY,
            target.in_store(&uid, uri.query().unwrap_or_default())
        );
        // The registry would also read `from` out of a form.
        if *request.method() == Method::POST {
            request.headers_mut().remove(header::CONTENT_TYPE);
        }
        let mut response = forward(&self.connection().await?, &url, request).await?;
        for name in [header::LOCATION, header::LINK] {
            if let Some(value) = response.headers_mut().get_mut(name) {
                *value = target.outside(&uid, value.to_str()?).try_into()?;
            }
        }
        Ok(response)
    }

    async fn caller(&self, headers: &HeaderMap) -> Answer<Caller> {
        let (name, password) = basic_login(headers)
            .unwrap_or_else(|| (String::new(), bearer_token(headers).unwrap_or_default().into()));
        if !password.starts_with(pull_secrets::PREFIX) {
            return Ok(Caller::User(self.server.access.user_of_token(&password).await?));
        }
        if !is_namespace_name(&name) {
            return Err(Failure::unauthorized());
        }
        let secret =
            promptly(Api::namespaced(self.client.clone(), &name).get_opt(pull_secrets::NAME))
                .await?;
        let expected = secret.as_ref().and_then(pull_secrets::password_in);
        (expected.map(files::digest) == Some(files::digest(password)))
            .then_some(Caller::Pods(name))
            .ok_or_else(Failure::unauthorized)
    }

    async fn namespace(&self, name: &str) -> Answer<Option<Namespace>> {
        if !is_namespace_name(name) {
            return Ok(None);
        }
        Ok(promptly(Api::all(self.client.clone()).get_opt(name)).await?)
    }

    async fn authorize(&self, caller: Caller, project: &str, writes: bool) -> Answer<()> {
        let user = match caller {
            // The operator writes as the registry's own namespace.
            Caller::Pods(own) if own == project && (!writes || own == NAMESPACE) => return Ok(()),
            Caller::Pods(_) if writes => {
                return Err(Failure::forbidden("a pull secret cannot push"));
            }
            Caller::Pods(own) => User {
                name: format!("system:serviceaccount:{own}:default"),
                groups: vec![
                    "system:authenticated".into(),
                    "system:serviceaccounts".into(),
                    format!("system:serviceaccounts:{own}"),
                ],
            },
            Caller::User(user) => user,
        };
        let verb = if writes { "update" } else { "get" };
        let right = Right {
            verb,
            group: "image.openshift.io",
            resource: "imagestreams/layers",
            namespace: Some(project),
        };
        self.server.access.require(&user, right).await
    }

    /// From the first push on, only `--delete-volumes` removes the volume's node.
    async fn prepare_for_write(&self) -> Answer<()> {
        if self.objects.is_pruning() {
            return Err(Failure::unavailable(
                "the registry is being pruned: push again when that has ended",
            ));
        }
        let mut retained = self.retained.lock().await;
        if let Some(volume) =
            self.objects.volume().filter(|volume| retained.as_ref() != Some(volume))
        {
            let patch = Patch::Merge(json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}));
            promptly(Api::<PersistentVolume>::all(self.client.clone()).patch(
                &volume,
                &Default::default(),
                &patch,
            ))
            .await?;
            *retained = Some(volume);
        }
        Ok(())
    }

    async fn connection(&self) -> Answer<reqwest::Client> {
        let (address, identity) = self
            .objects
            .address()
            .zip(self.objects.identity())
            .ok_or_else(|| Failure::unavailable("the registry's pod does not run"))?;
        let mut connection = self.connection.lock().await;
        if let Some((.., client)) =
            connection.as_ref().filter(|it| (it.0, &it.1) == (address, &identity))
        {
            return Ok(client.clone());
        }
        let tls = tls::client(&identity.certificate, Some(&identity))?;
        let client =
            builder(&tls).resolve(TLS_NAME, (address, ports::IMAGE_REGISTRY).into()).build()?;
        *connection = Some((address, identity, client.clone()));
        Ok(client)
    }
}
