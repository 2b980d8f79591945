//! Buying by the Machine Payments Protocol.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sandbox::Terms;
use tests::Upstream;

use super::*;

#[test]
fn the_sandboxs_seller_sells_by_mpp() {
    let mut market = Market::under(&POLICY.replace("127.0.0.1", Seller::HOST));
    let url = format!("https://{}/tides", Seller::HOST);
    let quote = market.agent.call("x402_quote", json!({"url": url})).result();
    quote.assert_has(json!({"protocol": "mpp", "amount": "0.01 USDC", "network_fee": "0 SOL"}));

    for replayed in [false, true] {
        let result = market.fetch(json!({"url": url, "idempotency_key": "k"})).result();
        result.assert_has(
            json!({"body": {"place": "Sandbox Bay"}, "payment": {"replayed": replayed}}),
        );
        assert!(result["headers"].get("payment-receipt").is_none());
    }
    market.assert_paid(1, 10_000);
    market.run(&["audit", "verify", "--cluster"]);
}

#[test]
fn a_seller_of_both_protocols_is_paid_by_one() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    let terms = Terms::new(Shop::PRICE);
    shop.ask(&[terms.clone().by_mpp(false), terms.clone().by_mpp(true), terms]);

    assert_bought(&market.fetch(shop.order("k")));

    let [_, paid] = &shop.requests()[..] else { panic!() };
    assert!(paid.header("payment-signature").is_some() && paid.header("authorization").is_none());
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn our_own_fee_counts_against_the_fee_budget() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    shop.ask(&[Terms::new(Shop::PRICE).by_mpp(false)]);

    assert_bought(&market.fetch(shop.order("first")));
    market.assert_paid(1, Shop::PRICE);
    market.run(&["reconcile"]);
    market
        .agent
        .budget("fee_limit_exceeded")
        .assert_has(json!({"spent": "0.000005 SOL", "held": "0 SOL"}));
    market.run(&["audit", "verify", "--cluster"]);

    market
        .project
        .configure("policy.yaml", &format!("{POLICY}fees: {{max: 0.000009 SOL, window: 24h}}"));
    assert_refused(&market.fetch(shop.order("second")), "fee_limit_exceeded");
    shop.ask(&[Terms::new(Shop::PRICE).by_mpp(false), Terms::new(Shop::PRICE + 1).by_mpp(true)]);
    assert_bought(&market.fetch(shop.order("second")));
    market.assert_paid(2, 2 * Shop::PRICE + 1);
}

#[test]
fn an_offer_that_does_not_fit_our_assets_or_policy_is_refused_unsigned() {
    let mut market = Market::new();
    let recipient = Seller::new(market.sandbox()).unwrap().address().to_string();
    let token_2022 = "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb";
    for (currency, detail, value, code, says) in [
        ("usdc", "decimals", json!(9), "UNSUPPORTED_PAYMENT", "9 decimals"),
        ("USDC", "tokenProgram", json!(token_2022), "UNSUPPORTED_PAYMENT", "token program"),
        ("USDT", "decimals", json!(6), "UNSUPPORTED_PAYMENT", "configured `assets`"),
        ("sol", "feePayer", json!(false), "POLICY_VIOLATION", "SOL"),
    ] {
        let details = json!({"network": "localnet", detail: value});
        let request = json!({"amount": "1000", "currency": currency, "recipient": recipient, "methodDetails": details});
        let request = BASE64_URL_SAFE_NO_PAD.encode(request.to_string());
        let head = format!(
            "402 Pay\nwww-authenticate: Payment id=a, realm=r, method=solana, intent=charge, request={request}"
        );
        let site = Upstream::new(move |_| Reply::of(&head, ""));

        let error = market.fetch(json!({"url": site.url(), "idempotency_key": "k"})).error(code);

        assert!(error["message"].text().contains(says) && error["effect"] == "none", "{error:#}");
        assert_eq!(site.requests().len(), 1);
    }
    market.assert_untouched();
}

#[test]
fn a_lost_ledger_is_noticed_and_recovered_though_no_memo_is_ours() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    market.run(&["reconcile"]);
    shop.ask(&[Terms::new(Shop::PRICE).by_mpp(false)]);
    assert_bought(&market.fetch(shop.order("k")));
    let ledger = market.ledger();
    market.agent.close();
    for file in market.project.files("state/sandboxes") {
        if file.to_string_lossy().starts_with(&*ledger.to_string_lossy()) {
            std::fs::remove_file(file).unwrap();
        }
    }

    market.project.call("x402_fetch", shop.order("k")).error("STORAGE_ERROR");
    market.project.bursar().run(&["ledger", "recover"]).exits(0).says(&["0.01 USDC"]);

    market.project.call("x402_fetch", shop.order("k")).error("PAYMENT_NOT_DELIVERED");
    assert_eq!(market.cluster.transactions(), 1);
    market.project.bursar().run(&["audit", "verify", "--cluster"]).exits(0);
}
