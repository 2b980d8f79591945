//! What the demo does, and what must be true of each answer.

use serde_json::{Value, json};

pub(super) enum Step {
    Agent(Call),
    /// The operator approves the payment that the last answer was about.
    Approval,
}

/// Places in its answer are JSON pointers.
pub(super) struct Call {
    pub(super) title: &'static str,
    pub(super) tool: &'static str,
    /// A `budget` among them is filled in with the id that an earlier answer gave.
    pub(super) arguments: Value,
    /// The parts of the answer to print.
    pub(super) shown: &'static [&'static str],
    /// The demo fails unless the answer has these values.
    pub(super) expected: Vec<(&'static str, Value)>,
}

pub(super) fn all() -> Vec<Step> {
    let parts = [paying_once(), buying(), asking_a_person(), doing_a_task(), meeting_a_limit()];
    parts.into_iter().flatten().collect()
}

fn invoice(number: u32, amount: &str) -> Value {
    let key = format!("invoice-{number}");
    json!({"amount": amount, "recipient": "vendor@example.com", "idempotency_key": key})
}

fn paying_once() -> Vec<Step> {
    let payment = invoice(1042, "4.02 USDC");
    vec![
        Step::Agent(Call {
            title: "The agent looks at the wallet",
            tool: "x402_query_balance",
            arguments: json!({}),
            shown: &["/result/network", "/result/address", "/result/balances"],
            expected: vec![("/result/balances/USDC", json!("50000 USDC"))],
        }),
        Step::Agent(Call {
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
        }),
        Step::Agent(Call {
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
        }),
    ]
}

fn buying() -> Vec<Step> {
    vec![Step::Agent(Call {
        title: "It buys a forecast from behind a paywall",
        tool: "x402_fetch",
        arguments: json!({
            "url": "https://seller.sandbox.test/forecast",
            "idempotency_key": "forecast-1",
        }),
        shown: &[
            "/result/status_code",
            "/result/body/place",
            "/result/body/days/0/sky",
            "/result/payment/amount",
            "/result/payment/status",
            "/result/payment/tx_signature",
        ],
        expected: vec![
            ("/result/status_code", json!(200)),
            ("/result/payment/amount", json!("0.01 USDC")),
        ],
    })]
}

fn asking_a_person() -> Vec<Step> {
    let mut payment = invoice(1043, "250 USDC");
    payment["purpose"] = json!("A year of hosting");
    vec![
        Step::Agent(Call {
            title: "A larger payment waits for a person",
            tool: "x402_pay",
            arguments: payment.clone(),
            shown: &["/result/status", "/result/paid", "/result/hint"],
            expected: vec![("/result/status", json!("pending_approval"))],
        }),
        Step::Approval,
        Step::Agent(Call {
            title: "The agent asks again, and finds it paid",
            tool: "x402_pay",
            arguments: payment,
            shown: &["/result/status", "/result/replayed", "/result/tx_signature"],
            expected: vec![("/result/paid", json!(true)), ("/result/replayed", json!(true))],
        }),
    ]
}

fn doing_a_task() -> Vec<Step> {
    vec![
        Step::Agent(Call {
            title: "It opens a budget for one task",
            tool: "x402_open_budget",
            arguments: json!({"max": "2 USDC", "name": "Weather report", "idempotency_key": "task-1"}),
            shown: &["/result/budget_id", "/result/remaining"],
            expected: vec![("/result/remaining", json!("2 USDC"))],
        }),
        Step::Agent(Call {
            title: "Under it, one tool with two steps buys a forecast and pays for a report",
            tool: "order_report",
            arguments: json!({"fee": "1.5 USDC", "idempotency_key": "report-1", "budget": null}),
            shown: &["/result/status", "/result/bought", "/result/paid", "/result/purpose"],
            expected: vec![
                ("/result/status", json!("completed")),
                ("/result/paid", json!("1.5 USDC")),
            ],
        }),
        Step::Agent(Call {
            title: "The task's budget has no room for more, though the policy has",
            tool: "pay_vendor",
            arguments: json!({"amount": "1 USDC", "idempotency_key": "extra-1", "budget": null}),
            shown: &["/error/code", "/error/message", "/error/effect"],
            expected: vec![("/error/details/remaining", json!("0.49 USDC"))],
        }),
    ]
}

fn meeting_a_limit() -> Vec<Step> {
    vec![
        Step::Agent(Call {
            title: "It asks for more than the policy allows in a day",
            tool: "x402_pay",
            arguments: invoice(1044, "400 USDC"),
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
        }),
        Step::Agent(Call {
            title: "The cluster shows that each payment was made once",
            tool: "x402_query_balance",
            arguments: json!({}),
            shown: &["/result/balances"],
            expected: vec![("/result/balances/USDC", json!("49744.46 USDC"))],
        }),
    ]
}
