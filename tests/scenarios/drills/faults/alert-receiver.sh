# shellcheck shell=bash disable=SC2034,SC2154
# Alertmanager's configuration sends to a receiver that it does not define.
outcome=warning areas=config names=alertmanager-main first_evidence='alertmanager-main is refused' needs_rerun=yes

prepare() {
    cat > "$dir/manifests/alerts.yaml" << END
apiVersion: v1
kind: Secret
metadata: {name: alertmanager-main, namespace: openshift-monitoring}
stringData: {alertmanager.yaml: "route: {receiver: pager}"}
END
}
remove() { rm "$dir/manifests/alerts.yaml" && kubectl -n openshift-monitoring delete secret alertmanager-main; }
