//! What a browser is shown.

use axum::response::{Html, IntoResponse, Response};
use http::{StatusCode, header};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::serving::Failure;

/// `oc` follows no other status.
pub fn redirect(url: &str) -> Response {
    (StatusCode::FOUND, [(header::LOCATION, url)]).into_response()
}

/// `providers` are those that have pages of their own, each with a link.
pub fn form(nonce: &str, providers: &[(String, String)], complaint: Option<&str>) -> Html<String> {
    let body = html! {
        @if let Some(complaint) = complaint { p role="alert" { (complaint) } }
        @for (name, link) in providers { a.provider href=(link) { "Sign in with " (name) } }
        form method="post" {
            input type="hidden" name="csrf" value=(nonce);
            label { "Name" input name="username" autocomplete="username" autocapitalize="none" required autofocus; }
            label { "Password" input name="password" type="password" autocomplete="current-password" required; }
            button { "Sign in" }
        }
    };
    page("Sign in", body)
}

pub fn token(token: &str, server: &str) -> Html<String> {
    page(
        "Your token",
        html! { p { "It is shown only this once." } pre { "oc login --token=" (token) " --server=" (server) } },
    )
}

pub fn failure(failure: Failure) -> Response {
    (failure.code, page("You are not signed in", html! { p role="alert" { (failure.message) } }))
        .into_response()
}

fn page(title: &str, body: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (title) " · Garboard" }
            style { (PreEscaped(include_str!("pages.css"))) }
            main { h1 { (title) } (body) }
        }
    };
    Html(page.into_string())
}
