# shellcheck shell=bash disable=SC2034,SC2154
# The real oc, helm and skopeo, each run with one user's own kubeconfig.

PATH=$repository/target/clients/bin:$PATH
export KUBECACHEDIR=$work/oc-cache HELM_CACHE_HOME=$work/helm
server=$(garboard status --output json | jq -r .login || true)
registry=${server#https://}
inner_registry=image-registry.openshift-image-registry.svc:5000
apps=apps.demo.example.test
router_ports=$dir/.garboard/local/ports.json
mkdir -p "$work/certificates"
cp "$dir/auth/ca.crt" "$work/certificates/"

# as USER COMMAND...
as() { KUBECONFIG=$work/$1.kubeconfig "${@:2}"; }
ann() { as ann oc "$@"; }
bob() { as bob oc "$@"; }
admin() { as kubeadmin oc "$@"; }
# sign_in USER [PASSWORD]
sign_in() { as "$1" oc login "$server" --certificate-authority "$dir/auth/ca.crt" -u "$1" -p "${2:-$1-password}" < /dev/null; }

# skopeo_as USER VERB ARGUMENTS...
skopeo_as() {
    local side=''
    [[ $2 != copy ]] || side=dest-
    skopeo --insecure-policy "$2" "--${side}creds" "$1:$(as "$1" oc whoami -t)" "--${side}cert-dir" "$work/certificates" "${@:3}"
}
# push USER NAME [IMAGE]: one of the release's images.
push() { skopeo_as "$1" copy --quiet "oci-archive:$release/programs/images/${3:-tools}.tar:latest" "docker://$registry/$2"; }

# visit URL [CURL-OPTIONS...]: through the router.
visit() { curl -sS --max-time 20 --cacert "$dir/auth/ca.crt" --connect-to "::127.0.0.1:$(jq ".${1%%:*}" "$router_ports")" "$@"; }
status_of() { visit "$@" -o /dev/null -w '%{http_code}'; }
admission_of() { "$1" get route "$2" -o 'jsonpath={.status.ingress[0].conditions[0].status} {.status.ingress[0].conditions[0].reason}'; }

# query USER PROJECT EXPRESSION: the values.
query() {
    "$1" get --raw "/prometheus/api/v1/query?namespace=$2&query=$(jq -rn --arg text "$3" '$text | @uri')" > "$work/answer" &&
        jq -r '.data.result[].value[1]' "$work/answer"
}
events_of() { "$1" get events --field-selector "involvedObject.name=$2" -o 'jsonpath={.items[*].message}'; }
