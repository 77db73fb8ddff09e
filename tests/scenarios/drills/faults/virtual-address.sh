# shellcheck shell=bash disable=SC2034,SC2154
# The network drops the answers of the pool's address.
outcome=warning areas=load-balancer names='10\.0\.0\.200' first_evidence='virtual address .* does not answer'
needs_new_cluster=yes

prepare() { edit "$dir/install-config.yaml" 's/egress: false/&, loadBalancerPool: [10.0.0.200]/'; }
inject() { drop_packets master-0 'ip saddr 10.0.0.200'; }
confirm() { packets_are_dropped master-0; }
remove() { pass_packets master-0; }
