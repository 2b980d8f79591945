//! Token transfers whose fee another party pays, and which that party submits.

use errors_core::{ErrorCode, Result, ToolChainError};
use solana_compute_budget_interface::{ComputeBudgetInstruction, ID as COMPUTE_BUDGET_PROGRAM};
use solana_sdk::message::{VersionedMessage, v0};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use solana_sdk::transaction::{TransactionError, VersionedTransaction};
use spl_memo_interface::instruction::build_memo;
use spl_memo_interface::v3::ID as MEMO_PROGRAM;

use crate::prepare::{failed, requote, simulate};
use crate::quote::TokenRoute;
use crate::recipient::Unpayable;
use crate::rpc::{Blockhash, Node, RequestFailure};
use crate::transaction::{token_transfer, unbuildable};
use crate::{Balance, Cluster, Quote, Unsigned, Watch};

const MAX_MEMO_BYTES: usize = 256;
/// The compute limit that sponsors expect. It is raised only for a transfer that needs more.
const USUAL_UNITS: u32 = 20_000;
/// Hosted sponsors refuse 100,000.
const MAX_UNITS: u32 = 99_999;
/// Asked for on top of what a simulation used.
const SPARE_UNITS: u64 = 1_000;
/// Enough for any memo, so that a simulation measures the cost and does not run out.
const TRIAL_UNITS: u32 = 1_400_000;

/// The terms on which another party pays a transfer's fee.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sponsorship {
    /// Who pays the fee, signs last and submits.
    pub fee_payer: Pubkey,
    /// Public text of 1 to 256 bytes.
    pub memo: String,
    /// Micro-lamports for a compute unit.
    pub price: u64,
    /// If set, a modulus and what the compute limit must leave when it is divided by that.
    pub limit_remainder: Option<(u32, u32)>,
}

impl Sponsorship {
    /// Equal transfers on equal terms can be one transaction, so vary the memo or the price.
    pub fn new(fee_payer: Pubkey, memo: impl Into<String>, price: u64) -> Self {
        Self { fee_payer, memo: memo.into(), price, limit_remainder: None }
    }
}

/// Whether `claimed` is the fee payer's signature of the message in these bytes. Offline.
pub fn is_id_of(claimed: &Signature, transaction: &[u8]) -> bool {
    bincode::deserialize(transaction).is_ok_and(|VersionedTransaction { message, .. }| {
        let fee_payer = message.static_account_keys().first();
        fee_payer.is_some_and(|key| claimed.verify(key.as_ref(), &message.serialize()))
    })
}

/// Why a transfer cannot be made on a sponsor's terms.
#[derive(Debug, thiserror::Error)]
enum Unsponsorable {
    #[error("SOL cannot be paid with another party paying the fee")]
    Sol,
    #[error("The fee payer `{0}` is this wallet")]
    OwnKey(Pubkey),
    #[error("The fee payer `{0}` is one of the transfer's own accounts")]
    InTransfer(Pubkey),
    #[error("The fee payer `{0}` cannot pay the network fee")]
    Unfunded(Pubkey),
    #[error("The memo has {0} bytes, and must have 1 to {MAX_MEMO_BYTES}")]
    MemoLength(usize),
    #[error("With its memo the transfer needs {0} compute units, and the most is {MAX_UNITS}")]
    Costly(u64),
}

impl From<Unsponsorable> for ToolChainError {
    fn from(why: Unsponsorable) -> Self {
        let reason = match why {
            Unsponsorable::Sol => "native_sol",
            Unsponsorable::OwnKey(_) => "fee_payer_is_own_wallet",
            Unsponsorable::InTransfer(_) => "fee_payer_in_transfer",
            Unsponsorable::Unfunded(_) => "fee_payer_unfunded",
            Unsponsorable::MemoLength(_) => "memo_length",
            Unsponsorable::Costly(_) => "compute_limit",
        };
        Self::new(ErrorCode::UnsupportedPayment, why.to_string())
            .with_detail("reason", reason)
            .with_hint("Nothing was signed. Only the seller can fix this, so buy elsewhere.")
    }
}

impl Quote {
    /// Whether this can be paid with `fee_payer` as its sponsor. Funds are not looked at.
    ///
    /// `UNSUPPORTED_PAYMENT` for SOL, and for a fee payer that is our key or another account of the
    /// transfer. `INVALID_RECIPIENT` for a recipient that has no associated token account, is a
    /// token account itself, or requires a memo before the transfer.
    pub fn check_sponsored(&self, fee_payer: Pubkey) -> Result<()> {
        self.sponsored_route(fee_payer).map(|_| ())
    }

