# shellcheck shell=bash disable=SC2154
# Sharing an image, pruning, and a project's end.

has_image() { skopeo_as ann inspect --raw "docker://$registry/$1" > /dev/null; }
digest_of() { skopeo_as ann inspect --format '{{.Digest}}' "docker://$registry/$1"; }
layer_bytes() { garboard ssh worker-0 'du -sb /var/lib/garboard/volumes | cut -f1'; }

step "A project that is given the role pulls another's image"
ann policy add-role-to-group system:image-puller system:serviceaccounts:bank
bob run shared --image "$inner_registry/shop/web:1" --overrides '{"spec": {"terminationGracePeriodSeconds": 1}}' -- sleep 3600 2> /dev/null
bob wait pod shared --for condition=Ready --timeout 120s
push bob bank/ledger:1 pause
banks_series='count(last_over_time(container_memory_working_set_bytes[1h]))'
within 60 prints . query bob bank "$banks_series"

step "A project is deleted, and one that takes its name finds no image and no series"
refuses 'Conflict|Precondition' bob delete --raw /apis/project.openshift.io/v1/projects/bank -f - <<< '{"preconditions": {"uid": "another"}}'
bob delete project bank --timeout 120s
within 60 ann new-project bank --skip-config-write
refuses 'manifest unknown' has_image bank/ledger:1
equals "" query ann bank "$banks_series"
label_values() { "$1" get --raw "/prometheus/api/v1/label/$3/values?namespace=$2" | jq -r '.data[]'; }
equals "" label_values ann bank pod
prints shop_orders_total label_values ann shop __name__

step "Deleting a pull secret revokes its password"
pull_login() { ann -n bank get secret image-registry-pull -o 'jsonpath={.data.\.dockerconfigjson}' | base64 -d | jq -er '.auths[].auth | @base64d'; }
registry_status() { curl -s --cacert "$dir/auth/ca.crt" --user "$1" -o /dev/null -w '%{http_code}' "$server/v2/"; }
within 20 pull_login
copied=$(pull_login)
equals 200 registry_status "$copied"
ann -n bank delete secret image-registry-pull
within 20 pull_login
equals "401 200" echo "$(registry_status "$copied")" "$(registry_status "$(pull_login)")"

step "Pruning frees what has no tag and no user"
running=$(digest_of shop/web:1)
push ann shop/web:2 coredns
replaced=$(digest_of shop/web:2)
push ann shop/web:1 pause
push ann shop/web:2 pause
before=$(layer_bytes)
admin -n openshift-image-registry create job prune --from cronjob/image-pruner --dry-run=client -o json |
    oc set env --local -f - KEEP_YOUNGER_MINUTES=0 -o json | admin -n openshift-image-registry create -f -
within 10 refuses 'being pruned|503' push ann shop/web:3 pause
admin -n openshift-image-registry wait job prune --for condition=Complete --timeout 180s
prints 'a project that is gone' admin -n openshift-image-registry logs job/prune
has_image "shop/web@$running"
refuses 'manifest unknown' has_image "shop/web@$replaced"
(($(layer_bytes) < before - 5000000)) || fail "no layer was freed"
push ann shop/web:3 coredns

step "A registry whose certificate is not its Secret's is started again"
registry_pod() { kubectl -n openshift-image-registry get pods -l app=image-registry -o name; }
stale=$(registry_pod)
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=image-registry \
    -addext subjectAltName=DNS:image-registry -addext basicConstraints=CA:FALSE -keyout "$work/other.key" -out "$work/other.crt" 2> /dev/null
kubectl -n openshift-image-registry create secret tls image-registry-tls --cert "$work/other.crt" --key "$work/other.key" \
    --dry-run=client -o yaml | kubectl replace -f -
within 60 refuses NotFound kubectl -n openshift-image-registry get "$stale"
within 120 has_image shop/web:1
