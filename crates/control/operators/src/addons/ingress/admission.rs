//! Who gets a host: the namespace that holds it, or else the oldest claim.

use std::collections::{BTreeMap, BTreeSet};

use garboard_pki::KeyPair;
use k8s_openapi::api::core::v1::ObjectReference;
use serde::{Deserialize, Serialize};

use super::exposure::{Exposure, Insecure, PathMatch, Refusal, Scheme, covers};

/// They are stored, oldest first, so that editing an old object takes no host from a younger one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Claim {
    pub host: String,
    pub namespace: String,
}

#[derive(Default)]
pub struct Admission {
    pub admitted: Vec<Exposure>,
    pub refused: Vec<(Exposure, Refusal)>,
    /// Their own also names a host of another namespace.
    pub without_certificate: Vec<ObjectReference>,
    pub claims: Vec<Claim>,
}

/// `claims` are those whose namespace still names the host.
pub fn admit(mut exposures: Vec<Exposure>, mut claims: Vec<Claim>) -> Admission {
    exposures
        .sort_by_cached_key(|it| (it.created, it.owner.namespace.clone(), it.owner.name.clone()));
    let mut ranks: BTreeMap<_, _> =
        claims.iter().enumerate().map(|(rank, claim)| (claim.host.clone(), rank)).collect();
    for exposure in &exposures {
        ranks.entry(exposure.host.clone()).or_insert_with(|| {
            claims.push(Claim {
                host: exposure.host.clone(),
                namespace: exposure.namespace().into(),
            });
            claims.len() - 1
        });
    }
    exposures.sort_by_key(|exposure| ranks[&exposure.host]);
    let (mut admission, mut taken) = (Admission::default(), BTreeSet::new());
    let own_certificates: Vec<_> = (exposures.iter())
        .filter(|it| claims[ranks[&it.host]].namespace == it.namespace())
        .filter_map(|it| Some((it.host.clone(), it.certificate.clone()?)))
        .collect();
    for mut exposure in exposures {
        if shadows_another(&exposure, claims.split_at(ranks[&exposure.host]), &own_certificates) {
            exposure.certificate = None;
            admission.without_certificate.push(exposure.owner.clone());
        }
        let (host, places) = (&exposure.host, places(&exposure));
        let claimed = |message| Some(Refusal { reason: "HostAlreadyClaimed", message });
        let refusal = if claims[ranks[host]].namespace != exposure.namespace() {
            claimed(format!("another namespace has an older claim to the host {host:?}"))
        } else if places.iter().any(|place| taken.contains(place)) {
            claimed(format!("an older object has the same path of the host {host:?}"))
        } else {
            None
        };
        match refusal {
            Some(refusal) => admission.refused.push((exposure, refusal)),
            None => {
                taken.extend(places);
                admission.admitted.push(exposure);
            }
        }
    }
    Admission { claims, ..admission }
}

/// Its host and path, with TLS or without or both.
fn places(exposure: &Exposure) -> Vec<(String, PathMatch, bool)> {
    use Insecure::Refuse;
    let ports: &[bool] = match exposure.scheme {
        Scheme::Http => &[false],
        Scheme::Edge(Refuse) | Scheme::Reencrypt(Refuse, _) | Scheme::Passthrough(Refuse) => {
            &[true]
        }
        _ => &[false, true],
    };
    ports
        .iter()
        .map(|is_secure| (exposure.host.clone(), exposure.path.clone(), *is_secure))
        .collect()
}

/// The router picks a certificate by its names alone, whoever brought it. Against a wildcard a younger claim does not
/// count, for it could be made just to unseat it.
fn shadows_another(
    exposure: &Exposure,
    (older, younger): (&[Claim], &[Claim]),
    own_certificates: &[(String, KeyPair)],
) -> bool {
    let Some(pair) = &exposure.certificate else { return false };
    let names = pair.server_names().unwrap_or_default();
    let covered = older.iter().filter(|claim| names.iter().any(|name| covers(name, &claim.host)));
    let named = younger
        .iter()
        .filter(|claim| names.iter().any(|name| !name.contains('*') && covers(name, &claim.host)));
    let has_the_same =
        |host: &str| own_certificates.iter().any(|(it, own)| it == host && own == pair);
    covered
        .chain(named)
        .any(|claim| claim.namespace != exposure.namespace() && !has_the_same(&claim.host))
}

#[cfg(test)]
mod tests {
    use garboard_pki::Subject;
    use jiff::Timestamp;

    use super::*;

    fn exposure(namespace: &str, second: i64, host: &str) -> Exposure {
        let owner = ObjectReference { namespace: Some(namespace.into()), ..Default::default() };
        Exposure {
            owner,
            created: Timestamp::from_second(second).ok(),
            host: host.into(),
            ..Exposure::default()
        }
    }

    fn winners(exposures: &[Exposure], held: &[Claim]) -> Vec<String> {
        admit(exposures.to_vec(), held.to_vec())
            .admitted
            .iter()
            .map(|it| it.namespace().into())
            .collect()
    }

    #[test]
    fn the_older_claim_wins_at_any_path_and_an_edit_does_not_make_one() {
        let below = |it| Exposure { path: PathMatch::below("/pay"), ..it };
        let (ann, bob) = (exposure("ann", 1, "a.test"), exposure("bob", 2, "a.test"));
        assert_eq!(
            winners(&[below(bob.clone()), ann.clone(), below(ann.clone()), ann.clone()], &[]),
            ["ann", "ann"]
        );
        let held = admit(vec![bob.clone()], Vec::new()).claims;
        assert_eq!(winners(&[ann, bob], &held), ["bob"]);
    }

    #[test]
    fn an_older_route_cannot_name_a_younger_host_in_its_certificate() {
        let subject =
            Subject { server_names: vec!["a.test".into(), "b.test".into()], ..Subject::admin() };
        let ann = Exposure {
            certificate: KeyPair::self_signed(&subject).ok(),
            ..exposure("ann", 1, "a.test")
        };
        let refused = |exposures| admit(exposures, Vec::new()).without_certificate.len();
        assert_eq!(refused(vec![ann.clone(), exposure("bob", 2, "b.test")]), 1);
        assert_eq!(refused(vec![ann, exposure("ann", 2, "b.test")]), 0);
    }

    #[test]
    fn no_certificate_is_shown_for_an_older_host_of_another_namespace() {
        let subject = Subject { server_names: vec!["*.x.test".into()], ..Subject::admin() };
        let certificate = KeyPair::self_signed(&subject).ok();
        let with = |it| Exposure { certificate: certificate.clone(), ..it };
        let (ann, bob) = (exposure("ann", 1, "a.x.test"), exposure("bob", 2, "b.x.test"));
        let shown = |exposures| {
            admit(exposures, Vec::new())
                .admitted
                .iter()
                .map(|it| it.certificate.is_some())
                .collect::<Vec<_>>()
        };
        assert_eq!(shown(vec![ann.clone(), with(bob.clone())]), [false, false]);
        assert_eq!(shown(vec![with(ann.clone()), with(bob.clone())]), [true, true]);
        assert_eq!(shown(vec![with(ann), bob]), [true, false]);
        assert!(
            ["*.*.test", "A name,a.x.test", "a.x.test."]
                .iter()
                .all(|name| covers(name, "a.x.test"))
        );
    }
}
