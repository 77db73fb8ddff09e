//! Builds each object of a YAML file from the parser's events, one at a time. Aliases are not expanded.

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Value};

const DEEPEST_NESTING: usize = 100;

type Visit<'a> = dyn FnMut(Value, Range<usize>) + 'a;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalars {
    /// A pasted object may have lost the quotes around `True` or a name of digits.
    Strings,
    Typed,
}

/// Visits each document, or each item of a document that is a list, with the bytes that it spans.
pub fn read(content: &str, scalars: Scalars, visit: &mut Visit) -> Result<(), String> {
    let line_starts =
        std::iter::once(0).chain(memchr::memchr_iter(b'\n', content.as_bytes()).map(|at| at + 1));
    let mut reader = Reader {
        parser: Parser::new_from_str(content),
        line_starts: line_starts.collect(),
        scalars,
        line: 1,
        end: content.len(),
    };
    loop {
        match reader.next()? {
            Event::StreamEnd => return Ok(()),
            event @ Event::MappingStart(..) => reader.item(event, 0, visit)?,
            _ => {}
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    line_starts: Vec<usize>,
    scalars: Scalars,
    /// The line of the latest event.
    line: usize,
    end: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>, String> {
        let (event, span) = self
            .parser
            .next()
            .ok_or("the document ends early")?
            .map_err(|error| error.to_string())?;
        self.line = span.start.line();
        Ok(event)
    }

    fn start_of(&self, line: usize) -> usize {
        self.line_starts.get(line.saturating_sub(1)).copied().unwrap_or(self.end)
    }

    fn item(&mut self, first: Event<'a>, depth: usize, visit: &mut Visit) -> Result<(), String> {
        let start = self.start_of(self.line);
        let item = self.value(first, depth, visit)?;
        visit(item, start..self.start_of(self.line + 1));
        Ok(())
    }

    fn value(
        &mut self,
        first: Event<'a>,
        depth: usize,
        visit: &mut Visit,
    ) -> Result<Value, String> {
        if depth > DEEPEST_NESTING {
            return Err(format!("it is nested more than {DEEPEST_NESTING} deep"));
        }
        Ok(match first {
            Event::Scalar(text, ScalarStyle::Plain, ..) if self.scalars == Scalars::Typed => {
                serde_json::from_str(&text).unwrap_or_else(|_| text.into())
            }
            Event::Scalar(text, ..) if text != "null" || self.scalars == Scalars::Typed => {
                Value::String(text.into_owned())
            }
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                while let Some(event) = self.inside()? {
                    items.push(self.value(event, depth + 1, visit)?);
                }
                Value::Array(items)
            }
            Event::MappingStart(..) => Value::Object(self.mapping(depth, visit)?),
            _ => Value::Null,
        })
    }

    fn mapping(&mut self, depth: usize, visit: &mut Visit) -> Result<Map<String, Value>, String> {
        let mut fields = Map::new();
        while let Some(event) = self.inside()? {
            let key = self.value(event, depth + 1, visit)?;
            let first = self.next()?;
            if depth == 0 && key == "items" && matches!(first, Event::SequenceStart(..)) {
                while let Some(event) = self.inside()? {
                    self.item(event, 1, visit)?;
                }
            } else if let (value, Value::String(key)) = (self.value(first, depth + 1, visit)?, key)
            {
                fields.insert(key, value);
            }
        }
        Ok(fields)
    }

    /// The next event, unless it closes the current collection.
    fn inside(&mut self) -> Result<Option<Event<'a>>, String> {
        Ok(Some(self.next()?)
            .filter(|event| !matches!(event, Event::SequenceEnd | Event::MappingEnd)))
    }
}
