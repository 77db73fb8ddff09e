//! The AWS CLI's settings: its variables, and a profile of its two files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use garboard_sys::files;

pub struct Profile {
    /// Nothing for the default one.
    pub name: Option<String>,
    pub settings: BTreeMap<String, String>,
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Profile {
    pub fn load() -> Result<Self> {
        let name = variable("AWS_PROFILE").or(variable("AWS_DEFAULT_PROFILE"));
        let read = |named_by: &str, usual: &str| {
            let path = variable(named_by)
                .map(PathBuf::from)
                .or(std::env::home_dir().map(|it| it.join(usual)));
            let bytes = path.map(|path| files::read(&path)).transpose()?.flatten();
            anyhow::Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
        };
        let config = read("AWS_CONFIG_FILE", ".aws/config")?;
        Self::parse(name, &config, &read("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")?)
    }

    fn parse(name: Option<String>, config: &str, credentials: &str) -> Result<Self> {
        let wanted = name.as_deref().unwrap_or("default");
        let of_config = section(config, &["profile", wanted])
            .or_else(|| section(config, &[wanted]).filter(|_| wanted == "default"));
        let found: Vec<_> = of_config.into_iter().chain(section(credentials, &[wanted])).collect();
        ensure!(
            name.is_none() || !found.is_empty(),
            "AWS's config and credentials files have no profile {wanted}"
        );
        Ok(Self { name, settings: found.into_iter().flatten().collect() })
    }

    /// The variable, or else the profile's setting of the same name.
    pub fn setting(&self, key: &str) -> Option<String> {
        variable(&format!("AWS_{}", key.to_uppercase())).or_else(|| self.settings.get(key).cloned())
    }
}

fn section(text: &str, title: &[&str]) -> Option<BTreeMap<String, String>> {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.find(|line| {
        let inside = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        inside.is_some_and(|(words, _)| words.split_whitespace().eq(title.iter().copied()))
    })?;
    let settings = lines
        .take_while(|line| !line.starts_with('['))
        .filter(|line| !line.starts_with(['#', ';']));
    let pairs = settings.filter_map(|line| line.split_once('='));
    Some(pairs.map(|(key, value)| (key.trim().to_lowercase(), value.trim().into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_credentials_file_wins_however_it_was_saved() {
        let config =
            "[default]\nregion = a\n[profile  ops ] # mine\nregion=b\naws_access_key_id = old\n";
        let credentials = "\u{feff}[ops]\r\n; aws_session_token = x\r\nAWS_ACCESS_KEY_ID = new \r\n[other]\r\nregion = c";
        let settings = Profile::parse(Some("ops".into()), config, credentials).unwrap().settings;
        assert_eq!(format!("{settings:?}"), r#"{"aws_access_key_id": "new", "region": "b"}"#);
        assert!(Profile::parse(Some("absent".into()), config, credentials).is_err());
        assert!(Profile::parse(None, "", "").unwrap().settings.is_empty());
    }
}
