//! A regex that is compiled only when a line holds one of its literals.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

use crate::language::required::required_literals;

/// Of the built-in rules' patterns, in their order. Working them out took most of a short analysis.
static KNOWN_LITERALS: &[(&str, &[&[u8]])] = include!(concat!(env!("OUT_DIR"), "/literals.rs"));

/// Matches without regard to case.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    source: String,
    regex: OnceLock<Option<Regex>>,
}

impl<S: Into<String>> From<S> for Pattern {
    fn from(source: S) -> Self {
        Self { source: source.into(), regex: OnceLock::new() }
    }
}

impl Pattern {
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn compile(&self) -> Result<Regex, regex::Error> {
        RegexBuilder::new(&self.source).unicode(false).case_insensitive(true).build()
    }

    fn regex(&self) -> Option<&Regex> {
        self.regex.get_or_init(|| self.compile().ok()).as_ref()
    }

    pub fn is_valid(&self) -> bool {
        self.regex().is_some()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text.as_bytes()))
    }

    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        self.find_all(text).next()
    }

    pub fn find_all(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let matches = self.regex().into_iter().flat_map(|regex| regex.find_iter(text.as_bytes()));
        matches.map(|found| {
            text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end())
        })
    }

    /// The groups of the first match at or after `start`.
    pub fn groups<'t>(&self, text: &'t str, start: usize) -> Groups<'t> {
        Groups(
            self.regex()
                .filter(|regex| regex.captures_len() > 1)
                .and_then(|regex| regex.captures_at(text.as_bytes(), start)),
        )
    }

    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.regex().into_iter().flat_map(|regex| regex.capture_names().flatten())
    }

    /// Strings of which every match holds one.
    pub fn literals(&self) -> Result<Vec<Vec<u8>>, String> {
        match KNOWN_LITERALS.binary_search_by_key(&self.source(), |(source, _)| source) {
            Ok(at) => Ok(KNOWN_LITERALS[at].1.iter().map(|literal| literal.to_vec()).collect()),
            Err(_) => required_literals(&self.source),
        }
    }
}

pub struct Groups<'t>(Option<Captures<'t>>);

impl<'t> Groups<'t> {
    pub fn get(&self, name: &str) -> Option<&'t str> {
        str::from_utf8(self.0.as_ref()?.name(name)?.as_bytes()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_build_worked_out_is_found_and_is_right() {
        assert!(!KNOWN_LITERALS.is_empty());
        for (source, _) in KNOWN_LITERALS {
            assert_eq!(Pattern::from(*source).literals(), required_literals(source));
        }
    }
}
