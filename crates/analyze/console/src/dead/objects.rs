//! Every object in the files, by its kind and name.

use std::collections::BTreeMap;

use garboard_evidence::{Chunk, Input};
use serde_json::Value;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct KindName {
    /// Empty for the core group.
    pub group: String,
    pub kind: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub namespace: Option<String>,
    pub name: String,
}

pub struct Stored {
    resource_version: u64,
    /// As a tree it would take ten times the room.
    pub json: String,
}

pub struct Kind {
    pub version: String,
    pub objects: BTreeMap<Place, Stored>,
}

#[derive(Default)]
pub struct Objects(pub BTreeMap<KindName, Kind>);

struct Found {
    kind: KindName,
    version: String,
    place: Place,
    stored: Stored,
}

impl Objects {
    /// What cannot be read is left out. The diagnosis has the warnings.
    pub fn read(inputs: &[Input]) -> Self {
        let scan = |chunk: &Chunk| {
            let mut found = Vec::new();
            chunk.objects(&mut |object| found.extend(identified(object)));
            found
        };
        let mut objects = Self::default();
        garboard_evidence::read(inputs, scan, |found| {
            found.into_iter().for_each(|it| objects.add(it))
        });
        objects
    }

    /// A must-gather has many objects twice, as they were at different times.
    fn add(&mut self, Found { kind, version, place, stored }: Found) {
        let objects =
            &mut self.0.entry(kind).or_insert(Kind { version, objects: BTreeMap::new() }).objects;
        if objects.get(&place).is_none_or(|known| known.resource_version <= stored.resource_version)
        {
            objects.insert(place, stored);
        }
    }
}

fn identified(mut object: Value) -> Option<Found> {
    let text = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(str::to_owned);
    object.get_mut("metadata")?.as_object_mut()?.remove("managedFields");
    let (api_version, metadata) = (text(&object["apiVersion"])?, &object["metadata"]);
    let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
    let resource_version = text(&metadata["resourceVersion"]).and_then(|it| it.parse().ok());
    Some(Found {
        kind: KindName { group: group.into(), kind: text(&object["kind"])? },
        version: version.into(),
        place: Place { namespace: text(&metadata["namespace"]), name: text(&metadata["name"])? },
        stored: Stored {
            resource_version: resource_version.unwrap_or(0),
            json: object.to_string(),
        },
    })
}
