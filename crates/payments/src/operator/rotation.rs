//! Moving the books and the money to a new key.
//!
//! Each step looks at the ledger and the cluster for what is left to do, so all can be repeated.

mod sweep;

use std::sync::Arc;
use std::time::Duration;

use errors_core::{ErrorCode, Fix, Result, ToolChainError};
use ledger::machine::{Action, Event};
use ledger::{Actor, DigestKey, FormerWallet, Lane, Ledger, Session, State};
use policy::{Address, Amount, Lamports};
use wallet::{Cluster, Signer};

use super::Operator;
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::history::Takeover;
use crate::transfer::{self, address, pubkey};
use crate::{finality, sequence};

/// Long enough for a blockhash to expire, and for that to be final.
const PATIENCE: Duration = Duration::from_mins(3);
const PAUSE: Duration = Duration::from_millis(400);

/// A change of key that is about to be made, or to be finished.
pub struct Rotation {
    operator: Operator,
    ledger: AsyncLedger,
    /// Without a treasury, since the wallet's own tokens are moved.
    cluster: Cluster,
    /// `None` if the old key is lost.
    old: Option<Arc<dyn Signer>>,
    new: Arc<dyn Signer>,
    new_key: DigestKey,
    plan: RotationPlan,
}

/// What a [`Rotation`] will do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RotationPlan {
    /// The old wallet.
    pub from: Address,
    /// The new one.
    pub to: Address,
    /// What the old wallet holds of the configured assets.
    pub funds: Vec<Amount>,
    /// What it has in sequence accounts.
    pub deposits: Lamports,
    /// Whether its key can sign, so that those can be moved.
    pub has_old_key: bool,
    /// Whether an earlier run has already handed the books over.
    pub has_moved_books: bool,
    /// The treasury, whose allowance is the old wallet's and does not move.
    pub treasury: Option<Address>,
}

/// What a [`Rotation`] did with the money.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Rotated {
    /// What went to the new wallet, each with its transaction.
    pub moved: Vec<(Amount, String)>,
    /// What could not be moved, and why.
    pub left: Vec<(Amount, ToolChainError)>,
    /// Whether the new wallet has said on the cluster whose books it has. That takes a fee.
    pub is_announced: bool,
}

impl Operator {
    /// Prepares to hand `ledger` and the funds of `old` over to `new`. Nothing is changed.
    pub async fn rotation(
        &self,
        ledger: Ledger,
        old: Option<Arc<dyn Signer>>,
        new: Arc<dyn Signer>,
    ) -> Result<Rotation> {
        let (ledger, cluster) = (AsyncLedger(ledger), self.payments.resources.cluster().await?);
        let (owner, to) = (ledger.owner().wallet, address(new.address()));
        let former = ledger.run(Lane::Read, Ledger::former_wallets).await?;
        if former.iter().any(|it| it.wallet == to) {
            return Err(refusal(format!(
                "{to} was this ledger's wallet before, and signs nothing more"
            )));
        }
        // Before any money goes to it, the new key shows that it can sign.
        let signature = wallet::verified(&*new, new.address(), DigestKey::MESSAGE).await?;
        let mut old = old.filter(|it| it.address() != new.address());
        let earlier = former.last().map(|it| it.wallet).filter(|_| owner == to);
        let from = old.as_ref().map(|it| address(it.address())).or(earlier).unwrap_or(owner);
        if let Some(key) = &old
            && wallet::verified(&**key, key.address(), DigestKey::MESSAGE).await.is_err()
        {
            old = None;
        }
        let (treasury, cluster) = (cluster.treasury().map(address), cluster.with_treasury(None));
        let assets = Vec::from_iter(self.assets().iter());
        let mut funds = transfer::holdings(&cluster, pubkey(from), &assets).await?;
        funds.retain(|it| it.units() > 0);
        let deposits = match former.iter().find(|it| it.wallet == from) {
            Some(former) => Lamports(
                sweep::open_accounts(&cluster, former).await?.iter().map(|it| it.lamports.0).sum(),
            ),
            None => sequence::deposits(&ledger, &cluster).await?,
        };
        let (has_old_key, has_moved_books) = (old.is_some(), owner == to);
        let plan =
            RotationPlan { from, to, funds, deposits, has_old_key, has_moved_books, treasury };
        let new_key = DigestKey::from_signature(signature.as_ref());
        Ok(Rotation { operator: self.clone(), ledger, cluster, old, new, new_key, plan })
    }
}

impl Rotation {
    /// What it will do. If `from` is `to`, it only calls off a rotation that was begun.
    pub fn plan(&self) -> &RotationPlan {
        &self.plan
    }

