//! `capabilities`, as in OpenShift: a baseline, and more by name.

use std::collections::BTreeSet;

use crate::Capability;
use crate::field::Field;
use crate::text::nearest;

/// OpenShift can leave these out, and Garboard cannot.
const ALWAYS_ON: [&str; 2] = ["Ingress", "Storage"];

pub fn read(field: &Field) -> Option<BTreeSet<Capability>> {
    let section = field.section(&["baselineCapabilitySet", "additionalEnabledCapabilities"])?;
    let mut enabled =
        section.read("baselineCapabilitySet", baseline).unwrap_or_else(Capability::all);
    let more = section.read("additionalEnabledCapabilities", Field::items);
    enabled.extend(more.iter().flatten().filter_map(capability));
    // Nobody could open it otherwise.
    if enabled.contains(&Capability::Console) {
        enabled.insert(Capability::Authentication);
    }
    Some(enabled)
}

fn baseline(field: &Field) -> Option<BTreeSet<Capability>> {
    match field.text()? {
        none if none.eq_ignore_ascii_case("None") => Some(BTreeSet::new()),
        set if set.eq_ignore_ascii_case("vCurrent") || set.starts_with("v4.") => {
            Some(Capability::all())
        }
        _ => field.invalid("is not a set of capabilities", "write vCurrent for all, or None"),
    }
}

fn capability(field: &Field) -> Option<Capability> {
    let text = field.text()?;
    let found = Capability::all().into_iter().find(|it| it.to_string().eq_ignore_ascii_case(text));
    if found.is_none() && !ALWAYS_ON.contains(&text) {
        let names: Vec<_> = Capability::all().iter().map(ToString::to_string).collect();
        let fix = match nearest(text, names.iter().map(String::as_str)) {
            Some(name) => format!("write {name}"),
            None => format!("remove it; there are {}", names.join(", ")),
        };
        field.warn(format!("this is ignored: Garboard has no capability {text}"), fix);
    }
    found
}
