//! What the demo does, and what must be true of each answer.

use serde_json::{Value, json};

/// One call. Places in its answer are JSON pointers.
pub(super) struct Step {
    pub(super) title: &'static str,
    pub(super) tool: &'static str,
    pub(super) arguments: Value,
    /// The parts of the answer to print.
    pub(super) shown: &'static [&'static str],
    /// The demo fails unless the answer has these values.
    pub(super) expected: Vec<(&'static str, Value)>,
}

pub(super) fn all() -> Vec<Step> {
    let payment = json!({
        "amount": "4.02 USDC",
        "recipient": "vendor@example.com",
        "idempotency_key": "invoice-1042",
    });
    vec![
        Step {
            title: "The agent looks at the wallet",
            tool: "x402_query_balance",
            arguments: json!({}),
            shown: &["/result/network", "/result/address", "/result/balances"],
            expected: vec![("/result/balances/USDC", json!("50000 USDC"))],
        },
        Step {
            title: "It pays an invoice",
            tool: "x402_pay",
            arguments: payment.clone(),
            shown: &[
                "/result/status",
                "/result/amount",
                "/result/network_fee",
                "/result/session_id",
                "/result/tx_signature",
            ],
            expected: vec![("/result/paid", json!(true)), ("/result/replayed", json!(false))],
        },
        Step {
            title: "It repeats the call, as it would after a timeout",
            tool: "x402_pay",
            arguments: payment,
            shown: &[
                "/result/replayed",
                "/result/session_id",
                "/result/tx_signature",
                "/result/hint",
            ],
            expected: vec![("/result/paid", json!(true)), ("/result/replayed", json!(true))],
        },
        Step {
            title: "It asks for more than the policy allows",
            tool: "x402_pay",
            arguments: json!({
                "amount": "250 USDC",
                "recipient": "vendor@example.com",
                "idempotency_key": "invoice-1043",
            }),
            shown: &[
                "/error/code",
                "/error/message",
                "/error/effect",
                "/error/retryable",
                "/error/failed_at/config_path",
                "/error/failed_at/line",
                "/error/hint",
            ],
            expected: vec![
                ("/error/code", json!("POLICY_VIOLATION")),
                ("/error/effect", json!("none")),
            ],
        },
        Step {
            title: "The cluster shows that the money moved once",
            tool: "x402_query_balance",
            arguments: json!({}),
            shown: &["/result/balances"],
            expected: vec![("/result/balances/USDC", json!("49995.98 USDC"))],
        },
    ]
}
