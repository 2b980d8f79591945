//! The answers for a primitive that gives none: it panicked, or it ran out of time.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use errors_core::{Advice, Effect, ErrorCode, Result, ToolChainError};
use futures::FutureExt;
use serde_json::json;

use crate::load::chain::Chain;

/// Turns a panic in `work` into an error for this call alone.
pub(super) async fn catch<T>(chain: &Chain, work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        let message = format!("`{}` stopped because of a bug", chain.tool.id);
        Err(ToolChainError::new(ErrorCode::InternalError, message)
            .with_effect(effect_if_cut_short(chain))
            .with_source(format!("panic: {text}")))
    })
}

pub(super) fn timed_out(chain: &Chain, limit: Duration) -> ToolChainError {
    let message = format!("`{}` did not finish within {limit:?}", chain.tool.id);
    ToolChainError::new(ErrorCode::Timeout, message)
        .with_detail("timeout_ms", json!(u64::try_from(limit.as_millis()).ok()))
        .with_effect(effect_if_cut_short(chain))
        .with_advice(Advice::repeat_if(
            chain.is_harmless() || chain.annotations.idempotent == Some(true),
        ))
}

pub(super) fn not_admitted(chain: &Chain, limit: Duration) -> ToolChainError {
    let id = &chain.tool.id;
    let message = format!("`{id}` was not started: checking that it may run took over {limit:?}");
    ToolChainError::new(ErrorCode::Timeout, message)
        .with_detail("timeout_ms", json!(u64::try_from(limit.as_millis()).ok()))
        .with_effect(Effect::None)
        .with_hint(
            "If it keeps failing, tell the operator: a file that the tool names may be too large \
             to check within its `timeout`.",
        )
        .with_advice(Advice::REPEAT)
}

fn effect_if_cut_short(chain: &Chain) -> Effect {
    if chain.is_harmless() { Effect::None } else { Effect::Unknown }
}
