//! Transfers that a seller submits, and whose fee it may pay.

use errors_core::{ErrorCode, Result, ToolChainError};
use solana_compute_budget_interface::{ComputeBudgetInstruction, ID as COMPUTE_BUDGET_PROGRAM};
use solana_sdk::instruction::AccountMeta;
use solana_sdk::message::{VersionedMessage, v0};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use solana_sdk::transaction::{TransactionError, VersionedTransaction};
use solana_system_interface::program::ID as SYSTEM_PROGRAM;
use spl_memo_interface::instruction::build_memo;
use spl_memo_interface::v3::ID as MEMO_PROGRAM;

use crate::prepare::{failed, requote, simulate};
use crate::recipient::Unpayable;
use crate::rpc::{Age, Blockhash, Node, RequestFailure};
use crate::transaction::{transfer, unbuildable};
use crate::{Balance, Cluster, Quote, Unsigned, Watch, charge_tag, fees};

/// The compute limit that sellers expect. It is raised only for a transfer that needs more.
const USUAL_UNITS: u32 = 20_000;
/// x402's hosted sponsors refuse 100,000.
const MAX_EXACT_UNITS: u32 = 99_999;
/// MPP's sellers refuse more.
const MAX_CHARGE_UNITS: u32 = 200_000;
/// Asked for on top of what a simulation used.
const SPARE_UNITS: u64 = 1_000;
/// Enough for any memo, so that a simulation measures the cost and does not run out.
const TRIAL_UNITS: u32 = 1_400_000;
/// The most that sellers accept, in micro-lamports for a compute unit: if they pay the fee, and if
/// they do not.
const MAX_SPONSORED_PRICE: u64 = 10_000;
const MAX_OWN_PRICE: u64 = 5_000_000;

/// What a seller's protocol allows in the transaction, beside the transfer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "callers build it")]
pub enum Layout {
    /// x402's `exact`. Equal transfers can be one transaction, so vary the memo or the price.
    Exact {
        /// Public text.
        memo: String,
        /// Micro-lamports for a compute unit.
        price: u64,
        /// If set, a modulus and what the compute limit must leave when it is divided by that.
        limit_remainder: Option<(u32, u32)>,
    },
    /// MPP's `charge`. The transfer also names the payer's [`charge_tag`] and `mark`, read-only.
    Charge {
        /// The seller's, for no other is allowed.
        memo: Option<String>,
        /// Any address. It is what tells equal transfers apart.
        mark: Pubkey,
    },
}

/// Whether `claimed` is the fee payer's signature of the message in these bytes. Offline.
pub fn is_id_of(claimed: &Signature, transaction: &[u8]) -> bool {
    bincode::deserialize(transaction).is_ok_and(|VersionedTransaction { message, .. }| {
        let fee_payer = message.static_account_keys().first();
        fee_payer.is_some_and(|key| claimed.verify(key.as_ref(), &message.serialize()))
    })
}

/// Why a transfer cannot be made on a seller's terms.
#[derive(Debug, thiserror::Error)]
enum Unacceptable {
    #[error("The fee payer `{0}` is this wallet")]
    OwnKey(Pubkey),
    #[error("The fee payer `{0}` is one of the transfer's own accounts")]
    InTransfer(Pubkey),
    #[error("The fee payer `{0}` cannot pay the network fee")]
    Unfunded(Pubkey),
    #[error("The seller expects the token program `{0}`, which is not that of its currency")]
    OtherProgram(Pubkey),
    #[error("With its memo the transfer needs {needed} compute units, and the most is {most}")]
    Costly { needed: u64, most: u32 },
}

