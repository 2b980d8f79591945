//! How often an agent may act.

use std::str::FromStr;
use std::time::Duration;

use config_file::parse_duration;
use errors_core::{Advice, ErrorCode, ToolChainError};

use crate::time::in_words;

/// At most so many in any stretch of so long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rate {
    /// How many. At least one.
    pub count: u32,
    /// In how long.
    pub window: Duration,
    /// The line of the policy file that sets it, unless it is the default.
    pub line: Option<u32>,
}

/// At most so many at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quota {
    /// How many. At least one.
    pub count: u32,
    /// The line of the policy file that sets it, unless it is the default.
    pub line: Option<u32>,
}

/// Text that is not a [`Rate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be a rate of at least one, such as `100/min`, or `unlimited`")]
#[non_exhaustive]
pub struct RateError;

/// Each agent's limits on activity. `None` is unlimited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RateLimits {
    /// New payment sessions.
    pub payments: Option<Rate>,
    /// Calls of any tool.
    pub tool_calls: Option<Rate>,
    /// Sessions that have not ended.
    pub open_sessions: Option<Quota>,
}

impl Default for RateLimits {
    fn default() -> Self {
        let each_minute = |count| Some(Rate { count, window: Duration::from_mins(1), line: None });
        Self {
            payments: each_minute(100),
            tool_calls: each_minute(1000),
            open_sessions: Some(Quota { count: 1000, line: None }),
        }
    }
}

impl Rate {
    /// The `RATE_LIMIT_EXCEEDED` for one too many `things`, when the next fits after `wait`.
    pub fn exceeded(&self, things: &str, wait: Duration, policy_path: &str) -> ToolChainError {
        let window = in_words(self.window);
        let message = format!("The limit of {} {things} in {window} is reached", self.count);
        let seconds = u64::try_from(wait.as_millis().div_ceil(1000)).unwrap_or(u64::MAX).max(1);
        ToolChainError::new(ErrorCode::RateLimitExceeded, message)
            .with_detail("limit", self.count)
            .with_detail("window", window)
            .with_advice(Advice::wait(seconds))
            .in_file(policy_path, self.line)
    }
}

/// Reads `100/min`, `100 per minute` or `500/6h`.
impl FromStr for Rate {
    type Err = RateError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (count, unit) = text.split_once('/').or_else(|| text.split_once(" per "))?;
            let one = if unit.trim_start().starts_with(char::is_alphabetic) { "1 " } else { "" };
            let window = parse_duration(&format!("{one}{}", unit.trim())).ok()?;
            let count = count.trim().parse().ok().filter(|&count| count > 0)?;
            (window.as_millis() > 0).then_some(Self { count, window, line: None })
        };
        read().ok_or(RateError)
    }
}
