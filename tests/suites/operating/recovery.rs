//! A ledger that is behind the cluster signs nothing, and `bursar ledger recover` puts it right.

use std::time::UNIX_EPOCH;

use sandbox::Terms;
use solana_client::rpc_request::RpcRequest::{GetSignaturesForAddress, GetTransaction};
use solana_client::rpc_sender::RpcSender;
use tests::{Answer, Reply, Upstream};

use super::*;

const LIMITS: &str = "hosts: {allow: [127.0.0.1]}
limits:
  - {name: budget, max: 5 USDC, window: 24h}
  - {name: own, max: 3 USDC, window: 24h, each: agent}
duplicate_window: 0s
";

impl Shop {
    fn with_limits() -> Self {
        let shop = Self::new();
        shop.project.configure("policy.yaml", LIMITS);
        shop
    }

    /// Replaces the folder `to` with a copy of `from`.
    fn copy(&self, from: &str, to: &str) {
        fs::remove_dir_all(self.project.path(to)).ok();
        for file in self.project.files(from) {
            let name = file.strip_prefix(self.project.path(from)).unwrap();
            self.project.write(&format!("{to}/{}", name.display()), fs::read(&file).unwrap());
        }
    }

    fn lose_state(&self) {
        fs::remove_dir_all(self.project.path("state")).unwrap();
    }

    fn pay(&self, amount: &str, key: &str) -> Answer {
        self.bursar().call("x402_pay", payment(amount, self.vendor, key))
    }

    /// An endpoint whose lists of transactions `edit` has changed.
    fn listing(&self, edit: impl Fn(&mut Vec<Value>) + Send + Sync + 'static) -> Upstream {
        let sandbox = self.node.sandbox();
        self.provider(move |call| {
            (call.method == GetSignaturesForAddress).then(|| {
                let list =
                    futures::executor::block_on(sandbox.send(call.method, call.params.clone()));
                let mut list = list.unwrap();
                edit(list.as_array_mut().unwrap());
                call.result(list)
            })
        })
    }

    fn hiding(&self, signature: &Value) -> Upstream {
        let signature = signature.clone();
        self.listing(move |list| list.retain(|it| it["signature"] != signature))
    }

    fn refusing_history(&self, code: i64) -> Upstream {
        let reply =
            json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "no history"}});
        self.provider(move |call| {
            (call.method == GetSignaturesForAddress)
                .then(|| Reply::With("200 OK", reply.to_string()))
        })
    }

    fn seller(&self, terms: Terms) -> tests::Shop {
        let seller = tests::Shop::new(&self.node.sandbox(), |sale| {
            sale.settle_and(sale.goods("text/plain", "goods"))
        });
        seller.ask(&[terms]);
        seller
    }
}

#[track_caller]
fn assert_behind(answer: &Answer) {
    let error = answer.error("STORAGE_ERROR");
    error.assert_has(json!({"effect": "unknown", "details": {"reason": "ledger_behind"}}));
    assert!(error["hint"].text().contains("`bursar ledger recover`"), "{error:#}");
}

#[test]
fn a_restored_ledger_signs_nothing_until_it_is_recovered() {
    let shop = Shop::with_limits();
    shop.pay("0.5 USDC", "before").result();
    shop.copy("state", "backup");
    let paid = shop.pay("2 USDC", "invoice").result();
    shop.copy("backup", "state");

    assert_behind(&shop.pay("2 USDC", "invoice"));
    assert_behind(&shop.pay("0.1 USDC", "another"));
    shop.run(&["doctor"]).exits(1).says(&["behind the cluster", "bursar ledger recover"]);

    shop.run(&["ledger", "recover"]).exits(0).says(&["2 USDC", &shop.vendor.to_string()]);

    let same = json!({"session_id": paid["session_id"], "tx_signature": paid["tx_signature"]});
    shop.pay("2 USDC", "invoice").result().assert_has(same.with(json!({"replayed": true})));
    shop.pay("1 USDC", "invoice").error("IDEMPOTENCY_CONFLICT");
    shop.pay("1 USDC", "too much").error("POLICY_VIOLATION");
    shop.pay("0.5 USDC", "after").result();
    assert_eq!((shop.vendors_usdc(), shop.paid().1), (3, 3));
    shop.run(&["audit", "verify", "--cluster"]).exits(0);
    assert_eq!(shop.json(&["ledger", "recover"], 0)["payments"], json!([]));
}

