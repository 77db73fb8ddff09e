//! Where the authority lies, for the router too.

pub const NAMESPACE: &str = "openshift-service-ca";
pub const SIGNING_SECRET: &str = "signing-key";
