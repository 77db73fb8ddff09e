use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Method, Request, StatusCode};
use garboard_diagnose::{Analyzer, Diagnosis, Input};
use serde_json::{Value, json};
use tower::ServiceExt;

use super::Console;

const PODS: &str = r#"
apiVersion: v1
kind: PodList
items:
- {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop, resourceVersion: "9"}, spec: {nodeName: oak, priority: 7}}
- {apiVersion: v1, kind: Pod, metadata: {name: b, namespace: shop, labels: {n: "7"}}, spec: {nodeName: elm, hostname: oak}}
- {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: bank}, spec: {nodeName: oak}}
"#;
const OLDER_POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: shop, resourceVersion: \"8\"}\n";
const JOURNAL: &str = "\
2031-03-04T05:06:07Z oak kubelet[9]: first
2031-03-04T05:07:59Z oak kubelet[9]: second, with password=hunter2hunter2
2031-03-04T05:08:00Z oak kubelet[9]: third
";

struct Browser {
    routes: Router,
    token: String,
}

impl Browser {
    /// With the token of the printed link, which it has not redeemed.
    fn new() -> Self {
        let files = [
            ("namespaces/shop/core/pods.yaml", PODS),
            ("namespaces/shop/pods/a/a.yaml", OLDER_POD),
            ("namespaces/shop/pods/a/web/web/logs/current.log", "one\ntwo\nthree\n"),
            ("namespaces/shop/pods/a/web/web/logs/previous.log", "before\n"),
            ("namespaces/shop/pods/a/side/side/logs/current.log", "beside\n"),
            (
                "config/node/oak.json",
                r#"{"metadata": {"name": "oak"}, "status": {"nodeInfo": {}}}"#,
            ),
            ("workers/oak/containers/shop_a_dns-3.log", "third\n"),
            ("workers/oak/containers/shop_a_dns-4.log", "fourth\n"),
            ("workers/oak/journals/kubelet.log", JOURNAL),
        ];
        let input = |(name, text): (&str, &str)| Input::Bytes {
            name: format!("must-gather/{name}"),
            bytes: text.into(),
        };
        let console =
            Console::open(files.map(input).into(), Arc::new(Analyzer::built_in())).unwrap();
        let token = console.link().split_once("#token=").unwrap().1.to_owned();
        Self { routes: console.routes("files".into(), Diagnosis::default(), None), token }
    }

    async fn signed_in() -> Self {
        let browser = Self::new();
        Self {
            token: browser.send(Method::POST, "/console/api/session", &browser.token).await.1,
            ..browser
        }
    }

    async fn send(&self, method: Method, path: &str, body: &str) -> (StatusCode, String) {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("authorization", format!("Bearer {}", self.token));
        let response = self
            .routes
            .clone()
            .oneshot(request.body(Body::from(body.to_owned())).unwrap())
            .await
            .unwrap();
        let status = response.status();
        (
            status,
            String::from_utf8(to_bytes(response.into_body(), usize::MAX).await.unwrap().into())
                .unwrap(),
        )
    }

    async fn get(&self, path: &str) -> (StatusCode, String) {
        self.send(Method::GET, path, "").await
    }

    async fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path).await.1).unwrap()
    }

    async fn texts(&self, path: &str, list: &str, field: &str) -> Vec<String> {
        let text = |item: &Value| item.pointer(field).unwrap().as_str().unwrap().to_owned();
        self.json(path).await[list].as_array().unwrap().iter().map(text).collect()
    }
}

#[tokio::test]
async fn the_link_buys_a_token_once_and_opens_nothing_itself() {
    let browser = Browser::new();
    for path in [
        "/api",
        "/api/v1/Pod",
        "/console/api/about",
        "/console/api/diagnosis",
        "/console/api/lines",
        "/console/api/faults",
    ] {
        assert_eq!(browser.get(path).await.0, StatusCode::UNAUTHORIZED, "{path}");
    }
    let redeem = async |token| browser.send(Method::POST, "/console/api/session", token).await.0;
    assert_eq!(redeem("").await, StatusCode::UNAUTHORIZED);
    assert_eq!(redeem(&browser.token).await, StatusCode::OK);
    assert_eq!(redeem(&browser.token).await, StatusCode::UNAUTHORIZED);
}

#[tokio::test]
async fn objects_are_typed_and_the_newest_and_cannot_be_changed() {
    let browser = Browser::signed_in().await;
    let path = "/api/v1/namespaces/shop/Pod/a";
    assert_eq!(browser.json(path).await["spec"]["priority"], json!(7));
    assert_eq!(
        browser.json("/api/v1/namespaces/shop/Pod/b").await["metadata"]["labels"]["n"],
        json!("7")
    );
    assert_eq!(browser.json("/api/v1/Node/oak").await["kind"], "Node");
    assert_eq!(browser.send(Method::DELETE, path, "").await.0, StatusCode::METHOD_NOT_ALLOWED);
}

#[tokio::test]
async fn lists_are_chosen_and_paged() {
    let browser = Browser::signed_in().await;
    let namespaces = async |path| browser.texts(path, "items", "/metadata/namespace").await;
    assert_eq!(namespaces("/api/v1/namespaces/shop/Pod").await, ["shop", "shop"]);
    assert_eq!(namespaces("/api/v1/Pod?fieldSelector=spec.nodeName%3Doak").await, ["bank", "shop"]);
    assert_eq!(browser.json("/api/v1/Pod?limit=2").await["metadata"]["continue"], "2");
    assert_eq!(namespaces("/api/v1/Pod?limit=2&continue=2").await, ["shop"]);
    assert_eq!(browser.json("/api/v1/Pod?limit=3").await["metadata"]["continue"], Value::Null);
}

#[tokio::test]
async fn a_log_is_of_one_container() {
    let browser = Browser::signed_in().await;
    let log = async |query| {
        browser.get(&format!("/api/v1/namespaces/shop/Pod/a/log?tailLines=2&{query}")).await
    };
    assert_eq!(log("container=web").await.1, "two\nthree\n");
    assert_eq!(log("container=web&previous=true").await.1, "before\n");
    assert_eq!(log("container=dns").await.1, "fourth\n");
    assert_eq!(log("container=dns&previous=true").await.1, "third\n");
    assert_eq!(log("container=side&previous=true").await.0, StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn a_search_takes_the_whole_of_a_minute_or_day_and_shows_no_secret() {
    let browser = Browser::signed_in().await;
    let found = async |query| {
        browser
            .texts(&format!("/console/api/lines?host=oak&unit=kubelet&{query}"), "lines", "/time")
            .await
    };
    assert_eq!(
        found("since=2031-03-04+05:07&until=2031-03-04+05:07").await,
        ["2031-03-04T05:07:59Z"]
    );
    assert_eq!(found("until=03-04+05:06").await, ["2031-03-04T05:06:07Z"]);
    assert_eq!(found("since=2031-03-04&until=2031-03-04").await.len(), 3);
    assert!(found("text=hunter2").await.is_empty());
    assert_eq!(browser.get("/console/api/lines?since=yesterday").await.0, StatusCode::BAD_REQUEST);
}
