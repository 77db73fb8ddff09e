# A web server with one metric, as a developer would ship it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata: {labels: {app: "{{ .Release.Name }}"}}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: web
        image: "{{ .Values.image }}"
        command:
        - sh
        - -c
        - |
          mkdir /tmp/till && echo {{ .Release.Name }} | tee /tmp/index.html > /tmp/till/index.html
          echo 'shop_orders_total 42' > /tmp/metrics
          exec httpd -f -p 8080 -h /tmp
        ports: [{name: http, containerPort: 8080}]
        resources: {requests: {cpu: 50m}}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: "{{ .Release.Name }}", labels: {app: "{{ .Release.Name }}"}}
spec:
  selector: {app: "{{ .Release.Name }}"}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: "{{ .Release.Name }}"}
spec:
  to: {kind: Service, name: "{{ .Release.Name }}"}
  tls: {termination: edge, insecureEdgeTerminationPolicy: Redirect}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  endpoints: [{port: http, interval: 5s}]
