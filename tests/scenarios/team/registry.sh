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
bob delete project bank --timeout 120s
within 60 ann new-project bank --skip-config-write
refuses 'manifest unknown' has_image bank/ledger:1
equals "" query ann bank "$banks_series"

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
