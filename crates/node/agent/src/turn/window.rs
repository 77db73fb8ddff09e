//! Whether another host has been busy of late.

use std::collections::VecDeque;

use garboard_api::agent::Activity;

/// Enough to span the gaps between the steps of a host's start.
pub const READINGS: usize = 8;
/// A host is busy if it is idle for less than one tick in so many.
const IDLE_ONE_IN: u64 = 4;

#[derive(Default)]
pub struct Window(VecDeque<Activity>);

impl Window {
    /// A host that does not answer holds nobody up.
    pub fn add(&mut self, reading: Option<Activity>) {
        let Some(reading) = reading else { return self.0.clear() };
        if self.0.len() == READINGS {
            self.0.pop_front();
        }
        self.0.push_back(reading);
    }

    /// `goes_first` settles which of two waiting hosts starts. The other waits until the start shows.
    pub fn holds_up(&self, goes_first: bool) -> bool {
        let Some((oldest, newest)) = self.0.front().zip(self.0.back()) else { return false };
        let ticks = newest.ticks.saturating_sub(oldest.ticks);
        let idle_ticks = newest.idle_ticks.saturating_sub(oldest.idle_ticks);
        idle_ticks * IDLE_ONE_IN < ticks || goes_first && self.0.iter().any(|it| it.awaits_turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is 100 ticks, of which so many are idle.
    fn after(steps: &[(u64, bool)]) -> Window {
        let mut window = Window::default();
        let mut reading = Activity { ticks: 9000, idle_ticks: 8000, awaits_turn: false };
        window.add(Some(reading));
        for &(idle, awaits_turn) in steps {
            let (ticks, idle_ticks) = (reading.ticks + 100, reading.idle_ticks + idle);
            reading = Activity { ticks, idle_ticks, awaits_turn };
            window.add(Some(reading));
        }
        window
    }

    const BUSY: (u64, bool) = (0, false);
    const CALM: (u64, bool) = (60, false);
    const WAITING: (u64, bool) = (100, true);

    #[test]
    fn neither_a_lull_nor_a_burst_changes_the_verdict() {
        assert!(after(&[BUSY]).holds_up(false));
        assert!(!after(&[CALM]).holds_up(false));
        assert!(after(&[BUSY, BUSY, BUSY, BUSY, BUSY, CALM, CALM]).holds_up(false));
        assert!(!after(&[CALM, CALM, CALM, CALM, CALM, BUSY, BUSY]).holds_up(false));
        assert!(!after(&[&[BUSY; 50][..], &[CALM; 4]].concat()).holds_up(false));
    }

    #[test]
    fn of_two_waiting_hosts_only_one_holds_up_the_other() {
        assert!(after(&[WAITING]).holds_up(true));
        assert!(!after(&[WAITING]).holds_up(false));
        assert!(after(&[WAITING, CALM, CALM]).holds_up(true));
        assert!(!after(&[&[WAITING][..], &[CALM; READINGS]].concat()).holds_up(true));
    }

    #[test]
    fn a_host_that_falls_silent_or_reboots_holds_nobody_up() {
        for reading in [None, Some(Activity { ticks: 10, idle_ticks: 0, awaits_turn: false })] {
            let mut window = after(&[BUSY, BUSY]);
            window.add(reading);
            assert!(!window.holds_up(true));
        }
    }
}
