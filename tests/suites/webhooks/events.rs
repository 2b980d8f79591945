//! What is told, whichever process did it.

use tests::Shop;

use super::*;

#[test]
fn commands_that_lack_the_secret_still_queue_their_events() {
    let desk = Desk::with(&format!("webhooks: [{HOOK}]\nconsole_url: https://c.test/pay/"), accept);
    let by_hand = |arguments: &[&str]| desk.project.bursar().run(arguments).exits(0);
    let waiting = desk.pay("101 USDC");
    let token = waiting["approval_token"].text();
    by_hand(&["approve", token, "--as", "ops"]);
    by_hand(&["reconcile"]);
    let refused = desk.pay("102 USDC");
    by_hand(&["reject", refused["approval_token"].text(), "--as", "ops", "--reason", "No order"]);
    by_hand(&["freeze", "--as", "ops"]);
    assert_eq!(desk.receiver.requests().len(), 0);

    let told = desk.told();
    let (asked, decided) = ("approval.requested", "approval.decided");
    assert_eq!(
        told.each("type"),
        [asked, decided, "payment.settled", asked, decided, "wallet.frozen"]
    );
    let asked = &told[0]["data"]["payment"];
    asked.assert_has(json!({"status": "pending_approval", "amount": "101 USDC"}));
    assert_eq!(asked["approval"]["url"], format!("https://c.test/pay/approvals/{token}"));
    assert_eq!(told[1]["data"]["decision"]["outcome"], "approved");
    let paid = &told[2]["data"]["payment"];
    assert_eq!(paid["session_id"], waiting["session_id"]);
    let payee = paid["recipient_address"].text().parse().unwrap();
    assert_eq!(desk.project.cluster().usdc(payee), 101_000_000);
    let rejection = json!({"outcome": "rejected", "rejected_by": "ops", "reason": "No order"});
    assert_eq!(told[4]["data"]["decision"], rejection);
    told[5]["data"].assert_has(json!({"agent": null, "by": "ops", "network": "sandbox"}));
    assert_eq!(desk.told(), told);
}

#[test]
fn a_new_receiver_gets_no_history_and_only_what_it_asks_for() {
    let desk = Desk::with("", accept);
    desk.pay("1 USDC");
    let hook = HOOK.replace("'}", "', events: [payment.settled]}");
    desk.project.configure("bursar.yaml", &format!("webhooks: [{hook}]"));
    desk.pay("2 USDC");
    desk.pay("101 USDC");

    let told = desk.told();
    assert_eq!(told.each("type"), ["payment.settled"]);
    assert_eq!(told[0]["data"]["payment"]["amount"], "2 USDC");
}

#[test]
fn a_payment_that_fails_says_why() {
    let desk = Desk::new();
    let mut agent = desk.project.serve();
    let session = agent.open(payment("50 USDC", stranger(), "one"));
    desk.project.configure("policy.yaml", "limits: [{max: 1 USDC}]");
    let session_id = &session["session_id"];
    agent.call("x402_authorize_transaction", json!({"session_id": session_id})).failure();

    let told = desk.told();
    assert_eq!(told.each("type"), ["payment.failed"]);
    assert_eq!(told[0]["data"]["payment"]["error"]["code"], "POLICY_VIOLATION");
}

#[test]
fn a_purchase_that_is_paid_and_not_delivered_is_told() {
    let desk = Desk::new();
    desk.project.call("x402_query_balance", json!({})).result();
    let cluster = desk.project.cluster();
    let good = Shop::new(cluster.sandbox(), |it| it.settle_and(it.goods("text/plain", "sun")));
    let bad = Shop::new(cluster.sandbox(), |it| it.settle_and(Reply::of("500 Oops", "")));
    desk.project.call("x402_fetch", good.order("good")).result();
    desk.project.call("x402_fetch", bad.order("bad")).failure();

    let told = desk.told();
    assert_eq!(told.each("type"), ["payment.settled", "payment.settled", "payment.undelivered"]);
    assert_eq!(told[2]["data"]["payment"]["purchase"]["status_code"], 500);
}

#[test]
fn a_server_tells_of_a_low_balance_once() {
    let desk = Desk::with("", accept);

    let hook = HOOK.replace("'}", "', events: [balance.low]}");
    desk.project
        .configure("bursar.yaml", &format!("webhooks: [{hook}]\nlow_balance: [49990 USDC]"));
    desk.pay("10 USDC");
    assert_eq!(desk.told(), json!([]));

    let mut agent = desk.bursar().serve();
    agent.pay(payment("1 USDC", stranger(), "one")).result();
    let low = body(&wait_for(&desk.receiver, 1)[0]);
    low["data"].assert_has(json!({"balance": "49989 USDC", "threshold": "49990 USDC"}));
    agent.pay(payment("2 USDC", stranger(), "two")).result();
    assert_eq!(desk.told().each("type"), ["balance.low"]);
}
