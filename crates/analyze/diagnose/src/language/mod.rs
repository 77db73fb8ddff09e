//! What the words of a message tell, whoever wrote it.

pub mod failure;
pub mod frames;
pub mod pattern;
pub mod required;
pub mod span;
pub mod subject;
pub mod wording;
pub mod words;
