//! Finishing the payments that no call is waiting for.

mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use errors_core::{ErrorCode, Result, ToolChainError, printable};
use futures::StreamExt;
use futures::stream::{self, FuturesUnordered};
use ledger::{Lane, Ledger, Session, SessionId, State};
use tokio::time::Instant;
use tracing::Instrument;
use wallet::{Cluster, Pubkey, TxOutcome};

use self::turns::{TURN_INTERVAL, Turns};
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::driver::{Driver, Progress};
use crate::scheme::{AccountsBusy, TransferScheme};
use crate::transport::ClusterTransport;
use crate::{Payments, finality, transfer};

const INTERVAL: Duration = Duration::from_millis(500);
/// A pass that hangs on a dead endpoint must not keep the next from finding it alive again, so
/// after this long another begins beside it. Each further one waits as much longer, or together they
/// would leave none enough of a slow endpoint's rate.
const OVERDUE: Duration = Duration::from_secs(4);
/// A block takes about 13 seconds to be finalized, and until then nothing shows that it was abandoned.
const FINALITY_INTERVAL: Duration = Duration::from_secs(8);

const AT_ONCE: usize = 16;

/// Resends stored bytes while they can land, signs again on proof that they cannot, records what
/// the cluster shows, follows settled payments until they are final, and expires idle sessions.
///
/// Any number may run at once, beside any number of calls. It may be dropped at any point.
pub struct Reconciler {
    payments: Payments,
    turns: Mutex<Turns>,
}

/// What one pass over the ledger came to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Pass {
    /// The payments that have now ended.
    pub ended: Vec<Session>,
    /// Those still under way, the ones that the cluster cannot decide among them.
    pub under_way: Vec<Session>,
    /// The first thing that stood in the way, if anything did.
    pub fault: Option<ToolChainError>,
}

impl Reconciler {
    /// Makes a pass twice a second, until it is dropped. With every payment final it only reads the
    /// ledger, and a fault is logged once for as long as it lasts.
    pub async fn run(&self) {
        let following = async {
            let mut ticks = resilience::ticks(FINALITY_INTERVAL);
            // An earlier process may have left payments, and this one may not run for long either.
            ticks.reset_after(TURN_INTERVAL);
            loop {
                ticks.tick().await;
                self.follow_to_finality(Deadline::starting_now()).await;
            }
        };
        tokio::select! {
            biased;
            () = self.keep_passing() => {}
            () = following => {}
        }
    }

    /// A fault here stops no payment, and what it left undone is seen to next time.
    async fn follow_to_finality(&self, deadline: Deadline) {
        let resources = &*self.payments.resources;
        let followed = deadline.bound(async {
            let Some(ledger) = AsyncLedger::existing(resources).await? else { return Ok(()) };
            finality::follow(resources, &ledger).await
        });
        if let Err(fault) = followed.await {
            tracing::debug!(code = %fault.code, "following: {}", printable(&fault.message));
        }
    }

    async fn keep_passing(&self) {
        let (mut passes, mut ticks) = (FuturesUnordered::new(), resilience::ticks(INTERVAL));
        let mut last_fault: Option<ErrorCode> = None;
        loop {
            let has_call = |id: &SessionId| self.payments.in_flight.has(id);
            passes.push(self.pass_over(move |sessions| self.turns().take(sessions, has_call)));
            let overdue = Instant::now() + OVERDUE * u32::try_from(passes.len()).unwrap_or(1);
            while let Ok(Some(pass)) = tokio::time::timeout_at(overdue, passes.next()).await {
                let fault = pass.map_or_else(Some, |pass| pass.fault);
                if let Some(fault) = fault.as_ref().filter(|it| Some(it.code) != last_fault) {
                    let (code, cause) = (fault.code, fault.full_cause());
                    tracing::warn!(%code, cause, "reconciling: {}", printable(&fault.message));
                }
                last_fault = fault.map(|fault| fault.code);
            }
            if passes.is_empty() {
                self.turns().note_quick_pass();
                ticks.tick().await;
            } else {
                self.turns().note_slow_pass();
            }
        }
    }

    /// Takes every payment that is under way one step further.
    pub async fn pass(&self) -> Result<Pass> {
        self.follow_to_finality(Deadline::after(OVERDUE)).await;
        self.pass_over(|sessions| sessions.iter().map(|session| session.id.clone()).collect()).await
    }

