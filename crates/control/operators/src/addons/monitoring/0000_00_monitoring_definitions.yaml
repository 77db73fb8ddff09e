# The Prometheus Operator's kinds.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors, singular: servicemonitor}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required: [selector, endpoints]
            properties:
              jobLabel: {type: string}
              targetLabels: {type: array, items: {type: string}}
              selector:
                type: object
                properties:
                  matchLabels: {type: object, additionalProperties: {type: string}}
                  matchExpressions:
                    type: array
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key: {type: string}
                        operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                        values: {type: array, items: {type: string}}
              namespaceSelector:
                type: object
                properties:
                  any: {type: boolean}
                  matchNames: {type: array, items: {type: string}}
              endpoints:
                type: array
                maxItems: 20
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    port: {type: string}
                    targetPort: {x-kubernetes-int-or-string: true}
                    path: {type: string}
                    scheme: {type: string, enum: [http, https, HTTP, HTTPS]}
                    params: {type: object, additionalProperties: {type: array, items: {type: string}}}
                    interval: {type: string, pattern: '^([0-9]{1,6}(ms|s|m|h|d|w))+$'}
                    scrapeTimeout: {type: string, pattern: '^([0-9]{1,6}(ms|s|m|h|d|w))+$'}
                    honorLabels: {type: boolean}
                    tlsConfig:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        insecureSkipVerify: {type: boolean}
                        serverName: {type: string}
                    # None may change where a scrape goes.
                    relabelings:
                      type: array
                      items:
                        type: object
                        properties:
                          action: {type: string, enum: [replace, keep, drop, Replace, Keep, Drop]}
                          sourceLabels: {type: array, items: {type: string}}
                          separator: {type: string}
                          regex: {type: string}
                          targetLabel: {type: string, pattern: '^[a-zA-Z][a-zA-Z0-9_]*$'}
                          replacement: {type: string}
                    metricRelabelings:
                      type: array
                      items:
                        type: object
                        properties:
                          action: {type: string, enum: [replace, keep, drop, labeldrop, labelkeep, labelmap, Replace, Keep, Drop, LabelDrop, LabelKeep, LabelMap]}
                          sourceLabels: {type: array, items: {type: string}}
                          separator: {type: string}
                          regex: {type: string}
                          targetLabel: {type: string}
                          replacement: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podmonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: PodMonitor, plural: podmonitors, singular: podmonitor}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required: [selector, podMetricsEndpoints]
            properties:
              jobLabel: {type: string}
              podTargetLabels: {type: array, items: {type: string}}
              selector:
                type: object
                properties:
                  matchLabels: {type: object, additionalProperties: {type: string}}
                  matchExpressions:
                    type: array
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key: {type: string}
                        operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                        values: {type: array, items: {type: string}}
              namespaceSelector:
                type: object
                properties:
                  any: {type: boolean}
                  matchNames: {type: array, items: {type: string}}
              podMetricsEndpoints:
                type: array
                maxItems: 20
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    port: {type: string}
                    targetPort: {x-kubernetes-int-or-string: true}
                    path: {type: string}
                    scheme: {type: string, enum: [http, https, HTTP, HTTPS]}
                    params: {type: object, additionalProperties: {type: array, items: {type: string}}}
                    interval: {type: string, pattern: '^([0-9]{1,6}(ms|s|m|h|d|w))+$'}
                    scrapeTimeout: {type: string, pattern: '^([0-9]{1,6}(ms|s|m|h|d|w))+$'}
                    honorLabels: {type: boolean}
                    tlsConfig:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        insecureSkipVerify: {type: boolean}
                        serverName: {type: string}
                    # None may change where a scrape goes.
                    relabelings:
                      type: array
                      items:
                        type: object
                        properties:
                          action: {type: string, enum: [replace, keep, drop, Replace, Keep, Drop]}
                          sourceLabels: {type: array, items: {type: string}}
                          separator: {type: string}
                          regex: {type: string}
                          targetLabel: {type: string, pattern: '^[a-zA-Z][a-zA-Z0-9_]*$'}
                          replacement: {type: string}
                    metricRelabelings:
                      type: array
                      items:
                        type: object
                        properties:
                          action: {type: string, enum: [replace, keep, drop, labeldrop, labelkeep, labelmap, Replace, Keep, Drop, LabelDrop, LabelKeep, LabelMap]}
                          sourceLabels: {type: array, items: {type: string}}
                          separator: {type: string}
                          regex: {type: string}
                          targetLabel: {type: string}
                          replacement: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: prometheusrules.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: PrometheusRule, plural: prometheusrules, singular: prometheusrule}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              groups:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [name]
                  properties:
                    name: {type: string}
                    interval: {type: string, pattern: '^([0-9]{1,6}(ms|s|m|h|d|w))+$'}
                    rules:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required: [expr]
                        properties:
                          alert: {type: string}
                          record: {type: string}
                          expr: {x-kubernetes-int-or-string: true}
                          for: {type: string, pattern: '^([0-9]{1,6}(ms|s|m|h|d|w))+$'}
                          keep_firing_for: {type: string, pattern: '^([0-9]{1,6}(ms|s|m|h|d|w))+$'}
                          labels: {type: object, additionalProperties: {type: string}}
                          annotations: {type: object, additionalProperties: {type: string}}
---
# `oc` does not ask the API to check fields, which would then drop in silence those that it does not know.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: monitoring-fields.garboard.io}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [monitoring.coreos.com], apiVersions: [v1], resources: [servicemonitors, podmonitors, prometheusrules], operations: [CREATE, UPDATE]}]
  matchConditions: [{name: has-spec, expression: has(object.spec)}]
  variables:
  - name: unknown
    expression: >-
      (object.spec.filter(k, !(k in {
        'ServiceMonitor': ['jobLabel', 'selector', 'namespaceSelector', 'targetLabels', 'endpoints'],
        'PodMonitor': ['jobLabel', 'selector', 'namespaceSelector', 'podTargetLabels', 'podMetricsEndpoints'],
        'PrometheusRule': ['groups']}[request.kind.kind]))
      + object.spec.?endpoints.or(object.spec.?podMetricsEndpoints).orValue([]).map(e, (e.filter(k, !(k in ['port', 'targetPort', 'path', 'scheme', 'params', 'interval', 'scrapeTimeout', 'honorLabels',
          'tlsConfig', 'relabelings', 'metricRelabelings']))
        + e.?tlsConfig.orValue({}).filter(k, !(k in ['insecureSkipVerify', 'serverName']))).join(', '))
      + object.spec.?groups.orValue([]).map(g, (g.map(k, !(k in ['name', 'interval', 'rules']), k == '' ? 'with no name' : k)
        + g.?rules.orValue([]).map(r, r.map(k, !(k in ['alert', 'record', 'expr', 'for', 'keep_firing_for', 'labels', 'annotations']), k == '' ? 'with no name' : k)
        .join(', ')).filter(names, names != '')).join(', '))).filter(names, names != '')
  validations:
  - expression: size(variables.unknown) == 0
    messageExpression: "'Garboard does not support the field ' + variables.unknown.join(', ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: monitoring-fields.garboard.io}
spec: {policyName: monitoring-fields.garboard.io, validationActions: [Deny]}