#[test]
fn a_lost_ledger_gets_back_its_keys_references_and_spend() {
    let shop = Shop::with_limits();
    let invoice = |key| payment("2 USDC", shop.vendor, key).with(json!({"reference": "INV-7"}));
    let buyer = || shop.bursar().flag("--agent", "buyer");
    buyer().call("x402_pay", invoice("first")).result();
    shop.lose_state();

    assert_behind(&buyer().call("x402_pay", invoice("first")));
    shop.json(&["ledger", "recover"], 0)["payments"][0].assert_has(json!({"agent": "(unknown)"}));

    buyer().call("x402_pay", invoice("first")).result().assert_has(json!({"replayed": true}));
    buyer().call("x402_pay", invoice("second")).error("DUPLICATE_PAYMENT");
    let refusal = buyer().call("x402_pay", payment("2 USDC", stranger(), "third"));
    refusal.error("POLICY_VIOLATION").assert_has(json!({"details": {"policy_name": "own"}}));
    assert_eq!(shop.paid().1, 1);
}

#[test]
fn a_payment_of_an_agent_that_is_named_counts_against_that_agent_alone() {
    let shop = Shop::with_limits();
    let order = payment("2 USDC", shop.vendor, "k");
    shop.bursar().flag("--agent", "buyer").call("x402_pay", order.clone()).result();
    fs::remove_file(shop.ledger()).unwrap();
    shop.pay("1 USDC", "k").error("STORAGE_ERROR");

    shop.run(&["ledger", "recover", "--try-agent", "buyer"]).exits(0).says(&["buyer"]);

    shop.bursar().call("x402_pay", order).result().assert_has(json!({"replayed": false}));
    assert_eq!(shop.vendors_usdc(), 4);
}

#[test]
fn a_copy_that_is_running_stops_once_the_other_has_paid_or_bought() {
    for buys in [false, true] {
        let shop = Shop::with_limits();
        let seller = shop.seller(Terms::new(1_000_000));
        shop.pay("0.5 USDC", "before").result();
        shop.copy("state", "second");
        let mut second =
            shop.project.unconfigured().flag("--state-dir", shop.project.path("second")).serve();
        second.open(payment("0.1 USDC", shop.vendor, "warm"));
        let (tool, order) = match buys {
            true => ("x402_fetch", seller.order("k")),
            false => ("x402_pay", payment("1 USDC", shop.vendor, "k")),
        };

        shop.bursar().call(tool, order.clone()).result();

        assert_behind(&second.call(tool, order));
        assert_eq!(shop.paid().1, 2);
    }
}

#[test]
fn a_recovered_purchase_is_not_bought_again() {
    for terms in [Terms::new(1_000_000), Terms::new(1_000_000).with_memo("order 66")] {
        let shop = Shop::with_limits();
        let seller = shop.seller(terms);
        shop.bursar().call("x402_fetch", seller.order("k")).result();
        shop.lose_state();

        assert_behind(&shop.bursar().call("x402_fetch", seller.order("k")));
        shop.run(&["ledger", "recover"]).exits(0).says(&["purchase", "1 USDC"]);

        let repeat = shop.bursar().call("x402_fetch", seller.order("k"));
        repeat.error("PAYMENT_NOT_DELIVERED").assert_has(json!({"effect": "applied"}));
        assert_eq!(shop.bursar().serve().budget("budget")["spent"], "1 USDC");
        shop.bursar().call("x402_fetch", seller.order("another")).result();
        assert_eq!(shop.paid().1, 2);
        shop.run(&["audit", "verify", "--cluster"]).exits(0);
    }
}

#[test]
fn a_session_that_the_backup_had_unsigned_ends_as_the_cluster_says() {
    let shop = Shop::with_limits();
    let opened = shop.bursar().call("x402_initialize_payment", payment("2 USDC", shop.vendor, "k"));
    let session = json!({"session_id": opened.result()["session_id"]});
    let authorize = || shop.bursar().call("x402_authorize_transaction", session.clone());
    shop.copy("state", "backup");
    authorize().result();
    shop.copy("backup", "state");

    assert_behind(&authorize());
    shop.run(&["ledger", "recover"]).exits(0);

    authorize().result().assert_has(json!({"paid": true, "replayed": true}));
    shop.bursar().serve().budget("budget").assert_has(json!({"spent": "2 USDC", "held": "0 USDC"}));
    assert_eq!(shop.paid().1, 1);
    shop.run(&["audit", "verify", "--cluster"]).exits(0);
}

