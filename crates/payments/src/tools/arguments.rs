//! A payment tool's rendered config, and every problem with it.

use chain_exec::http::CONFIG_KEYS;
use chain_exec::mcp::ToolCall;
use errors_core::{ErrorCode, Result, ToolChainError, ValidationError};
use ledger::{IdempotencyKey, Terms};
use policy::{Address, Amount, RecipientError};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;

/// Metadata is stored with the session and in the audit log.
const METADATA_BYTES: usize = 4096;
const METADATA_DEPTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operation {
    Pay,
    Initialize,
    Authorize,
    Cancel,
    Verify,
    List,
    Balance,
    Estimate,
    Fetch,
    ReadContent,
    Quote,
    Discover,
}

/// A config that may have failed its schema, so nothing here assumes a type.
pub(super) struct Arguments(Value);

impl Arguments {
    /// No other key is allowed: a misspelt `recipient` in a file that narrows a tool would leave
    /// the choice to the agent.
    pub(super) fn schema() -> Value {
        let text = |most: usize| json!({"type": "string", "maxLength": most});
        let operations = [
            "pay",
            "initialize",
            "authorize",
            "cancel",
            "verify",
            "list",
            "balance",
            "estimate",
            "fetch",
            "read_content",
            "quote",
            "discover",
        ];
        let mut schema = json!({
            "type": "object",
            "required": ["operation"],
            "additionalProperties": false,
            "properties": {
                "operation": {"enum": operations},
                "amount": {"type": "string"},
                "recipient": {"type": "string"},
                "idempotency_key": text(256),
                "purpose": text(500),
                "reference": text(256),
                "metadata": {"type": "object"},
                "allow_duplicate": {"type": "boolean"},
                "settlement_constraint": {"enum": ["immediate", "defer_until_approval", "scheduled"]},
                "execute_at": {"type": "string"},
                "session_id": {"type": "string"},
                "rpc": {"type": "string"},
                "approval_token": {"type": "string"},
                "tx_signature": {"type": "string"},
                "status": {"type": "string"},
                "cursor": {"type": "string"},
                "limit": {"type": "integer", "minimum": 1, "maximum": 1024 * 1024},
                "offset": {"type": "integer", "minimum": 0},
                "max_amount": {"type": "string"},
                "tool": text(256),
                "arguments": {"type": "object"},
            },
        });
        for key in CONFIG_KEYS {
            schema["properties"][key] = json!({});
        }
        schema
    }

    pub(super) fn config(&self) -> &Value {
        &self.0
    }

    /// A call of an MCP tool becomes the request that stands for it.
    pub(super) fn new(config: Value) -> Self {
        Self(if config.get("tool").is_some() { ToolCall::as_request(config) } else { config })
    }

    /// Whether the purchase is a call of an MCP tool.
    pub(super) fn calls_tool(&self) -> bool {
        self.0.get("tool").is_some()
    }

