//! An event's payload as a message for one of Slack's incoming webhooks.
//!
//! Markup holds only Bursar's own words, amounts, addresses and link. Whatever someone else wrote
//! goes in `plain_text`, which Slack does not search for mentions or links.

use errors_core::printable;
use ledger::Topic;
use serde_json::{Value, json};

/// Escaping can make it five times as long, and a section holds 3,000 characters.
const LINE_CHARS: usize = 500;
/// A message holds 50 blocks.
const MOST_RULES: usize = 10;

pub(crate) fn message(topic: Topic, data: &Value) -> Value {
    let payment = &data["payment"];
    let headline = escaped(&headline(topic, data));
    let action = (topic == Topic::ApprovalRequested).then(|| action(&payment["approval"]));

    let mut blocks = vec![markup(&format!("*{headline}*"))];
    blocks.extend(facts(data).iter().map(|fact| plain(fact)));
    for key in ["purpose", "reference"] {
        let words = payment["agent_says"][key].as_str();
        let label = format!("The {key}, in the agent's own words, unchecked");
        blocks.extend(words.map(|words| plain(&format!("{label}: “{words}”"))));
    }
    blocks.extend(action.as_deref().map(markup));
    let mut source = format!("Wallet {} on {}", text(&data["wallet"]), text(&data["network"]));
    source.extend(payment["session_id"].as_str().map(|id| format!(", payment {id}")));
    blocks.push(json!({"type": "context", "elements": [plain(&source)["text"]]}));

    // Notifications show `text`, and so do the services that take Slack's format without blocks.
    let summary = Vec::from_iter([headline].into_iter().chain(action)).join("\n");
    json!({"text": summary, "blocks": blocks, "unfurl_links": false, "unfurl_media": false})
}

fn headline(topic: Topic, data: &Value) -> String {
    let what = match (topic, text(&data["decision"]["outcome"])) {
        (Topic::WalletFrozen, _) => return "Payments are frozen".to_owned(),
        (Topic::BalanceLow, _) => {
            let (balance, threshold) = (text(&data["balance"]), text(&data["threshold"]));
            return format!("Low balance: {balance}, which is below {threshold}");
        }
        (Topic::ApprovalRequested, _) => "Approval needed",
        (Topic::ApprovalDecided, "approved") => "Approved",
        (Topic::ApprovalDecided, "rejected") => "Rejected",
        (Topic::ApprovalDecided, "expired") => "Not approved in time",
        (Topic::ApprovalDecided, _) => "No longer waits for approval",
        (Topic::PaymentSettled, _) => "Paid",
        (Topic::PaymentFailed, _) => "Not paid",
        (Topic::PaymentUndelivered, _) => "Paid and not delivered",
        (other, _) => other.as_str(),
    };
    let payment = &data["payment"];
    let parent = ["batch", "series"].into_iter().find(|kind| payment[kind].is_object());
    if let (Some(kind), Topic::ApprovalRequested | Topic::ApprovalDecided) = (parent, topic) {
        let totals = Vec::from_iter(items(&payment[kind]["totals"]).map(text)).join(" and ");
        return format!("{what}: a {kind} of {} payments, for {totals}", payment[kind]["payments"]);
    }
    format!("{what}: {} to {}", text(&payment["amount"]), text(&payment["recipient_address"]))
}

fn facts(data: &Value) -> Vec<String> {
    let (payment, decision) = (&data["payment"], &data["decision"]);
    let approval = &payment["approval"];
    let known = |label: &str, value: &Value| {
        value.as_str().filter(|it| !it.is_empty()).map(|it| format!("{label}: {it}"))
    };
    if let Some(by) = data["by"].as_str() {
        let whom = data["agent"].as_str().map_or("any agent".into(), |it| format!("agent {it}"));
        return vec![format!("Nothing new is signed for {whom}. Frozen by: {by}")];
    }
    let mut facts = vec![known("Agent", &payment["agent"])];
    facts.push(known("Seller", &payment["purchase"]["host"]));
    if payment["status"] == "pending_approval" {
        facts.extend(items(&approval["rules"]).take(MOST_RULES).map(|rule| Some(needs(rule))));
    }
    facts.extend([
        known("Expires", &approval["expires_at"]),
        known("Approved by", &names(&approval["approved_by"]).into()),
        known("Rejected by", &decision["rejected_by"]),
        known("Their reason", &decision["reason"]),
        known(text(&payment["error"]["code"]), &payment["error"]["message"]),
        known("Transaction", &payment["tx_signature"]),
    ]);
    if payment["status"] == "expired" && decision.is_null() {
        facts.push(Some("It expired before a transaction landed.".to_owned()));
    }
    facts.into_iter().flatten().collect()
}

fn needs(rule: &Value) -> String {
    let whom = match names(&rule["approvers"]) {
        names if names.is_empty() => "the operator".to_owned(),
        names => format!("{} of: {names}", rule["quorum"]),
    };
    format!("Rule {} asks because {}. It needs {whom}", text(&rule["rule"]), text(&rule["reason"]))
}

fn action(approval: &Value) -> String {
    match approval["url"].as_str() {
        Some(url) => format!("<{}|Review it in the console>", escaped(url).replace('|', "%7C")),
        None => format!("To approve it: `bursar approve {}`", text(&approval["token"])),
    }
}

fn markup(text: &str) -> Value {
    json!({"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": true}})
}

/// One line, so that it cannot pose as another fact.
fn plain(words: &str) -> Value {
    let words = printable(words).replace("://", "[:]//");
    let mut line: String = words.chars().take(LINE_CHARS).collect();
    line.extend((line.len() < words.len()).then_some('…'));
    json!({"type": "section", "text": {"type": "plain_text", "text": escaped(&line), "emoji": false}})
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn names(people: &Value) -> String {
    Vec::from_iter(items(people).map(text)).join(", ")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests;
