//! Bringing the ledger's time back, after a clock that ran fast has left it in the future.

use serde_json::json;

use crate::database::Access;
use crate::write_tx::WriteTx;
use crate::{Actor, ClockLag, Ledger, LedgerError, Session, State};

impl Ledger {
    /// By how much the clock is behind the ledger's time, if by enough to matter.
    pub fn clock_lag(&self) -> Result<Option<ClockLag>, LedgerError> {
        self.view(Access::Read, |view| Ok(ClockLag::between(view.clock(), view.now()?)))
    }

    /// Sets the ledger's time to the clock's, which must be right, and audits it. `None`, with
    /// nothing changed, unless the clock [lags](Self::clock_lag).
    ///
    /// What is dated in the future is dated now. It really happened earlier, so it leaves no
    /// limit's window before its time.
    pub fn repair_clock(&self, by: &Actor) -> Result<Option<ClockLag>, LedgerError> {
        self.write(|tx| {
            let Some(lag) = ClockLag::between(tx.window_end, tx.now) else { return Ok(None) };
            let tx = WriteTx { now: lag.clock, ..tx };
            tx.audit("clock_repaired", json!({"from": lag.ledger, "to": lag.clock, "by": by}))?;
            for id in tx.tables.sessions_dated_after(lag.clock)? {
                let before = super::advance::existing(tx, &id)?;
                let after = redated(before.clone(), lag);
                if after != before {
                    tx.save(Some(&before), &after, "redated")?;
                }
            }
            tx.tables.redate(lag.clock)?;
            Ok(Some(lag))
        })
    }
}

fn redated(mut session: Session, ClockLag { clock, ledger }: ClockLag) -> Session {
    let Session { state, approval, response, signed_at, created_at, expires_at, .. } = &mut session;
    // A scheduled payment's time is the agent's, and not the ledger's.
    if *created_at > clock && !matches!(state, State::Scheduled { .. }) {
        *expires_at = expires_at.minus(ledger.since(clock));
    }
    let mut times = vec![created_at];
    times.extend(signed_at);
    times.extend(response.iter_mut().map(|response| &mut response.at));
    times.extend(approval.iter_mut().flat_map(|it| &mut it.given).map(|(_, at)| at));
    match state {
        State::PendingApproval { authorization }
        | State::Scheduled { authorization }
        | State::Ready { authorization } => {
            times.extend(authorization.iter_mut().map(|authorization| &mut authorization.at));
        }
        State::Submitted { attempt } => {
            times.extend(attempt.sponsored.iter_mut().map(|it| &mut it.awaited_until));
        }
        State::Settled { attempt, landing } | State::Reverted { attempt, landing, .. } => {
            times.extend(attempt.sponsored.iter_mut().map(|it| &mut it.awaited_until));
            times.push(&mut landing.seen_at);
        }
        _ => {}
    }
    times.into_iter().for_each(|at| *at = clock.min(*at));
    session
}
