//! A registry on the node's loopback, for the parts of a pull that containerd cannot do itself.
//!
//! | Route | Answers with |
//! |---|---|
//! | `mirrors` | the object, from the repository's mirrors |
//! | `source` | a redirect to the real registry, unless `NeverContactSource` covers the repository |
//! | `loaded` | the manifest of an image that came from a file, whose layers containerd has already |

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use garboard_api::{IMAGE_REGISTRY, Layout, Registries};
use garboard_config::Capability;
use garboard_images::{MirrorClient, Proxies, Sources};
use garboard_pki::random_bytes;
use garboard_sys::files;
use http::{HeaderMap, HeaderName, Method, StatusCode, header};
use hyper::ext::ReasonPhrase;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, OnceCell, watch};

use super::ledger::read;
use super::registry_hosts::{Access, KEY_HEADER, RELEASE_REGISTRY};
use super::{registry_hosts, release, store};
use crate::programs::containerd;
use crate::state::Host;

const DIGEST_HEADER: HeaderName = HeaderName::from_static("docker-content-digest");
const ASKED_HEADERS: [HeaderName; 2] = [header::ACCEPT, header::RANGE];
const ANSWERED_HEADERS: [HeaderName; 4] =
    [header::CONTENT_LENGTH, header::CONTENT_RANGE, header::CONTENT_TYPE, DIGEST_HEADER];

static STARTED: OnceCell<Arc<Endpoint>> = OnceCell::const_new();
static WRITING: Mutex<()> = Mutex::const_new(());

/// Starts the endpoint if need be, and points containerd at it. containerd reads the files anew
/// for each pull.
pub async fn configure(host: &Host) -> Result<()> {
    let endpoint = STARTED.get_or_try_init(|| start(host)).await?;
    let _turn = WRITING.lock().await;
    let (registries, directory) = (host.registries(), containerd::registry_hosts(&host.layout));
    let proxies = Proxies::of(&host.bundle().config.cluster, &registries);
    let settings = Settings { registries: registries.clone(), proxies, client: OnceCell::new() };
    endpoint.settings.send_replace(Arc::new(settings));
    let loaded_names: Vec<_> = read(&host.layout)?.imported.into_keys().collect();
    let mut wanted = registry_hosts::files(&endpoint.access, &registries.mirrors, &loaded_names);
    let bundle = host.bundle();
    if bundle.config.cluster.has(Capability::ImageRegistry) {
        let ca = host.layout.pki("cluster-ca.crt");
        wanted.insert(IMAGE_REGISTRY, registry_hosts::own_registry(&bundle.config.cluster, &ca));
    }
    for (registry, text) in &wanted {
        files::update(&directory.join(registry).join("hosts.toml"), text, files::PRIVATE)?;
    }
    for entry in std::fs::read_dir(directory)? {
        let entry = entry?;
        if !wanted.contains_key(&*entry.file_name().to_string_lossy()) {
            files::remove(&entry.path())?;
        }
    }
    Ok(())
}

struct Endpoint {
    layout: Layout,
    access: Access,
    settings: watch::Sender<Arc<Settings>>,
}

#[derive(Default)]
struct Settings {
    registries: Registries,
    proxies: Proxies,
    /// Made for the first pull from a mirror.
    client: OnceCell<MirrorClient>,
}

type Shared = State<Arc<Endpoint>>;

async fn start(host: &Host) -> Result<Arc<Endpoint>> {
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen on loopback")?;
    let access =
        Access { address: listener.local_addr()?, key: files::digest(random_bytes::<16>()?) };
    let endpoint = Arc::new(Endpoint {
        layout: host.layout.clone(),
        access,
        settings: watch::Sender::default(),
    });
    let router = Router::new()
        .route("/mirrors/{*path}", get(from_mirrors))
        .route("/loaded/{*path}", get(from_loaded))
        .route_layer(middleware::from_fn_with_state(endpoint.clone(), containerd_only))
        .route("/source/{*path}", get(to_source))
        .with_state(endpoint.clone());
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(endpoint)
}

/// Any user of the host can reach the port, and the mirrors' content is not for them.
async fn containerd_only(State(endpoint): Shared, request: Request, next: Next) -> Response {
    let shown = request.headers().get(KEY_HEADER).map(files::digest);
    if shown == Some(files::digest(&endpoint.access.key)) {
        return next.run(request).await;
    }
    StatusCode::FORBIDDEN.into_response()
}

