#!/bin/bash
# A local cluster with two workers: interrupted, resumed, used, and destroyed.
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

machine_network() { ip -o link; ip route show table all; nft list ruleset; }
network_before=$(machine_network)
local_config 1 2
cp "$dir/install-config.yaml" "$work/config-as-written"

step "The user edits and adds manifests"
garboard create manifests
sed -i 's/cache 30/cache 29/' "$dir/manifests/0000_50_dns.yaml"
cat > "$dir/manifests/a-widget.yaml" << END
{apiVersion: example.test/v1, kind: Widget, metadata: {name: first, namespace: default}, size: 1}
END
cat > "$dir/manifests/z-definition.yaml" << END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
END

step "The install is killed and interrupted, and resumes"
for moment in 0.05 0.3 1; do
    exits 137 timeout --signal KILL "$moment" "$GARBOARD" create cluster --dir "$dir"
done
exits 8 timeout --preserve-status --signal INT 5 "$GARBOARD" create cluster --dir "$dir"
garboard create cluster --timeout 8m
prints 'level=info msg="Install complete!"' cat "$dir/.openshift_install.log"
cmp "$dir/install-config.yaml" "$work/config-as-written"

step "Two nodes are Ready, and every operator is Available"
equals "True True" kubectl get nodes -o 'jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}'
kubectl wait co --all --for condition=Available --timeout 60s
prints '^NAME +VERSION +AVAILABLE +PROGRESSING +DEGRADED +SINCE +MESSAGE$' kubectl get co
within 60 prints '^version +[0-9.]+\+kubernetes-[0-9.]+ +True +False .*Cluster version is' kubectl get clusterversion
within 60 garboard status
prints 'This is a pod of demo.example.test' sh -c "$(garboard status | sed -n 's/^Ingress: *//p')"
prints '^garboard.local/coredns:[0-9.]+$' kubectl -n openshift-dns get pods -o 'jsonpath={.items[0].spec.containers[0].image}'

step "The workloads of the later steps are started"
kubectl create deployment web --image garboard.local/tools:latest --dry-run=client -o json \
    -- sh -c 'echo hello > /tmp/index.html; echo serving; exec httpd -f -p 8080 -h /tmp' |
    jq '.spec.template.spec |= (.nodeName = "worker-0" | .containers[0].imagePullPolicy = "Never")' | kubectl create -f -
kubectl expose deployment web --port 80 --target-port 8080
kubectl create ingress web --rule 'web.apps.demo.example.test/*=web:80'
pod client worker-1 'exec sleep 3600'
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=extension \
    -addext subjectAltName=DNS:extension.default.svc -keyout "$work/tls.key" -out "$work/tls.crt" 2> /dev/null
kubectl create secret tls extension --cert "$work/tls.crt" --key "$work/tls.key"
kubectl apply -f "$repository/tests/scenarios/extension-server.yaml"

step "The user's manifests took effect, and drift repair keeps them"
equals 1 kubectl get widget first -o 'jsonpath={.size}'
kubectl patch widget first --type merge -p '{"size": 2}'
kubectl -n openshift-dns delete configmap dns-default
within 20 prints 'cache 29' kubectl -n openshift-dns get configmap dns-default -o yaml
kubectl patch clusterrole garboard:dns --type merge -p '{"rules": []}'
within 20 prints endpointslices kubectl get clusterrole garboard:dns -o yaml

step "An unexpected host's request stays pending"
openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout "$work/stranger.key" \
    -subj /O=system:nodes/CN=system:node:stranger -out "$work/stranger.csr" 2> /dev/null
kubectl --as system:bootstrap:abcdef --as-group system:bootstrappers --as-group system:bootstrappers:garboard:stranger \
    create -f - << END
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: stranger}
spec:
  signerName: kubernetes.io/kube-apiserver-client-kubelet
  usages: [digital signature, client auth]
  request: $(base64 -w0 "$work/stranger.csr")
END
within 20 prints 'stranger is not an expected host' condition machine-approver Available message
prints Pending kubectl get csr stranger

step "Keys are private, and Secrets are encrypted in etcd"
equals "" find "$dir/auth/kubeconfig" "$dir/.garboard/state.json" "$dir"/.garboard/local/hosts/master-0/data/{host.json,pki,config} -type f ! -perm 600
exits 1 grep -rlE 'PRIVATE KEY' "$dir/.openshift_install.log" "$dir/.garboard/local/logs" "$dir/.garboard/local/hosts/master-0/logs"
prints 'k8s:enc:secretbox:v1' etcdctl master-0 get /registry/secrets/default/extension "| tr -cd '[:print:]'"
exits 1 garboard ssh master-0 'etcdctl --endpoints https://127.0.0.1:2379 --cacert data/pki/etcd-ca.crt --command-timeout 1s get / 2> /dev/null'
exits_printing 56 'certificate required' garboard ssh master-0 'curl -sSk https://10.0.0.20:9979/v1/status'

