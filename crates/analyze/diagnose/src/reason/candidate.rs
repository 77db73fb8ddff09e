//! Gathers sightings into candidates: one kind of fault, over all files and hosts.

use std::cmp::Reverse;
use std::collections::HashMap;

use garboard_evidence::Stamp;

use crate::facts::claim::{Claim, Code};
use crate::graph::component::Component;
use crate::join::standouts::program_key;
use crate::language::span::{NEARBY_BYTES, are_near};
use crate::language::words::is_vague;
use crate::model::area::Area;
use crate::reason::install::{Install, Seen};
use crate::reason::standing::Standing;
use crate::rules::file::{Kind, Rule, Strength};

/// Comparing two candidates looks at so many sightings of each.
const COMPARED: usize = 8;

pub struct Candidate<'a> {
    pub rule: &'a Rule,
    pub claim: Option<&'a Claim>,
    pub area: Option<Area>,
    pub component: Option<Component>,
    pub strength: Strength,
    /// The sightings that gave it its standing.
    pub seen: Vec<Seen<'a>>,
    pub standing: Standing<'a>,
    /// Nothing ties it to the install.
    pub is_bystander: bool,
}

impl<'a> Candidate<'a> {
    pub fn is_code(&self, code: Code) -> bool {
        self.claim.is_some_and(|claim| claim.code == code)
    }

    pub fn is_guess(&self) -> bool {
        self.claim.is_some_and(|claim| claim.is_guess)
    }

    pub fn is_past(&self) -> bool {
        matches!(self.standing, Standing::Past(_)) || self.rule.kind == Kind::Noise
    }

    pub fn is_safe_to_ignore(&self) -> bool {
        self.rule.kind == Kind::Noise
            || matches!(self.standing, Standing::Past(reason) if reason.is_reassuring())
    }

    pub fn can_be_cause(&self) -> bool {
        !self.is_past() && self.rule.kind == Kind::Cause && self.strength > Strength::Lead
    }

    pub fn count(&self) -> u64 {
        self.seen.iter().map(|seen| seen.sighting.count).sum()
    }

    pub fn first_time(&self) -> Option<Stamp> {
        let times = self.seen.iter().filter_map(|seen| seen.sighting.first.time);
        times.reduce(|first, next| if next.since(first) < 0 { next } else { first })
    }

    pub fn last_time(&self) -> Option<Stamp> {
        let times = self.seen.iter().filter_map(|seen| seen.sighting.last.time);
        times.reduce(Stamp::later)
    }

    /// Each pair of its first sightings and `other`'s.
    pub fn pairs_with(&self, other: &Self) -> impl Iterator<Item = (Seen<'a>, Seen<'a>)> {
        let own = self.seen.iter().take(COMPARED);
        own.flat_map(|one| other.seen.iter().take(COMPARED).map(move |other| (*one, *other)))
    }

    pub fn is_of_same_program(&self, other: &Self) -> bool {
        self.pairs_with(other).any(|(one, other)| {
            let (one, other) = (one.sighting, other.sighting);
            let names = one.object().zip(other.object());
            let is_same_host =
                one.host.as_ref().zip(other.host.as_ref()).is_none_or(|(one, other)| one == other);
            is_same_host && names.is_some_and(|(one, other)| program_key(one) == program_key(other))
        })
    }

    /// The length of its match in a line that `other` matched too, and the length of that one.
    pub fn shared_line(&self, other: &Self) -> Option<(usize, usize)> {
        let (one, same) = self.pairs_with(other).find(|(one, other)| {
            one.log == other.log
                && one.sighting.last.position == other.sighting.last.position
                && are_near(&one.sighting.last_span, &other.sighting.last_span, NEARBY_BYTES)
        })?;
        Some((one.sighting.last_span.len(), same.sighting.last_span.len()))
    }
}

impl<'a> Install<'a> {
    /// Every candidate: first those that show most, and among them the deepest.
    pub fn candidates(&self) -> Vec<Candidate<'a>> {
        let (mut candidates, mut places) = (Vec::<Candidate>::new(), HashMap::new());
        for seen in
            self.matches().filter(|seen| self.conditions_hold(*seen) && !self.is_second_hand(*seen))
        {
            let next = self.candidate(seen);
            let key = (&next.rule.id, next.claim.map(|claim| &claim.summary), next.is_bystander);
            let place = *places.entry(key).or_insert(candidates.len());
            match candidates.get_mut(place) {
                None => candidates.push(next),
                Some(known) if weight(next.standing) > weight(known.standing) => *known = next,
                Some(known) if weight(next.standing) < weight(known.standing) => {}
                // The sighting that shows most is cited first.
                Some(known) if next.strength > known.strength => {
                    let earlier = std::mem::replace(known, next).seen;
                    known.seen.extend(earlier);
                }
                Some(known) => known.seen.push(seen),
            }
        }
        for candidate in &mut candidates {
            candidate.seen.sort_by_key(|seen| self.is_relayed(*seen));
        }
        discount_noise(&mut candidates);
        candidates.sort_by_cached_key(|candidate| {
            let first = candidate.first_time().and_then(Stamp::timestamp);
            let is_healed = matches!(candidate.standing, Standing::Healed(_));
            let shown = (
                Reverse(candidate.strength),
                !self.is_why_it_stopped(candidate),
                candidate.is_guess(),
                is_healed,
            );
            (shown, self.depth(candidate), candidate.claim.is_some(), first.is_none(), first)
        });
        candidates
    }

    fn candidate(&self, seen: Seen<'a>) -> Candidate<'a> {
        Candidate {
            rule: self.rule(seen),
            claim: seen.sighting.claim.as_ref(),
            area: self.area(seen),
            component: self.component(seen),
            strength: self.strength(seen),
            seen: vec![seen],
            standing: self.standing(seen),
            is_bystander: self.is_bystander(seen),
        }
    }

    /// Whether it is the installer's last error, and that says more than that a wait ran out.
    fn is_why_it_stopped(&self, candidate: &Candidate) -> bool {
        let says_why = self.course().gave_up.is_some_and(|error| !is_vague(&error.sample.text));
        says_why && candidate.seen.iter().any(|seen| self.is_in_last_error(*seen))
    }

    /// Sorts the deepest first, and what has no place in the graph last.
    pub fn depth(&self, candidate: &Candidate) -> (usize, Option<Area>) {
        (
            candidate.component.map_or(usize::MAX, |component| self.graph.height(component)),
            candidate.area,
        )
    }
}

/// A fault that is in force on one host is in force, however it stands on the others.
fn weight(standing: Standing) -> u8 {
    match standing {
        Standing::InForce => 3,
        Standing::Healed(_) => 2,
        Standing::Past(reason) => u8::from(!reason.is_reassuring()),
    }
}

/// A line that is known noise cannot make a weak cause or a lead.
fn discount_noise(candidates: &mut Vec<Candidate>) {
    let (noise, mut others): (Vec<_>, Vec<_>) =
        candidates.drain(..).partition(|one| one.rule.kind == Kind::Noise);
    others.retain(|one| {
        let is_minor =
            one.rule.kind == Kind::Cause && one.strength <= Strength::Weak && !one.is_guess();
        !is_minor
            || one.seen.len() > 1
            || !noise.iter().any(|noise| noise.shared_line(one).is_some())
    });
    *candidates = others.into_iter().chain(noise).collect();
}
