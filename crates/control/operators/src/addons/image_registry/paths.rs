//! The registry's URLs. Its store names a project by its uid, so that a later project of the same name starts empty.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, PartialEq)]
pub struct Target<'a> {
    pub project: &'a str,
    /// The image's name in the project, and what is asked of it.
    rest: &'a str,
}

impl<'a> Target<'a> {
    /// Nothing for a path that could lead anywhere but into one project.
    pub fn of(path: &'a str) -> Option<Self> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            let name = r"[a-z0-9][a-z0-9._-]*";
            let object = r"manifests/\w[\w.:-]*|blobs/sha\d+:[0-9a-f]+|blobs/uploads/[0-9a-f-]*|tags/list|referrers/[\w:]+";
            Regex::new(&format!("(?-u)^/v2/([a-z0-9-]+)/((?:{name}/)+(?:{object}))$"))
                .expect("a constant pattern")
        });
        let (_, [project, rest]) = PATH.captures(path)?.extract();
        Some(Self { project, rest })
    }

    /// Of the query only these pass. Without `mount` and `from`, a client sends a layer rather than take another's.
    pub fn in_store(&self, uid: &str, query: &str) -> String {
        let kept = url::form_urlencoded::parse(query.as_bytes())
            .filter(|(name, _)| matches!(&**name, "_state" | "digest" | "n" | "last"));
        let query =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish();
        format!("/v2/{uid}/{}?{query}", self.rest)
    }

    /// A header of the store's that has a path, as the client knows that.
    pub fn outside(&self, uid: &str, header: &str) -> String {
        header.replacen(&format!("/v2/{uid}/"), &format!("/v2/{}/", self.project), 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_stays_in_its_project() {
        let target = Target::of("/v2/shop/web/blobs/uploads/").unwrap();
        assert_eq!(
            target.in_store("1f", "mount=sha256:ab&from=2e/secret&digest=a"),
            "/v2/1f/web/blobs/uploads/?digest=a"
        );
        assert_eq!(
            target.outside("1f", "/v2/1f/web/blobs/uploads/9?_state=x"),
            "/v2/shop/web/blobs/uploads/9?_state=x"
        );
        assert!(Target::of("/v2/shop/a/b/manifests/v1.2").is_some());
        for path in [
            "/v2/_catalog",
            "/v2/shop/manifests/1",
            "/v2/shop/../bank/web/manifests/1",
            "/v2/shop/%2e%2e/b/tags/list",
            "/v2/shop/a/manifests/..",
        ] {
            assert_eq!(Target::of(path), None, "{path}");
        }
    }
}