step "A pod reaches a Service on the other node by name, itself, and the API"
kubectl wait pod --all --for condition=Ready --timeout 180s
within 60 equals hello kubectl exec client -- wget -qO- -T 5 http://web
equals hello kubectl exec deploy/web -- wget -qO- -T 10 http://web.default.svc.cluster.local
# shellcheck disable=SC2016
prints '"kind": "APIVersions"' kubectl exec client -- sh -c \
    'wget -qO- --header "Authorization: Bearer $(cat /var/run/secrets/kubernetes.io/serviceaccount/token)" https://kubernetes.default/api'

step "logs, port-forward, an Ingress and ssh work"
equals serving kubectl logs deploy/web
"$release/programs/bin/kubectl" port-forward service/web :80 > "$work/forward" &
forward=$!
within 20 prints Forwarding cat "$work/forward"
equals hello curl -sS "http://$(grep -om1 '127.0.0.1:[0-9]*' "$work/forward")"
kill "$forward"
equals hello sh -c "$(garboard status | sed -n 's/^Ingress: *\(.*\)canary/\1web/p') -sS"
equals worker-1 garboard ssh worker-1 hostname

step "The API server calls a webhook and an aggregated API in a pod"
kubectl create -f - << END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: extension}
webhooks:
- name: widgets.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  rules: [{apiGroups: [example.test], apiVersions: [v1], resources: [widgets], operations: [DELETE]}]
  clientConfig: {caBundle: $(base64 -w0 "$work/tls.crt"), service: {namespace: default, name: extension, path: /cgi-bin/refuse}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.served.example.test}
spec:
  group: served.example.test
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  caBundle: $(base64 -w0 "$work/tls.crt")
  service: {namespace: default, name: extension}
END
within 90 refuses 'denied the request: refused by the pod' kubectl delete widget first --dry-run=server
within 60 prints '"servedBy": "the pod"' kubectl get --raw /apis/served.example.test/v1

# shellcheck source=tests/scenarios/team/lib.sh
source "$(dirname "$0")/team/lib.sh"
# shellcheck source=tests/scenarios/team/developer.sh
source "$(dirname "$0")/team/developer.sh"
# shellcheck source=tests/scenarios/checks/images.sh
source "$(dirname "$0")/checks/images.sh"
# shellcheck source=tests/scenarios/checks/hardening.sh
source "$(dirname "$0")/checks/hardening.sh"
# shellcheck source=tests/scenarios/checks/network.sh
source "$(dirname "$0")/checks/network.sh"
# shellcheck source=tests/scenarios/team/console.sh
source "$(dirname "$0")/team/console.sh"

step "On a finished cluster the same command changes nothing"
before=$(processes 'kube-|etcd|qemu|garboard')
for program in etcd kube-apiserver qemu-system-x86_64 'garboard internal'; do prints . processes "$program"; done
prints 'Plan: change nothing' garboard create cluster
equals "$before" processes 'kube-|etcd|qemu|garboard'
equals 2 kubectl get widget first -o 'jsonpath={.size}'
garboard wait-for bootstrap-complete
prints '"event":"install-complete"' garboard wait-for install-complete --output json

step "The API's rejection of a Secret does not quote it"
pin_secret() { echo "{apiVersion: v1, kind: Secret, metadata: {name: pin, namespace: default}, stringData: {pin: $1}}" > "$dir/manifests/pin.yaml"; }
pin_secret 48151623
refuses 'stringData.pin must be a string' garboard create cluster
kubectl create -f - << END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: quoting}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], resourceNames: [pin], operations: [CREATE]}]}
  validations: [{expression: "false", messageExpression: "'too short: ' + string(object.data.pin)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: quoting}
spec: {policyName: quoting, validationActions: [Deny]}
END
pin_secret '"48151623"'
within 30 refuses 'too short: (48151623|NDgxNTE2MjM)' kubectl create -f "$dir/manifests/pin.yaml" --dry-run=server
exits_printing 6 'rejected secret "default/pin".*too short' garboard create cluster
rm "$dir/manifests/pin.yaml"
bundle=$(echo "$dir"/log-bundle-*.tar.gz)
equals 600 stat -c %a "$bundle"
tar -xzOf "$bundle" > "$work/bundle.txt"
prints 'rejected secret' cat "$work/bundle.txt"
exits 1 grep -lE '48151623|NDgxNTE2MjM' "$work/bundle.txt" "$dir/.openshift_install.log" "$dir/diagnosis.json"
rm "$bundle" "$dir/diagnosis.json"
before+=$'\n'$(processes 'kube-|etcd|qemu|garboard')

step "Nothing is left after destroy, which does not ask a script"
refuses 'image-registry-storage.*--delete-volumes' garboard destroy cluster < /dev/null
garboard destroy cluster --delete-volumes < /dev/null
for pid in $before; do [[ ! -e /proc/$pid/ns/net ]] || fail "process $pid is still running"; done
equals "$network_before" machine_network
equals ".openshift_install.log install-config.yaml manifests/0000_50_dns.yaml manifests/a-widget.yaml manifests/z-definition.yaml" \
    sh -c "find '$dir' -type f -printf '%P\n' | LC_ALL=C sort | xargs"
