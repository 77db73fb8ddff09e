//! Where the router's manifest says that its routes come from.

use garboard_api::ClusterSpec;

/// The answer waits for a change, so a short interval costs nothing.
const FROM_ADD_ON_SERVER: &str = r#"        - {name: TRAEFIK_PROVIDERS_HTTP_ENDPOINT, value: "https://${ADD_ON_SERVICE_ADDRESS}/router/config"}
        - {name: TRAEFIK_PROVIDERS_HTTP_POLLINTERVAL, value: 200ms}
        - {name: TRAEFIK_PROVIDERS_HTTP_POLLTIMEOUT, value: 30s}
        - {name: TRAEFIK_PROVIDERS_HTTP_TLS_CA, valueFrom: {secretKeyRef: {name: router-certs-default, key: ca.crt}}}
        - name: TRAEFIK_PROVIDERS_HTTP_HEADERS_AUTHORIZATION
          valueFrom: {secretKeyRef: {name: router-certs-default, key: authorization}}"#;

const FROM_API: &str = r#"        - {name: TRAEFIK_PROVIDERS_KUBERNETESINGRESS_ALLOWEMPTYSERVICES, value: "true"}
        - {name: TRAEFIK_PROVIDERS_KUBERNETESINGRESS_INGRESSENDPOINT_HOSTNAME, value: "router-default.apps.${DOMAIN}"}"#;

const RIGHTS_IN_API: &str = r#"
- {apiGroups: [""], resources: [nodes, secrets, services], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses], verbs: [get, list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [update]}"#;

/// A cluster of the first release has no add-on server until it is upgraded, so its router reads the API itself.
pub fn values(cluster: &ClusterSpec) -> [(&'static str, String); 2] {
    let (source, rights) = if cluster.add_ons.is_some() {
        (FROM_ADD_ON_SERVER, "[]")
    } else {
        (FROM_API, RIGHTS_IN_API)
    };
    [("ROUTE_SOURCE", source.into()), ("ROUTER_RIGHTS", rights.into())]
}
