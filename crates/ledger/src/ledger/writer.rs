//! The one thread that makes a process's writes. It commits those that are waiting together, so a
//! burst costs one lock and one sync, and nobody is answered before that.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use errors_core::ToolChainError;
use tokio::sync::oneshot;

use crate::database::Access;
use crate::error::{Result, StoreError};
use crate::tx_batch::{TxBatch, spoiled};
use crate::{Ledger, LedgerError};

/// Other processes wait while a batch is open, and so does its first member.
const LARGEST_BATCH: usize = 64;
const LONGEST_BATCH: Duration = Duration::from_millis(100);
/// SQLite's lock is not fair, so after that much work another writer that waits for it needs a gap.
pub(super) const GAP: Duration = Duration::from_millis(3);

type Answer = Box<dyn Any + Send>;
type Work = Box<dyn Fn(&Ledger) -> Result<Answer, LedgerError> + Send>;

#[derive(Default)]
pub(super) struct Writer(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    urgent: VecDeque<Job>,
    ordinary: VecDeque<Job>,
    /// Those whose budget is still being added up. One of them goes on in each batch.
    behind: VecDeque<Job>,
    has_thread: bool,
}

struct Job {
    ledger: Ledger,
    work: Work,
    caller: oneshot::Sender<Result<Answer, ToolChainError>>,
    queued_at: Instant,
    is_urgent: bool,
    /// It shared a batch that could not be committed, and now gets one of its own.
    is_alone: bool,
}

/// The open batch, as the work in it sees it. Work that outlives the batch finds it gone.
#[derive(Clone)]
pub(crate) struct SharedBatch(Arc<Mutex<Option<TxBatch>>>);

/// The duty to empty the queue. If its thread never runs, as when the runtime is shutting down,
/// the callers are told and the next write starts another.
struct Shift(Option<Arc<Writer>>);

