//! Reads Kubernetes objects from JSON and YAML, and JUnit reports.

mod bundle;
mod json;
mod junit;
mod kube;
mod statement;
pub mod trouble;
mod yaml;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::statement::Emitter;
use self::yaml::Scalars;
use crate::Record;
use crate::input::Syntax;

/// Says whether `content` held objects. If not, it is worth reading as text.
pub fn read(content: &str, syntax: Syntax, visit: &mut dyn FnMut(&Record)) -> Result<bool, String> {
    let content = content.trim_start_matches('\u{feff}');
    let mut emitter = Emitter { content, offset: 0, line: 1, piece: 0, visit };
    match syntax {
        Syntax::Text => Ok(false),
        Syntax::Json => read_json(content, &mut emitter).map_err(|error| error.to_string()),
        Syntax::Yaml => yaml::read(content, Scalars::Strings, &mut |item, span| {
            emitter.emit(kube::statements(&item), span)
        })
        .map(|()| true),
        Syntax::Xml => {
            junit::read(content, &mut emitter).map(|()| true).map_err(|error| error.to_string())
        }
    }
}

/// Visits each object whole, as far as `content` can be read.
pub fn whole(content: &str, syntax: Syntax, visit: &mut dyn FnMut(Value)) {
    let content = content.trim_start_matches('\u{feff}');
    let mut visit = |item| visit(kube::with_type(item));
    match syntax {
        Syntax::Json => {
            let items =
                serde_json::from_str::<Top>(content).ok().and_then(|top| top.items(content));
            items.iter().flatten().flat_map(|item| serde_json::from_str(item)).for_each(visit);
        }
        Syntax::Yaml => drop(yaml::read(content, Scalars::Typed, &mut |item, _| visit(item))),
        Syntax::Text | Syntax::Xml => {}
    }
}

/// Its items are parsed one at a time: a list of all pods as one tree would take ten times the file's size.
#[derive(Deserialize)]
struct Top<'a> {
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
    metadata: Option<serde::de::IgnoredAny>,
    #[serde(rename = "garboardBundleVersion")]
    bundle_version: Option<u64>,
}

impl<'a> Top<'a> {
    /// Nothing if `content` is neither a list nor an object.
    fn items(self, content: &'a str) -> Option<Vec<&'a str>> {
        let listed = self.items.map(|items| items.into_iter().map(RawValue::get).collect());
        listed.or(self.metadata.map(|_| vec![content]))
    }
}

fn read_json(content: &str, emitter: &mut Emitter) -> serde_json::Result<bool> {
    let items = match serde_json::from_str(content)? {
        Top { bundle_version: Some(version), .. } if version > crate::BUNDLE_VERSION => {
            return Err(serde::de::Error::custom(crate::NEWER_BUNDLE));
        }
        Top { bundle_version: Some(_), .. } => {
            let index: bundle::Index = serde_json::from_str(content)?;
            emitter.emit(vec![index.statement()], 0..content.len());
            return Ok(true);
        }
        top => top.items(content),
    };
    let Some(items) = items else { return Ok(false) };
    for item in items {
        let start = item.as_ptr().addr() - content.as_ptr().addr();
        emitter.emit(
            kube::statements(&serde_json::from_str::<Value>(item)?),
            start..start + item.len(),
        );
    }
    Ok(true)
}
