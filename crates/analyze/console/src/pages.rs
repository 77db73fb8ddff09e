//! Serves the files in `web/`, and one page that loads them at every other address.

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use include_dir::{Dir, File, include_dir};
use maud::{DOCTYPE, html};

pub const ROOT: &str = "/console/";

static WEB: Dir = include_dir!("$CARGO_MANIFEST_DIR/web");

/// With trusted types and no policy for them, the browser refuses every way of turning text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

#[derive(Clone, Copy)]
pub enum Mode {
    Live,
    Dead,
}

/// They hold nothing of the cluster, so they need no token.
pub fn routes(mode: Mode) -> Router {
    let page = get(async move || page(mode));
    Router::new()
        .route("/console", get(async || Redirect::to(ROOT)))
        .route(ROOT, page.clone())
        .route("/console/{*page}", page)
        .route("/console/style.css", get(style))
        .route("/console/assets/{*name}", get(asset))
}

/// For every answer of a console.
pub async fn protect(mut response: Response) -> Response {
    for (name, value) in [
        ("cache-control", "no-store"),
        ("content-security-policy", POLICY),
        ("cross-origin-opener-policy", "same-origin"),
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn page(mode: Mode) -> Html<String> {
    let mode = match mode {
        Mode::Live => "live",
        Mode::Dead => "dead",
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Garboard" }
                link rel="icon" href="/console/assets/logo.svg";
                link rel="stylesheet" href="/console/style.css";
                script type="module" src="/console/assets/main.js" {}
            }
            body data-mode=(mode) { main.gate.loading { "The console is loading. If this stays, allow JavaScript and reload the page." } }
        }
    };
    Html(page.into_string())
}

async fn style() -> impl IntoResponse {
    let own =
        WEB.get_dir("styles").into_iter().flat_map(Dir::files).filter_map(File::contents_utf8);
    let sheet = String::from_iter([garboard_report::html::PALETTE].into_iter().chain(own));
    ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], sheet)
}

async fn asset(Path(name): Path<String>) -> Response {
    let content = WEB.get_file(&name).map(File::contents);
    let kind = match name.rsplit('.').next() {
        Some("js") => Some("text/javascript; charset=utf-8"),
        Some("svg") => Some("image/svg+xml"),
        _ => None,
    };
    match kind.zip(content) {
        Some((kind, content)) => ([(header::CONTENT_TYPE, kind)], content).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
