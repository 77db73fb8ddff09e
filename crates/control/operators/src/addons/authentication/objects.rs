//! OpenShift's `OAuth`, `User` and `Group`.

use std::collections::BTreeMap;
use std::time::Duration;

use kube::CustomResource;
use serde::{Deserialize, Serialize};

pub const OAUTH: &str = "cluster";
pub const NAMESPACE: &str = "openshift-authentication";
pub const CONFIG_NAMESPACE: &str = "openshift-config";

#[derive(Clone, Debug, Default, Serialize, Deserialize, CustomResource)]
#[kube(group = "config.openshift.io", version = "v1", kind = "OAuth", plural = "oauths")]
#[kube(no_spec, schema = "disabled")]
pub struct OAuthFields {
    /// A new cluster's has none.
    #[serde(default, rename = "spec")]
    pub settings: Settings,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub identity_providers: Vec<Provider>,
    token_config: TokenConfig,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TokenConfig {
    access_token_max_age_seconds: u64,
}

impl Settings {
    pub fn token_lifetime(&self) -> Duration {
        match self.token_config.access_token_max_age_seconds {
            0 => Duration::from_secs(24 * 3600),
            seconds => Duration::from_secs(seconds),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Provider {
    pub name: String,
    pub mapping_method: MappingMethod,
    #[serde(flatten)]
    pub kind: ProviderKind,
}

/// What becomes of an identity whose user name another identity has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MappingMethod {
    /// It is refused.
    Claim,
    /// It is the same user.
    Add,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum ProviderKind {
    #[serde(rename = "HTPasswd")]
    Htpasswd { htpasswd: Htpasswd },
    #[serde(rename = "LDAP")]
    Ldap { ldap: Ldap },
    #[serde(rename = "OpenID")]
    OpenId {
        #[serde(rename = "openID")]
        open_id: OpenId,
    },
}

/// A Secret or ConfigMap in `openshift-config`. An empty name is none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reference {
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Htpasswd {
    pub file_data: Reference,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ldap {
    pub url: String,
    #[serde(rename = "bindDN")]
    pub bind_dn: String,
    pub bind_password: Reference,
    pub insecure: bool,
    pub ca: Reference,
    pub attributes: Attributes,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpenId {
    pub issuer: String,
    #[serde(rename = "clientID")]
    pub client_id: String,
    pub client_secret: Reference,
    pub ca: Reference,
    pub extra_scopes: Vec<String>,
    pub extra_authorize_parameters: BTreeMap<String, String>,
    pub claims: Attributes,
}

/// Where a provider says each thing. The first that has a value counts, but all do for groups.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attributes {
    pub id: Vec<String>,
    pub preferred_username: Vec<String>,
    pub name: Vec<String>,
    pub email: Vec<String>,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, CustomResource)]
#[kube(group = "user.openshift.io", version = "v1", kind = "User", root = "UserObject")]
#[kube(no_spec, schema = "disabled")]
#[serde(default, rename_all = "camelCase")]
pub struct UserFields {
    pub user_name: String,
    pub full_name: String,
    pub email: String,
    /// Each is `PROVIDER:ID`.
    pub identities: Vec<String>,
    /// Those that the provider named at the last sign-in.
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, CustomResource)]
#[kube(group = "user.openshift.io", version = "v1", kind = "Group", no_spec, schema = "disabled")]
pub struct GroupFields {
    pub users: Option<Vec<String>>,
}
