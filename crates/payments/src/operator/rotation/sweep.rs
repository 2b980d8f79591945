//! Emptying the old wallet into the new one.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Actor, FormerWallet, Lane, SequenceAccount, TxSignature};
use policy::{Amount, Lamports};
use serde_json::{Value, json};
use wallet::{Cluster, RECLAIMED_AT_ONCE, Signer, TxOutcome, Unsigned};

use super::{Rotated, Rotation};
use crate::operator::reclaim::{PATIENCE, close, send_until};
use crate::transfer::{self, pubkey};

const MEMO: &str = "bursar rotate";

/// The sequence accounts of `former` that still hold a deposit.
pub(super) async fn open_accounts(
    cluster: &Cluster,
    former: &FormerWallet,
) -> Result<Vec<SequenceAccount>> {
    let seeds = Vec::from_iter(former.seeds.iter().map(ledger::Seed::as_str));
    let balances = cluster.sequence_balances(pubkey(former.wallet), &seeds, 0).await?;
    let open = former.seeds.iter().zip(balances).filter(|(_, lamports)| *lamports > 0);
    Ok(open
        .map(|(seed, lamports)| SequenceAccount::new(seed.clone(), Lamports(lamports)))
        .collect())
}

impl Rotation {
    /// The SOL goes last, since it pays for the rest. A fault that may pass ends it before then.
    pub(super) async fn sweep(
        &self,
        old: &dyn Signer,
        former: &FormerWallet,
        by: &Actor,
        rotated: &mut Rotated,
    ) -> Result<()> {
        for accounts in open_accounts(&self.cluster, former).await?.chunks(RECLAIMED_AT_ONCE) {
            match close(&self.ledger, &self.cluster, old, accounts, by).await {
                Err(error) if error.code == ErrorCode::InsufficientBalance => {
                    rotated.left.push((
                        Lamports(accounts.iter().map(|it| it.lamports.0).sum()).into(),
                        error,
                    ));
                }
                closed => _ = closed?,
            }
        }
        let (tokens, sol): (Vec<_>, Vec<_>) =
            self.operator.assets().iter().partition(|it| it.mint().is_some());
        for asset in tokens.into_iter().chain(sol) {
            let held = transfer::holdings(&self.cluster, old.address(), &[asset]).await?.pop();
            let Some(held) = held.filter(|it| it.units() > 0) else { continue };
            match self.prepare(old, &held).await {
                Ok((amount, unsigned)) => {
                    let facts = json!({"amount": amount.to_string(), "to": self.plan.to, "by": by});
                    rotated.moved.push((amount, self.send(unsigned, old, facts).await?));
                }
                Err(error) if error.retryable => return Err(error),
                Err(error) => rotated.left.push((held, error)),
            }
        }
        Ok(())
    }

    /// The transfer of all that is `held`, which for SOL is less its fee.
    async fn prepare(&self, old: &dyn Signer, held: &Amount) -> Result<(Amount, Unsigned)> {
        let price = async |amount: &Amount| {
            self.cluster.quote(old.address(), &transfer::transfer(amount, self.plan.to)).await
        };
        let (mut quote, mut amount) = (price(held).await?, held.clone());
        if held.asset().mint().is_none() {
            amount = Lamports(held.units().saturating_sub(quote.fee())).into();
            quote = price(&amount).await?;
        }
        Ok((amount, self.cluster.prepare(&quote, MEMO).await?))
    }

    /// Signs it, records it, and sends it until it has landed. Gives its signature.
    pub(super) async fn send(
        &self,
        unsigned: Unsigned,
        signer: &dyn Signer,
        facts: Value,
    ) -> Result<String> {
        let signed = unsigned.sign(signer).await?;
        let signature = TxSignature::new(signed.signature().to_string());
        self.ledger.run(Lane::Write, move |it| it.store_rotation_step(&signature, &facts)).await?;
        let has_landed = || async {
            let why = match self.cluster.outcome(signed.sent()).await? {
                TxOutcome::Settled { .. } => return Ok(true),
                TxOutcome::Unseen | TxOutcome::Seen(_) => return Ok(false),
                TxOutcome::Failed { reason, .. } => reason,
                TxOutcome::Dead | TxOutcome::Undecidable { .. } => "it expired".to_owned(),
            };
            let message = format!("A transaction of the rotation did not go through: {why}");
            Err(ToolChainError::new(ErrorCode::TransactionFailed, message))
        };
        send_until(&self.cluster, signed.bytes(), PATIENCE * 2, has_landed).await?;
        Ok(signed.signature().to_string())
    }
}
