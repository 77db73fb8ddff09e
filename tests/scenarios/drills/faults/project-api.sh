# shellcheck shell=bash disable=SC2034,SC2154
# The API for projects is sent to a Service that does not exist.
outcome=warning areas=control-plane names='v1\.project\.openshift\.io' first_evidence='is not served yet' needs_rerun=yes

prepare() {
    cat > "$dir/manifests/api.yaml" << END
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.project.openshift.io}
spec:
  {group: project.openshift.io, version: v1, groupPriorityMinimum: 100, versionPriority: 100,
    service: {namespace: default, name: gone}}
END
}
remove() { rm "$dir/manifests/api.yaml" && kubectl delete apiservice v1.project.openshift.io --wait=false; }