/// `REGISTRY/PATH/KIND/REFERENCE`, where the kind is `manifests` or `blobs`.
struct Wanted<'a> {
    repository: &'a str,
    kind: &'a str,
    reference: &'a str,
}

impl<'a> Wanted<'a> {
    fn of(path: &'a str) -> Result<Self, Failure> {
        let mut parts = path.rsplitn(3, '/');
        match (parts.next(), parts.next(), parts.next()) {
            (Some(reference), Some(kind), Some(repository)) => {
                Ok(Self { repository, kind, reference })
            }
            _ => Err(Failure::not_found()),
        }
    }
}

async fn from_mirrors(
    State(endpoint): Shared,
    Path(path): Path<String>,
    method: Method,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let wanted = Wanted::of(&path)?;
    let object = format!("{}/{}", wanted.kind, wanted.reference);
    let mut problems = Vec::new();
    let settings = endpoint.settings.borrow().clone();
    for mirror in settings.sources_of(wanted.repository).mirrors {
        let client = settings.client().await?;
        match client.fetch(&method, &mirror, &object, only(&ASKED_HEADERS, &headers)).await {
            Ok(Some(answer)) => {
                let (status, headers) =
                    (answer.status(), only(&ANSWERED_HEADERS, answer.headers()));
                return Ok((status, headers, Body::new(http::Response::from(answer).into_body()))
                    .into_response());
            }
            Ok(None) => {}
            Err(error) => problems.push(format!("the mirror {mirror} failed: {error:#}")),
        }
    }
    if problems.is_empty() {
        return Err(Failure::not_found());
    }
    Err(Failure(StatusCode::BAD_GATEWAY, problems.join("; ")))
}

async fn to_source(State(endpoint): Shared, Path(path): Path<String>) -> Result<Redirect, Failure> {
    let repository = Wanted::of(&path)?.repository;
    if endpoint.settings.borrow().sources_of(repository).never_contact_source {
        let why = format!(
            "NeverContactSource covers {repository}, so it must come from a mirror, by its digest"
        );
        return Err(Failure(StatusCode::FORBIDDEN, why));
    }
    let (registry, path) = garboard_images::name::split(&path);
    Ok(Redirect::temporary(&format!("{}/v2{path}", registry_hosts::source_url(registry))))
}

async fn from_loaded(
    State(endpoint): Shared,
    Path(path): Path<String>,
) -> Result<Response, Failure> {
    let wanted = Wanted::of(&path)?;
    let image = format!("{}:{}", wanted.repository, wanted.reference);
    let is_from_a_file = garboard_images::name::split(&image).0 == RELEASE_REGISTRY
        || read(&endpoint.layout)?.imported.contains_key(&image);
    if wanted.kind != "manifests" || !is_from_a_file {
        return Err(Failure::not_found());
    }
    release::until_imported(&image).await;
    let manifest =
        store::manifest(&endpoint.layout, &image).await?.ok_or_else(Failure::not_found)?;
    let headers = [(header::CONTENT_TYPE, manifest.media_type), (DIGEST_HEADER, manifest.digest)];
    Ok((headers, manifest.json).into_response())
}

impl Settings {
    fn sources_of(&self, repository: &str) -> Sources {
        Sources::of(repository, &self.registries.mirrors)
    }

    async fn client(&self) -> Result<&MirrorClient> {
        let make = async || MirrorClient::new(&self.registries, self.proxies.clone());
        self.client.get_or_try_init(make).await
    }
}

fn only(names: &[HeaderName], headers: &HeaderMap) -> HeaderMap {
    let mut chosen = HeaderMap::new();
    for (name, value) in headers.iter().filter(|(name, _)| names.contains(name)) {
        chosen.append(name, value.clone());
    }
    chosen
}

/// Never 401, to which containerd would answer with a pod's pull secret.
struct Failure(StatusCode, String);

impl Failure {
    fn not_found() -> Self {
        Self(StatusCode::NOT_FOUND, "Not Found".into())
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}"))
    }
}

impl IntoResponse for Failure {
    /// The status line is all of an answer that containerd quotes in a pod's events.
    fn into_response(self) -> Response {
        let mut response = self.0.into_response();
        if let Ok(reason) = ReasonPhrase::try_from(self.1.replace(char::is_control, " ")) {
            response.extensions_mut().insert(reason);
        }
        response
    }
}