#[test]
fn sequence_accounts_show_what_history_lacks_and_only_the_operator_can_overlook_it() {
    let shop = Shop::with_limits();
    let endpoint = shop.forgetful();
    shop.pay_usdc("before").result();
    shop.copy("state", "backup");
    shop.pay_usdc("k").result();
    shop.configure("localnet", &[endpoint.url()]);

    shop.lose_state();
    assert_behind(&shop.pay_usdc("k"));
    shop.copy("backup", "state");
    assert_behind(&shop.pay_usdc("another"));
    shop.run(&["ledger", "recover"]).exits(1).says(&["still behind", "--accept-gaps"]);
    assert_behind(&shop.pay_usdc("another"));

    shop.run(&["ledger", "recover", "--accept-gaps"]).exits(0);
    shop.pay_usdc("another").result();
    assert_eq!(shop.vendors_usdc(), 3);
}

#[test]
fn nothing_is_signed_while_no_endpoint_lists_the_wallets_transactions() {
    for code in [-32011, -32009] {
        let shop = Shop::with_limits();
        shop.pay_usdc("k").result();
        shop.lose_state();
        let refusing = shop.refusing_history(code);

        shop.configure("localnet", &[refusing.url()]);
        let error = shop.pay_usdc("k").error("RPC_ERROR");
        assert!(error["hint"].text().contains("serves history"), "{error:#}");
        shop.run(&["doctor"]).exits(1).says(&["getSignaturesForAddress"]);

        shop.configure("localnet", &[refusing.url(), shop.node.url()]);
        assert_behind(&shop.pay_usdc("k"));
        assert_eq!(shop.vendors_usdc(), 1);
    }
}

#[test]
fn a_payment_that_only_the_second_endpoint_lists_is_noticed_and_recovered() {
    let shop = Shop::with_limits();
    let gap = shop.hiding(&shop.pay_usdc("k").result()["tx_signature"]);
    shop.lose_state();
    let down = shop.provider(|_| Some(Reply::of("503 Down", "")));

    shop.configure("localnet", &[gap.url(), shop.node.url()]);
    assert_behind(&shop.pay_usdc("k"));

    shop.configure("localnet", &[gap.url(), down.url()]);
    shop.run(&["ledger", "recover"]).exits(1).says(&["not read", "503", "may still lack"]);
    assert_behind(&shop.pay_usdc("k"));

    shop.configure("localnet", &[gap.url(), shop.node.url()]);
    shop.run(&["ledger", "recover"]).exits(0);
    shop.pay_usdc("k").result().assert_has(json!({"replayed": true}));
    assert_eq!(shop.vendors_usdc(), 1);
}

#[test]
fn a_list_that_breaks_off_still_counts() {
    let shop = Shop::with_limits();
    let seller = shop.seller(Terms::new(1_000_000).with_memo("order 66"));
    for number in 0..30 {
        tests::pay_as_another_program(&shop.node.sandbox(), &format!("rent {number}"));
    }
    let bought = shop.bursar().call("x402_fetch", seller.order("k")).result();
    let id = bought["payment"]["tx_signature"].clone();
    shop.lose_state();
    let gap = shop.listing(Vec::clear);
    let sandbox = shop.node.sandbox();
    let broken = shop.provider(move |call| match call.method {
        GetSignaturesForAddress if call.params[1]["before"].is_string() => {
            Some(Reply::of("503 Down", ""))
        }
        GetSignaturesForAddress => {
            let list = futures::executor::block_on(sandbox.send(call.method, call.params.clone()));
            let mut list = list.unwrap();
            let foreign =
                list.as_array_mut().unwrap().iter_mut().filter(|it| it["signature"] != id);
            foreign.for_each(|it| it["memo"] = Value::Null);
            Some(call.result(list))
        }
        _ => None,
    });
    shop.configure("localnet", &[gap.url(), broken.url()]);

    assert_behind(&shop.bursar().call("x402_fetch", seller.order("k")));
}

