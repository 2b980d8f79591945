//! Making a payment's next attempt.

use std::time::Duration;

use errors_core::{Effect, ErrorCode, Result, ToolChainError};
use ledger::machine::{Action, Event};
use ledger::{Lane, Session, SignDecision, SignedAttempt, State, TxSignature};

use super::{Driver, Progress};
use crate::async_ledger::AsyncLedger;
use crate::scheme::{Scheme, Unpayable};
use crate::transport::Readiness;

/// Under a memo that a seller fixes, a new transaction can come out the same as another payment's.
const MOST_COLLISIONS: u32 = 8;
/// After this there is likely to be a new blockhash, which tells them apart.
const AFTER_COLLISION: Duration = Duration::from_millis(300);

impl Driver {
    /// Lets a scheduled payment through, if the policy still does.
    pub(super) async fn activate(&self, progress: &mut Progress) -> Result<Action> {
        self.check_not_frozen(&progress.session).await?;
        let activated =
            self.payments.policy.decide(progress.session.payee, self.deadline, |policy| {
                let id = progress.session.id.clone();
                self.ledger.run(Lane::Write, move |ledger| ledger.activate(&id, &policy))
            });
        progress.session = activated.await?;
        match progress.session.state {
            State::Scheduled { .. } => Ok(Action::Nothing),
            _ => self.apply(progress, Event::Proceed).await,
        }
    }

    /// Spares the cluster and the disk while a freeze lasts. The ledger checks again as it writes.
    async fn check_not_frozen(&self, session: &Session) -> Result<()> {
        let agent = session.agent.clone();
        let freeze = self.ledger.run(Lane::Read, move |ledger| ledger.freeze_on(&agent)).await?;
        freeze.map_or(Ok(()), |freeze| Err(freeze.into()))
    }

    /// Signs and stores the first attempt, or one to replace `dead`.
    pub(super) async fn sign<S: Scheme>(
        &self,
        progress: &mut Progress,
        dead: Option<TxSignature>,
        scheme: &S,
        quote: Option<S::Quote>,
        readiness: &Readiness,
    ) -> Result<Action> {
        let attempts = progress.session.attempts;
        match self.new_attempt(&progress.session, dead.as_ref(), scheme, quote, readiness).await {
            Ok(SignDecision::Granted(session)) => {
                (progress.session, progress.evidence, progress.has_signed) = (session, None, true);
                return Ok(Action::Send);
            }
            Ok(SignDecision::Withheld(session)) => progress.session = session,
            Ok(SignDecision::Frozen(freeze)) => return Err(freeze.into()),
            Err(error) if self.is_final(&error, dead.is_some()) => {
                self.apply(progress, Event::Unpayable { dead, error }).await?;
            }
            Err(error) => {
                // Another driver may have got further, and then its progress is the news.
                self.apply(progress, Event::Proceed).await.ok();
                if progress.session.attempts == attempts {
                    return Err(error);
                }
            }
        }
        Ok(Action::to_follow(&progress.session))
    }

    /// Whether signing would fail again, so that the session should end and free its hold.
    fn is_final(&self, error: &ToolChainError, is_replacement: bool) -> bool {
        match error.code {
            ErrorCode::TransactionFailed
            | ErrorCode::InvalidRecipient
            | ErrorCode::UnsupportedPayment => true,
            ErrorCode::InsufficientBalance => self.ends_if_unfunded || is_replacement,
            _ => error.extension::<Unpayable>().is_some(),
        }
    }

    /// Until the last step, nothing that could move money has left the process or reached the disk.
    async fn new_attempt<S: Scheme>(
        &self,
        session: &Session,
        dead: Option<&TxSignature>,
        scheme: &S,
        quote: Option<S::Quote>,
        readiness: &Readiness,
    ) -> Result<SignDecision> {
        let (_, signer) = AsyncLedger::with_signer(&*self.payments.resources).await?;
        let quote = match quote {
            // Opening the session has just asked the policy and the wallet's history.
            Some(quote) => quote,
            None => {
                self.check_not_frozen(session).await?;
                // A broken policy is news sooner than anything that the cluster says.
                self.payments.resources.policy()?;
                let cluster = self.cluster().await?;
                let checked =
                    self.deadline.bound(self.payments.check_current(&self.ledger, &cluster));
                let (checked, quoted) =
                    tokio::join!(biased; checked, scheme.quote(session, signer.address()));
                let (quote, cost) = checked.and(quoted)?;
                let decision =
                    self.payments.policy.decide(session.payee, self.deadline, |policy| {
                        let (id, dead) = (session.id.clone(), dead.cloned());
                        (self.ledger).run(Lane::Write, move |ledger| {
                            ledger.clear_to_sign(&id, dead.as_ref(), cost, &policy)
                        })
                    });
                match decision.await? {
                    SignDecision::Granted(_) => quote,
                    refused => return Ok(refused),
                }
            }
        };
        let key = self.payments.digest_key(&self.ledger);
        let key = self.deadline.bound_signer(&*signer, key).await?;
        for _ in 0..MOST_COLLISIONS {
            readiness()?;
            let signed = scheme.sign(session, &quote, &*signer, &key).await?;
            readiness()?;
            match self.store(session, dead, &signed, readiness).await? {
                SignDecision::Withheld(Session {
                    state: State::Ready { authorization: Some(_) },
                    ..
                }) => tokio::time::sleep(AFTER_COLLISION.min(self.deadline.remaining())).await,
                decision => return Ok(decision),
            }
        }
        let message = "The ledger took none of the transactions that were signed for the payment";
        Err(ToolChainError::new(ErrorCode::InternalError, message))
    }

    async fn store(
        &self,
        session: &Session,
        dead: Option<&TxSignature>,
        signed: &SignedAttempt,
        readiness: &Readiness,
    ) -> Result<SignDecision> {
        let stored = self.payments.policy.decide(session.payee, self.deadline, |policy| {
            let (id, dead) = (session.id.clone(), dead.cloned());
            let (signed, readiness) = (signed.clone(), readiness.clone());
            let wait = self.deadline.remaining();
            self.ledger.run(Lane::Write, move |ledger| {
                let (mut signed, readiness) = (signed.clone(), readiness.clone());
                if let Some(sponsored) = &mut signed.attempt.sponsored {
                    sponsored.awaited_until = ledger.now()?.plus(wait);
                }
                // The transport may cease to be ready while this waits for its turn.
                let ledger = ledger.unless(move || readiness().is_err());
                ledger.store_attempt(&id, dead.as_ref(), &signed, &policy)
            })
        });
        stored.await.map_err(|error| match readiness() {
            Err(reason) if error.effect == Effect::None => reason,
            _ => error,
        })
    }
}
