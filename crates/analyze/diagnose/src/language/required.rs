//! The literals that a regex cannot match without. `build.rs` includes this file too.

use regex_syntax::hir::{Hir, HirKind};

const SHORTEST_LITERAL: usize = 4;
/// Alternatives are spelled out, to get longer literals, while there are no more than this.
const MOST_SPELLINGS: usize = 24;
/// A literal of this length is rare enough, so fewer such literals are better than longer ones.
const LONG_ENOUGH: usize = 20;

/// Strings of which every match holds one.
pub fn required_literals(pattern: &str) -> Result<Vec<Vec<u8>>, String> {
    // Parsed with regard to case, since otherwise each letter would be a class and not a literal.
    let source = pattern.replace("(?i)", "").replace("(?i:", "(?:");
    let mut parser = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
    let hir = parser.parse(&source).map_err(|error| error.to_string())?;
    required(&hir).filter(|literals| shortest(literals) >= SHORTEST_LITERAL).ok_or_else(|| {
        format!(
            "each alternative of '{}' needs a literal of {SHORTEST_LITERAL} or more characters",
            pattern
        )
    })
}

fn shortest(literals: &[Vec<u8>]) -> usize {
    literals.iter().map(Vec::len).min().unwrap_or(0)
}

/// Every string that `hir` matches, if they are few.
fn spellings(hir: &Hir) -> Option<Vec<Vec<u8>>> {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => Some(vec![Vec::new()]),
        HirKind::Literal(literal) => Some(vec![literal.0.to_vec()]),
        HirKind::Capture(capture) => spellings(&capture.sub),
        HirKind::Repetition(optional) if optional.min == 0 && optional.max == Some(1) => {
            Some([spellings(&optional.sub)?, vec![Vec::new()]].concat())
        }
        HirKind::Concat(parts) => parts
            .iter()
            .try_fold(vec![Vec::new()], |so_far, next| product(&so_far, &spellings(next)?)),
        HirKind::Alternation(choices) => {
            Some(choices.iter().map(spellings).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

fn product(starts: &[Vec<u8>], ends: &[Vec<u8>]) -> Option<Vec<Vec<u8>>> {
    let pairs = starts
        .iter()
        .flat_map(|start| ends.iter().map(move |end| [start.as_slice(), end].concat()));
    (starts.len() * ends.len() <= MOST_SPELLINGS).then(|| pairs.collect())
}

fn required(hir: &Hir) -> Option<Vec<Vec<u8>>> {
    match hir.kind() {
        HirKind::Literal(literal) => Some(vec![literal.0.to_vec()]),
        HirKind::Capture(capture) => required(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => required(&repetition.sub),
        HirKind::Concat(parts) => {
            let exact: Vec<_> = parts.iter().map(spellings).collect();
            let runs = (0..parts.len()).flat_map(|start| {
                exact[start..].iter().scan(vec![Vec::new()], |so_far, next| {
                    *so_far = product(so_far, next.as_ref()?)?;
                    Some(so_far.clone())
                })
            });
            let choices = runs.chain(parts.iter().filter_map(required));
            choices.max_by_key(|literals| {
                (shortest(literals).min(LONG_ENOUGH), std::cmp::Reverse(literals.len()))
            })
        }
        HirKind::Alternation(choices) => {
            Some(choices.iter().map(required).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_required_literals_are_chosen() {
        let literals = |source: &str| required_literals(source).map(|found| found.join(&b'|'));
        assert_eq!(
            literals(r"disk \d+ (?:is not writable|has gone away)"),
            Ok(b" is not writable| has gone away".into())
        );
        assert_eq!(literals(r"(?:a very long option)?disk"), Ok(b"disk".into()));
        assert!(literals(r"disk full|\d+").is_err());
    }
}
