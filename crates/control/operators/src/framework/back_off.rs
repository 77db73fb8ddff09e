//! How soon an operator looks again at what is not well.

use std::time::Duration;

use garboard_sys::BackOff;

pub const RETRY: BackOff = BackOff::millis(400, 5000);
const PROMPT: Duration = Duration::from_millis(500);
const REST_FACTOR: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(20);

/// A slow look met a busy host. There problems come and go, so none lasts long enough to back off.
pub fn after_look(problem_lasted: Duration, look_took: Duration) -> Duration {
    RETRY.after(problem_lasted).max(look_took.min(RETRY.most))
}

/// How long to leave a host alone after a check that only a busy one makes so slow.
pub fn rest_after(check_took: Duration) -> Duration {
    (check_took.saturating_sub(PROMPT) * REST_FACTOR).min(LONGEST_REST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_problem_is_retried_soon_unless_the_look_was_slow() {
        let pause = |millis| after_look(Duration::ZERO, Duration::from_millis(millis)).as_millis();
        assert_eq!([10, 2000, 60_000].map(pause), [400, 2000, 5000]);
    }

    #[test]
    fn only_a_slow_check_is_followed_by_a_rest() {
        let rest = |millis| rest_after(Duration::from_millis(millis)).as_millis();
        assert_eq!([10, 500, 2000, 60_000].map(rest), [0, 0, 6000, 20_000]);
    }
}
