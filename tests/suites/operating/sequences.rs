//! Sequence accounts: a transfer is decided with no history, and deposits are accounted for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use solana_client::rpc_request::RpcRequest::*;
use solana_client::rpc_sender::RpcSender;
use solana_sdk::account::Account;
use solana_sdk::signature::Signer;
use tests::{Reply, RpcCall, Upstream};

use super::*;
use crate::controls::eventually;

pub(super) const DEPOSIT: u64 = 890_880;
const FEE: u64 = 5_000;

impl Shop {
    /// Uses an endpoint that confirms what never lands, for as long as the flag is set.
    fn on_fork(&self) -> (Upstream, Arc<AtomicBool>) {
        let (sandbox, is_forked) = (self.node.sandbox(), Arc::new(AtomicBool::new(true)));
        let on_fork = Arc::clone(&is_forked);
        let endpoint = self.provider(move |call| match call.method {
            SendTransaction if on_fork.load(SeqCst) => Some(call.acknowledge()),
            GetSignatureStatuses if on_fork.load(SeqCst) => {
                let slot = futures::executor::block_on(sandbox.client().get_slot()).unwrap();
                let status = json!({"slot": slot, "err": null, "confirmationStatus": "confirmed"});
                Some(statuses(&sandbox, call, status))
            }
            _ => None,
        });
        self.configure("localnet", &[endpoint.url()]);
        (endpoint, is_forked)
    }

    /// An endpoint whose accounts are right, and whose history has nothing.
    pub(super) fn forgetful(&self) -> Upstream {
        let sandbox = self.node.sandbox();
        self.provider(move |call| without_history(&sandbox, call))
    }

    pub(super) fn wallet(&self) -> Pubkey {
        self.node.sandbox().keypair().pubkey()
    }

    fn lamports(&self) -> u64 {
        self.node.sandbox().balance(&self.wallet()).unwrap()
    }

    /// The address of the wallet's one sequence account.
    fn sequence_account(&self) -> Pubkey {
        let ledger = Connection::open(self.ledger()).unwrap();
        let seed: String =
            ledger.query_row("SELECT seed FROM sequence_accounts", [], |row| row.get(0)).unwrap();
        Pubkey::create_with_seed(&self.wallet(), &seed, &Pubkey::default()).unwrap()
    }
}

fn without_history(sandbox: &Sandbox, call: &RpcCall) -> Option<Reply> {
    match call.method {
        GetSignaturesForAddress => Some(call.result(json!([]))),
        GetTransaction => Some(call.result(Value::Null)),
        GetSignatureStatuses => Some(statuses(sandbox, call, Value::Null)),
        _ => None,
    }
}

/// The sandbox's answer, with `status` for every signature.
fn statuses(sandbox: &Sandbox, call: &RpcCall, status: Value) -> Reply {
    let answer = futures::executor::block_on(sandbox.send(call.method, call.params.clone()));
    let mut answer = answer.unwrap();
    answer["value"].as_array_mut().unwrap().fill(status);
    call.result(answer)
}

#[test]
fn a_transfer_that_history_lacks_settles_in_its_call() {
    let shop = Shop::new();
    let endpoint = shop.forgetful();
    shop.using(&[&endpoint], "");

    for key in ["first", "second"] {
        shop.pay_usdc(key).result().assert_has(json!({"paid": true}));
    }

    assert_eq!(shop.vendors_usdc(), 2);
}

#[test]
fn a_transfer_that_history_lacks_is_not_paid_again_after_it_has_expired() {
    let shop = Shop::new();
    let sandbox = shop.node.sandbox();
    let mute = shop.provider(move |call| match call.method {
        SendTransaction => {
            call.relay(&sandbox);
            Some(Reply::of("503 Down", ""))
        }
        GetSignatureStatuses => Some(Reply::of("503 Down", "")),
        _ => None,
    });
    shop.using(&[&mute], "");
    shop.pay_usdc("k").failure().assert_has(json!({"effect": "unknown"}));
    shop.node.sandbox().skip_blocks(PAST_EXPIRY).unwrap();

    let endpoint = shop.forgetful();
    shop.using(&[&endpoint], "");
    shop.run(&["reconcile"]).exits(0);

    shop.pay_usdc("k").result().assert_has(json!({"paid": true, "replayed": true}));
    assert_eq!((shop.vendors_usdc(), shop.paid().1), (1, 1));
}

