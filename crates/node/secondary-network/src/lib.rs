//! A pod's further interfaces, as the Network Plumbing Working Group's standard and Multus define
//! them. Nothing here does I/O: the agent's CNI plugin fetches the definitions and runs the plugins.
//!
//! ```text
//! the pod's annotation ─► Selection ─┐
//!                                    ├─► Attachment ─► (plugins run) ─► Interface ─► fence, status
//! the definition's spec.config ──────┘
//! ```

mod attachment;
mod fence;
mod interface;
mod plugin;
mod refusal;
mod reserved;
mod selection;

pub use attachment::Attachment;
pub use fence::fence;
pub use interface::{Interface, STATUS_ANNOTATION, Status};
pub use plugin::{Kind, Plugin};
pub use refusal::Refusal;
pub use reserved::Reserved;
pub use selection::{Mac, Selection, selections};
