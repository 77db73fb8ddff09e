//! Makes a thing once, where the cloud takes no token by which it would know a repeated call.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use garboard_provider::{Refusal, refusal_of};
use garboard_sys::files;

use super::waiting::POLL;

/// After this long, what a cloud does not list was not made.
const SETTLING: Duration = Duration::from_secs(30);
const MOST_ATTEMPTS: u32 = 4;

/// A folder with a mark for each call that may have made something.
pub struct Attempts(PathBuf);

impl Attempts {
    pub fn new(dir: PathBuf) -> Self {
        Self(dir)
    }

    fn mark(&self, name: &str) -> PathBuf {
        self.0.join(name.replace('/', "-"))
    }

    /// Makes a thing unless it can be found. A cloud lists a new one only after a while, so an attempt whose outcome is
    /// unknown, be it this process's or that of one that was killed, is given that long to show.
    pub async fn once<T, Found, Made>(
        &self,
        name: &str,
        find: impl Fn() -> Found,
        create: impl Fn() -> Made,
    ) -> Result<T>
    where
        Found: Future<Output = Result<Option<T>>>,
        Made: Future<Output = Result<T>>,
    {
        let (mark, mut attempts) = (self.mark(name), 0);
        loop {
            let age = mark
                .metadata()
                .and_then(|file| file.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if let Some(found) = find().await? {
                return Ok(found);
            } else if age.is_some_and(|age| age < SETTLING) {
                tokio::time::sleep(POLL).await;
                continue;
            }
            files::write(&mark, "", files::PRIVATE)?;
            attempts += 1;
            match create().await {
                Err(error) if refusal_of(&error) != Some(Refusal::Unanswered) => {
                    files::remove(&mark)?;
                    return Err(error);
                }
                Err(_) if attempts < MOST_ATTEMPTS => {}
                outcome => return outcome,
            }
        }
    }

    pub fn forget(&self, name: &str) -> Result<()> {
        files::remove(&self.mark(name))
    }
}
