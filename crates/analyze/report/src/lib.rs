//! Presents a [`garboard_diagnose::Diagnosis`], and the rules behind it.

mod anonymize;
pub mod catalogue;
pub mod digest;
pub mod html;
pub mod junit;
pub mod markdown;
mod phrases;
pub mod text;
mod wrap;

pub use anonymize::{AnonymizeError, anonymize};
pub use phrases::{about, headline};
