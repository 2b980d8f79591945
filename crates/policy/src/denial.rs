//! A refusal, and how it is explained to an agent.

use errors_core::{ErrorCode, ToolChainError};

use crate::limit::Limit;
use crate::window::Window;
use crate::{Address, Amount, Meter, Standing, Tally, Timestamp, hosts};

/// Why a payment must not be made. It converts into a `POLICY_VIOLATION`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    path: String,
    amount: Amount,
    reason: Reason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    NoPolicy,
    NoLimit,
    Denied { address: Address, line: u32 },
    NotAllowed { line: Option<u32> },
    Stranger { payee: Address, line: Option<u32> },
    Host { host: String, line: Option<u32> },
    Purchase { most: Option<Amount>, line: Option<u32> },
    Limit(Box<Breach>),
}

/// A limit that a request would pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Breach {
    pub(crate) limit: Limit,
    pub(crate) tally: Tally,
    pub(crate) requested: u64,
    pub(crate) fits_at: Option<Timestamp>,
}

impl Breach {
    fn never_fits(&self) -> bool {
        let stays = if self.limit.window == Window::Total { self.tally.spent } else { 0 };
        stays + u128::from(self.requested) > self.limit.max.units().into()
    }

    /// Orders breaches by how long they last: until a known time, until holds end, or for ever.
    pub(crate) fn stubbornness(&self) -> impl Ord + use<> {
        (self.never_fits(), self.fits_at.is_none(), self.fits_at)
    }
}

impl Denial {
    pub(crate) fn new(path: &str, amount: &Amount, reason: Reason) -> Self {
        Self { path: path.to_owned(), amount: amount.clone(), reason }
    }

    /// The name of the rule that refused.
    pub fn rule(&self) -> &str {
        match &self.reason {
            Reason::NoPolicy => "no_policy",
            Reason::NoLimit => "no_limit_applies",
            Reason::Denied { .. } => "recipient_denied",
            Reason::NotAllowed { .. } => "recipient_not_allowed",
            Reason::Stranger { .. } => "new_recipient",
            Reason::Host { .. } => hosts::RULE,
            Reason::Purchase { .. } => "max_purchase_exceeded",
            Reason::Limit(breach) => &breach.limit.name,
        }
    }

    /// When the same payment would fit, if time alone can make it fit.
    pub fn fits_at(&self) -> Option<Timestamp> {
        match &self.reason {
            Reason::Limit(breach) => breach.fits_at,
            _ => None,
        }
    }
}

impl From<Denial> for ToolChainError {
    fn from(denial: Denial) -> Self {
        Self::from(&denial).with_extension(denial)
    }
}

impl From<&Denial> for ToolChainError {
    fn from(denial: &Denial) -> Self {
        let Denial { path, amount, reason } = denial;
        let symbol = amount.asset().symbol();
        let violation = |message: String, line| {
            Self::new(ErrorCode::PolicyViolation, message)
                .with_detail("policy_name", denial.rule())
                .with_detail("requested_amount", amount.to_string())
                .in_file(path, line)
        };
        match reason {
            Reason::NoPolicy => {
                violation(format!("There is no {path}, and nothing is spent without one"), None)
                    .with_hint(format!(
                        "Ask the operator to write {path}; `bursar init` starts one."
                    ))
            }
            Reason::NoLimit => violation(
                format!("No limit on {symbol} applies to this payment, so it is refused"),
                None,
            )
            .with_hint(format!("Ask the operator to add a limit for {symbol} to {path}.")),
            Reason::Denied { address, line } => {
                violation(format!("{address} is on the policy's deny list"), Some(*line))
                    .with_hint("Do not pay this recipient, at this address or another.")
            }
            Reason::NotAllowed { line } => {
                violation("The recipient is not on the policy's allow list".to_owned(), *line)
                    .with_hint("Ask the operator to add the recipient to `recipients.allow`.")
            }
            Reason::Stranger { payee, line } => {
                violation(format!("{payee} has never been paid, and strangers are refused"), *line)
                    .with_hint("Ask the operator to add the recipient to `contacts`.")
            }
            Reason::Host { host, line } => hosts::unlisted(host)
                .with_detail("requested_amount", amount.to_string())
                .in_file(path, *line),
            Reason::Purchase { most, line } => {
                let most = most.clone().unwrap_or_else(|| amount.with_units(0));
                violation(
                    format!("{amount} is more than the {most} that a purchase may cost"),
                    *line,
                )
                .with_detail("limit", most.to_string())
                .with_detail("current_spend", amount.with_units(0).to_string())
                .with_hint("Buy something cheaper, or ask the operator to raise `max_purchase`.")
            }
            Reason::Limit(breach) => {
                let Breach { limit, tally, requested, fits_at } = &**breach;
                let standing = Standing::new(limit, *tally);
                let requested = limit.max.with_units((*requested).into());
                let (action, name) = match limit.meter {
                    Meter::Fees => (format!("Fees and rent of up to {requested}"), "fee budget"),
                    _ => (format!("Paying {requested}"), "limit"),
                };
                let Standing { limit: max, window, .. } = &standing;
                violation(format!("{action} would pass the {name} of {max} {window}"), limit.line)
                    .with_detail("limit", max.to_string())
                    .with_detail("current_spend", max.with_units(tally.used()).to_string())
                    .with_detail("requested_amount", requested.to_string())
                    .with_detail("held", standing.held.to_string())
                    .with_detail("remaining", standing.remaining.to_string())
                    .with_detail("fits_at", fits_at.map(Timestamp::millis))
                    .with_hint(hint(breach, name))
            }
        }
    }
}

fn hint(breach: &Breach, name: &str) -> String {
    let ask = match breach.fits_at {
        Some(at) => format!("Wait until fits_at ({at}), or ask"),
        None if breach.never_fits() => "Ask".to_owned(),
        None => "Cancel a payment that is still open, or ask".to_owned(),
    };
    format!(
        "{ask} the operator to raise the {name}. Do not split the payment, or pay a part of it."
    )
}
