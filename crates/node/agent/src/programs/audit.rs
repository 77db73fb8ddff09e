//! The API server's audit log: who did what, and never an object's content.

use garboard_api::{CLUSTER_VERSION_USER, Layout, OPERATORS_GROUP};
use serde_json::{Value, json};

use super::admission::HEALTH_PATHS;
use garboard_supervisor::Unit;

const FILE_MIB: u32 = 20;
const OLD_FILES: u32 = 10;
const DAYS: u32 = 30;

/// Log bundles take the files that end in `.log`, so this one does not.
pub fn add_flags(api_server: Unit, layout: &Layout) -> Unit {
    api_server
        .file_flag("audit-policy-file", layout.config("audit-policy.json"), policy())
        .path_flag("audit-log-path", layout.logs.join("audit/audit.jsonl"))
        .flag("audit-log-maxsize", FILE_MIB)
        .flag("audit-log-maxbackup", OLD_FILES)
        .flag("audit-log-maxage", DAYS)
        .flag("audit-log-compress", true)
}

/// The first rule that matches decides. The platform's routine would soon push all else out.
fn policy() -> Value {
    let users = [
        "system:apiserver",
        "system:kube-controller-manager",
        "system:kube-scheduler",
        "system:kube-proxy",
        CLUSTER_VERSION_USER,
    ];
    let groups = ["system:nodes", "system:serviceaccounts:kube-system", OPERATORS_GROUP];
    let reads = ["get", "list", "watch"];
    let chatter = json!([
        {"group": "coordination.k8s.io", "resources": ["leases"]},
        {"group": "", "resources": ["events"]},
        {"group": "events.k8s.io", "resources": ["events"]},
    ]);
    // Through a kubelet, a GET can run a command.
    let sensitive = ["secrets", "nodes/proxy", "pods/attach", "pods/exec", "pods/portforward"];
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            {"level": "Metadata", "resources": [{"group": "", "resources": sensitive}]},
            {"level": "None", "nonResourceURLs": HEALTH_PATHS},
            {"level": "None", "users": users, "verbs": reads},
            {"level": "None", "users": users, "resources": chatter},
            {"level": "None", "userGroups": groups, "verbs": reads},
            {"level": "None", "userGroups": groups, "resources": chatter},
            {"level": "Metadata"},
        ],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_rule_logs_a_body_and_the_last_catches_all() {
        let policy = policy();
        let rules = policy["rules"].as_array().unwrap();
        assert!(rules.iter().all(|rule| rule["level"] == "None" || rule["level"] == "Metadata"));
        assert_eq!(rules.last().unwrap(), &json!({"level": "Metadata"}));
    }
}
