//! What an operator allows agents to spend: exact amounts, the policy file, and its evaluator.
//!
//! The evaluator is pure. It is given the request, what was spent before, and the time; it has no
//! clock, storage or network of its own. A [`Denial`] and a [`Report`] of mistakes both convert
//! into the error type of [`errors_core`], which is re-exported.
//!
//! ```
//! use policy::{Address, Asset, Assets, Decision, History, Policy, Request, Timestamp};
//!
//! let mint: Address = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v".parse()?;
//! let assets = Assets::new([Asset::token("USDC", mint, 6)?])?;
//! let policy = Policy::parse("policy.yaml", "limits: [{max: 10 USDC, window: 24h}]", &assets)?;
//!
//! let now = Timestamp::from_millis(1_800_000_000_000);
//! let request = Request::new(assets.parse_amount("6 USDC")?);
//! let mut history = History::new();
//! assert_eq!(policy.evaluate(&request, &mut history, now)?, Decision::Allow);
//!
//! history.spend(request.clone(), now);
//! let Decision::Deny(denial) = policy.evaluate(&request, &mut history, now)? else {
//!     panic!("12 USDC is more than 10");
//! };
//! assert_eq!(denial.rule(), "daily_limit_exceeded");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod address;
mod advice;
mod amount;
mod approval;
mod asset;
mod budget_key;
mod calendar;
mod conditions;
mod contacts;
mod denial;
mod evaluate;
mod file;
mod history;
mod hosts;
mod limit;
mod memo;
mod owners;
mod policy;
mod rate;
mod request;
mod scope;
mod standing;
mod time;
mod usage;
mod window;

pub use address::{Address, AddressError};
pub use amount::{Amount, AmountError, Lamports};
pub use approval::{Approver, Needs, Requirement};
pub use asset::{Asset, AssetError, Assets};
pub use calendar::{Calendar, Period};
#[doc(hidden)]
pub use config_file::Document;
pub use config_file::{Mistake, Report};
pub use contacts::RecipientError;
pub use denial::Denial;
pub use errors_core;
pub use evaluate::Decision;
pub use history::History;
pub use memo::{Memo, MemoError};
pub use policy::Policy;
pub use rate::{Quota, Rate, RateError, RateLimits};
pub use request::Request;
pub use scope::{Subject, name_matches};
pub use standing::Standing;
pub use time::{Timestamp, TimestampError};
pub use usage::{Budget, Meter, Tally, Usage};
