//! Hosted RPC providers, each as a proxy with one provider's habit in front of a cluster.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use solana_client::rpc_request::RpcRequest::*;
use tests::{Reply, RpcCall, Upstream};

use super::*;

const MICRO_USDC: u64 = 1_000_000;

impl Shop {
    /// An endpoint that answers as `habit` says, and otherwise as the cluster does.
    pub(super) fn provider(
        &self,
        habit: impl Fn(&RpcCall) -> Option<Reply> + Send + Sync + 'static,
    ) -> Upstream {
        let sandbox = self.node.sandbox();
        Upstream::new(move |request| {
            let call = RpcCall::of(request);
            habit(&call).unwrap_or_else(|| call.relay(&sandbox))
        })
    }

    pub(super) fn using(&self, providers: &[&Upstream], more: &str) {
        self.configure("localnet", &Vec::from_iter(providers.iter().map(|it| it.url())));
        let config = self.project.read("project/.ai/bursar.yaml") + more;
        self.project.configure("bursar.yaml", &config);
        self.project.configure("policy.yaml", "limits: [{max: 9 USDC}]\nduplicate_window: 0s");
    }

    pub(super) fn pay_usdc(&self, key: &str) -> tests::Answer {
        self.bursar().call("x402_pay", payment("1 USDC", self.vendor, key))
    }

    pub(super) fn vendors_usdc(&self) -> u64 {
        let mint = "4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU".parse().unwrap();
        self.node.sandbox().token_balance(&self.vendor, &mint).unwrap() / MICRO_USDC
    }
}

fn too_many_accounts() -> Reply {
    let error = json!({"code": -32615, "message": "getMultipleAccounts is limited on this plan"});
    Reply::With("413 Payload Too Large", json!({"error": error, "id": 1}).to_string())
}

#[test]
fn a_plan_that_takes_five_accounts_at_once_still_pays() {
    let shop = Shop::new();
    let provider = shop.provider(|call| {
        (call.method == GetMultipleAccounts && call.params[0].items().len() > 5)
            .then(too_many_accounts)
    });
    shop.using(&[&provider], "");

    shop.pay_usdc("k").result().assert_has(json!({"paid": true}));

    assert_eq!(shop.vendors_usdc(), 1);
}

#[test]
fn the_reason_for_an_http_failure_is_passed_on() {
    let shop = Shop::new();
    let provider =
        shop.provider(|call| (call.method == GetMultipleAccounts).then(too_many_accounts));
    shop.using(&[&provider], "");

    let error = shop.pay_usdc("k").error("RPC_ERROR");

    assert!(error["message"].text().contains("limited on this plan"), "{error:#}");
    error.assert_has(json!({"details": {"rpc_code": -32615, "status_code": 413}}));
}

#[test]
fn five_payments_settle_in_their_calls_at_ten_requests_and_one_send_a_second() {
    let shop = Shop::new();
    let (taken, refused) = (Mutex::new(VecDeque::new()), Arc::new(AtomicU32::new(0)));
    let refusals = Arc::clone(&refused);
    let provider = shop.provider(move |call| {
        let (mut taken, is_send) = (taken.lock().unwrap(), call.method == SendTransaction);
        taken.retain(|(at, _): &(Instant, bool)| at.elapsed() < Duration::from_secs(1));
        if taken.len() >= 10 || (is_send && taken.iter().any(|(_, was_send)| *was_send)) {
            refusals.fetch_add(1, SeqCst);
            return Some(Reply::With("429 Too Many Requests", String::new()));
        }
        taken.push_back((Instant::now(), is_send));
        None
    });
    shop.using(&[&provider], "");
    let mut server = shop.project.serve();

    let order = |number| payment("1 USDC", shop.vendor, &format!("order-{number}"));
    let calls = Vec::from_iter((0..5).map(|number| server.start("x402_pay", order(number))));

    calls.into_iter().for_each(|id| server.finish(id).result().assert_has(json!({"paid": true})));
    assert_eq!((shop.vendors_usdc(), shop.paid().1), (5, 5));
    assert!(refused.load(SeqCst) > 0);
}

