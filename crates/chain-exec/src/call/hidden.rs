//! Keeps the tools that an agent is not offered out of its calls and their answers.

use std::sync::Arc;

use errors_core::{Advice, Effect, Result, ToolChainError};
use serde_json::Value;

use super::Call;
use crate::listing::is_tool_name;
use crate::load::Snapshot;
use crate::load::chain::Chain;

/// In place of a hint that leads to a `next` which was taken out.
const NO_NEXT: &str = "The next step needs a tool that this agent does not have. Ask the operator, and do not pay again.";

impl Snapshot {
    /// What `name` answers with, if it is the name of a tool that `agent` is offered.
    pub(super) fn find(&self, agent: &str, name: &str) -> Option<Result<Arc<Chain>>> {
        let found = self.callable.get(name)?;
        self.offers(agent, self.id_of(name)).then(|| found.clone())
    }

    /// The id of the tool that `name` calls, or that it could once have called.
    pub(super) fn id_of<'a>(&'a self, name: &'a str) -> &'a str {
        match self.callable.get(name) {
            Some(Ok(chain)) => &chain.tool.id,
            Some(Err(error)) => error.chain.first().map_or(name, String::as_str),
            None if let Some(chain) = self.chains.values().find(|it| it.tool.has_alias(name)) => {
                &chain.tool.id
            }
            None if is_tool_name(name) => name,
            None => "",
        }
    }
}

impl Call {
    pub(super) fn is_offered(&self, id: &str) -> bool {
        self.snapshot.offers(self.context.agent(), id)
    }

    pub(super) fn fallbacks<'a>(&self, chain: &'a Chain) -> Vec<&'a str> {
        let declared = chain.recovery.fallback.iter().map(String::as_str);
        declared.filter(|id| self.step.is_some() || self.is_offered(id)).collect()
    }

    /// Without a `next` that the agent could not follow. A repeat, too, shows what became of a payment.
    pub(super) fn without_dead_end(&self, error: ToolChainError) -> ToolChainError {
        match error.advice() {
            _ if error.next.as_ref().is_none_or(|next| self.is_offered(&next.tool)) => error,
            Advice::Call { after, .. } if error.effect != Effect::None => {
                error.with_advice(Advice::Repeat { after })
            }
            Advice::Call { .. } => error.with_hint(NO_NEXT).with_advice(Advice::STOP),
            _ => error.with_advice(Advice::STOP),
        }
    }

    /// Takes out each `next` that the agent could not follow.
    pub(super) fn without_dead_ends(&self, chain: &Chain, mut result: Value) -> Value {
        for pointer in chain.primitive().places_of_next(&result) {
            if let Some(Value::Object(holder)) = result.pointer_mut(&pointer)
                && let Some(tool) = holder.get("next").and_then(|next| next["tool"].as_str())
                && !self.is_offered(tool)
            {
                holder.shift_remove("next");
                if holder
                    .get("hint")
                    .and_then(Value::as_str)
                    .is_some_and(|it| it.contains("`next`"))
                {
                    holder.insert("hint".to_owned(), NO_NEXT.into());
                }
            }
        }
        result
    }
}
