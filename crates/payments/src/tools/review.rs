//! What is wrong with a file over a payment tool, whatever its arguments.

use chain_exec::http::CONFIG_KEYS;
use chain_exec::{Draft, Finding};
use policy::Assets;
use serde::Deserialize;

use super::arguments::Operation;

const TRANSFER_KEYS: &[&str] = &[
    "allow_duplicate",
    "amount",
    "execute_at",
    "idempotency_key",
    "max_amount",
    "memo",
    "metadata",
    "purpose",
    "recipient",
    "reference",
    "rpc",
    "settlement_constraint",
];

/// A key that its operation does not read would look like a restriction, and be none.
pub(super) fn findings(config: Draft<'_>, assets: &Assets) -> Vec<Finding> {
    let fixed = config.fixed();
    let Ok(operation) = Operation::deserialize(&fixed["operation"]) else { return Vec::new() };
    let mut known = [keys(operation), &["operation"]].concat();
    known.extend((operation == Operation::Pay).then_some("repeat"));
    known.extend(takes_budget(operation).then_some("budget"));
    if matches!(operation, Operation::Fetch | Operation::Quote) {
        known.extend(CONFIG_KEYS);
    }
    if operation == Operation::Fetch && calls_tool(config) {
        known.extend(["arguments", "tool"]);
        let has_body = config.varies("/body") || !fixed["body"].is_null();
        let has_method = config.varies("/method") || fixed["method"] != "POST";
        known.retain(|&key| match key {
            "body" => !has_body,
            "method" => !has_method,
            key => !["attempt_timeout", "stream"].contains(&key),
        });
    }
    let mut findings = config.unknown_keys("", &known);
    let is_set = fixed.get("max_amount").is_some() && !config.has_arguments("/max_amount");
    // A variable that is not set fails each call instead.
    if is_set && known.contains(&"max_amount") && !config.lacks_variable("/max_amount") {
        let text = config.text("/max_amount").unwrap_or_else(|| fixed["max_amount"].to_string());
        let problem = assets.parse_amount(&text).err();
        findings.extend(problem.map(|why| Finding::error("/max_amount", why.to_string())));
    }
    findings
}

/// Whether a purchase with this config is a call of an MCP tool.
pub(super) fn calls_tool(config: Draft<'_>) -> bool {
    config.varies("/tool") || config.fixed().get("tool").is_some()
}

fn takes_budget(operation: Operation) -> bool {
    use Operation::{Cancel, Discover, OpenBudget, Quote, ReadContent, Verify};
    !matches!(operation, Cancel | Discover | OpenBudget | Quote | ReadContent | Verify)
}

fn keys(operation: Operation) -> &'static [&'static str] {
    match operation {
        Operation::Pay | Operation::Initialize => TRANSFER_KEYS,
        Operation::Fetch => &["allow_duplicate", "idempotency_key", "max_amount", "purpose"],
        Operation::Authorize => &["approval_token", "rpc", "session_id"],
        Operation::PayBatch => &[
            "allow_duplicate",
            "dry_run",
            "idempotency_key",
            "max_amount",
            "payments",
            "purpose",
            "skip_bad_rows",
        ],
        Operation::Cancel => &["batch_id", "session_id"],
        Operation::Verify => &["batch_id", "session_id", "tx_signature"],
        Operation::List => &["batch_id", "cursor", "idempotency_key", "limit", "status"],
        Operation::Balance | Operation::Quote | Operation::CloseBudget => &[],
        Operation::OpenBudget => &["expires_in", "idempotency_key", "max", "name", "parent"],
        Operation::IssueToken => &["expires_in"],
        Operation::Discover => &["query"],
        Operation::Estimate => &["amount", "memo", "recipient"],
        Operation::ReadContent => &["limit", "offset", "session_id"],
    }
}
