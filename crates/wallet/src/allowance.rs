//! How much of a treasury's tokens the wallet may spend.

use errors_core::{ErrorCode, Fix, Result, ToolChainError};
use solana_sdk::pubkey::Pubkey;
use spl_token_2022_interface::state::Account as TokenAccount;

use crate::Token;

/// What a treasury holds of one token, and lets the wallet spend.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allowance {
    /// The owner of the tokens.
    pub treasury: Pubkey,
    /// What its associated account holds, in base units.
    pub balance: u64,
    /// What is left of the wallet's allowance. It is zero if the account has another delegate.
    pub units: u64,
}

impl Allowance {
    pub(crate) fn of(treasury: Pubkey, account: Option<TokenAccount>, wallet: Pubkey) -> Self {
        let ours = account.filter(|it| Option::from(it.delegate) == Some(wallet));
        let (balance, units) =
            (account.map_or(0, |it| it.amount), ours.map_or(0, |it| it.delegated_amount));
        Self { treasury, balance, units }
    }

    /// How much of it can be paid now.
    pub fn spendable(&self) -> u64 {
        self.balance.min(self.units)
    }

    /// Fails with `INSUFFICIENT_BALANCE` unless `what` can take `units` of `token`. The detail
    /// `reason` says whether the allowance or the balance is short.
    pub fn check(&self, what: &str, token: &Token, units: u64) -> Result<()> {
        const RAISE: &str =
            "The treasury's owner must sign what `bursar wallet allowance AMOUNT` prints.";
        let (required, treasury) = (token.amount(units), self.treasury);
        let (reason, problem) = match (self.units, token.amount(self.spendable())) {
            (0, _) => {
                let why = "it was revoked, is used up, or was never given";
                ("allowance_revoked", format!("the treasury gives this wallet no allowance: {why}"))
            }
            (left, _) if left < units => {
                let left = token.amount(left);
                ("allowance_exceeded", format!("only {left} of the treasury's allowance is left"))
            }
            (_, held) if self.balance < units => {
                ("treasury_balance", format!("the treasury has {held}"))
            }
            _ => return Ok(()),
        };
        let message = format!("{what} needs {required}, and {problem}");
        let error = ToolChainError::new(ErrorCode::InsufficientBalance, message)
            .with_detail("required", required)
            .with_detail("available", token.amount(self.spendable()))
            .with_detail("reason", reason)
            .with_detail("allowance", token.amount(self.units))
            .with_detail("treasury", treasury.to_string());
        Err(match self.units < units {
            true => error.with_extension(Fix::Text(RAISE)).with_hint(
                "Ask the operator for a new allowance, with `bursar wallet allowance`, then pay again.",
            ),
            false => error.with_extension(Fix::Hint).with_hint(format!(
                "Ask the operator to send at least {} to the treasury, {treasury}, then pay again.",
                token.amount(units - self.balance)
            )),
        })
    }
}
