# shellcheck shell=bash disable=SC2034,SC2154
# The console's Route gets a setting that the router refuses.
outcome=warning areas=ingress names="console's Route" first_evidence="console's Route.*is refused" needs_rerun=yes

prepare() {
    cat > "$dir/manifests/console.yaml" << END
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: console, namespace: openshift-add-on-server, annotations: {haproxy.router.openshift.io/timeout: 5s}}
spec: {to: {name: add-on-server}}
END
}
remove() { rm "$dir/manifests/console.yaml" && kubectl -n openshift-add-on-server delete route console; }