#[test]
fn a_transfer_that_was_dropped_is_signed_again_with_no_history_at_all() {
    let shop = Shop::new();
    shop.lose_payment();
    shop.node.sandbox().skip_blocks(10_000).unwrap();
    shop.node.set(Mood::KeepsNoHistory);
    shop.run(&["reconcile"]).exits(1).says(&["no endpoint lists the wallet's transactions"]);
    let endpoint = shop.forgetful();
    shop.configure("localnet", &[endpoint.url()]);

    shop.run(&["reconcile"]).exits(0);

    assert_eq!(shop.paid(), (ONE_SOL, 1));
}

#[test]
fn a_deposit_is_shown_booked_verified_and_taken_back() {
    let (shop, deposit) = (Shop::new(), "0.00089088 SOL");
    let before = shop.lamports();
    let call = |tool, arguments| shop.bursar().call(tool, arguments).result();
    let estimate = || {
        call("x402_estimate_fees", json!({"amount": "1 SOL", "recipient": shop.vendor.to_string()}))
    };
    assert_eq!(estimate()["deposit"], deposit);

    assert_eq!(call("x402_pay", shop.invoice())["deposit"], deposit);
    assert_eq!(estimate()["deposit"], "0 SOL");
    assert_eq!(call("x402_pay", payment("2 SOL", shop.vendor, "next")).get("deposit"), None);
    assert_eq!(call("x402_query_balance", json!({}))["deposits"], deposit);
    assert_eq!(before - shop.lamports(), 3 * ONE_SOL + 2 * FEE + DEPOSIT);
    assert_eq!(shop.json(&["audit", "verify", "--cluster"], 0)["cluster"]["deposits"], deposit);

    shop.json(&["wallet", "reclaim"], 0).assert_has(json!({"accounts": 1, "reclaimed": deposit}));
    assert_eq!(before - shop.lamports(), 3 * ONE_SOL + 3 * FEE);
    assert_eq!(shop.json(&["audit", "verify", "--cluster"], 0)["cluster"]["deposits"], "0 SOL");
    assert_eq!(call("x402_pay", payment("3 SOL", shop.vendor, "last"))["deposit"], deposit);
}

#[test]
fn a_deposit_is_not_shown_once_it_is_back_though_the_command_broke_off() {
    let shop = Shop::new();
    shop.bursar().call("x402_pay", shop.invoice()).result();
    let sandbox = shop.node.sandbox();
    let losing = shop.provider(move |call| {
        (call.method == SendTransaction).then(|| {
            call.relay(&sandbox);
            Reply::of("403 Forbidden", "")
        })
    });
    shop.configure("localnet", &[losing.url()]);

    shop.run(&["wallet", "reclaim"]).exits(1);

    assert_eq!(shop.bursar().call("x402_query_balance", json!({})).result()["deposits"], "0 SOL");
    assert_eq!(shop.json(&["audit", "verify", "--cluster"], 0)["cluster"]["deposits"], "0 SOL");
}

#[test]
fn taking_a_deposit_back_with_no_sol_for_the_fee_says_so() {
    let shop = Shop::new();
    shop.bursar().call("x402_pay", shop.invoice()).result();
    shop.node.sandbox().set_account(&shop.wallet(), &Account::default()).unwrap();

    shop.run(&["wallet", "reclaim"]).exits(1).says(&["too little SOL for the fee"]);
}

#[test]
fn a_sequence_account_that_is_gone_fails_the_audit() {
    let shop = Shop::new();
    shop.bursar().call("x402_pay", shop.invoice()).result();
    shop.node.sandbox().set_account(&shop.sequence_account(), &Account::default()).unwrap();

    shop.run(&["audit", "verify", "--cluster"]).exits(1).says(&["sequence account"]);
}

#[test]
fn what_a_stranger_adds_to_a_sequence_account_stops_nothing() {
    let shop = Shop::new();
    shop.bursar().call("x402_pay", shop.invoice()).result();
    shop.node.sandbox().airdrop(&shop.sequence_account(), 1).unwrap();

    shop.bursar().call("x402_pay", payment("2 SOL", shop.vendor, "next")).result();

    assert_eq!(shop.paid(), (3 * ONE_SOL, 2));
    shop.run(&["audit", "verify", "--cluster"]).exits(0);
}

