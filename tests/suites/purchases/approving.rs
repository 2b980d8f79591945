//! An approval lets the agent's repeat buy what was approved, and nothing else.

use sandbox::Terms;
use serde_json::json;
use tests::{Json, Shop, stranger};

use super::{Market, POLICY, assert_bought, assert_refused};

/// A purchase of 0.5 USDC under the key `k`, which has been approved and not yet repeated.
fn approved() -> (Market, Shop) {
    let rule = "approvals: [{above: 0.1 USDC, approvers: [ops@example.com]}]\n";
    let mut market = Market::under(&format!("{POLICY}{rule}"));
    let shop = market.honest_shop();
    shop.ask(&[Terms::new(500_000)]);
    let [first, second] = [(); 2].map(|()| market.fetch(shop.order("k")).result());
    for waiting in [&first, &second] {
        waiting.assert_has(json!({
            "status": "pending_approval",
            "body": null,
            "payment": {"paid": false, "session_id": first["payment"]["session_id"]},
        }));
    }
    market.run(&["approve", first["payment"]["approval_token"].text(), "--as", "ops@example.com"]);
    market.assert_budget("0 USDC", "0.5 USDC");
    assert_eq!(shop.requests().len(), 1, "only the agent's first call has reached the seller");
    (market, shop)
}

#[test]
fn the_same_price_is_paid_once() {
    let (mut market, shop) = approved();
    assert_bought(&market.fetch(shop.order("k")));
    assert_bought(&market.fetch(shop.order("k")));
    market.assert_paid(1, 500_000);
}

#[test]
fn a_lower_price_is_paid_and_is_all_that_counts() {
    let (mut market, shop) = approved();
    shop.ask(&[Terms::new(300_000)]);

    let bought = assert_bought(&market.fetch(shop.order("k")));

    assert_eq!(bought["payment"]["amount"], "0.3 USDC");
    market.assert_paid(1, 300_000);
    market.assert_budget("0.3 USDC", "0 USDC");
}

#[test]
fn a_higher_price_frees_the_hold_and_needs_a_new_approval() {
    let (mut market, shop) = approved();
    shop.ask(&[Terms::new(500_001)]);

    let error = assert_refused(&market.fetch(shop.order("k")), "offer_changed");

    assert_eq!(error["details"]["offered"].each("amount"), ["500001"]);
    market.assert_untouched();
    let again = market.fetch(shop.order("k")).result();
    again["payment"].assert_has(json!({"status": "pending_approval", "amount": "0.500001 USDC"}));
    assert_eq!(shop.payments(), [""; 0]);
}

#[test]
fn another_recipient_is_not_paid() {
    let ((mut market, shop), other) = (approved(), stranger());
    market.sandbox().fund_token_account(&other, &market.sandbox().usdc_mint(), 0).unwrap();
    shop.list(vec![shop.offer(400_000).with(json!({"payTo": other.to_string()}))]);

    assert_refused(&market.fetch(shop.order("k")), "offer_changed");

    assert_eq!(shop.payments(), [""; 0]);
    market.assert_untouched();
}

#[test]
fn a_freeze_or_a_lower_max_amount_delays_it_without_losing_the_approval() {
    let (mut market, shop) = approved();
    let thrifty = shop.order("k").with(json!({"max_amount": "0.4 USDC"}));
    assert_refused(&market.fetch(thrifty), "max_amount_exceeded");
    market.run(&["freeze"]);
    assert_refused(&market.fetch(shop.order("k")), "frozen");
    market.run(&["unfreeze"]);
    market.assert_budget("0 USDC", "0.5 USDC");
    assert_eq!(shop.payments(), [""; 0]);

    assert_bought(&market.fetch(shop.order("k")));
    market.assert_paid(1, 500_000);
}

#[test]
fn authorizing_its_session_does_not_pay_the_seller_for_nothing() {
    let (mut market, shop) = approved();
    let session = json!({"session_id": market.payments()[0]["session_id"]});

    drop(market.agent.call("x402_authorize_transaction", session));

    market.assert_budget("0 USDC", "0.5 USDC");
    market.assert_paid(0, 0);
    assert_bought(&market.fetch(shop.order("k")));
}
