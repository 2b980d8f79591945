//! `max_amount`: the most that one call may pay, whatever the policy allows.

use errors_core::{ErrorCode, Result, ToolChainError};
use policy::Amount;

use super::Call;
use super::arguments::Operation;

/// Marks the refusal of an amount.
pub(super) struct OverCap;

impl Call {
    /// Refuses more than `max_amount`, and any amount of another asset.
    pub(super) fn check_cap(&self, amount: &Amount) -> Result<()> {
        let Some(most) = self.max_amount()?.filter(|most| !is_within(amount, most)) else {
            return Ok(());
        };
        let (asked, hint) = match self.arguments.operation()? {
            Operation::Fetch => (
                "The seller asks",
                "Use another source, or raise max_amount if the content is worth the price.".into(),
            ),
            _ => (
                "The payment is of",
                format!("This tool pays at most {most}. Do not split a payment to get around it."),
            ),
        };
        let message = format!("{asked} {amount}, and max_amount allows {most}");
        let problem = self.arguments.problem("max_amount", format!("does not cover {amount}"));
        Err(ToolChainError::new(ErrorCode::PolicyViolation, message)
            .with_detail("policy_name", "max_amount_exceeded")
            .with_detail("limit", most.to_string())
            .with_detail("current_spend", Amount::new(most.asset().clone(), 0).to_string())
            .with_detail("requested_amount", amount.to_string())
            .with_validation_errors([problem])
            .with_hint(hint)
            .with_extension(OverCap))
    }
}

pub(super) fn is_within(amount: &Amount, most: &Amount) -> bool {
    amount.asset().meter() == most.asset().meter() && amount.units() <= most.units()
}
