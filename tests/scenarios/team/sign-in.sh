# shellcheck shell=bash disable=SC2154
# Tokens, and the other ways to sign in. The providers and the browser run in master-0's network.

peers=$work/peers
mkdir -p "$peers"
inside() { garboard ssh master-0 "PATH='$PATH' KUBECONFIG='$work/web.kubeconfig' bash -s" <<< "$1"; }
# in_background NAME COMMAND
in_background() { inside "cd '$peers' && { $2 > $1.log 2>&1 < /dev/null & echo \$! > $1.pid; }"; }
stop_peers() { cat "$peers"/*.pid | xargs kill 2> /dev/null; }
cleanups+=(stop_peers)
with_token() { oc --kubeconfig /dev/null --server "$server" --certificate-authority "$dir/auth/ca.crt" --token "$1" "${@:2}"; }
add_provider() { admin patch oauth cluster --type json -p "[{\"op\": \"add\", \"path\": \"/spec/identityProviders/-\", \"value\": $1}]"; }
groups_of() { as "$1" oc auth whoami -o 'jsonpath={.status.userInfo.groups[*]}'; }

step "A token is stored only as a hash, and ends with a logout, its user or its time"
token=$(bob whoami -t)
exits 1 grep -F "${token#sha256~}" <(kubectl -n openshift-authentication get secrets -o json | jq '.items[].data[] |= @base64d')
equals 1 count bob get useroauthaccesstokens -o name
bob logout
within 15 refuses 'Unauthorized|logged in' with_token "$token" whoami
sign_in bob
admin delete user bob
within 15 refuses 'Unauthorized|logged in' bob whoami
admin patch oauth cluster --type merge -p '{"spec": {"tokenConfig": {"accessTokenMaxAgeSeconds": 5}}}'
sign_in bob
within 25 refuses 'Unauthorized|logged in' bob whoami
admin patch oauth cluster --type merge -p '{"spec": {"tokenConfig": null}}'
sign_in bob

step "Guessing is slowed, a redirect is checked, and what is not supported is refused by name"
for _ in 1 2 3 4 5; do refuses 'Login failed' sign_in eve wrong; done
within 10 refuses 'Too many failed attempts' sign_in eve wrong
prints "redirect_uri is http://127.0.0.1" curl -s --cacert "$dir/auth/ca.crt" \
    "$server/oauth/authorize?client_id=openshift-cli-client&response_type=code&code_challenge=a&code_challenge_method=S256&redirect_uri=https://evil.test/"
refuses 'Unsupported value: "GitHub"' add_provider '{"name": "hub", "type": "GitHub"}'
refuses 'field accessTokenInactivityTimeout' admin patch oauth cluster --type merge -p '{"spec": {"tokenConfig": {"accessTokenInactivityTimeout": "5m"}}}'

step "A group gives its members a role"
admin adm groups new auditors bob
admin adm policy add-role-to-group view auditors -n shop
within 20 prints 'web' bob -n shop get deployments
admin delete group auditors

step "LDAP, over StartTLS, with groups"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=peers \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$peers/tls.key" -out "$peers/tls.crt" 2> /dev/null
admin -n openshift-config create configmap peers --from-file "ca.crt=$peers/tls.crt"
admin -n openshift-config create secret generic peers --from-literal bindPassword=reader --from-literal clientSecret=client-secret
cp "$repository"/tests/scenarios/team/{slapd.conf,directory.ldif,provider.mjs} "$peers"
(cd "$peers" && mkdir -p db && slapadd -f slapd.conf -l directory.ldif)
in_background slapd 'slapd -d 0 -f slapd.conf -h ldap://127.0.0.1:1389'
add_provider '{"name": "directory", "type": "LDAP", "ldap": {"url": "ldap://127.0.0.1:1389/dc=test?uid",
    "bindDN": "cn=reader,dc=test", "bindPassword": {"name": "peers"}, "ca": {"name": "peers"},
    "attributes": {"id": ["dn"], "preferredUsername": ["uid"], "name": ["cn"], "groups": ["ou"]}}}'
PAUSE=3 within 20 sign_in cat
equals 'cooks system:authenticated:oauth system:authenticated' groups_of cat
refuses 'Login failed' sign_in cat wrong
refuses 'Login failed' sign_in 'c*' cat-password
refuses 'belongs to another identity' sign_in ann directory-password

step "oc login --web, by the form and by OpenID Connect"
ln -s "$repository/target/peers/node_modules" "$peers/node_modules"
in_background provider 'node provider.mjs'
within 20 prints listening cat "$peers/provider.log"
add_provider '{"name": "company", "type": "OpenID", "openID": {"issuer": "https://127.0.0.1:1443", "clientID": "cluster",
    "clientSecret": {"name": "peers"}, "ca": {"name": "peers"}, "extraScopes": ["profile"], "claims": {"groups": ["groups"]}}}'
cat "$peers/tls.crt" "$dir/auth/ca.crt" > "$peers/trusted.crt"
# by_browser [NAME-AT-THE-PROVIDER]: oc opens a browser, which is this script.
by_browser() {
    rm -f "$work/web.kubeconfig" "$peers/page"
    install "$repository/tests/scenarios/team/browser.sh" "$peers/xdg-open"
    inside "cd '$peers' && PATH=$peers:\$PATH PROVIDER_LOGIN='${1:-}' timeout 10 oc login --web https://127.0.0.1:6444 --certificate-authority '$dir/auth/ca.crt' && oc auth whoami"
}
prints 'Username +ann' by_browser
prints 'Groups +\[testers system:authenticated:oauth' by_browser dan@company.test
exits 124 by_browser system:admin
prints 'cannot be a user' cat "$peers/page"
within 90 equals False condition authentication Progressing

step "Deleting its Secret retires kubeadmin, and the certificate works while the add-on server is frozen"
admin adm policy add-cluster-role-to-user cluster-admin cat
within 10 as cat oc get nodes
admin -n kube-system delete secret kubeadmin --wait=false
within 15 refuses 'Unauthorized|logged in' admin whoami
refuses 'Login failed' sign_in kubeadmin "$(< "$dir/auth/kubeadmin-password")"
frozen=$(processes 'internal add-on-server')
kill -STOP "$frozen"
kubectl create configmap while-frozen || failed=yes
equals web visit "https://web-shop.$apps/" || failed=yes
kill -CONT "$frozen"
equals "" echo "${failed:-}"
