# shellcheck shell=bash disable=SC2034,SC2154
# The router refuses the Route by which it is tested.
outcome=warning areas=ingress names='canary Route' first_evidence='canary Route yet.*404' needs_rerun=yes

prepare() {
    edit "$dir/manifests/0000_50_routes.yaml" 's|{name: canary, |&annotations: {haproxy.router.openshift.io/timeout: 5s}, |'
}
remove() { rm "$dir/manifests/0000_50_routes.yaml"; }
