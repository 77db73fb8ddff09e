# shellcheck shell=bash disable=SC2154
# Autoscaling, a project's rules, the built-in alerts and a receiver.

step "A receiver gets a project's alert, and another project's mistake stops nothing"
inside_network() { garboard ssh master-0 "cd '$work' && $1"; }
inside_network "{ python3 '$repository/tests/scenarios/team/receiver.py' > alerts 2>&1 < /dev/null & echo \$! > receiver.pid; }"
stop_receiver() { xargs kill < "$work/receiver.pid"; }
cleanups+=(stop_receiver)
admin -n openshift-monitoring create secret generic alertmanager-main --from-file alertmanager.yaml=/dev/stdin << END
route: {receiver: team, group_by: [alertname], group_wait: 1s}
receivers: [{name: team, webhook_configs: [{url: "http://127.0.0.1:1999/"}]}]
END
# rule USER NAME RULE
rule() {
    "$1" apply -f - << END
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: $2}
spec: {groups: [{name: all, interval: 5s, rules: [$3]}]}
END
}
rule bob broken '{alert: Broken, expr: up, annotations: {summary: "{{ nothing }}"}}'
refuses 'field with no name' rule bob nameless '{alert: Nameless, expr: up, "": x}'
rule bob spy '{alert: Spy, expr: shop_orders_total}'
rule ann orders '{alert: ManyOrders, expr: shop_orders_total > 10}'
ann apply -f - << END
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: web}
spec: {selector: {matchLabels: {app: web}}, podMetricsEndpoints: [{port: http, interval: 5s}]}
END
refuses 'field basicAuth' ann patch podmonitor web --type merge -p '{"spec": {"podMetricsEndpoints": [{"basicAuth": {}}]}}'
ann autoscale deployment web --max 2 --cpu-percent 50
ann exec deploy/web -- sh -c 'timeout 200 sh -c "while sleep 0.05; do :; done" > /dev/null 2>&1 &'
within 60 prints '"alertname": ?"ManyOrders".*"namespace": ?"shop"' cat "$work/alerts"
within 20 prints 'Prometheus refuses it' events_of bob broken
within 30 prints 42 query ann shop 'shop_orders_total{job="shop/web"}'
exits 1 grep -c Spy "$work/alerts"

step "An autoscaler adds a pod under load"
PAUSE=3 within 180 equals 2 ann get deployment web -o 'jsonpath={.spec.replicas}'
ann delete hpa web
ann scale deployment web --replicas 1
prints '^worker-0 +[0-9]+m +[0-9]+%' admin adm top nodes

step "Every target of the platform is scraped, and nothing answers with no certificate"
PAUSE=3 within 90 equals 10 query admin '' 'count(min by (job) (up{origin="platform"}) == 1)'
for series in etcd_server_has_leader apiserver_request_total node_filesystem_avail_bytes garboard_certificate_expiry_timestamp_seconds; do
    prints '^[1-9]' query admin '' "count($series)"
done
for address in 127.0.0.1:{6445,9982,9983} 10.0.0.20:{9980,9981}; do
    exits 1 inside_network "curl -sk --max-time 20 https://$address/metrics > /dev/null || exit 1"
done

step "Without its metrics API, monitoring is not Available"
kubectl create -f - << END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-metrics}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apiregistration.k8s.io], apiVersions: [v1], resources: [apiservices], operations: [CREATE]}]
  validations: [{expression: "object.metadata.name != 'v1beta1.metrics.k8s.io'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-metrics}
spec: {policyName: no-metrics, validationActions: [Deny]}
END
is_unavailable_without_metrics() {
    kubectl delete apiservice v1beta1.metrics.k8s.io --ignore-not-found && equals False condition monitoring Available
}
PAUSE=3 within 150 is_unavailable_without_metrics
kubectl delete validatingadmissionpolicybinding no-metrics
PAUSE=3 within 150 equals True condition monitoring Available
