//! Memos, and Solana Pay's transfer links.

use solana_client::rpc_request::RpcRequest;
use solana_client::rpc_sender::RpcSender;

use super::*;

impl Company {
    /// The memos of the newest transaction of `address`, as a node lists them.
    fn last_memo(&self, address: Pubkey) -> Value {
        let list = self.sandbox.send(
            RpcRequest::GetSignaturesForAddress,
            json!([address.to_string(), {"commitment": "confirmed"}]),
        );
        futures::executor::block_on(list).unwrap()[0]["memo"].clone()
    }
}

#[test]
fn a_memo_is_the_only_one_on_the_cluster_and_is_part_of_the_request() {
    let company = Company::under(POLICY);
    let exchange = company.payee();
    let pay =
        |key, memo: &str| company.pay(payment("1 USDC", exchange, key).with(json!({"memo": memo})));
    assert_eq!(pay("a", "10023").result()["memo"], "10023");
    assert_eq!(company.last_memo(company.wallet), "[5] 10023");
    assert_eq!(pay("a", "10024").faulty_fields("IDEMPOTENCY_CONFLICT"), ["memo"]);
    pay("b", "10023").error("DUPLICATE_PAYMENT");
    for wrong in ["x".repeat(201), "ü".repeat(41), "a\nb".to_owned()] {
        assert_eq!(pay("c", &wrong).faulty_fields("INVALID_INPUT"), ["memo"]);
    }

    company.lose_state();
    pay("a", "10023").error("STORAGE_ERROR");
    company.run(&["ledger", "recover"]).exits(0);
    pay("a", "10023").result().assert_has(json!({"replayed": true, "memo": "10023"}));
    assert_eq!(company.transactions(), 1);
}

#[test]
fn the_longest_memos_fit_beside_a_new_account_or_the_most_references() {
    let company = Company::under(POLICY);
    let mint = company.sandbox.usdc_mint();
    for letter in
        ["x", "\"", "ü", "\u{7ff}", "東", "\u{fffd}", "\u{ffe6}", "🦀", "\u{1fbf9}", "\u{e01ef}"]
    {
        let references = String::from_iter((0..4).map(|_| format!("&reference={}", stranger())));
        let link = format!("solana:{}?amount=1&spl-token={mint}{references}", company.payee());
        let memo = letter.repeat(40) + &"\"".repeat(200 - 40 * letter.len());
        for recipient in [link, stranger().to_string()] {
            let asked = payment("1 USDC", &recipient, &recipient[..40]).with(json!({"memo": memo}));
            assert_eq!(company.pay(asked).result()["paid"], true, "{letter}");
        }
    }
}

#[test]
fn an_exchanges_address_is_paid_only_with_a_contacts_memo() {
    let exchange = stranger();
    let contacts = format!(
        "contacts:\n  ann: {{address: {exchange}, memo: \"007\"}}\n  bo: {{address: {exchange}, memo: \"8\"}}"
    );
    let company = Company::under(&format!("{POLICY}{contacts}"));
    for (name, memo) in [("ann", "[3] 007"), ("bo", "[1] 8")] {
        company.pay(payment("1 USDC", name, name)).result();
        assert_eq!(company.last_memo(company.wallet), memo);
    }
    company.pay(payment("1 USDC", "bo", "ann")).error("IDEMPOTENCY_CONFLICT");
    let account = company.fund(exchange, 0).to_string();
    for (recipient, memo) in [
        ("ann", "8"),
        (&exchange.to_string(), ""),
        (&exchange.to_string(), "666"),
        (&account, "666"),
    ] {
        let answer = company.pay(payment("2 USDC", recipient, "other").with(json!({"memo": memo})));
        assert_eq!(answer.faulty_fields("INVALID_INPUT"), ["memo"]);
    }

    company.project.configure(
        "tools/tip.yaml",
        &format!("description: Tips\nexecutor_id: x402_pay\nconfig: {{recipient: {}}}", stranger()),
    );
    for more in [json!({"memo": "666"}), json!({"repeat": {"every": "day", "until": "2099-01-01"}})]
    {
        company
            .project
            .call("tip", json!({"amount": "1 USDC", "idempotency_key": "tip"}).with(more))
            .error("INVALID_INPUT");
    }
    assert_eq!(company.transactions(), 2);
}

#[test]
fn a_link_is_honoured_and_its_reference_is_paid_once() {
    let company = Company::under(POLICY);
    let (shop, reference, mint) = (company.payee(), stranger(), company.sandbox.usdc_mint());
    let link = format!(
        "solana:{shop}?amount=1.5&spl-token={mint}&reference={reference}&label=Shop&memo=Order%20%231"
    );
    let pay =
        |key, more| company.pay(json!({"recipient": link, "idempotency_key": key}).with(more));
    assert_eq!(
        pay("a", json!({"amount": "1.6 USDC", "memo": "x"})).faulty_fields("INVALID_INPUT"),
        ["amount", "memo"]
    );
    let no_account = link.replace(&shop.to_string(), &stranger().to_string());
    pay("a", json!({"recipient": no_account})).error("INVALID_RECIPIENT");
    pay("a", json!({}))
        .result()
        .assert_has(json!({"amount": "1.5 USDC", "recipient_address": shop.to_string()}));
    assert_eq!(company.last_memo(reference), "[8] Order #1");
    assert_eq!(pay("a", json!({"amount": "1.50 USDC"})).result()["replayed"], true);
    let again = json!({"allow_duplicate": true, "reference": "other"});
    pay("b", again.clone()).error("DUPLICATE_PAYMENT");
    company.lose_state();
    company.run(&["ledger", "recover"]).exits(0);
    pay("b", again).error("DUPLICATE_PAYMENT");

    for (link, field) in [
        ("solana:https://shop.example/pay".to_owned(), "recipient"),
        (format!("solana:{shop}?amount=1&spl_token={mint}"), "recipient"),
        (format!("solana:{shop}?amount=1&amount=2"), "recipient"),
        (format!("solana:{shop}?amount=1e3"), "recipient"),
        (format!("solana:{shop}?amount=1&spl-token={}", stranger()), "recipient"),
        (format!("solana:{shop}?spl-token={mint}"), "amount"),
    ] {
        let answer = company.pay(json!({"recipient": link, "idempotency_key": "c"}));
        assert_eq!(answer.faulty_fields("INVALID_INPUT"), [field], "{link}");
    }
    let in_sol = payment("1 USDC", format!("solana:{shop}"), "c");
    assert_eq!(company.pay(in_sol).faulty_fields("INVALID_INPUT"), ["amount"]);
    assert_eq!((company.transactions(), company.usdc(shop)), (1, 1_500_000));
}
