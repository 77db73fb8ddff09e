//! The control-plane hosts whose add-on server answers.

use garboard_api::Member;
use garboard_cluster::{Signal, Watch};
use tokio::sync::watch;

use super::Problem;

#[derive(Default)]
pub struct AddOnServers {
    serving: watch::Sender<Vec<Member>>,
    changed: Signal,
}

impl AddOnServers {
    pub fn set(&self, serving: Vec<Member>) {
        if self.serving.send_replace(serving.clone()) != serving {
            self.changed.notify();
        }
    }

    /// Never empty. Why a host is missing is for the `add-on-server` operator to say.
    pub fn serving(&self) -> Result<Vec<Member>, Problem> {
        let serving = Some(self.serving.borrow().clone()).filter(|it| !it.is_empty());
        serving.ok_or_else(|| {
            Problem::new("NoAddOnServer", "The add-on server", "answers on no host yet")
        })
    }

    pub fn watch(&self) -> Watch {
        self.changed.watch()
    }
}
