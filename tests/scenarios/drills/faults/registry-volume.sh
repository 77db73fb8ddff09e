# shellcheck shell=bash disable=SC2034,SC2154
# The registry's volume is mounted read-only.
outcome=warning areas=storage names='image registry' first_evidence='cannot write to its volume' needs_rerun=yes

prepare() { edit "$dir/manifests/0000_50_image-registry.yaml" 's|mountPath: /images|&, readOnly: true|'; }
remove() { rm "$dir/manifests/0000_50_image-registry.yaml"; }
