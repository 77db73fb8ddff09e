//! One reading of a program's metrics serves the Prometheus of every host. An API server has tens
//! of thousands of series, and writing them out is the dearest thing that an idle one does.

use std::time::Duration;

use anyhow::Result;
use regex::Regex;
use tokio::sync::Mutex;
use tokio::time::Instant;

/// Less than the scrapes' interval, so that no Prometheus gets one reading twice.
const VALIDITY: Duration = Duration::from_secs(50);

pub struct SharedReading {
    kept: Regex,
    last: Mutex<Option<(Instant, String)>>,
}

impl SharedReading {
    /// `names` is a regular expression for the series that are passed on.
    pub fn keeping(names: &str) -> Result<Self> {
        // Prometheus needs the types to know a histogram, and serves the help as metadata.
        let kept = Regex::new(&format!("^(# HELP|# TYPE|{names})[ {{]"))?;
        Ok(Self { kept, last: Mutex::default() })
    }

    /// Awaits `read` only if the last reading is too old.
    pub async fn get(&self, read: impl Future<Output = Result<String>>) -> Result<String> {
        let mut last = self.last.lock().await;
        if let Some((_, text)) = last.as_ref().filter(|(at, _)| at.elapsed() < VALIDITY) {
            return Ok(text.clone());
        }
        let (started, all) = (Instant::now(), read.await?);
        let text: String =
            all.split_inclusive('\n').filter(|line| self.kept.is_match(line)).collect();
        *last = Some((started, text.clone()));
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    async fn text(text: &str) -> Result<String> {
        Ok(text.into())
    }

    #[tokio::test]
    async fn only_the_named_series_and_the_metadata_are_passed_on() {
        let all = "# HELP a A.\n# TYPE a gauge\na 1\nab 2\nb_sum{a=\"a\"} 3\nc{of=\"a \"} 4\n";
        let kept = SharedReading::keeping("a|b_.*").unwrap().get(text(all)).await.unwrap();
        assert_eq!(kept, "# HELP a A.\n# TYPE a gauge\na 1\nb_sum{a=\"a\"} 3\n");
    }

    #[tokio::test(start_paused = true)]
    async fn a_reading_serves_one_round_and_never_hides_a_later_failure() {
        let reading = SharedReading::keeping("a").unwrap();
        assert_eq!(reading.get(text("a 1\n")).await.unwrap(), "a 1\n");
        tokio::time::advance(Duration::from_secs(40)).await;
        assert_eq!(reading.get(text("a 2\n")).await.unwrap(), "a 1\n");
        tokio::time::advance(Duration::from_secs(20)).await;
        assert!(reading.get(async { Err(anyhow!("refused")) }).await.is_err());
        assert_eq!(reading.get(text("a 3\n")).await.unwrap(), "a 3\n");
    }
}
