//! Empties every `managedFields` in the API's answers, before they are parsed.
//!
//! Whoever can write an object can put a date there, or a nesting, that our parser refuses. Every list and watch of that
//! kind would then fail, the NetworkPolicy enforcer's among them. Nothing here reads the field.

use bytes::Bytes;

/// The API writes no spaces. In a string, the second quote would be escaped.
const START: &[u8] = b"\"managedFields\":[";

#[derive(Clone, Copy)]
pub enum Filter {
    /// So many bytes of [`START`] have just passed.
    Passing(usize),
    Dropping {
        depth: usize,
        in_string: bool,
        is_escaped: bool,
    },
}

impl Filter {
    pub const NEW: Self = Self::Passing(0);

    pub fn next(&mut self, chunk: &[u8]) -> Bytes {
        let mut kept = Vec::with_capacity(chunk.len());
        for &byte in chunk {
            let was_passing = matches!(self, Self::Passing(_));
            *self = self.after(byte);
            if was_passing || matches!(self, Self::Passing(_)) {
                kept.push(byte);
            }
        }
        kept.into()
    }

    fn after(self, byte: u8) -> Self {
        let outside_string = |depth| Self::Dropping { depth, in_string: false, is_escaped: false };
        match self {
            Self::Passing(matched) if byte != START[matched] => {
                Self::Passing(usize::from(byte == b'"'))
            }
            Self::Passing(matched) if matched + 1 < START.len() => Self::Passing(matched + 1),
            Self::Passing(_) => outside_string(1),
            Self::Dropping { depth, in_string: true, is_escaped } => Self::Dropping {
                depth,
                in_string: is_escaped || byte != b'"',
                is_escaped: !is_escaped && byte == b'\\',
            },
            Self::Dropping { depth, .. } => match byte {
                b'"' => Self::Dropping { depth, in_string: true, is_escaped: false },
                b'[' => outside_string(depth + 1),
                b']' if depth == 1 => Self::NEW,
                b']' => outside_string(depth - 1),
                _ => self,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_field_is_emptied_however_the_answer_is_cut() {
        let object = |fields| {
            json!({"a": "\"managedFields\":[1]", "managedFields": fields, "z": [1]}).to_string()
        };
        let answer = object(json!([{"time": "9999-12-31T23:59:59Z", "k:\"]\\": [[], "]"]}]));
        for size in 1..answer.len() {
            let mut filter = Filter::NEW;
            let kept: Vec<_> =
                answer.as_bytes().chunks(size).flat_map(|chunk| filter.next(chunk)).collect();
            assert_eq!(String::from_utf8(kept).unwrap(), object(json!([])));
        }
    }
}
