//! The end of a chain: the code that does the work.

mod draft;

use std::time::Duration;

use async_trait::async_trait;
use errors_core::{Effect, Result, ToolChainError};
use serde_json::{Map, Value};

pub use self::draft::{Draft, Finding};
use crate::template::Template;
use crate::{Annotations, CallContext, limits};

/// The end of a chain: it takes the merged, rendered config and does the work.
///
/// A primitive knows config keys, not arguments or files. It names a bad value by its key
/// (`amount`), and the engine renames that to the argument that filled it, or to `config.amount`
/// with the file and line that set it. An error that already names a file keeps it.
#[async_trait]
pub trait Primitive: Send + Sync + 'static {
    /// What manifests name as their `executor_id`.
    fn id(&self) -> &str;

    /// A JSON Schema that the rendered config must fit.
    fn config_schema(&self) -> Option<Value> {
        None
    }

    /// What is wrong with a file's config whatever the arguments. It is asked when the file loads.
    fn review(&self, _config: Draft<'_>) -> Vec<Finding> {
        Vec::new()
    }

    /// How a tool with this config behaves, where its manifests do not say.
    fn annotations(&self, _config: Draft<'_>) -> Annotations {
        Annotations::default()
    }

    /// Whether a tool with this config starts a program, which an operator is asked about apart.
    fn starts_program(&self, _config: Draft<'_>) -> bool {
        false
    }

    /// Whether it can move money. If so it always runs to its end, even when nobody is waiting.
    fn spends(&self) -> bool {
        false
    }

    /// Whether a tool with this config can start a payment, and not only look at one.
    fn pays(&self, _config: Draft<'_>) -> bool {
        self.spends()
    }

    /// The only arguments that a file with this config takes over from built-in manifests unasked,
    /// if it does not take them all. It still has those that it declares or uses.
    fn narrowed_to(&self, _config: Draft<'_>) -> Option<&[&str]> {
        None
    }

    /// Arguments of built-in manifests that a file with this config has only if it declares or uses
    /// them, because they would undo what it fixes.
    fn withheld(&self, _config: Draft<'_>) -> &[&str] {
        &[]
    }

    /// The credentials in this config. They are secret at any length, and wherever they come from,
    /// in [the redactor](CallContext::redactor) of this tool's calls.
    fn credentials(&self, _config: Draft<'_>) -> Vec<String> {
        Vec::new()
    }

    /// How long a call with this config may take. It sets [`CallContext::deadline`].
    fn time_limit(&self, _config: &Value) -> Duration {
        limits::CALL_TIME
    }

    /// Whether environment values under this top-level config key are secrets, to be scrubbed from
    /// results, errors and logs.
    fn holds_secrets(&self, key: &str) -> bool {
        matches!(key, "auth" | "headers" | "query" | "url" | "url_template")
    }

    /// The parts of a secret under this key that are secrets by themselves, such as the API key in
    /// a whole URL. They are scrubbed from the output of every tool.
    fn secrets_within(&self, _key: &str, _secret: &str) -> Vec<String> {
        Vec::new()
    }

    /// Encodes a value for the place where it lands, or says briefly why it may not go there.
    fn encode(&self, landing: &Landing<'_>) -> Result<Value, String> {
        Ok(landing.value.clone())
    }

    /// Does the work, once. The engine retries, and hands over to fallback tools.
    async fn run(&self, config: Value, call: &CallContext) -> Result<Value>;

    /// Whether the engine may, unasked, run this config again after `error`, or if its effect is
    /// none, give the call to a fallback. It counts only if the error is retryable and not applied.
    fn may_repeat(&self, _config: &Value, _call: &CallContext, error: &ToolChainError) -> bool {
        error.effect == Effect::None
    }

    /// Whether the work that gave `result` is over, so that a tool with steps may go on to the next.
    fn completion(&self, _config: Draft<'_>, _result: &Value) -> Completion {
        Completion::Done
    }

    /// Whether a step with this config may be run again, though it may have run before. With `None`,
    /// that is so if its tool is idempotent.
    async fn is_repeatable(&self, _config: &Value, _call: &CallContext) -> Option<bool> {
        None
    }

    /// JSON pointers to the objects in `result` whose `next`, if they have one, is a call that this
    /// primitive suggests. The engine takes out those that the agent could not make.
    fn places_of_next(&self, _result: &Value) -> Vec<String> {
        Vec::new()
    }

    /// Amends the error of a call that fails before [`run`](Self::run): it may add findings of its
    /// own and say what the `effect` is. `config` lacks every value that needed a bad argument.
    ///
    /// One that [spends](Self::spends) is also asked about a call to a tool that is missing or does
    /// not load, with the call's arguments as `config`.
    async fn refuse(
        &self,
        _config: Value,
        _call: &CallContext,
        error: ToolChainError,
    ) -> ToolChainError {
        error
    }
}

/// What a result means for the steps that come after it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Completion {
    /// They may run.
    Done,
    /// They wait, and the same call is made again later. The caller is shown these members, of which
    /// `status` says why. A `waits_for` among them is given to the [journal](crate::Journal).
    Waiting(Map<String, Value>),
    /// They must not run.
    Failed(ToolChainError),
}

/// An argument or an environment value on its way into the config.
#[non_exhaustive]
pub struct Landing<'a> {
    /// The JSON pointer of the config string that holds the placeholder, such as `/url`.
    pub pointer: &'a str,
    /// What has been rendered of that string so far.
    pub before: &'a str,
    /// The rest of that string, with its arguments as they are written.
    pub after: &'a str,
    /// Whether the placeholder is the whole string, so that the value keeps its type.
    pub alone: bool,
    /// Whether the value is an argument, and not the operator's own.
    pub is_argument: bool,
    /// The value.
    pub value: &'a Value,
    /// The whole config, as it is written.
    pub(crate) config: &'a Template,
}
