//! Keeps "Still waiting" lines few, without letting a wait that is stuck go silent.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::Level;

const INTERVAL: Duration = Duration::from_secs(5);
/// As long as an operator takes to turn Degraded.
const PATIENCE: Duration = Duration::from_secs(2 * 60);

#[derive(Default)]
pub struct WaitingLines {
    logged: String,
    shown: String,
    shown_at: Option<Instant>,
    detail: String,
    /// When the phase first said each thing, so that one which comes and goes is overdue too.
    first_said: HashMap<String, Instant>,
}

impl WaitingLines {
    pub fn pause_from(&mut self, now: Instant) {
        self.shown_at = Some(now);
        self.first_said.clear();
    }

    pub fn is_overdue(&mut self, plain: &str, now: Instant) -> bool {
        now - *self.first_said.entry(plain.to_owned()).or_insert(now) >= PATIENCE
    }

    pub fn is_new_detail(&mut self, detail: &str) -> bool {
        std::mem::replace(&mut self.detail, detail.to_owned()) != detail
    }

    /// A message that comes too soon is only logged, and is shown later if it still holds.
    pub fn level_for(&mut self, message: &str, now: Instant) -> Option<Level> {
        let is_new = self.logged != message;
        message.clone_into(&mut self.logged);
        if self.shown != message && self.shown_at.is_none_or(|then| now - then >= INTERVAL) {
            message.clone_into(&mut self.shown);
            self.shown_at = Some(now);
            return Some(Level::Info);
        }
        is_new.then_some(Level::Debug)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_came_too_soon_is_shown_once_if_it_stays() {
        let (mut lines, start) = (WaitingLines::default(), Instant::now());
        lines.pause_from(start);
        let levels = [1, 2, 6, 60]
            .map(|second| lines.level_for("stuck", start + Duration::from_secs(second)));
        assert_eq!(levels, [Some(Level::Debug), None, Some(Level::Info), None]);
    }

    #[test]
    fn a_wait_is_overdue_two_minutes_after_it_first_said_the_same() {
        let (mut lines, start) = (WaitingLines::default(), Instant::now());
        let overdue = [("etcd", 0), ("API", 100), ("etcd", 119), ("etcd", 120), ("API", 121)]
            .map(|(plain, second)| lines.is_overdue(plain, start + Duration::from_secs(second)));
        assert_eq!(overdue, [false, false, false, true, false]);
        lines.pause_from(start);
        assert!(!lines.is_overdue("etcd", start + PATIENCE));
    }
}
