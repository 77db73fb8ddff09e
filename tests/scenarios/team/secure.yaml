# A server with TLS of its own, from a certificate that service-ca gives it.
apiVersion: v1
kind: Service
metadata:
  name: secure
  annotations: {service.beta.openshift.io/serving-cert-secret-name: secure}
spec:
  selector: {app: secure}
  ports: [{name: https, port: 443, targetPort: 8443}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: secure
  annotations: {service.beta.openshift.io/inject-cabundle: "true"}
data:
  traefik.yaml: |
    tls: {stores: {default: {defaultCertificate: {certFile: /tls/tls.crt, keyFile: /tls/tls.key}}}}
    http: {routers: {all: {rule: "PathPrefix(`/`)", service: ping@internal, tls: {}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: secure, labels: {app: secure}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: tls
    image: garboard.local/traefik:latest
    imagePullPolicy: Never
    args:
    - --entrypoints.https.address=:8443
    - --ping.manualrouting=true
    - --providers.file.filename=/config/traefik.yaml
    - --global.checknewversion=false
    volumeMounts: [{name: config, mountPath: /config}, {name: tls, mountPath: /tls}]
  volumes:
  - {name: tls, secret: {secretName: secure}}
  - {name: config, configMap: {name: secure}}
