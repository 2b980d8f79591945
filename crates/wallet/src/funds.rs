//! Whether the payer can afford a quoted transfer.

use errors_core::{ErrorCode, Result, ToolChainError};

use crate::Quote;
use crate::quote::TokenRoute;
use crate::token::sol;

impl Quote {
    /// Fails with `INSUFFICIENT_BALANCE` unless the payer, when quoted, had the amount, the fee,
    /// the rent and the deposit, and would be left with either no SOL or enough to keep its account.
    /// A payer of tokens who has a sponsor needs no SOL.
    pub fn check_funds(&self) -> Result<()> {
        if self.sponsor.is_some() && self.route.is_some() {
            return self.check_tokens();
        }
        self.check_tokens().map_err(|error| self.with_costs(error))?;
        let units = self.transfer.units;
        let (lamports, parts) = match (&self.route, self.rent()) {
            (None, _) if self.sponsor.is_some() => (units, "for its amount"),
            (None, _) => (units, "with its network fee"),
            (Some(_), 0) => (0, "for its network fee"),
            (Some(_), rent) => (rent, "for its network fee and the recipient's token account"),
        };
        let lamports = u128::from(lamports) + u128::from(self.deposit);
        let cost = lamports + u128::from(self.fee());
        let (balance, reserve) = (u128::from(self.payer_lamports), u128::from(self.reserve));
        // The fee is taken first, and the account must be able to exist at that point too.
        let empties_the_wallet = balance == cost && (lamports == 0 || lamports >= reserve);
        if balance >= cost + reserve || empties_the_wallet {
            return Ok(());
        }
        let deposit = match self.deposit {
            0 => String::new(),
            deposit => format!(" and a deposit of {}", sol(deposit)),
        };
        let message = format!(
            "The payment needs {} {parts}{deposit}, an account must keep {} to exist, and the wallet has {}",
            sol(cost),
            sol(reserve),
            sol(balance),
        );
        let missing = sol(cost + reserve - balance);
        // The reserve is part of what is required only where it is all that is lacking.
        let required = if balance < cost { cost } else { cost + reserve };
        let error = self.shortfall(message, sol(required), sol(balance), &missing);
        Err(self.with_costs(error).with_detail("reserve", sol(reserve)))
    }

    fn check_tokens(&self) -> Result<()> {
        let units = self.transfer.units;
        if let Some(TokenRoute { allowance: Some(allowance), token, .. }) = &self.route {
            return allowance.check("The payment", token, units);
        }
        let Some(route) = self.route.as_ref().filter(|route| route.source_units < units) else {
            return Ok(());
        };
        let (required, available) =
            (route.token.amount(units), route.token.amount(route.source_units));
        let message = format!("The payment needs {required}, and the wallet has {available}");
        let missing = route.token.amount(units - route.source_units);
        Err(self.shortfall(message, required, available, &missing))
    }

    fn with_costs(&self, error: ToolChainError) -> ToolChainError {
        error
            .with_detail("network_fee", sol(self.fee()))
            .with_detail("account_rent", sol(self.rent()))
    }

    fn shortfall(
        &self,
        message: String,
        required: String,
        available: String,
        missing: &str,
    ) -> ToolChainError {
        ToolChainError::new(ErrorCode::InsufficientBalance, message)
            .with_detail("required", required)
            .with_detail("available", available)
            .with_hint(format!(
                "Ask the operator to send at least {missing} to {}, then pay again.",
                self.payer
            ))
    }
}
