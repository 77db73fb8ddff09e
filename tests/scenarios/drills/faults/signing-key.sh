# shellcheck shell=bash disable=SC2034,SC2154
# The Secret of the Services' authority holds no key.
outcome=warning areas=certificate names=signing-key first_evidence='does not hold a certificate' needs_rerun=yes

prepare() {
    cat > "$dir/manifests/key.yaml" << END
apiVersion: v1
kind: Secret
metadata: {name: signing-key, namespace: openshift-service-ca}
type: kubernetes.io/tls
stringData: {tls.crt: lost, tls.key: lost}
END
}
remove() { rm "$dir/manifests/key.yaml" && kubectl -n openshift-service-ca delete secret signing-key --wait=false; }