    /// The argument behind `part` of a purchase's request.
    pub(super) fn name_of<'a>(&self, part: &'a str) -> &'a str {
        match part {
            "method" if self.calls_tool() => "tool",
            "body" if self.calls_tool() => "arguments",
            name => name,
        }
    }

    pub(super) fn operation(&self) -> Result<Operation, ValidationError> {
        self.typed("operation")?.ok_or_else(|| ValidationError::new("operation", "required"))
    }

    /// Models often fill an optional argument that they have no use for with an empty string.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.0[name].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    pub(super) fn required(&self, name: &str) -> Result<&str, ValidationError> {
        self.text(name).ok_or_else(|| self.problem(name, "required"))
    }

    pub(super) fn typed<'a, T: Deserialize<'a>>(
        &'a self,
        name: &str,
    ) -> Result<Option<T>, ValidationError> {
        Option::deserialize(&self.0[name]).map_err(|_| self.problem(name, "is not a known value"))
    }

    pub(super) fn key(&self) -> Option<IdempotencyKey> {
        self.text("idempotency_key").map(IdempotencyKey::new)
    }

    pub(super) fn problem(&self, name: &str, error: impl ToString) -> ValidationError {
        ValidationError::new(name, error.to_string()).with_value(self.0[name].clone())
    }

    fn metadata(&self) -> Result<Option<Value>, ValidationError> {
        let metadata = self.0.get("metadata").filter(|metadata| **metadata != json!({}));
        if metadata.is_some_and(|metadata| metadata.to_string().len() > METADATA_BYTES) {
            return Err(self.problem("metadata", format!("must be at most {METADATA_BYTES} bytes")));
        }
        if metadata.is_some_and(|metadata| depth(metadata) > METADATA_DEPTH) {
            return Err(
                self.problem("metadata", format!("must nest at most {METADATA_DEPTH} deep"))
            );
        }
        Ok(metadata.cloned())
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

impl Call {
    /// What the call asks to have paid. Its recipient is not looked up, unless something else is
    /// wrong: a repeat must find its payment even if the contact has since been removed.
    pub(super) fn terms(&self) -> Result<Terms> {
        let arguments = &self.arguments;
        let read = || -> Result<Terms, ValidationError> {
            self.check_key()?;
            let mut terms = Terms::new(self.amount()?, arguments.required("recipient")?);
            terms.purpose = arguments.text("purpose").map(str::to_owned);
            terms.reference = arguments.text("reference").map(str::to_owned);
            terms.metadata = arguments.metadata()?;
            terms.execute_at = arguments.execute_at()?;
            terms.asks_approval = arguments.asks_approval();
            Ok(terms)
        };
        read().map_err(|_| ToolChainError::invalid_input(self.problems()))
    }

    /// Every problem with a payment's arguments that a schema cannot see.
    pub(super) fn problems(&self) -> Vec<ValidationError> {
        use Operation::{Estimate, Fetch, Initialize, Pay};
        match self.arguments.operation() {
            Ok(Pay | Initialize | Estimate) => self.payment_problems(),
            Ok(Fetch) => {
                self.check_key().err().into_iter().chain(self.max_amount().err()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn payment_problems(&self) -> Vec<ValidationError> {
        let recipient = match self.arguments.required("recipient") {
            Err(missing) => Some(missing),
            Ok(recipient) => (self.destination(recipient).err())
                .filter(|error| error.code == ErrorCode::InvalidRecipient)
                .and_then(|mut error| error.failed_at.validation_errors.pop()),
        };
        [
            self.amount().err(),
            recipient,
            self.check_key().err(),
            self.max_amount().err(),
            self.arguments.metadata().err(),
            self.arguments.execute_at().err(),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The address that `recipient` stands for under the policy as it is now.
    pub(super) fn destination(&self, recipient: &str) -> Result<Address> {
        let policy = self.resources.policy()?;
        policy.resolve(recipient).map_err(|why| {
            let shown = errors_core::excerpt(recipient, 64);
            let message = format!("`{shown}` is neither a Solana address nor a contact");
            let error = ToolChainError::new(ErrorCode::InvalidRecipient, message)
                .with_validation_errors([self.arguments.problem("recipient", &why)]);
            match why {
                RecipientError::UnknownContact { nearest, .. } if !nearest.is_empty() => error
                    .with_hint(format!(
                        "A contact called `{}` exists. Pay it only if that is who was meant.",
                        nearest[0]
                    ))
                    .with_detail("nearest", nearest),
                RecipientError::UnknownContact { .. } => error.with_hint(format!(
                    "Use the recipient's wallet address, or ask the operator to add the contact to {}.",
                    policy.path()
                )),
                _ => error,
            }
        })
    }

    fn amount(&self) -> Result<Amount, ValidationError> {
        let amount = self.resources.assets().parse_amount(self.arguments.required("amount")?);
        amount.map_err(|error| self.arguments.problem("amount", error))
    }

    pub(super) fn max_amount(&self) -> Result<Option<Amount>, ValidationError> {
        let most =
            self.arguments.text("max_amount").map(|it| self.resources.assets().parse_amount(it));
        most.transpose().map_err(|error| self.arguments.problem("max_amount", error))
    }

    fn check_key(&self) -> Result<(), ValidationError> {
        match self.arguments.operation()? {
            Operation::Pay | Operation::Fetch => {
                self.arguments.required("idempotency_key").map(drop)
            }
            _ => Ok(()),
        }
    }
}
