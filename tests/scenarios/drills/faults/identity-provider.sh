# shellcheck shell=bash disable=SC2034,SC2154
# An identity provider names a Secret that does not exist.
outcome=warning areas=config names='provider staff' first_evidence='provider staff cannot be used'

prepare() {
    cat > "$dir/manifests/oauth.yaml" << END
apiVersion: config.openshift.io/v1
kind: OAuth
metadata: {name: cluster}
spec: {identityProviders: [{name: staff, type: HTPasswd, htpasswd: {fileData: {name: staff}}}]}
END
}
remove() { kubectl -n openshift-config create secret generic staff --from-literal "htpasswd=$(htpasswd -nbB ann secret)"; }
