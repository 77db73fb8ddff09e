//! Which servers the Service leads to. Each change has every API server check each aggregated API
//! afresh, so a server that comes and goes is kept out while another answers.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use tokio::time::Instant;

const LENGTH: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Probation {
    answering_since: BTreeMap<Ipv4Addr, Instant>,
}

impl Probation {
    /// Those of `answering` that the Service should lead to, given those that it leads to now.
    pub fn admit(
        &mut self,
        answering: &[Ipv4Addr],
        present: &[Ipv4Addr],
        now: Instant,
    ) -> Vec<Ipv4Addr> {
        let since = |it: &Ipv4Addr| (*it, self.answering_since.get(it).copied().unwrap_or(now));
        self.answering_since = answering.iter().map(since).collect();
        let is_trusted =
            |it: &Ipv4Addr| present.contains(it) || now - self.answering_since[it] >= LENGTH;
        let trusted: Vec<_> = answering.iter().copied().filter(is_trusted).collect();
        if trusted.is_empty() { answering.to_vec() } else { trusted }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
    const B: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 2);

    #[test]
    fn a_server_leaves_at_once_and_returns_when_it_has_been_steady() {
        let (mut probation, start) = (Probation::default(), Instant::now());
        let mut present = vec![A, B];
        let looks: [(u64, &[_], &[_]); 6] = [
            (0, &[A, B], &[A, B]),
            (1, &[A], &[A]),
            (2, &[A, B], &[A]),
            (20, &[A], &[A]),
            (40, &[A, B], &[A]),
            (70, &[A, B], &[A, B]),
        ];
        for (second, answering, wanted) in looks {
            present = probation.admit(answering, &present, start + Duration::from_secs(second));
            assert_eq!(present, wanted, "at {second} s");
        }
    }

    #[test]
    fn with_no_other_a_new_server_is_taken_at_once() {
        assert_eq!(Probation::default().admit(&[B], &[A], Instant::now()), [B]);
    }
}
