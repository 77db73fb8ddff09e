//! How busy a host is.

use serde::{Deserialize, Serialize};

/// The ticks are those of all its processors since it booted, so only their growth says anything.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub ticks: u64,
    pub idle_ticks: u64,
    pub awaits_turn: bool,
}

impl Activity {
    /// From the text of `/proc/stat`. Waiting for the disk or the hypervisor is not idleness.
    pub fn parse(stat: &str, awaits_turn: bool) -> Option<Self> {
        let fields = stat.lines().next()?.strip_prefix("cpu ")?.split_whitespace();
        // The later fields, for guests, are a part of the first two.
        let ticks: Vec<u64> = fields.take(8).map(|it| it.parse().ok()).collect::<Option<_>>()?;
        Some(Self { ticks: ticks.iter().sum(), idle_ticks: *ticks.get(3)?, awaits_turn })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_fourth_field_is_idleness() {
        let activity = Activity::parse("cpu  100 2 30 400 50 6 7 8 90 1\ncpu0 1 1 1 1\n", false);
        assert_eq!(activity, Some(Activity { ticks: 603, idle_ticks: 400, awaits_turn: false }));
    }
}
