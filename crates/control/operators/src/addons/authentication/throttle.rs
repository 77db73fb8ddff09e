//! Slows the guessing of passwords: for one name, and from one address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use garboard_sys::{BackOff, files};
use tokio::time::Instant;

const FORGET_AFTER: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Name(String),
    Address(IpAddr),
}

impl Key {
    /// A directory takes no notice of case or spaces.
    fn name(name: &str) -> Self {
        Self::Name(files::digest(name.to_lowercase().split_whitespace().collect::<String>()))
    }

    /// The pause is short, since anyone can bring it about, and a load balancer is one address for everyone.
    fn pause_after(&self, failures: u32) -> Duration {
        let (free, back_off) = match self {
            Self::Name(_) => (5, BackOff::millis(2000, 60_000)),
            Self::Address(_) => (100, BackOff::millis(1000, 1000)),
        };
        failures.checked_sub(free).map_or(Duration::ZERO, |more| back_off.after_failures(more + 1))
    }
}

#[derive(Default)]
pub struct Throttle(HashMap<Key, (u32, Instant)>);

impl Throttle {
    /// Counts the attempt as failed before it is made, so that many at once gain nothing. Or says how long to wait.
    pub fn attempt(&mut self, name: &str, address: IpAddr) -> Result<(), Duration> {
        self.0.retain(|_, (_, last)| last.elapsed() < FORGET_AFTER);
        let keys = [Key::name(name), Key::Address(address)];
        let wait = |key: &Key| {
            self.0
                .get(key)
                .map(|(failures, last)| key.pause_after(*failures).saturating_sub(last.elapsed()))
        };
        if let Some(wait) = keys.iter().filter_map(wait).max().filter(|wait| !wait.is_zero()) {
            return Err(wait);
        }
        for key in keys {
            let failures = self.0.get(&key).map_or(0, |(failures, _)| *failures);
            self.0.insert(key, (failures.saturating_add(1), Instant::now()));
        }
        Ok(())
    }

    pub fn succeeded(&mut self, name: &str, address: IpAddr) {
        self.0.remove(&Key::name(name));
        self.0
            .entry(Key::Address(address))
            .and_modify(|(failures, _)| *failures = failures.saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_hour_allows_few_guesses_at_one_name_however_it_is_written() {
        let (mut throttle, mut guesses) = (Throttle::default(), 0);
        for second in 0..3600_u32 {
            let name = ["ann", "ANN", " ann"][second as usize % 3];
            guesses += u32::from(throttle.attempt(name, IpAddr::V4(second.into())).is_ok());
            tokio::time::advance(Duration::from_secs(1)).await;
        }
        assert!((60..75).contains(&guesses), "{guesses}");
        assert!(throttle.attempt("bob", [192, 0, 2, 1].into()).is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn one_address_cannot_try_every_name_but_may_sign_many_in() {
        let (mut throttle, address) = (Throttle::default(), [192, 0, 2, 1].into());
        for _ in 0..500 {
            throttle.attempt("ann", address).unwrap();
            throttle.succeeded("ann", address);
        }
        assert_eq!(
            (0..500).filter(|n| throttle.attempt(&format!("user{n}"), address).is_ok()).count(),
            100
        );
    }
}
