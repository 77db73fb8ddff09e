# shellcheck shell=bash disable=SC2154
# A developer's day, as a user who is no administrator, and a second user who can reach none of it.

step "The install's own command signs kubeadmin in, who adds two users"
as kubeadmin sh -c "$(sed -n 's/.*msg="  *\(oc login .*\)"$/\1/p' "$dir/.openshift_install.log" | tail -n 1 | tr -d '\134')"
equals kube:admin admin whoami
exits 1 grep -rF "$(< "$dir/auth/kubeadmin-password")" "$dir/.openshift_install.log" "$dir/.garboard/local/hosts/master-0/logs"
for user in ann bob; do htpasswd -nbB "$user" "$user-password"; done > "$work/users"
admin -n openshift-config create secret generic staff --from-file "htpasswd=$work/users"
admin patch oauth cluster --type merge \
    -p '{"spec": {"identityProviders": [{"name": "staff", "type": "HTPasswd", "htpasswd": {"fileData": {"name": "staff"}}}]}}'
refuses 'Login failed' sign_in ann bob-password
prints "You don't have any projects" sign_in ann
sign_in bob
equals ann ann whoami

step "Ann makes a project, pushes an image and installs a chart"
ann new-project shop --display-name 'The shop'
bob new-project bank
push ann shop/web:1
as ann helm install web "$repository/tests/scenarios/team/chart" --set "image=$inner_registry/shop/web:1" --wait --timeout 4m
equals "web-shop.$apps" ann get route web -o 'jsonpath={.spec.host}'
within 60 equals web visit "https://web-shop.$apps/"
equals 302 status_of "http://web-shop.$apps/"
equals web ann exec deploy/web -- cat /tmp/index.html

step "Ann sees her metrics, and no others"
within 60 equals 42 query ann shop shop_orders_total
equals shop echo "$(query ann shop 'group by (namespace) ({__name__=~".+"})' > /dev/null && jq -r '.data.result[].metric.namespace' "$work/answer")"
refuses 'Forbidden' query ann '' up
equals 42 query admin '' shop_orders_total

step "Bob can see, pull and change none of it"
equals project.project.openshift.io/bank bob get projects -o name
for command in 'get project shop' 'delete project shop' '-n shop get pods' '-n shop get secrets' '-n shop delete route web' \
    '-n shop adm top pods' 'get users' 'get oauthaccesstokens'; do
    # shellcheck disable=SC2086 # The words are arguments.
    refuses Forbidden bob $command
done
refuses 'denied|403' push bob shop/web:1
refuses 'denied' skopeo_as bob inspect "docker://$registry/shop/web:1"
refuses 'not by its id' bob run copy --image sha256:4
bob run copy --image "$inner_registry/shop/web:1" --image-pull-policy Never -- sleep 3600 2> /dev/null
refuses Forbidden query bob shop shop_orders_total
equals "" query bob bank 'shop_orders_total or shop_orders_total{namespace="shop"}'
# Neither a date nor a character that only the API can read keeps the next Route from being served.
bob create -f - << END
{apiVersion: route.openshift.io/v1, kind: Route, spec: {to: {name: none}, path: "/\\u007f"}, metadata: {name: odd, managedFields: [
  {manager: x, operation: Apply, apiVersion: route.openshift.io/v1, time: "9999-12-31T23:59:59Z", fieldsType: FieldsV1, fieldsV1: {"f:x": {}}}]}}
END
within 20 equals 503 status_of "http://odd-bank.$apps/%7f"
bob create route edge thief --service thief --port 80 --hostname "web-shop.$apps" --path /till
within 20 equals 'False HostAlreadyClaimed' admission_of bob thief
equals web visit "https://web-shop.$apps/till/"
within 90 prints '403 Forbidden' events_of bob copy

step "A project's administrator cannot lift Pod Security, and the router has no right of its own"
refuses 'cannot patch resource "namespaces"' ann label namespace shop pod-security.kubernetes.io/enforce=privileged
refuses "the platform's" ann new-project openshift-shop
refuses '^no' kubectl auth can-i list secrets --all-namespaces --as system:serviceaccount:openshift-ingress:router
prints '^65534$' garboard ssh worker-0 'ps -o uid:1= -C traefik'
for path in v2/ router/config prometheus/api/v1/query alertmanager/api/v2/alerts api/v1/pods; do
    equals 401 curl -s --cacert "$dir/auth/ca.crt" -o /dev/null -w '%{http_code}' "$server/$path"
done
within 120 prints '^web-\S+ +[0-9]+m +[0-9]+Mi' ann adm top pods
bob delete pod copy --wait=false