    /// The ledger, as the wallet that has it now.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Stops all signing, waits for what is signed to end, and makes the new wallet the ledger's.
    pub async fn move_books(&mut self, by: &Actor) -> Result<()> {
        let (to, actor) = (self.plan.to, by.clone());
        self.ledger.run(Lane::Urgent, move |it| it.begin_rotation(to, &actor)).await?;
        let deadline = Deadline::after(PATIENCE);
        while self.ledger.owner().wallet != to {
            let signed = self.end_signed_payments().await?;
            finality::follow(&*self.operator.payments.resources, &self.ledger).await?;
            if signed.is_empty()
                && self.ledger.run(Lane::Read, Ledger::unfinalized).await?.is_empty()
            {
                // The keys of payments that the ledger lacks would be free in the new wallet.
                self.operator.payments.history.suspect();
                Deadline::starting_now()
                    .bound(self.operator.payments.check_current(&self.ledger, &self.cluster))
                    .await?;
                let (key, by) = (self.new_key.clone(), by.clone());
                if let Some(ledger) = self
                    .ledger
                    .run(Lane::Write, move |it| it.finish_rotation(to, &key, &by))
                    .await?
                {
                    self.ledger = AsyncLedger(ledger);
                    continue;
                }
            }
            if !deadline.outlasts(PAUSE) || signed.iter().any(|it| it.state.doubt().is_some()) {
                return Err(unfinished(signed.len()));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }

    /// Once the books have moved: moves the deposits, the tokens and the SOL, if the old key can sign.
    pub async fn move_funds(&self, by: &Actor) -> Result<Rotated> {
        let all = self.ledger.run(Lane::Read, Ledger::former_wallets).await?;
        let mut rotated = Rotated { is_announced: true, ..Rotated::default() };
        if let Some((old, former)) =
            self.old.as_ref().zip(all.iter().find(|it| it.wallet == self.plan.from))
        {
            self.sweep(&**old, former, by, &mut rotated).await?;
        }
        for FormerWallet { wallet, digest_key, .. } in all.into_iter().filter(|it| !it.is_announced)
        {
            let memo = Takeover { from: wallet, digest_key }.memo(&self.new_key);
            match self.cluster.prepare_memo(self.new.address(), &memo).await {
                Err(error) if error.code == ErrorCode::InsufficientBalance => {
                    rotated.is_announced = false
                }
                unsigned => {
                    self.send(
                        unsigned?,
                        &*self.new,
                        serde_json::json!({"took_over": wallet, "by": by}),
                    )
                    .await?;
                    self.ledger
                        .run(Lane::Write, move |it| it.note_announced(wallet, None, None))
                        .await?;
                }
            }
        }
        Ok(rotated)
    }

    /// Records what the cluster shows of each signed payment, and gives those that have yet to end.
    async fn end_signed_payments(&self) -> Result<Vec<Session>> {
        let (ledger, mut live) = (&self.ledger, Vec::new());
        for session in ledger.run(Lane::Browse, Ledger::under_way).await? {
            let State::Submitted { attempt } = &session.state else { continue };
            let evidence = self.operator.look(ledger, &session, attempt).await?;
            let (mut session, action) = ledger
                .apply(&session.id, Event::Observed(attempt.signature.clone(), evidence))
                .await?;
            if let Action::Sign { dead } = action {
                (session, _) = ledger
                    .apply(&session.id, Event::Unpayable { dead, error: overtaken() })
                    .await?;
            }
            live.extend(session.state.is_live().then_some(session));
        }
        Ok(live)
    }
}

fn overtaken() -> ToolChainError {
    ToolChainError::new(
        ErrorCode::SessionExpired,
        "Its transaction expired while the wallet's key was being replaced",
    )
    .with_hint("Nothing was paid. Repeat the call with the same key.")
    .with_advice(errors_core::Advice::REPEAT)
}

fn unfinished(count: usize) -> ToolChainError {
    let message = format!(
        "The books were not moved: {count} signed payments have no outcome, or a paid one is not final"
    );
    ToolChainError::new(ErrorCode::InvalidSessionState, message)
        .with_extension(Fix::Hint)
        .with_hint(
            "Nothing new is signed. Do what `bursar doctor` says of them, then run this again.",
        )
}

fn refusal(message: String) -> ToolChainError {
    ToolChainError::new(ErrorCode::InvalidWallet, message)
        .with_extension(Fix::Hint)
        .with_hint("Make a new key with `bursar wallet new`.")
}