#[test]
fn a_send_that_the_first_endpoint_drops_lands_through_the_second() {
    let shop = Shop::new();
    let dropping =
        shop.provider(|call| (call.method == SendTransaction).then(|| call.acknowledge()));
    let healthy = shop.provider(|_| None);
    shop.using(&[&dropping, &healthy], "");

    shop.pay_usdc("k").result().assert_has(json!({"paid": true}));

    assert_eq!((shop.vendors_usdc(), shop.paid().1), (1, 1));
}

#[test]
fn a_blockhash_is_not_taken_from_an_endpoint_that_lags() {
    let shop = Shop::new();
    let sandbox = shop.node.sandbox();
    let old = futures::executor::block_on(solana_client::rpc_sender::RpcSender::send(
        &sandbox,
        GetLatestBlockhash,
        json!([]),
    ));
    let old = old.unwrap();
    sandbox.skip_blocks(PAST_EXPIRY).unwrap();
    let lagging = shop.provider(move |call| match call.method {
        GetLatestBlockhash => Some(call.result(old.clone())),
        SimulateTransaction => Some(call.result(json!({"context": old["context"], "value": {}}))),
        _ => None,
    });
    let healthy = shop.provider(|_| None);
    shop.using(&[&lagging, &healthy], "");

    let paid = shop.pay_usdc("k").result();

    paid.assert_has(json!({"paid": true}));
    assert_eq!(shop.signatures(), 1);
}

#[test]
fn a_blockhash_that_the_next_node_behind_a_balancer_lacks_is_tried_again() {
    let (shop, tries) = (Shop::new(), AtomicU32::new(0));
    let provider = shop.provider(move |call| {
        let unknown = json!({"context": {"slot": 1}, "value": {"err": "BlockhashNotFound"}});
        (call.method == SimulateTransaction && tries.fetch_add(1, SeqCst) < 4)
            .then(|| call.result(unknown))
    });
    shop.using(&[&provider], "");

    shop.pay_usdc("k").result().assert_has(json!({"paid": true}));
}

impl Shop {
    fn signatures(&self) -> u32 {
        let ledger = tests::open_database(self.ledger());
        ledger.query_row("SELECT count(*) FROM attempts", [], |row| row.get(0)).unwrap()
    }

    /// The lamports that the wallet spends on `work`.
    fn outlay(&self, work: impl FnOnce()) -> u64 {
        use solana_sdk::signer::Signer;
        let sandbox = self.node.sandbox();
        let balance = || sandbox.balance(&sandbox.keypair().pubkey()).unwrap();
        let before = balance();
        work();
        before - balance()
    }
}

#[test]
fn the_price_is_that_of_our_accounts_up_to_the_operators_cap() {
    let shop = Shop::new();
    let vendor = json!(shop.vendor.to_string());
    let provider = shop.provider(move |call| {
        let price = || if call.params[0].items().contains(&vendor) { 20_000 } else { 0 };
        (call.method == GetRecentPrioritizationFees)
            .then(|| call.result(json!([{"slot": 1, "prioritizationFee": price()}])))
    });
    shop.using(&[&provider], "");
    shop.pay_usdc("makes the account").result();

    // A token transfer asks for 60,000 compute units.
    for (cap, fee) in
        [("", 6200), ("max_priority_price: 5000", 5300), ("max_priority_price: 0", 5000)]
    {
        shop.using(&[&provider], cap);
        assert_eq!(shop.outlay(|| drop(shop.pay_usdc(&format!("at {cap}.")).result())), fee);
    }
}

#[test]
fn a_transaction_that_replaces_one_that_never_landed_offers_more() {
    let shop = Shop::new();
    shop.lose_payment();
    shop.node.sandbox().skip_blocks(PAST_EXPIRY).unwrap();

    let outlay = shop.outlay(|| drop(shop.run(&["reconcile"]).exits(0)));

    // 40,000 compute units at 10,000 micro-lamports.
    assert_eq!((outlay - ONE_SOL - super::sequences::DEPOSIT, shop.paid()), (5400, (ONE_SOL, 1)));
}
