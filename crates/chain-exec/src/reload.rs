//! Picking up edits to the manifests while serving.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use config_file::Report;
use tokio::sync::{Mutex, watch};

use crate::ToolInfo;
use crate::load::{Look, Snapshot, Sources};

/// Files must be still for this long. Half of a file that narrows a tool may be a wider tool.
const SETTLING_TIME: Duration = Duration::from_millis(40);

/// The newest snapshot, and what it takes to make the next.
pub(crate) struct Live {
    sources: Arc<Sources>,
    current: watch::Sender<Arc<Snapshot>>,
    /// The files as they were just before `current` was read. The lock keeps reloads in order.
    loaded: Mutex<Look>,
}

/// Tells when the tools on offer change. See [`Toolbox::changes`](crate::Toolbox::changes).
pub struct Changes {
    snapshots: watch::Receiver<Arc<Snapshot>>,
    agent: String,
    listed: Vec<ToolInfo>,
}

impl Live {
    pub(crate) fn load(sources: Sources) -> Self {
        let loaded = Mutex::new(Look::at(&sources));
        let snapshot = Snapshot::load(&sources, None);
        snapshot.announce();
        let current = watch::Sender::new(Arc::new(snapshot));
        Self { sources: Arc::new(sources), current, loaded }
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        Arc::clone(&self.current.borrow())
    }

    pub(crate) fn changes(&self, agent: &str) -> Changes {
        let mut snapshots = self.current.subscribe();
        let listed = snapshots.borrow_and_update().offered(agent).cloned().collect();
        Changes { snapshots, agent: agent.to_owned(), listed }
    }

    /// `None` if it panicked, and then the last snapshot keeps serving.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Sources) -> T + Send + 'static,
    ) -> Option<T> {
        let sources = Arc::clone(&self.sources);
        tokio::task::spawn_blocking(move || read(&sources)).await.ok()
    }

    pub(crate) async fn refresh(&self) -> Option<()> {
        let mut loaded = self.loaded.lock().await;
        let Look { stamp, was_quick } = match loaded.was_quick {
            // It runs an embedder's code, whose panic must not end the watch.
            true => catch_unwind(AssertUnwindSafe(|| Look::at(&self.sources))).ok()?,
            false => self.read(Look::at).await?,
        };
        loaded.was_quick = was_quick;
        if stamp == loaded.stamp {
            return None;
        }
        tokio::time::sleep(SETTLING_TIME).await;
        let earlier = self.snapshot();
        let snapshot = self.read(move |sources| Snapshot::load(sources, Some(&earlier))).await?;
        // A read that failed for a moment says nothing of the files, so the last tools keep serving.
        if snapshot.reports.iter().any(Report::is_transient)
            || self.read(Look::at).await?.stamp != stamp
        {
            return None;
        }
        let broken = snapshot.reports.iter().filter(|report| report.has_errors());
        let broken: Vec<&str> = broken.map(|report| report.label()).collect();
        tracing::info!(tools = snapshot.listed.len(), "the tools were read again");
        if !broken.is_empty() {
            tracing::warn!(files = ?broken, "some files have errors; `bursar check` shows them");
        }
        loaded.stamp = stamp;
        snapshot.announce();
        self.current.send_replace(Arc::new(snapshot));
        Some(())
    }
}

impl Changes {
    /// Waits until the list differs from what it last was. False once the toolbox is gone.
    pub async fn next(&mut self) -> bool {
        let Self { snapshots, agent, listed } = self;
        let differs = snapshots.wait_for(|snapshot| !snapshot.offered(agent).eq(&*listed)).await;
        differs.map(|snapshot| *listed = snapshot.offered(agent).cloned().collect()).is_ok()
    }
}
