//! A manifest file's objects.

use anyhow::{Result, ensure};
use serde_json::Value;
use serde_saphyr::Budget;

/// The fields that the API server fills, and refuses or ignores in what `kubectl get` saved.
const SERVER_FIELDS: [&str; 5] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

/// Of the administrator's own file. Definitions are often larger than the parser's limits.
pub fn objects(content: &[u8]) -> Result<Vec<Value>> {
    parse(content, None)
}

/// Of text that any user may send.
pub fn objects_within_limits(content: &[u8]) -> Result<Vec<Value>> {
    parse(content, Some(Budget::default()))
}

fn parse(content: &[u8], budget: Option<Budget>) -> Result<Vec<Value>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(content);
    ensure!(!malformed, "it is not UTF-8 text: save it as UTF-8");
    let mut options = serde_saphyr::Options::default();
    // As kubectl reads them: `defaultMode: 0644` is octal.
    options.legacy_octal_numbers = true;
    // A snippet could quote a Secret.
    options.with_snippet = false;
    options.budget = budget;
    // The API has keys such as `y` and `on`, which the older rules would turn into booleans.
    options.strict_booleans = true;
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(&text, options)?;
    let mut objects: Vec<_> =
        documents.into_iter().filter(|document| !document.is_null()).flat_map(flatten).collect();
    for (index, object) in objects.iter_mut().enumerate() {
        for (field, pointer) in
            [("apiVersion", "/apiVersion"), ("kind", "/kind"), ("metadata.name", "/metadata/name")]
        {
            let value = object.pointer(pointer).and_then(Value::as_str);
            ensure!(
                value.is_some_and(|value| !value.is_empty()),
                "object {} has no {field}",
                index + 1
            );
        }
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.retain(|field, _| !SERVER_FIELDS.contains(&field.as_str()));
        }
    }
    Ok(objects)
}

fn flatten(mut document: Value) -> Vec<Value> {
    let is_list = document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
    match document.get_mut("items") {
        Some(Value::Array(items)) if is_list => std::mem::take(items),
        _ => vec![document],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::objects;

    #[test]
    fn saved_lists_and_empty_documents_are_read_as_kubectl_reads_them() {
        let text = "\u{feff}---\r\n# nothing\r\n---\r\nkind: List\r\nitems:\r\n- {apiVersion: v1, kind: Pod, mode: 0644, metadata: {name: a, uid: x}}\r\n";
        assert_eq!(
            objects(text.as_bytes()).unwrap(),
            [json!({"apiVersion": "v1", "kind": "Pod", "mode": 420, "metadata": {"name": "a"}})]
        );
    }

    #[test]
    fn an_error_gives_the_line_but_not_its_text() {
        let error =
            objects(b"kind: Secret\nstringData: {password: hunter2\n").unwrap_err().to_string();
        assert!(error.contains("line") && !error.contains("hunter2"), "{error}");
    }
}
