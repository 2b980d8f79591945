//! A payment tool's rendered config.

use chain_exec::http::CONFIG_KEYS;
use chain_exec::mcp::ToolCall;
use errors_core::{Result, ValidationError};
use ledger::IdempotencyKey;
use serde::Deserialize;
use serde_json::{Value, json};

/// Metadata is stored with the session and in the audit log.
const METADATA_BYTES: usize = 4096;
const METADATA_DEPTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operation {
    Pay,
    PayBatch,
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
    OpenBudget,
    CloseBudget,
    IssueToken,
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
            "pay_batch",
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
            "open_budget",
            "close_budget",
            "issue_token",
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
                "memo": {"type": "string"},
                "repeat": {"type": "object"},
                "payments": {"type": "array"},
                "skip_bad_rows": {"type": "boolean"},
                "dry_run": {"type": "boolean"},
                "batch_id": {"type": "string"},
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
        for key in ["budget", "max", "name", "parent"] {
            schema["properties"][key] = json!({"type": ["string", "null"], "maxLength": 100});
        }
        schema["properties"]["expires_in"] = json!({"type": ["string", "integer"], "minimum": 1});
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

    /// One row of a batch.
    pub(super) fn of_row(row: Value) -> Self {
        Self(row)
    }

    pub(super) fn is_set(&self, flag: &str) -> bool {
        self.0[flag] == true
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

    pub(super) fn metadata(&self) -> Result<Option<Value>, ValidationError> {
        let metadata = self.0.get("metadata").filter(|it| !it.is_null() && **it != json!({}));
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