    fn sponsored_route(&self, fee_payer: Pubkey) -> Result<&TokenRoute> {
        let route = self.route.as_ref().ok_or(Unsponsorable::Sol)?;
        let accounts = [route.source, route.destination, route.token.mint];
        let programs = [route.program, COMPUTE_BUDGET_PROGRAM, MEMO_PROGRAM];
        let recipient = &self.transfer.recipient;
        if fee_payer == self.payer {
            Err(Unsponsorable::OwnKey(fee_payer).into())
        } else if accounts.contains(&fee_payer) || programs.contains(&fee_payer) {
            Err(Unsponsorable::InTransfer(fee_payer).into())
        } else if route.destination == *recipient {
            Err(Unpayable::NotAWallet.at(recipient))
        } else if route.rent > 0 {
            Err(Unpayable::NoTokenAccount.at(recipient))
        } else if route.requires_memo {
            Err(Unpayable::RequiresMemo.at(recipient))
        } else {
            Ok(route)
        }
    }
}

impl Cluster {
    /// Checks the quote with [`Quote::check_sponsored`] and [`Quote::check_tokens`], builds the
    /// transaction of x402's `exact` scheme and simulates it without a signature.
    ///
    /// The compute limit is 20,000, or a little more than the simulation used. A memo that would
    /// take it to 100,000 is refused.
    pub async fn prepare_sponsored(
        &self,
        quote: &Quote,
        sponsorship: &Sponsorship,
    ) -> Result<Unsigned> {
        let route = quote.sponsored_route(sponsorship.fee_payer)?;
        if !(1..=MAX_MEMO_BYTES).contains(&sponsorship.memo.len()) {
            return Err(Unsponsorable::MemoLength(sponsorship.memo.len()).into());
        }
        quote.check_tokens()?;
        let draft = Draft { quote, route, sponsorship };
        self.ask_current(|node| draft.prepare_on(node)).await?
    }
}

/// A sponsored transfer that lacks its compute limit and its blockhash.
struct Draft<'a> {
    quote: &'a Quote,
    route: &'a TokenRoute,
    sponsorship: &'a Sponsorship,
}

impl Draft<'_> {
    /// The outer failure is the node's, and another may be asked. The inner one is a refusal.
    async fn prepare_on(&self, node: &Node) -> Result<Result<Unsigned>, RequestFailure> {
        let trial = match simulate(node, 0, |blockhash| self.build(TRIAL_UNITS, blockhash)).await? {
            Ok(trial) => trial,
            Err(error) => return Ok(Err(error)),
        };
        Ok(match trial.error {
            None => {
                let used = trial.units.ok_or(RequestFailure::Malformed)?;
                limit(used, self.sponsorship)
                    .and_then(|limit| self.build(limit, trial.unsigned.blockhash))
            }
            Some(
                TransactionError::AccountNotFound
                | TransactionError::InvalidAccountForFee
                | TransactionError::InsufficientFundsForFee
                | TransactionError::InsufficientFundsForRent { account_index: 0 },
            ) => Err(Unsponsorable::Unfunded(self.sponsorship.fee_payer).into()),
            Some(error) => {
                let fresh = requote(node, self.quote).await;
                let shortfall = fresh.and_then(|fresh| fresh.check_tokens().err());
                Err(shortfall.unwrap_or_else(|| failed(&error, trial.logs)))
            }
        })
    }

    fn build(&self, limit: u32, blockhash: Blockhash) -> Result<Unsigned> {
        let Sponsorship { fee_payer, memo, price, .. } = self.sponsorship;
        // Sponsors accept these four, in this order.
        let instructions = [
            ComputeBudgetInstruction::set_compute_unit_limit(limit),
            ComputeBudgetInstruction::set_compute_unit_price(*price),
            token_transfer(self.quote, self.route)?,
            build_memo(&MEMO_PROGRAM, memo.as_bytes(), &[]),
        ];
        let message = v0::Message::try_compile(fee_payer, &instructions, &[], blockhash.hash)
            .map_err(unbuildable)?;
        let balance = Balance::new(self.route.source_units, self.quote.slot);
        Ok(Unsigned {
            message: VersionedMessage::V0(message),
            payer: self.quote.payer,
            blockhash,
            fee: 0,
            watch: Some(Watch::new(self.route.source, None).with_balance(Some(balance))),
            sequence: None,
        })
    }
}

/// The memo program's cost depends on each character, so it is measured and not estimated.
fn limit(used: u64, sponsorship: &Sponsorship) -> Result<u32> {
    let least = used.saturating_add(SPARE_UNITS).min(u32::MAX.into());
    let needed = match sponsorship.limit_remainder {
        Some((modulus, remainder)) if modulus > 0 => {
            let remainder = u64::from(remainder);
            least.saturating_sub(remainder).next_multiple_of(modulus.into()) + remainder
        }
        _ => least.max(USUAL_UNITS.into()),
    };
    let limit = u32::try_from(needed).ok().filter(|limit| *limit <= MAX_UNITS);
    Ok(limit.ok_or(Unsponsorable::Costly(needed))?)
}