#[test]
fn a_wallet_with_little_sol_pays_one_at_a_time() {
    let shop = Shop::new();
    let little = Account { lamports: 5_000_000, ..Account::default() };
    shop.node.sandbox().set_account(&shop.wallet(), &little).unwrap();
    let endpoint = shop.provider(|_| None);
    shop.using(&[&endpoint], "");
    let mut agent = shop.bursar().serve();

    let order = |key: u32| payment("1 USDC", shop.vendor, &key.to_string());
    for call in Vec::from_iter((0..8).map(|key| agent.start("x402_pay", order(key)))) {
        agent.finish(call).result().assert_has(json!({"paid": true}));
    }

    assert_eq!((shop.vendors_usdc(), shop.paid().1), (8, 8));
    assert_eq!(agent.call("x402_query_balance", json!({})).result()["deposits"], "0.00089088 SOL");
}

#[test]
fn a_server_notices_a_fork_by_itself_whether_or_not_it_made_the_payment() {
    for is_restarted in [false, true] {
        let shop = Shop::new();
        let (_endpoint, is_forked) = shop.on_fork();
        let mut agent = shop.bursar().serve();
        agent.call("x402_pay", shop.invoice()).result().assert_has(json!({"paid": true}));
        assert_eq!(shop.paid().0, 0);
        if is_restarted {
            drop(agent);
            agent = shop.bursar().serve();
        }

        is_forked.store(false, SeqCst);
        shop.node.sandbox().skip_blocks(20).unwrap();

        eventually("the payment is sent again", || shop.paid().0 == ONE_SOL);
        drop(agent);
    }
}

#[test]
fn a_fork_is_noticed_and_its_payment_is_sent_again_or_put_before_the_operator() {
    for (blocks, paid) in [(20, ONE_SOL), (PAST_EXPIRY, 0)] {
        let shop = Shop::new();
        let (_endpoint, is_forked) = shop.on_fork();
        let settled = shop.bursar().call("x402_pay", shop.invoice()).result();
        assert_eq!((&settled["status"], shop.paid().0), (&json!("settled"), 0));

        is_forked.store(false, SeqCst);
        shop.node.sandbox().skip_blocks(blocks).unwrap();
        shop.run(&["reconcile"]).exits(i32::from(paid == 0));

        assert_eq!(shop.paid().0, paid);
        shop.run(&["payments", "show", settled["session_id"].text()])
            .says(&["abandoned its block"]);
        let budget = shop.bursar().serve().budget("budget");
        let (spent, held) = if paid == 0 { ("0 SOL", "1 SOL") } else { ("1 SOL", "0 SOL") };
        budget.assert_has(json!({"spent": spent, "held": held}));
        shop.run(&["audit", "verify"]).exits(0);
    }
}

#[test]
fn a_fork_is_noticed_by_its_account_when_the_history_is_gone() {
    let shop = Shop::new();
    shop.bursar().call("x402_pay", payment("2 SOL", shop.vendor, "first")).result();
    let (sandbox, is_forked) = (shop.node.sandbox(), Arc::new(AtomicBool::new(true)));
    let on_fork = Arc::clone(&is_forked);
    let endpoint = shop.provider(move |call| {
        let slot = futures::executor::block_on(sandbox.client().get_slot()).unwrap();
        let status = json!({"slot": slot, "err": null, "confirmationStatus": "confirmed"});
        match (call.method, on_fork.load(SeqCst)) {
            (SendTransaction, true) => Some(call.acknowledge()),
            (GetSignatureStatuses, true) => Some(statuses(&sandbox, call, status)),
            (GetFirstAvailableBlock, false) => Some(call.result(json!(slot))),
            _ => None,
        }
    });
    shop.configure("localnet", &[endpoint.url()]);
    let settled = shop.bursar().call("x402_pay", shop.invoice()).result();
    assert_eq!((&settled["status"], shop.paid().0), (&json!("settled"), 2 * ONE_SOL));

    is_forked.store(false, SeqCst);
    shop.node.sandbox().skip_blocks(PAST_EXPIRY).unwrap();
    shop.run(&["reconcile"]).exits(1);

    shop.run(&["payments", "show", settled["session_id"].text()]).says(&["abandoned its block"]);
    shop.bursar().serve().budget("budget").assert_has(json!({"spent": "2 SOL", "held": "1 SOL"}));
}
