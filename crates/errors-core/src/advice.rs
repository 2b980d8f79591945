//! What the caller of a failed call does next. `retryable`, `next`, `details.retry_after` and the
//! end of `hint` all come from this one value, so they cannot disagree.

use std::time::Duration;

use serde_json::Value;

use crate::{NextCall, ToolChainError};

/// The next step after an error. `after` is a pause in seconds that must come first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "whoever follows advice must handle each case")]
pub enum Advice {
    /// The same call is safe to send again, and may succeed.
    Repeat {
        /// The pause, if one is known.
        after: Option<u64>,
    },
    /// Another call is the way on.
    Call {
        /// That call.
        next: NextCall,
        /// The pause, if one is needed.
        after: Option<u64>,
    },
    /// Sending the call again cannot work, or is not safe, until something has changed.
    Stop {
        /// A call that changes nothing, and shows how matters stand.
        status: Option<NextCall>,
    },
}

/// The words that the last advice added to a hint.
struct Sentence(String);

impl Advice {
    /// Repeat the call, after no particular pause.
    pub const REPEAT: Self = Self::Repeat { after: None };
    /// Stop, with nothing more to look at.
    pub const STOP: Self = Self::Stop { status: None };

    /// Repeat the call after so many seconds.
    pub const fn wait(seconds: u64) -> Self {
        Self::Repeat { after: Some(seconds) }
    }

    /// [`REPEAT`](Self::REPEAT), or else [`STOP`](Self::STOP).
    pub const fn repeat_if(may_succeed: bool) -> Self {
        if may_succeed { Self::REPEAT } else { Self::STOP }
    }

    fn sentence(&self, has_note: bool) -> String {
        match self {
            Self::Repeat { after: None } => "Repeat the same call in a moment.".into(),
            Self::Repeat { after: Some(it) } => format!("Wait {it} s, then repeat the same call."),
            Self::Call { after: None, .. } => "Go on with the call in `next`.".into(),
            Self::Call { after: Some(it), .. } => {
                format!("Wait {it} s, then go on with the call in `next`.")
            }
            Self::Stop { status: Some(_) } => "The call in `next` shows how it stands.".into(),
            Self::Stop { status: None } if has_note => String::new(),
            Self::Stop { status: None } => {
                "Do not call again until you know whether it took effect. Tell the operator.".into()
            }
        }
    }
}

impl ToolChainError {
    /// The next step that this error's fields describe.
    pub fn advice(&self) -> Advice {
        let after = self.retry_after().map(|pause| pause.as_secs());
        match (self.retryable, self.next.clone()) {
            (true, None) => Advice::Repeat { after },
            (true, Some(next)) => Advice::Call { next, after },
            (false, status) => Advice::Stop { status },
        }
    }

    /// Sets `retryable`, `next` and `details.retry_after`, and ends the hint by saying the same,
    /// in place of any earlier advice. A hint that was [given](Self::with_hint) before stays in front.
    #[must_use]
    pub fn with_advice(mut self, advice: Advice) -> Self {
        let (usual, is_stop) = (self.code.explain(), matches!(advice, Advice::Stop { .. }));
        let mut note = self.hint.clone();
        if let Some(Sentence(earlier)) = self.extension() {
            note = note.replace(earlier, "");
        }
        // Unless both are to stop, the catalogue's words are themselves advice on repeating.
        if usual.retryable || !is_stop {
            note = note.replace(usual.action, "");
        }
        let sentence = advice.sentence(!note.trim().is_empty());
        self.hint = format!("{} {sentence}", note.trim()).trim().to_owned();

        let (next, after) = match advice {
            Advice::Repeat { after } => (None, after),
            Advice::Call { next, after } => (Some(next), after),
            Advice::Stop { status } => (status, None),
        };
        (self.retryable, self.next) = (!is_stop, next);
        match after {
            Some(seconds) => _ = self.details.insert("retry_after".into(), seconds.into()),
            None => {
                self.details.get_mut("retry_after").into_iter().for_each(|it| *it = Value::Null)
            }
        }
        self.with_extension(RetryAfter(after.map(Duration::from_secs)))
            .with_extension(Sentence(sentence))
    }

    /// Asks for a pause before the next attempt, and leaves the hint as it is: of the agent in
    /// `details.retry_after`, and of the engine's own retries.
    #[must_use]
    pub fn with_retry_after(self, seconds: u64) -> Self {
        self.with_detail("retry_after", seconds)
            .with_extension(RetryAfter(Some(Duration::from_secs(seconds))))
    }

    /// The pause that was asked for in this process.
    pub fn retry_after(&self) -> Option<Duration> {
        self.extension().and_then(|RetryAfter(pause)| *pause)
    }
}

struct RetryAfter(Option<Duration>);

#[cfg(test)]
mod tests;
