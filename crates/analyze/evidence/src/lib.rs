//! Reads whatever is left of an install (logs, tables, objects, archives) into typed facts.
//!
//! [`read`] walks the [`Input`]s, cuts each file into [`Chunk`]s and hands them to all cores. A chunk yields
//! [`Record`]s. Files are recognised by content, and nothing is unpacked to disk.

mod input;
mod objects;
mod pipeline;
mod printable;
mod record;
mod redact;
mod text;
mod time;

pub use input::{Chunk, ContainerRun, Input, Source, Warning, WarningKind};
pub use pipeline::read;
pub use printable::printable;
pub use record::{Ailment, Format, Level, Object, Position, Record, Reported, State, Trouble};
pub use redact::redact;
pub use text::{message_of, normalised};
pub use time::Stamp;

/// The format of the log bundles that Garboard writes, and the newest that it reads.
pub const BUNDLE_VERSION: u64 = 1;
/// In a bundle's list of what is missing, this opens each entry about the Kubernetes API.
pub const MISSING_FROM_API: &str = "the API's ";
const NEWER_BUNDLE: &str = "the bundle has a newer format";

/// Compiles a pattern that is part of the program. Classes are ASCII, which keeps matching fast.
fn pattern(source: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(source)
        .unicode(false)
        .build()
        .expect("built-in patterns are valid")
}

/// The text of a named group.
fn group<'t>(captures: &regex::bytes::Captures<'t>, name: &str) -> Option<&'t str> {
    str::from_utf8(captures.name(name)?.as_bytes()).ok()
}
