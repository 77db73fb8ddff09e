//! The web console. Its pages are the modules in `web/`, served as they are written. They read the Kubernetes API, and
//! a few routes of their own under `/console/api/`, from the server that sent them.
//!
//! | Server | The API is | The token comes from |
//! |---|---|---|
//! | The `console` add-on | the cluster's | the OAuth server |
//! | [`dead::Console`] | a read-only one, of the objects in a must-gather or a log bundle | a link that works once |

mod answers;
pub mod dead;
mod pages;

pub use answers::{About, Report, to_yaml};
pub use pages::{Mode, ROOT, protect, routes};
