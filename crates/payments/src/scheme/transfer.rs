//! A plain transfer, whose fee the wallet pays.

use std::time::Duration;

use async_trait::async_trait;
use errors_core::{Advice, ErrorCode, Result, ToolChainError};
use ledger::{
    Cost, DigestKey, Lane, Reservation, Seed, Sequence, SequenceAccount, Session, SignedAttempt,
};
use wallet::{Cluster, Pubkey, Quote, SequenceMoved, Signer, Unsigned};

use super::{AccountsBusy, Scheme};
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::history::behind;
use crate::{Payments, transfer};

/// No more transfers are under way at once, for each needs a sequence account and its deposit.
const MOST_ACCOUNTS: u32 = 256;
/// Deposits take at most one part in so many of the wallet's SOL, apart from the first.
const SOL_PER_DEPOSIT: u64 = 4;
const RESERVATION_INTERVAL: Duration = Duration::from_millis(20);
/// Another call for the same payment may give its reservation up, so one surprise proves nothing.
const TRIES: u32 = 2;

pub(crate) struct TransferScheme<'a> {
    pub(crate) payments: &'a Payments,
    pub(crate) ledger: &'a AsyncLedger,
    pub(crate) cluster: &'a Cluster,
    pub(crate) deadline: Deadline,
    /// Whether it waits for a sequence account while other payments have them all.
    pub(crate) waits: bool,
}

#[async_trait]
impl Scheme for TransferScheme<'_> {
    type Quote = Quote;

    async fn quote(&self, session: &Session, payer: Pubkey) -> Result<(Quote, Cost)> {
        let transfer = transfer::of_terms(&session.terms, session.destination);
        let quote = self.deadline.bound(self.cluster.quote(payer, &transfer)).await?;
        // A token account can change hands, and the rules judged the owner that it had.
        let (was, is) = (session.payee, transfer::address(quote.payee()));
        if was != is {
            let message = format!("`{}` now belongs to {is}, not to {was}", session.destination);
            return Err(ToolChainError::new(ErrorCode::InvalidRecipient, message));
        }
        // Once there has been an attempt, the session's cost is that one's.
        let quote = if session.attempts > 0 { quote.outbidding(session.cost.fee.0) } else { quote };
        let cost = transfer::largest_cost(&quote);
        Ok((quote, cost))
    }

    async fn sign(
        &self,
        session: &Session,
        quote: &Quote,
        signer: &dyn Signer,
        _key: &DigestKey,
    ) -> Result<SignedAttempt> {
        let (unsigned, sequence) = self.prepare(session, quote).await?;
        let signed = self.deadline.bound_signer(signer, unsigned.sign(signer)).await?;
        let mut attempt = SignedAttempt::new(transfer::attempt(&signed, quote), signed.bytes());
        attempt.sequence = sequence;
        Ok(attempt)
    }
}

impl TransferScheme<'_> {
    async fn prepare(
        &self,
        session: &Session,
        quote: &Quote,
    ) -> Result<(Unsigned, Option<Sequence>)> {
        for _ in 0..TRIES {
            let (closes, slot, opens) = self.reserve(session, quote).await?;
            let on_cluster = closes.as_ref().map(transfer::cluster_account);
            let quote = quote.clone().with_sequence(on_cluster, slot, opens.as_str());
            // The session's id is the memo, so that equal payments are never one transaction.
            match self.deadline.bound(self.cluster.prepare(&quote, session.id.as_str())).await {
                Err(error) if error.extension::<SequenceMoved>().is_some() => {
                    // Far more often than a copy of the ledger, another server has made the payment.
                    let id = session.id.clone();
                    let stored = self.ledger.run(Lane::Read, move |ledger| ledger.session(&id));
                    if stored.await?.is_some_and(|it| it.attempts > session.attempts) {
                        return Err(unwanted());
                    }
                    self.payments.history.suspect();
                    self.deadline
                        .bound(self.payments.check_current(self.ledger, self.cluster))
                        .await?;
                }
                unsigned => {
                    let opens = quote.sequence().map(|it| transfer::booked_account(&it.opens));
                    return Ok((unsigned?, opens.map(|opens| Sequence::new(closes, opens))));
                }
            }
        }
        // The account that it would open exists, and that one's seed comes from its key.
        Err(behind("the cluster shows that this very payment has been made").with_hint(
            "Do not pay it under another key. Ask the operator to run `bursar ledger recover` with \
             an endpoint that has the whole history. If there is none, cancel this session.",
        ))
    }

    /// The account to close, the slot by which that was open, and the seed of the one to open.
    async fn reserve(
        &self,
        session: &Session,
        quote: &Quote,
    ) -> Result<(Option<SequenceAccount>, u64, Seed)> {
        let genesis = self.deadline.bound(self.cluster.genesis()).await?.to_string();
        let affordable = u32::try_from(quote.spare_deposits() / SOL_PER_DEPOSIT);
        let most = affordable.unwrap_or(u32::MAX).clamp(1, MOST_ACCOUNTS);
        let patience = if self.waits { self.deadline.remaining() * 3 / 4 } else { Duration::ZERO };
        let (deadline, mut turn) = (self.deadline.within(patience), None);
        loop {
            let (id, genesis) = (session.id.clone(), genesis.clone());
            let ask = move |ledger: &ledger::Ledger| ledger.reserve_sequence(&id, &genesis, most);
            match self.ledger.run(Lane::Write, ask).await? {
                Reservation::Granted { closes, slot, opens } => return Ok((closes, slot, opens)),
                Reservation::Unwanted => return Err(unwanted()),
                Reservation::Busy if !deadline.outlasts(RESERVATION_INTERVAL) => {
                    return Err(busy(most));
                }
                // Only the first in line keeps asking.
                Reservation::Busy if turn.is_none() => {
                    let line = self.payments.line_for_accounts.lock();
                    let first = tokio::time::timeout(deadline.remaining(), line).await;
                    turn = Some(first.map_err(|_| busy(most))?);
                }
                Reservation::Busy => tokio::time::sleep(RESERVATION_INTERVAL).await,
            }
        }
    }
}

fn busy(most: u32) -> ToolChainError {
    let (message, more) = match most {
        MOST_ACCOUNTS => {
            (format!("The wallet has {most} transfers under way, which is the most"), "")
        }
        _ => (
            format!(
                "The wallet's SOL covers the deposits of {most} at once, and as many transfers are under way"
            ),
            " With more SOL, more can go at once.",
        ),
    };
    ToolChainError::new(ErrorCode::RateLimitExceeded, message)
        .with_detail("limit", most)
        .with_detail("window", "at once")
        .with_hint(format!("It can go once others have ended.{more}"))
        .with_advice(Advice::wait(1))
        .with_extension(AccountsBusy)
}

fn unwanted() -> ToolChainError {
    ToolChainError::new(ErrorCode::InvalidSessionState, "The payment moved on before it was signed")
        .with_advice(Advice::REPEAT)
}
