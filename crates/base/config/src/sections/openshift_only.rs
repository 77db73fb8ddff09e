//! OpenShift's top-level fields that Garboard does not act on. None is dropped in silence.

use crate::field::Section;

pub const KEYS: &[&str] = &[
    "additionalTrustBundlePolicy",
    "arbiter",
    "bootstrapInPlace",
    "cpuPartitioningMode",
    "credentialsMode",
    "featureSet",
    "fips",
    "operatorPublishingStrategy",
    "osImageStream",
    "publish",
];

pub fn check(top: &Section, is_cloud: bool) {
    for (key, field) in top.fields().iter().filter(|(_, field)| !field.is_empty()) {
        let ignored = |why: &str| field.warn(format!("this is ignored: {why}"), "remove it");
        match *key {
            "fips" if field.boolean() == Some(true) => field.error(
                "Garboard's programs do not use FIPS-validated cryptography",
                "write false, if the cluster need not comply",
            ),
            "arbiter" => field.error(
                "arbiter hosts are not supported",
                "remove it, and use 1 or 3 control-plane hosts",
            ),
            "cpuPartitioningMode" if field.choice(&["None", "AllNodes"]) == Some("AllNodes") => {
                field.error(
                    "processors cannot be partitioned",
                    "remove it, if workloads may share all processors",
                );
            }
            "publish" if is_cloud => {}
            "credentialsMode" if is_cloud => {
                ignored("the control plane has an identity of its own, and yours is not stored")
            }
            "operatorPublishingStrategy" if is_cloud => {
                field.error("the API and the router are published alike", "set publish instead")
            }
            "publish"
                if matches!(
                    field.choice(&["External", "Internal", "Mixed"]),
                    Some("Internal" | "Mixed")
                ) =>
            {
                ignored("Garboard makes no public load balancer or DNS record in any case");
            }
            "additionalTrustBundlePolicy"
                if field.choice(&["Proxyonly", "Always"]) == Some("Always") =>
            {
                ignored(
                    "the container runtime always trusts the bundle, and it is never injected into pods",
                );
            }
            "bootstrapInPlace" => ignored(
                "the first host always bootstraps in place, and no system is written to a disk",
            ),
            "credentialsMode" => ignored("no cloud credentials are used"),
            "featureSet" => ignored("only featureGates changes the default features of Kubernetes"),
            "operatorPublishingStrategy" => ignored("Garboard makes no cloud load balancer"),
            "osImageStream" => ignored("Garboard does not choose the hosts' system"),
            _ => {}
        }
    }
}
