# shellcheck shell=bash disable=SC2154
# Each kind of Route, service-ca and a LoadBalancer Service.

step "oc expose, with a path and with weights"
as ann helm install till "$repository/tests/scenarios/team/chart" --set "image=$inner_registry/shop/web:1"
ann apply -f "$repository/tests/scenarios/team/secure.yaml" 2> /dev/null
ann expose service web --name plain --hostname "plain.$apps"
ann expose service till --name below --hostname "plain.$apps" --path /till
within 120 equals till visit "http://plain.$apps/till/"
equals web visit "http://plain.$apps/"
equals 404 status_of "https://plain.$apps/"
ann set route-backends plain web=3 till=1
share_of() { for _ in {1..20}; do visit "http://plain.$apps/"; done | grep -c "$1"; }
within 20 equals 5 share_of till
for path in /one /two; do
    for client in ann oc; do
        $client -n shop apply -f - <<< "{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: by-$client}, spec: {to: {name: web}, path: $path}}"
    done
done

step "A Route's own certificate"
openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=shop.test -addext subjectAltName=DNS:shop.test \
    -keyout "$work/shop.key" -out "$work/shop.crt" 2> /dev/null
ann create route edge own --service web --hostname shop.test --cert "$work/shop.crt" --key "$work/shop.key"
within 20 equals web visit https://shop.test/ --cacert "$work/shop.crt"
ann create route edge wrong --service web --cert "$work/shop.crt" --key "$work/shop.key"
within 20 equals 'False ExtendedValidationFailed' admission_of ann wrong
refuses 'does not support the field httpHeaders' ann apply -f - << END
{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: headers}, spec: {to: {name: web}, httpHeaders: {}}}
END

step "reencrypt and passthrough, to a certificate from service-ca"
ann create route reencrypt again --service secure
ann create route passthrough through --service secure --hostname secure.shop.svc
ann get configmap secure -o 'jsonpath={.data.service-ca\.crt}' > "$work/service-ca.crt"
within 120 equals OK visit "https://again-shop.$apps/"
equals OK visit https://secure.shop.svc/ --cacert "$work/service-ca.crt"
ann delete pod secure --wait=false

step "A new authority reaches every certificate and bundle"
kubectl -n openshift-service-ca delete secret signing-key --wait=false
is_renewed() {
    ann get configmap secure -o 'jsonpath={.data.service-ca\.crt}' > "$work/new-ca.crt"
    ! cmp -s "$work/new-ca.crt" "$work/service-ca.crt" &&
        openssl verify -CAfile "$work/new-ca.crt" <(ann extract secret/secure --keys tls.crt --to -)
}
within 20 is_renewed

step "A wildcard of another namespace gets none of a claimed host, and a host passes on when it is given up"
bob create ingress all --rule "*.$apps/*=none:80"
bob create route edge next --service none --port 80 --hostname shop.test
within 20 equals 503 status_of "https://unclaimed.$apps/"
equals web visit "https://web-shop.$apps/"
ann delete route own
within 20 equals 'True ' admission_of bob next
bob delete ingress all

step "A LoadBalancer Service gets a loopback port"
ann expose deployment till --name outside --type LoadBalancer --port 80 --target-port 8080
balancer() { ann get service outside -o "jsonpath={.status.loadBalancer.ingress[0].$1}"; }
within 20 equals localhost balancer hostname
within 30 equals till curl -sS --max-time 10 "http://localhost:$(balancer 'ports[0].port')/"

step "With a pool it gets an address, and the next is told why it has none"
sed -i 's/egress: false/&, loadBalancerPool: [10.0.0.200], ingressVIPs: [10.0.0.201]/' "$dir/install-config.yaml"
garboard create cluster --timeout 5m
equals 10.0.0.200 balancer ip
within 30 equals till garboard ssh master-0 curl -sS --max-time 10 http://10.0.0.200/
equals web garboard ssh master-0 "curl -sSk --connect-to ::10.0.0.201: https://web-shop.$apps/"
ann expose deployment till --name second --type LoadBalancer --port 80
within 20 prints 'all 1 addresses of loadBalancerPool are taken' events_of ann second
as ann helm uninstall till
