# shellcheck shell=bash disable=SC2154
# Part of three-hosts.sh. A watch left on a server that is still unwell would hear nothing.

step "A watch that was opened while no API server was ready ends when one is"
balancer_says() { grep 'Server api/' "$dir/.garboard/local/logs/load-balancer.log" | tail -n 1; }
within 60 prints '3 active' balancer_says
freeze_etcd master-1
freeze_etcd master-2
within 30 prints 'Running on backup' balancer_says
curl -sN --cacert "$dir/auth/ca.crt" --cert "$work/admin.pem" -o "$work/watched" \
    "$(api_url)/api/v1/namespaces?watch=1&resourceVersion=0" &
watcher=$!
within 10 test -s "$work/watched"
kill -0 "$watcher"
thaw_etcd master-1
thaw_etcd master-2
within 30 exits 1 kill -0 "$watcher"
garboard wait-for install-complete --timeout 3m
