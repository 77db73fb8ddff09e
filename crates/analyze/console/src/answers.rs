//! What both servers answer under `/console/api/`.

use garboard_diagnose::Diagnosis;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct About {
    /// The cluster's domain, or the path that was opened.
    pub source: String,
    pub user: String,
    pub has_monitoring: bool,
    pub has_history: bool,
}

/// A diagnosis, with the words that the other reports have for it.
#[derive(Serialize)]
pub struct Report {
    headline: String,
    particulars: Option<String>,
    about: Vec<(&'static str, String)>,
    diagnosis: Diagnosis,
}

impl From<Diagnosis> for Report {
    fn from(diagnosis: Diagnosis) -> Self {
        Self {
            headline: garboard_report::headline(&diagnosis),
            particulars: diagnosis.causes.first().map(garboard_report::text::particulars),
            about: garboard_report::about(&diagnosis),
            diagnosis,
        }
    }
}

pub fn to_yaml(object: &Value) -> Result<String, String> {
    serde_saphyr::to_string(object).map_err(|error| error.to_string())
}