impl Writer {
    /// `None` if `work` panicked, or was never run.
    pub(super) async fn submit<T: Send + 'static>(
        self: &Arc<Self>,
        ledger: &Ledger,
        is_urgent: bool,
        work: impl Fn(&Ledger) -> Result<T, LedgerError> + Send + 'static,
    ) -> Option<Result<T, ToolChainError>> {
        let (caller, answer) = oneshot::channel();
        let work: Work = Box::new(move |ledger| Ok(Box::new(work(ledger)?)));
        let (copy, queued_at) = (ledger.clone(), Instant::now());
        let job = Job { ledger: copy, work, caller, queued_at, is_urgent, is_alone: false };
        let has_thread = {
            let mut queue = self.queue();
            queue.of(&job).push_back(job);
            std::mem::replace(&mut queue.has_thread, true)
        };
        if !has_thread {
            let (shift, ledger) = (Shift(Some(Arc::clone(self))), ledger.clone());
            tokio::task::spawn_blocking(move || shift.work(&ledger));
        }
        answer.await.ok()?.map(|answer| answer.downcast().ok().map(|it| *it)).transpose()
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_batch(&self, ledger: &Ledger) {
        let asked = Instant::now();
        let shared = match ledger.begin(Access::Write) {
            Ok(batch) => SharedBatch::new(batch),
            Err(fault) => return self.refuse_queued(asked, &LedgerError(fault).into()),
        };
        // Chosen only now, so that a freeze passes the writes that came while the lock was awaited.
        let (started, size) = (Instant::now(), self.queue().len().min(LARGEST_BATCH));
        let mut members = Vec::new();
        while let Some(job) = self.next_job(members.is_empty()) {
            let handle = Ledger { batch: Some(shared.clone()), ..job.ledger.clone() };
            let answer = catch_unwind(AssertUnwindSafe(|| (job.work)(&handle))).ok();
            let is_last = job.is_alone
                || shared.with(|batch| Ok(batch.is_spoiled())).unwrap_or(true)
                || started.elapsed() > LONGEST_BATCH;
            members.push((job, answer));
            if is_last || members.len() >= size {
                break;
            }
        }
        let committed = shared.take().and_then(|batch| ledger.commit(batch));
        self.conclude(members, committed);
    }

    fn next_job(&self, is_first: bool) -> Option<Job> {
        let Queue { urgent, ordinary, .. } = &mut *self.queue();
        let jobs = if urgent.is_empty() { ordinary } else { urgent };
        jobs.pop_front_if(|job| is_first || !job.is_alone)
    }

    fn conclude(
        &self,
        members: Vec<(Job, Option<Result<Answer, LedgerError>>)>,
        committed: Result<()>,
    ) {
        // Nothing was kept, and it is not known whose fault that is. Alone, each will find out.
        if members.len() > 1
            && committed.as_ref().is_err_and(|it| !matches!(it, StoreError::Unconfirmed(_)))
        {
            let mut queue = self.queue();
            for (job, _) in members.into_iter().rev() {
                queue.of(&job).push_front(Job { is_alone: true, ..job });
            }
            return;
        }
        let committed = committed.map_err(|fault| ToolChainError::from(LedgerError(fault)));
        for (job, answer) in members {
            match (answer, &committed) {
                (None, _) => {}
                (Some(Err(LedgerError(StoreError::Behind))), Ok(())) => {
                    self.queue().behind.push_back(job);
                }
                (Some(Ok(_) | Err(LedgerError(StoreError::Behind))), Err(error)) => {
                    job.answer(Err(error.clone()));
                }
                (Some(answer), _) => job.answer(answer.map_err(Into::into)),
            }
        }
    }

    /// Those that were waiting when the database was `asked` would each wait as long again.
    fn refuse_queued(&self, asked: Instant, error: &ToolChainError) {
        let mut refused = Vec::new();
        {
            let Queue { urgent, ordinary, behind, .. } = &mut *self.queue();
            for jobs in [urgent, ordinary, behind] {
                let (old, new) = jobs.drain(..).partition(|job| job.queued_at <= asked);
                *jobs = new;
                refused.extend::<VecDeque<Job>>(old);
            }
        }
        refused.into_iter().for_each(|job: Job| job.answer(Err(error.clone())));
    }
}

impl Queue {
    fn of(&mut self, job: &Job) -> &mut VecDeque<Job> {
        if job.is_urgent { &mut self.urgent } else { &mut self.ordinary }
    }

    fn len(&self) -> usize {
        self.urgent.len() + self.ordinary.len()
    }

    /// Whether there is another batch to write. If not, the thread has gone from now on.
    fn has_more(&mut self) -> bool {
        self.ordinary.extend(self.behind.pop_front());
        self.has_thread = self.len() > 0;
        self.has_thread
    }
}

impl Job {
    fn answer(self, answer: Result<Answer, ToolChainError>) {
        drop((self.work, self.ledger));
        self.caller.send(answer).ok();
    }
}

impl SharedBatch {
    pub(super) fn new(batch: TxBatch) -> Self {
        Self(Arc::new(Mutex::new(Some(batch))))
    }
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut TxBatch) -> Result<T>) -> Result<T> {
        work(self.0.lock().unwrap_or_else(PoisonError::into_inner).as_mut().ok_or_else(spoiled)?)
    }

    pub(super) fn take(self) -> Result<TxBatch> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take().ok_or_else(spoiled)
    }
}

impl Shift {
    fn work(mut self, ledger: &Ledger) {
        let mut busy_since = Instant::now();
        while let Some(writer) = self.0.as_ref().filter(|writer| writer.queue().has_more()) {
            if busy_since.elapsed() > LONGEST_BATCH {
                std::thread::sleep(GAP);
                busy_since = Instant::now();
            }
            writer.write_batch(ledger);
        }
        self.0 = None;
    }
}

impl Drop for Shift {
    fn drop(&mut self) {
        let abandoned = self.0.take().map(|writer| std::mem::take(&mut *writer.queue()));
        drop(abandoned);
    }
}

#[cfg(test)]
mod tests;
