//! What the supervisor and the runner of a program tell each other.

use std::sync::Arc;

use tokio::sync::{Notify, watch};

use super::unit::Unit;

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Stopped,
    Starting,
    Running {
        pid: u32,
    },
    /// It ended, and will be started again.
    BackingOff {
        /// Since it last ran for a while.
        restarts: u32,
        /// How it ended, and its last words.
        why: String,
    },
}

/// What a unit should be doing. A new generation restarts it.
#[derive(Clone, Default)]
pub struct Goal {
    pub unit: Option<Arc<Unit>>,
    pub generation: u64,
}

#[derive(Clone)]
pub struct Slot {
    pub goal: watch::Sender<Goal>,
    pub state: watch::Sender<State>,
    pub retry: Arc<Notify>,
}
