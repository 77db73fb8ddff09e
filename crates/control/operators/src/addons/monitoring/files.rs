//! Where monitoring's files lie on a control-plane host.

use std::path::PathBuf;

use anyhow::Result;
use garboard_api::AddOnServerConfig;
use garboard_pki::KeyPair;
use garboard_sys::files;
use serde_json::{Value, json};

pub struct Files {
    pub dir: PathBuf,
    /// Of Prometheus and Alertmanager, as servers and as clients.
    pub identity: PathBuf,
    /// For the kubelets.
    pub api_identity: PathBuf,
    pub agent_ca: PathBuf,
    pub cluster_ca: PathBuf,
    /// Has either program answer only the control plane's own certificates.
    pub web_config: PathBuf,
}

impl Files {
    pub fn write(config: &AddOnServerConfig, api_identity: &KeyPair) -> Result<Self> {
        let dir = config.layout.data.join("monitoring");
        let put = |name: &str, content: &str| {
            files::update(&dir.join(name), content, files::PRIVATE).map(|_| dir.join(name))
        };
        let this = Self {
            identity: put("monitoring.pem", &config.monitoring.combined())?,
            api_identity: put("api.pem", &api_identity.combined())?,
            agent_ca: put("agent-ca.crt", &config.agent_ca)?,
            cluster_ca: put("cluster-ca.crt", &config.cluster_ca.certificate)?,
            web_config: dir.join("web.json"),
            dir: dir.clone(),
        };
        put("web.json", &json!({"tls_server_config": this.server_tls()}).to_string())?;
        Ok(this)
    }

    pub fn server_tls(&self) -> Value {
        json!({"cert_file": self.identity, "key_file": self.identity,
            "client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": self.agent_ca})
    }

    pub fn client_tls(&self) -> Value {
        json!({"cert_file": self.identity, "key_file": self.identity, "ca_file": self.agent_ca})
    }
}
