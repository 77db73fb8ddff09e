//! A pool's taints, as the API has them.

use k8s_openapi::api::core::v1::Taint;

pub fn api_taint(taint: &garboard_config::Taint) -> Taint {
    Taint {
        key: taint.key.clone(),
        value: taint.value.clone(),
        effect: format!("{:?}", taint.effect),
        time_added: None,
    }
}
