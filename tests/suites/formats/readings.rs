//! All that the binary says of a project's state, and whether it still says it.

use serde_json::{Value, json};
use tests::Json;

use super::Site;

/// Changes no payment. It starts no server, whose reconciler would.
pub(super) fn of(site: &Site) -> Value {
    let read = |tool, arguments| site.bursar.call(tool, arguments).result();
    let payments = site.lines(&["payments", "export", "--format", "jsonl"]);
    let bought = payments.items().iter().find(|it| it["idempotency_key"] == "bought").unwrap();
    let timeline = site.json(&["payments", "show", bought["tx_signature"].text()]);
    json!({
        "sessions": read("x402_list_payments", json!({}))["payments"],
        "content": read("x402_read_content", json!({"session_id": bought["session_id"]})),
        "timeline": timeline["steps"].each("event"),
        "balance": read("x402_query_balance", json!({})),
        "approvals": site.json(&["approvals"]),
        "tokens": site.json(&["token", "list"]),
        "audit_head": site.lines(&["audit", "export"]).items().last().unwrap()["hash"],
        "payments": payments,
    })
}

/// Fails unless `now` has all that `then` had. A release may add fields, and reword a hint.
#[track_caller]
pub(super) fn assert_kept(now: &Value, then: &Value, place: &str) {
    match then {
        Value::Object(fields) => {
            for (name, field) in fields.iter().filter(|(name, _)| *name != "hint") {
                let Some(found) = now.get(name) else { panic!("{place}.{name} is gone") };
                assert_kept(found, field, &format!("{place}.{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(now.items().len(), items.len(), "{place}");
            for (index, (found, item)) in now.items().iter().zip(items).enumerate() {
                assert_kept(found, item, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}
