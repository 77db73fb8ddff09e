//! What the sections of all clouds read alike.

use std::collections::BTreeMap;

use crate::field::{Field, Section};

pub fn refuse_unsupported(section: &Section, keys: &[&str]) {
    for (key, field) in keys.iter().filter_map(|key| Some((key, section.get(key)?))) {
        field.error(format!("Garboard does not support {key}"), "remove it");
    }
}

/// Reads `publish`. `network_field` is where the user names a network of their own.
pub fn is_internal(field: &Field, has_own_network: bool, network_field: &str) -> Option<bool> {
    match field.choice(&["External", "Internal", "Mixed"])? {
        "External" => Some(false),
        "Mixed" => field.refuse("Mixed is not supported", "write External or Internal"),
        _ if !has_own_network => field.refuse(
            "nothing could reach an internal cluster in a new network",
            format!("add {network_field}, for a network that this machine reaches"),
        ),
        _ => Some(true),
    }
}

/// URLs, by the name of one of `services`.
pub fn endpoints(field: &Field, services: &[&str]) -> Option<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    field.each(|item| {
        let entry = item.section(&["name", "url"])?;
        let (name, url) = (entry.require("name", services[0])?, entry.require("url", "https://…")?);
        let (service, text) = (name.text()?, url.text()?);
        let text = if text.contains("://") { text.into() } else { format!("https://{text}") };
        let parsed = url::Url::parse(&text).ok().filter(|it| {
            matches!(it.scheme(), "http" | "https") && it.username().is_empty() && it.path() == "/"
        });
        let parsed = parsed.or_else(|| {
            url.invalid_secret("is not a server's URL", "write https:// and its name")
        })?;
        if !services.contains(&service) {
            name.warn(format!("this is ignored: Garboard never calls {service}"), "remove it");
        } else if found.insert(service.into(), parsed.origin().ascii_serialization()).is_some() {
            return name.refuse("this service has an endpoint already", "keep one");
        }
        Some(())
    })?;
    Some(found)
}
