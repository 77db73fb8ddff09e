//! A file of names and bcrypt hashes.

use anyhow::{Context, Result, ensure};
use kube::Client;

use super::references;
use crate::addons::authentication::objects::Htpasswd;
use crate::addons::authentication::users::Identity;

const KEY: &str = "htpasswd";

pub async fn verify(
    client: &Client,
    settings: &Htpasswd,
    name: &str,
    password: &str,
) -> Result<Option<Identity>> {
    let text = references::secret(client, &settings.file_data, KEY).await?;
    let entries: Vec<_> = entries(&text).into_iter().flatten().collect();
    let own = entries.iter().find(|(user, _)| *user == name);
    // An unknown name takes as long as a known one.
    let Some((_, hash)) = own.or(entries.first()) else { return Ok(None) };
    let is_right = matches(password, hash).await? && own.is_some();
    Ok(is_right.then(|| Identity {
        id: name.into(),
        user_name: name.into(),
        ..Identity::default()
    }))
}

pub async fn check(client: &Client, settings: &Htpasswd) -> Result<()> {
    let text = references::secret(client, &settings.file_data, KEY).await?;
    entries(&text).into_iter().try_for_each(|entry| entry.map(drop))
}

pub async fn matches(password: &str, hash: &str) -> Result<bool> {
    let (password, hash) = (password.to_owned(), hash.to_owned());
    Ok(tokio::task::spawn_blocking(move || bcrypt::verify(password, &hash).unwrap_or(false))
        .await?)
}

/// A bad line locks out only its own user.
fn entries(text: &str) -> Vec<Result<(&str, &str)>> {
    let lines = (1..).zip(text.split('\n').flat_map(|line| line.trim().split('\r')));
    let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    lines
        .map(|(number, line)| entry(line).with_context(|| format!("line {number} of its file")))
        .collect()
}

fn entry(line: &str) -> Result<(&str, &str)> {
    let (name, hash) = line.split_once(':').context("it is not NAME:HASH, in UTF-8")?;
    ensure!(
        hash.parse::<bcrypt::HashParts>().is_ok(),
        "the hash is not bcrypt's, in UTF-8: write it with `htpasswd -B`"
    );
    Ok((name, hash))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_line_is_named_and_the_others_count() {
        let hash = bcrypt::hash("secret", 4).unwrap();
        let text = format!("# the team\r\nann:{hash} \r\n\r\nbob:$apr1$abc$def\r\n");
        let [ann, bob] = &entries(&text)[..] else { panic!() };
        assert_eq!(ann.as_ref().unwrap(), &("ann", hash.as_str()));
        assert!(
            format!("{:#}", bob.as_ref().unwrap_err())
                .starts_with("line 4 of its file: the hash is not bcrypt")
        );
    }
}
