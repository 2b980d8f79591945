//! Going on with the runs that no caller is waiting for.

use std::time::Duration;

use errors_core::{Result, printable};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::from_now;
use crate::{Caller, Journal, Run, RunStatus, Toolbox};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
const AT_ONCE: usize = 16;
/// With the longest pause between them, they take about a day.
pub(super) const MOST_TRIES: u32 = 1440;

pub(super) fn pause_after(tries: u32) -> Duration {
    (LOOK_INTERVAL * 2_u32.saturating_pow(tries.min(8))).min(LONGEST_PAUSE)
}

impl Toolbox {
    /// Goes on with each run that has stopped waiting or was cut off, as the agent that began it,
    /// until it is dropped. Any number of processes may do so at once.
    pub async fn finish_runs(&self) {
        let Some(journal) = self.snapshot().journal.clone() else { return };
        let (mut ticks, mut under_way) =
            (resilience::ticks(LOOK_INTERVAL), FuturesUnordered::new());
        while !self.stopping.is_cancelled() {
            tokio::select! {
                Some(()) = under_way.next() => continue,
                _ = ticks.tick() => {}
            }
            // The calls that need the journal say what is wrong with it.
            let due = journal.due().await.unwrap_or_default();
            let room = AT_ONCE.saturating_sub(under_way.len());
            under_way.extend(due.into_iter().take(room).map(|run| async {
                if let Err(error) = self.resume(&*journal, run).await {
                    tracing::warn!(code = %error.code, "finishing a run: {}", printable(&error.message));
                }
            }));
        }
    }

    async fn resume(&self, journal: &dyn Journal, mut run: Run) -> Result<()> {
        // This keeps other servers from it, and is the pause if the call gets nowhere.
        let has_tries = run.tries < MOST_TRIES || run.status == RunStatus::Waiting;
        (run.tries, run.wake_at) =
            (run.tries.saturating_add(1), has_tries.then(|| from_now(LONGEST_PAUSE)));
        let run = run.next_version();
        if !journal.save(&run, run.entries, Vec::new()).await? || !has_tries {
            return Ok(());
        }
        let entries = journal.load(&run.agent, &run.key).await?.map(|(_, entries)| entries);
        let arguments = entries.and_then(|it| serde_json::from_str(it.first()?).ok());
        let mut caller = Caller::new(&run.agent);
        (caller.claims, caller.is_absent) = (run.claims, true);
        // The call logs its own outcome.
        self.call(&run.tool, arguments.unwrap_or_default(), caller).await.ok();
        Ok(())
    }
}