    fn turns(&self) -> MutexGuard<'_, Turns> {
        self.turns.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn pass_over(
        &self,
        choose: impl FnOnce(&[Session]) -> BTreeSet<SessionId>,
    ) -> Result<Pass> {
        let resources = &self.payments.resources;
        let Some(ledger) = AsyncLedger::existing(&**resources).await? else {
            return Ok(Pass::default());
        };
        let sessions = ledger.run(Lane::Read, Ledger::under_way).await?;
        let chosen = choose(&sessions);
        let (mut ours, under_way): (Vec<_>, Vec<_>) = sessions.into_iter().partition(|session| {
            !self.payments.in_flight.has(&session.id) && chosen.contains(&session.id)
        });
        let mut pass = Pass { under_way, ..Pass::default() };
        if ours.is_empty() {
            return Ok(pass);
        }

        let cluster = resources.cluster().await?;
        let mut outcomes = outcomes(&cluster, ledger.wallet(), &ours).await;
        // Those that end free their sequence accounts for those that have yet to be signed.
        ours.sort_by_key(|session| session.state.is_unsigned());
        let (ledger, cluster, are_busy) = (&ledger, &cluster, &AtomicBool::new(false));
        let steps = ours.into_iter().map(|session| {
            let outcome = outcomes.remove(&session.id).transpose().unwrap_or_else(|fault| {
                pass.fault.get_or_insert(fault);
                None
            });
            async move {
                // A long batch would else ask the cluster about every row, only to find the same.
                if are_busy.load(Relaxed) && matches!(session.state, State::Ready { .. }) {
                    return Progress::new(session);
                }
                let progress = self.step(ledger, cluster, session, outcome).await;
                let is_busy = progress
                    .error
                    .as_ref()
                    .is_some_and(|it| it.extension::<AccountsBusy>().is_some());
                are_busy.fetch_or(is_busy, Relaxed);
                progress
            }
        });
        let mut steps = stream::iter(Vec::from_iter(steps)).buffer_unordered(AT_ONCE);
        while let Some(Progress { session, error, outage, .. }) = steps.next().await {
            pass.fault = pass.fault.or(error).or(outage);
            if session.state.is_live() { &mut pass.under_way } else { &mut pass.ended }
                .push(session);
        }
        Ok(pass)
    }

    async fn step(
        &self,
        ledger: &AsyncLedger,
        cluster: &Cluster,
        session: Session,
        outcome: Option<TxOutcome>,
    ) -> Progress {
        let (payments, deadline) = (&self.payments, Deadline::starting_now());
        let driver = Driver {
            payments: payments.clone(),
            ledger: ledger.clone(),
            cluster: Some(cluster.clone()),
            deadline,
            ends_if_unfunded: true,
        };
        let span = tracing::error_span!(
            "reconcile",
            agent = &*printable(session.agent.as_str()),
            session = session.id.as_str(),
        );
        let before = session.clone();
        // The machine has nothing else signed or sent without a call.
        // To wait for a sequence account would hold up the very payments that have them.
        let scheme = TransferScheme { payments, ledger, cluster, deadline, waits: false };
        let mut nodes = ClusterTransport { cluster, deadline };
        let progress =
            driver.step(session, outcome, &scheme, &mut nodes).instrument(span.clone()).await;
        span.in_scope(|| log_change(&before, &progress.session));
        progress
    }
}

/// The outcome of each session that has an attempt, asked for in batches. One that cannot be learnt
/// does not hold up the others.
async fn outcomes(
    cluster: &Cluster,
    wallet: Pubkey,
    sessions: &[Session],
) -> BTreeMap<SessionId, Result<TxOutcome>> {
    let (mut outcomes, mut ids, mut sent) = (BTreeMap::new(), Vec::new(), Vec::new());
    for session @ Session { id, state, .. } in sessions {
        match state.attempt().map(|attempt| transfer::sent(wallet, session, attempt)) {
            Some(Ok(one)) => {
                ids.push(id.clone());
                sent.push(one);
            }
            Some(Err(fault)) => outcomes.extend([(id.clone(), Err(fault))]),
            None => {}
        }
    }
    let answers =
        Deadline::starting_now().bound(async { Ok(cluster.each_outcome(&sent).await) }).await;
    outcomes
        .extend(ids.into_iter().zip(answers.unwrap_or_else(|late| vec![Err(late); sent.len()])));
    outcomes
}

fn log_change(before: &Session, after: &Session) {
    if !after.state.is_live() {
        tracing::info!(status = after.state.status().as_str(), "payment ended");
    } else if after.attempts > before.attempts {
        tracing::info!(attempt = after.attempts, "payment signed");
    } else if let (None, Some(why)) = (before.state.doubt(), after.state.doubt()) {
        tracing::warn!("payment stays held, because {why}; `bursar doctor` says what to do");
    }
}

impl Payments {
    /// What finishes the payments that no call is waiting for.
    pub fn reconciler(&self) -> Reconciler {
        Reconciler { payments: self.clone(), turns: Mutex::new(Turns::new()) }
    }
}
