//! Telling Bursar's transactions from another program's, and reading a payment out of one.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{
    Attempt, ComputeMark, Cost, MissingPayment, PaymentKind, Purchase, Sequence, SequenceAccount,
    SessionId, Sponsored, Terms, TxSignature,
};
use policy::{Amount, Asset, Lamports, Timestamp};
use wallet::{Landed, Mention, Movement, RECLAIM_MEMO};

use super::{Search, Takeover};
use crate::transfer::{self, address};

/// A transaction of Bursar's that the ledger lacks.
pub(crate) enum Missing {
    Payment(Box<MissingPayment>),
    /// It took deposits back.
    Reclaim {
        signature: TxSignature,
        closed: Vec<SequenceAccount>,
        fee: Lamports,
    },
    /// It says that the wallet took over the books of another.
    Takeover {
        signature: TxSignature,
        takeover: Takeover,
        slot: u64,
        at: Option<Timestamp>,
    },
}

impl Search<'_> {
    /// `None` if another program made `landed`, which the wallet has signed.
    pub(super) async fn recognize(
        &self,
        mention: &Mention,
        landed: &Landed,
    ) -> Result<Option<Missing>> {
        let id = TxSignature::new(mention.signature.to_string());
        let is_sponsored = landed.signers.first() != Some(&self.wallet);
        let tag = wallet::charge_tag(&self.wallet);
        let mark_of = |movement: &Movement| match movement.references[..] {
            [first, mark] if first == tag && landed.opened.is_empty() => Some(address(mark)),
            _ => None,
        };
        let at = mention.time.map(|seconds| Timestamp::from_millis(seconds.saturating_mul(1000)));
        let (memo, movement) = match (&landed.memos[..], &landed.movements[..]) {
            ([memo], []) if memo == RECLAIM_MEMO && !is_sponsored => {
                let closed = landed.closed.iter().filter(|_| landed.error.is_none());
                let closed = closed.map(transfer::booked_account).collect();
                return Ok(Some(Missing::Reclaim {
                    signature: id,
                    closed,
                    fee: Lamports(landed.fee),
                }));
            }
            ([memo], []) if !is_sponsored && memo.starts_with(Takeover::MEMO) => {
                let takeover = Takeover::read(memo, &self.digest_key().await?);
                return Ok(takeover.map(|takeover| Missing::Takeover {
                    signature: id,
                    takeover,
                    slot: mention.slot,
                    at,
                }));
            }
            (_, [movement]) if let Some(label) = &landed.label => (label.as_str(), movement),
            (_, [movement]) if mark_of(movement).is_some() => ("", movement),
            ([memo], [movement]) => (memo.as_str(), movement),
            _ => return Ok(None),
        };
        let (mark, ours) = (mark_of(movement), landed.signatures.last());
        let session = SessionId::from_memo(memo).filter(|_| !is_sponsored);
        let is_purchase = mark.is_some() || (is_sponsored && movement.mint.is_some());
        if session.is_none() && !is_purchase {
            return Ok(None);
        }

        let key = self.digest_key().await?;
        let owner = match (movement.mint, movement.owner) {
            (Some(_), None) => {
                self.cluster.token_account_owners(&[movement.account]).await?.pop().flatten()
            }
            (_, owner) => owner,
        };
        let payee = address(owner.unwrap_or(movement.account));
        let mut terms = Terms::new(self.amount(movement)?, payee.to_string());
        if !is_purchase {
            terms.memo = landed.label.as_ref().and_then(|_| landed.memos.first()?.parse().ok());
            terms.link_references = movement.references.iter().copied().map(address).collect();
        }
        let signature = TxSignature::new(ours.unwrap_or(&mention.signature).to_string());
        let cost = match is_sponsored {
            true => Cost::default(),
            false => Cost::new(Lamports(landed.fee), Lamports(landed.rent)),
        };
        let mut attempt = Attempt::new(signature, 0, mention.slot, self.genesis, cost);
        let sequence = landed.opened.first().map(|opens| {
            Sequence::new(
                landed.closed.first().map(transfer::booked_account),
                transfer::booked_account(opens),
            )
        });

        let mut digests = sequence.as_ref().and_then(|it| key.read_seed(&it.opens.seed));
        if is_purchase {
            let in_budget = ComputeMark::new(landed.compute_price, landed.compute_limit);
            digests = match mark {
                Some(mark) => key.read_address(mark),
                None => key.read_memo(memo).or_else(|| key.read_mark(in_budget, payee)),
            };
            if digests.is_none() {
                return Ok(None);
            }
            let message = landed.message_hash.to_string();
            attempt.sponsored =
                Some(Sponsored::new(address(movement.source), message, movement.units));
            attempt = attempt.known_as(&id);
            terms.kind = PaymentKind::Purchase(Purchase::unknown());
        }
        Ok(Some(Missing::Payment(Box::new(MissingPayment {
            session,
            terms,
            payee,
            account: movement.mint.map(|_| address(movement.account)),
            attempt,
            at,
            former_key: self.former_key.cloned(),
            failure: landed.error.clone(),
            // A former wallet's sequence accounts are not this one's.
            sequence: sequence.filter(|_| self.former_key.is_none()),
            digests,
        }))))
    }

    /// A token that is no longer configured is named after its mint.
    fn amount(&self, movement: &Movement) -> Result<Amount> {
        let mint = movement.mint.map(address);
        let known = self.payments.resources.assets().iter().find(|asset| asset.mint() == mint);
        let unknown = || {
            let mint = mint?;
            Asset::token(&format!("Mint{:.8}", mint.to_string()), mint, movement.decimals).ok()
        };
        let asset = known.cloned().or_else(unknown).ok_or_else(|| {
            let message = "The wallet has paid in a token that has too many decimals to be booked";
            ToolChainError::new(ErrorCode::UnsupportedPayment, message)
        })?;
        Ok(Amount::new(asset, movement.units))
    }
}
