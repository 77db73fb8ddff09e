//! From whom a provider vouches for, to a user of the cluster.

use anyhow::{Result, ensure};
use garboard_cluster::promptly;
use garboard_sys::files;
use kube::{Api, Client, ResourceExt};
use serde::{Deserialize, Serialize};

use super::objects::{Attributes, MappingMethod, Provider, UserFields, UserObject};
use crate::serving::{Answer, Failure};

#[derive(Debug, Default)]
pub struct Identity {
    /// Unique and lasting, for its provider.
    pub id: String,
    pub user_name: String,
    pub full_name: String,
    pub email: String,
    pub groups: Vec<String>,
}

impl Identity {
    pub fn read(
        id: String,
        attributes: &Attributes,
        values_of: impl Fn(&str) -> Vec<String>,
    ) -> Self {
        let all = |names: &[String]| {
            names
                .iter()
                .flat_map(|name| values_of(name))
                .filter(|value| !value.trim().is_empty())
                .collect::<Vec<_>>()
        };
        let first = |names| all(names).into_iter().next();
        Self {
            user_name: first(&attributes.preferred_username).unwrap_or(id.clone()),
            full_name: first(&attributes.name).unwrap_or_default(),
            email: first(&attributes.email).unwrap_or_default(),
            groups: all(&attributes.groups),
            id,
        }
    }
}

/// Whom a token is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub name: String,
    /// Tells the user from an earlier one of that name.
    pub uid: String,
}

pub async fn admit(client: &Client, provider: &Provider, mut identity: Identity) -> Answer<Holder> {
    let api = Api::<UserObject>::all(client.clone());
    let users = promptly(api.list(&Default::default())).await?.items;
    identity.user_name = lasting_name(users.iter().map(|user| &user.spec), provider, &identity);
    let name = object_name(&identity.user_name);
    let present = users.into_iter().find(|user| user.name_any() == name);
    let fields = fields(present.as_ref().map(|it| &it.spec), provider, identity)
        .map_err(Failure::forbidden)?;
    let user = match present {
        None => promptly(api.create(&Default::default(), &UserObject::new(&name, fields))).await?,
        Some(user) if user.spec == fields => user,
        Some(user) => {
            promptly(api.replace(&name, &Default::default(), &UserObject { spec: fields, ..user }))
                .await?
        }
    };
    Ok(Holder { uid: user.uid().unwrap_or_default(), name: user.spec.user_name })
}

/// An identity keeps the user that it first had, though its owner may change the name that the provider asserts.
fn lasting_name<'a>(
    mut users: impl Iterator<Item = &'a UserFields>,
    provider: &Provider,
    identity: &Identity,
) -> String {
    let key = identity_key(provider, &identity.id);
    let own = users.find(|user| user.identities.contains(&key));
    own.map_or(&identity.user_name, |user| &user.user_name).clone()
}

fn identity_key(provider: &Provider, id: &str) -> String {
    format!("{}:{id}", provider.name)
}

fn fields(
    present: Option<&UserFields>,
    provider: &Provider,
    identity: Identity,
) -> Result<UserFields> {
    let Identity { id, user_name, full_name, email, mut groups } = identity;
    // With no colon it cannot be `system:admin`, a node, a service account or an operator.
    let is_forbidden = |c: char| matches!(c, ':' | '/' | '%') || c.is_control();
    ensure!(
        !user_name.is_empty() && user_name.trim() == user_name && !user_name.contains(is_forbidden),
        "{user_name:?} cannot be a user's name: it may hold no colon, slash or percent sign, and no space at its ends"
    );
    groups.retain(|group| {
        !["system:", "garboard:"].iter().any(|start| group.trim().starts_with(start))
    });
    let identity = identity_key(provider, &id);
    let mut identities = present.map(|it| it.identities.clone()).unwrap_or_default();
    if !identities.contains(&identity) {
        ensure!(
            identities.is_empty() || provider.mapping_method == MappingMethod::Add,
            "the user {user_name} belongs to another identity than {identity}"
        );
        identities.push(identity);
    }
    Ok(UserFields { user_name, full_name, email, identities, groups })
}

/// The user's name where an object can have it. The two kinds differ by their dots, so they never meet.
pub fn object_name(user: &str) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let words: Vec<_> = user.split(|c| !is_plain(c)).filter(|word| !word.is_empty()).collect();
    if words.join("-") == user && user.len() <= 63 {
        return user.into();
    }
    let hint: String = user.to_lowercase().chars().filter(|c| is_plain(*c)).take(30).collect();
    format!("{hint:x<1}.{:.32}", files::digest(user))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn provider(name: &str, method: &str) -> Provider {
        let json = json!({"name": name, "mappingMethod": method, "type": "HTPasswd", "htpasswd": {"fileData": {"name": "a"}}});
        serde_json::from_value(json).unwrap()
    }

    fn identity(name: &str) -> Identity {
        let groups = ["devs", "system:masters", " system:nodes", "garboard:operators"]
            .map(String::from)
            .into();
        Identity { id: name.into(), user_name: name.into(), groups, ..Identity::default() }
    }

    #[test]
    fn no_provider_asserts_a_name_of_the_system() {
        for name in ["system:admin", "kube:admin", "", "ann ", "ann\n"] {
            assert!(fields(None, &provider("a", "claim"), identity(name)).is_err(), "{name}");
        }
        assert_eq!(
            fields(None, &provider("a", "claim"), identity("ann")).unwrap().groups,
            ["devs"]
        );
    }

    #[test]
    fn a_name_stays_with_its_first_identity_unless_a_provider_may_add_to_it() {
        let ann = fields(None, &provider("a", "claim"), identity("ann")).unwrap();
        assert!(fields(Some(&ann), &provider("a", "claim"), identity("ann")).is_ok());
        assert!(fields(Some(&ann), &provider("b", "claim"), identity("ann")).is_err());
        assert_eq!(
            fields(Some(&ann), &provider("b", "add"), identity("ann")).unwrap().identities,
            ["a:ann", "b:ann"]
        );
    }

    #[test]
    fn whoever_changes_their_name_at_the_provider_stays_the_same_user() {
        let company = provider("a", "claim");
        let users = [fields(None, &company, identity("ann")).unwrap()];
        let renamed = Identity { user_name: "bob".into(), ..identity("ann") };
        assert_eq!(lasting_name(users.iter(), &company, &renamed), "ann");
        assert_eq!(lasting_name(users.iter(), &provider("b", "claim"), &renamed), "bob");
    }

    #[test]
    fn names_that_look_alike_get_objects_of_their_own() {
        assert_eq!(object_name("ann-lee"), "ann-lee");
        let names = ["Ann", "ann", "ann@x.test", "ann.x", "-ann", "李", &object_name("Ann")]
            .map(object_name);
        assert_eq!(std::collections::BTreeSet::from(names.clone()).len(), names.len());
    }
}