impl From<Unacceptable> for ToolChainError {
    fn from(why: Unacceptable) -> Self {
        let reason = match why {
            Unacceptable::OwnKey(_) => "fee_payer_is_own_wallet",
            Unacceptable::InTransfer(_) => "fee_payer_in_transfer",
            Unacceptable::Unfunded(_) => "fee_payer_unfunded",
            Unacceptable::OtherProgram(_) => "token_program",
            Unacceptable::Costly { .. } => "compute_limit",
        };
        Self::new(ErrorCode::UnsupportedPayment, why.to_string())
            .with_detail("reason", reason)
            .with_hint("Nothing was signed. Only the seller can fix this, so buy elsewhere.")
    }
}

impl Quote {
    /// The quote for a transfer that a seller submits, with `sponsor` or else the payer paying the
    /// fee. `has_memo` says whether the seller fixes one. Funds are not looked at.
    ///
    /// `UNSUPPORTED_PAYMENT` for a sponsor that is our key or another account of the transfer.
    /// `INVALID_RECIPIENT` for a recipient that has no associated token account, is a token account
    /// itself, or requires a memo before the transfer.
    pub fn for_seller(self, sponsor: Option<Pubkey>, has_memo: bool) -> Result<Self> {
        let (recipient, route) = (&self.transfer.recipient, self.route.as_ref());
        let accounts =
            route.iter().flat_map(|it| [it.source, it.destination, it.token.mint, it.program]);
        let mut taken = accounts.chain([SYSTEM_PROGRAM, COMPUTE_BUDGET_PROGRAM, MEMO_PROGRAM]);
        match (sponsor, route) {
            (Some(it), _) if it == self.payer => return Err(Unacceptable::OwnKey(it).into()),
            (Some(it), _) if taken.any(|taken| taken == it) => {
                return Err(Unacceptable::InTransfer(it).into());
            }
            (_, Some(it)) if it.destination == *recipient => {
                return Err(Unpayable::NotAWallet.at(recipient));
            }
            (_, Some(it)) if it.rent > 0 => return Err(Unpayable::NoTokenAccount.at(recipient)),
            (_, Some(it)) if it.requires_memo => return Err(Unpayable::RequiresMemo.at(recipient)),
            _ => {}
        }
        let max_price =
            self.max_price.min(if sponsor.is_some() { MAX_SPONSORED_PRICE } else { MAX_OWN_PRICE });
        let most_units = has_memo.then_some(MAX_CHARGE_UNITS);
        Ok(Self { sponsor, most_units, price: self.price.min(max_price), max_price, ..self })
    }

    /// `UNSUPPORTED_PAYMENT` unless the token is one of `program`.
    pub fn check_token_program(&self, program: Pubkey) -> Result<()> {
        match self.route.as_ref().is_none_or(|route| route.program == program) {
            true => Ok(()),
            false => Err(Unacceptable::OtherProgram(program).into()),
        }
    }
}

impl Cluster {
    /// Checks the funds of a quote [for a seller](Quote::for_seller), builds its transaction and
    /// simulates it without a signature.
    ///
    /// The compute limit is 20,000, or a little more than the simulation used. A memo that would
    /// take it past what sellers accept is refused.
    pub async fn prepare_purchase(&self, quote: &Quote, layout: &Layout) -> Result<Unsigned> {
        quote.check_funds()?;
        let draft = Draft { quote, layout };
        self.ask_current(|node| draft.prepare_on(node)).await?
    }
}

/// A purchase's transaction that lacks its compute limit and its blockhash.
struct Draft<'a> {
    quote: &'a Quote,
    layout: &'a Layout,
}