#[test]
fn a_recovery_that_fails_stops_an_empty_ledger_and_not_a_whole_one() {
    let shop = Shop::with_limits();
    let gap = shop.hiding(&shop.pay_usdc("k").result()["tx_signature"]);
    let refusing = shop.refusing_history(-32011);
    let fail_to_recover = || {
        shop.configure("localnet", &[refusing.url()]);
        shop.run(&["ledger", "recover"]).exits(1);
        shop.configure("localnet", &[gap.url()]);
    };

    fail_to_recover();
    shop.run(&["doctor"]).exits(0);

    fs::remove_file(shop.ledger()).unwrap();
    fail_to_recover();
    assert_behind(&shop.pay_usdc("another"));
}

#[test]
fn a_deposit_that_was_taken_back_shows_the_payment_that_history_lacks() {
    let shop = Shop::with_limits();
    let gap = shop.hiding(&shop.pay_usdc("k").result()["tx_signature"]);
    shop.run(&["wallet", "reclaim"]).exits(0);
    shop.lose_state();

    shop.configure("localnet", &[gap.url()]);
    shop.json(&["ledger", "recover"], 1).assert_has(json!({"gaps": 1}));
    assert_behind(&shop.pay_usdc("k"));

    shop.configure("localnet", &[shop.node.url()]);
    shop.run(&["ledger", "recover"]).exits(0);
    shop.pay_usdc("k").result().assert_has(json!({"replayed": true}));
    shop.pay_usdc("another").result();
    shop.run(&["audit", "verify", "--cluster"]).exits(0);
}

#[test]
fn recovery_needs_no_memos_in_the_list() {
    let shop = Shop::with_limits();
    shop.pay_usdc("k").result();
    shop.lose_state();
    let bare = shop.listing(|list| list.iter_mut().for_each(|it| it["memo"] = Value::Null));
    shop.configure("localnet", &[bare.url()]);

    shop.run(&["ledger", "recover"]).exits(0).says(&["1 USDC"]);
}

#[test]
fn another_programs_transaction_that_cannot_be_read_is_waited_for_a_minute() {
    for (age, is_waited_for) in [(0, true), (120, false)] {
        let shop = Shop::with_limits();
        tests::pay_as_another_program(&shop.node.sandbox(), "rent");
        let (sandbox, now) = (shop.node.sandbox(), UNIX_EPOCH.elapsed().unwrap().as_secs());
        let endpoint = shop.provider(move |call| match call.method {
            GetTransaction => Some(call.result(Value::Null)),
            GetSignaturesForAddress => {
                let list =
                    futures::executor::block_on(sandbox.send(call.method, call.params.clone()));
                let mut list = list.unwrap();
                list.as_array_mut()
                    .unwrap()
                    .iter_mut()
                    .for_each(|it| it["blockTime"] = json!(now - age));
                Some(call.result(list))
            }
            _ => None,
        });
        shop.configure("localnet", &[endpoint.url()]);

        let answer = shop.bursar().call("x402_pay", payment("1 USDC", shop.vendor, "k"));

        if is_waited_for {
            answer.error("RPC_ERROR").assert_has(json!({"retryable": true}));
        }
        assert_eq!(shop.vendors_usdc(), u64::from(!is_waited_for));
    }
}

#[test]
fn another_programs_transactions_stop_nothing() {
    let shop = Shop::with_limits();
    for (key, memo) in [("first", "rent for May"), ("second", "00112233445566778899aabbccddeeff")] {
        tests::pay_as_another_program(&shop.node.sandbox(), memo);
        shop.pay("1 USDC", key).result();
    }

    assert_eq!(shop.json(&["ledger", "recover"], 0)["payments"], json!([]));
}

#[test]
fn a_transaction_shows_no_key_reference_purpose_or_agent() {
    let shop = Shop::with_limits();
    let words = json!({"reference": "secret-reference", "purpose": "secret-purpose"});
    let order = payment("1 USDC", shop.vendor, "secret-key").with(words);
    let paid = shop.bursar().flag("--agent", "secret-agent").call("x402_pay", order).result();

    let config = json!({"encoding": "base64", "commitment": "confirmed"});
    let (sandbox, params) = (shop.node.sandbox(), json!([paid["tx_signature"], config]));
    let record = futures::executor::block_on(sandbox.send(GetTransaction, params)).unwrap();
    let bytes =
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, record["transaction"][0].text());

    let text = String::from_utf8_lossy(&bytes.unwrap()).into_owned();
    assert!(text.contains(paid["session_id"].text()) && !text.contains("secret"), "{text}");
}