impl Draft<'_> {
    /// The outer failure is the node's, and another may be asked. The inner one is a refusal.
    async fn prepare_on(&self, node: &Node) -> Result<Result<Unsigned>, RequestFailure> {
        let Self { quote, layout } = *self;
        let age = match layout {
            // Some of MPP's sellers try a transaction on a finalized block before they submit it.
            Layout::Charge { .. } => Age::Finalized,
            // Under a seller's memo, it may take a new blockhash to tell two purchases apart.
            Layout::Exact { limit_remainder: Some(_), .. } => Age::Newest,
            Layout::Exact { .. } => Age::RecentAt(quote.slot),
        };
        // The trial is charged for its limit, and the payer's funds were checked for the quote's.
        let units = if quote.sponsor.is_some() { TRIAL_UNITS } else { quote.compute_units() };
        let trial = match simulate(node, age, 0, |blockhash| self.build(units, blockhash)).await? {
            Ok(trial) => trial,
            Err(error) => return Ok(Err(error)),
        };
        Ok(match (trial.error, quote.sponsor) {
            (None, _) => {
                let used = trial.units.ok_or(RequestFailure::Malformed)?;
                self.limit(used).and_then(|limit| self.build(limit, trial.unsigned.blockhash))
            }
            (
                Some(
                    TransactionError::AccountNotFound
                    | TransactionError::InvalidAccountForFee
                    | TransactionError::InsufficientFundsForFee
                    | TransactionError::InsufficientFundsForRent { account_index: 0 },
                ),
                Some(sponsor),
            ) => Err(Unacceptable::Unfunded(sponsor).into()),
            (Some(error), _) => {
                let shortfall = requote(node, quote).await.and_then(|it| it.check_funds().err());
                Err(shortfall.unwrap_or_else(|| failed(&error, trial.logs)))
            }
        })
    }

    fn build(&self, limit: u32, blockhash: Blockhash) -> Result<Unsigned> {
        let Quote { payer, sponsor, route, payer_lamports, slot, .. } = self.quote;
        let mut transfer = transfer(self.quote)?;
        let (memo, price) = match self.layout {
            Layout::Exact { memo, price, .. } => (Some(memo), *price),
            Layout::Charge { memo, mark } => {
                let named = [charge_tag(payer), *mark];
                transfer.accounts.extend(named.map(|it| AccountMeta::new_readonly(it, false)));
                (memo.as_ref(), self.quote.price)
            }
        };
        // Sellers accept these, in this order.
        let mut instructions = vec![
            ComputeBudgetInstruction::set_compute_unit_limit(limit),
            ComputeBudgetInstruction::set_compute_unit_price(price),
            transfer,
        ];
        instructions.extend(memo.map(|memo| build_memo(&MEMO_PROGRAM, memo.as_bytes(), &[])));
        let fee_payer = sponsor.as_ref().unwrap_or(payer);
        let message = v0::Message::try_compile(fee_payer, &instructions, &[], blockhash.hash)
            .map_err(unbuildable)?;
        let (account, units) =
            route.as_ref().map_or((*payer, *payer_lamports), |it| (it.source, it.source_units));
        Ok(Unsigned {
            message: VersionedMessage::V0(message),
            payer: *payer,
            blockhash,
            fee: if sponsor.is_some() { 0 } else { fees::fee(limit, price) },
            watch: Some(Watch::new(account, None).with_balance(Some(Balance::new(units, *slot)))),
            sequence: None,
        })
    }

    /// The memo program's cost depends on each character, so it is measured and not estimated.
    fn limit(&self, used: u64) -> Result<u32> {
        let least = used.saturating_add(SPARE_UNITS).min(u32::MAX.into());
        let usual = least.max(USUAL_UNITS.into());
        let (needed, most) = match *self.layout {
            Layout::Exact { limit_remainder: Some((modulus @ 1.., remainder)), .. } => {
                let remainder = u64::from(remainder);
                let whole = least.saturating_sub(remainder).next_multiple_of(modulus.into());
                (whole + remainder, MAX_EXACT_UNITS)
            }
            Layout::Exact { .. } => (usual, MAX_EXACT_UNITS),
            Layout::Charge { .. } => (usual, self.quote.compute_units()),
        };
        let limit = u32::try_from(needed).ok().filter(|limit| *limit <= most);
        Ok(limit.ok_or(Unacceptable::Costly { needed, most })?)
    }
}
