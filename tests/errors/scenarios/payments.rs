//! Payments that the wallet, the policy, the cluster or an earlier payment stands in the way of.

use std::time::Duration;
use std::{fs, thread};

use errors_core::ErrorCode::*;
use sandbox::TokenProgram;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest::{self, SendTransaction, SimulateTransaction};
use solana_sdk::signer::Signer;
use tests::{Json, stranger};

use super::{AUTHORIZE, PAY, Place};
use crate::scenario::Scenario;
use crate::scene::{CONFIG, POLICY, Scene};

const POLICY_FILE: Place = (PAY.0, Some(".ai/policy.yaml"));
const CONFIG_FILE: Place = (PAY.0, Some(".ai/bursar.yaml"));
const CANCEL: Place =
    (&["x402_cancel_payment", "payment"], Some("builtin:x402_cancel_payment.yaml"));

pub(super) fn all() -> Vec<Scenario> {
    [before_signing(), of_sessions()].into_iter().flatten().collect()
}

fn before_signing() -> Vec<Scenario> {
    vec![
        Scenario::new(InvalidInput, "an amount has no asset", PAY, |scene| {
            let error = scene.fail_to_pay(json!({"amount": "$5"}));
            assert_eq!(error["failed_at"]["validation_errors"].each("field"), ["amount"]);
            error
        }),
        Scenario::new(InvalidInput, "an amount is a number", PAY, |scene| {
            let error = scene.fail_to_pay(json!({"amount": 5}));
            assert!(error["message"].text().contains("4.02 USDC"), "{error:#}");
            error
        }),
        Scenario::new(ConfigValidationError, "a policy key is misspelt", POLICY_FILE, |scene| {
            scene.project.configure("policy.yaml", &format!("{POLICY}session_tll: 1m\n"));
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"failed_at": {"line": 3}})),
        Scenario::new(InvalidWallet, "the key file is missing", CONFIG_FILE, |scene| {
            fs::remove_file(scene.project.path("keys/wallet.json")).unwrap();
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"details": {"wallet_path": "wallet.json"}})),
        Scenario::new(InvalidWallet, "the key file is cut short", CONFIG_FILE, |scene| {
            scene.write_key_file(&scene.key_file()[..120]);
            scene.fail_to_pay(json!({}))
        }),
        Scenario::new(InvalidRecipient, "the recipient is a mint", PAY, |scene| {
            scene.fail_to_pay(json!({"recipient": scene.node.cluster.usdc_mint().to_string()}))
        }),
        Scenario::new(UnsupportedPayment, "a token is not transferable", PAY, pay_in_bound_token),
        Scenario::new(PolicyViolation, "the amount is over a limit", POLICY_FILE, |scene| {
            scene.fail_to_pay(json!({"amount": "1001 USDC"}))
        })
        .has(json!({"failed_at": {"line": 2}, "details": {
            "policy_name": "daily_limit_exceeded",
            "limit": "1000 USDC",
            "current_spend": "0 USDC",
            "requested_amount": "1001 USDC",
        }})),
        Scenario::new(InsufficientBalance, "the wallet has no SOL for the fee", PAY, |scene| {
            let cluster = &scene.node.cluster;
            cluster.set_account(&cluster.keypair().pubkey(), &Default::default()).unwrap();
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"details": {"available": "0 SOL"}})),
        Scenario::new(TransactionFailed, "an account is frozen before simulation", PAY, |scene| {
            pay_while_freezing(scene, SimulateTransaction)
        })
        .has(json!({"details": {"tx_signature": null}})),
    ]
}

fn of_sessions() -> Vec<Scenario> {
    vec![
        Scenario::new(TransactionFailed, "an account is frozen after signing", PAY, |scene| {
            let error = pay_while_freezing(scene, SendTransaction);
            assert!(error["details"]["tx_signature"].is_string(), "{error:#}");
            error
        })
        .lands(1),
        Scenario::new(IdempotencyConflict, "a key comes back with another amount", PAY, |scene| {
            let session = scene.settle();
            let error = scene.fail_to_pay(json!({"amount": "2 USDC"}));
            error["details"].assert_has(session);
            error
        })
        .has(json!({"effect": "applied"}))
        .lands(1),
        Scenario::new(DuplicatePayment, "a payment comes back with another key", PAY, |scene| {
            let session = scene.settle();
            let error = scene.fail_to_pay(json!({"idempotency_key": "another"}));
            error["details"].assert_has(session);
            error
        })
        .lands(1),
        Scenario::new(SessionNotFound, "the id is made up", AUTHORIZE, |scene| {
            scene.fail("x402_authorize_transaction", json!({"session_id": "sess_0123456789"}))
        }),
        Scenario::new(SessionExpired, "authorization comes too late", AUTHORIZE, |scene| {
            scene.project.configure("policy.yaml", &format!("{POLICY}session_ttl: 1s\n"));
            let session = scene.open();
            thread::sleep(Duration::from_millis(1100));
            scene.fail("x402_authorize_transaction", session)
        })
        .has(json!({"next": {"tool": "x402_initialize_payment"}})),
        Scenario::new(InvalidSessionState, "a settled payment is cancelled", CANCEL, |scene| {
            let session = scene.settle();
            scene.fail("x402_cancel_payment", session)
        })
        .has(json!({"effect": "applied"}))
        .lands(1),
    ]
}

/// The vendor's token account is frozen as `moment` reaches the node.
fn pay_while_freezing(scene: &mut Scene, moment: RpcRequest) -> Value {
    const STATE_OFFSET: usize = 108;
    const FROZEN: u8 = 2;
    let cluster = &scene.node.cluster;
    let address = cluster.fund_token_account(&scene.vendor, &cluster.usdc_mint(), 0).unwrap();
    scene.node.inject(move |call, cluster| {
        if call.method == moment {
            let mut account = cluster.account(&address).unwrap().unwrap();
            account.data[STATE_OFFSET] = FROZEN;
            cluster.set_account(&address, &account).unwrap();
        }
        None
    });
    let error = scene.fail_to_pay(json!({}));
    assert!(error["details"]["logs"].to_string().contains("frozen"), "{error:#}");
    error
}

fn pay_in_bound_token(scene: &mut Scene) -> Value {
    const EXTENSIONS_OFFSET: usize = 165;
    /// The account's type, then the extension's type and length.
    const NON_TRANSFERABLE_MINT: [u8; 5] = [1, 9, 0, 0, 0];
    let (cluster, mint) = (&scene.node.cluster, stranger());
    cluster.create_mint(&mint, TokenProgram::Token2022, 0).unwrap();
    cluster.fund_token_account(&cluster.keypair().pubkey(), &mint, 5).unwrap();
    let mut account = cluster.account(&mint).unwrap().unwrap();
    account.data.resize(EXTENSIONS_OFFSET, 0);
    account.data.extend(NON_TRANSFERABLE_MINT);
    cluster.set_account(&mint, &account).unwrap();

    let assets = format!("assets: {{BADGE: {{mint: {mint}, decimals: 0}}}}\n");
    scene.project.configure("bursar.yaml", &format!("{CONFIG}{assets}"));
    scene.project.configure("policy.yaml", "limits: [{max: 5 BADGE}]\n");
    scene.fail_to_pay(json!({"amount": "1 BADGE"}))
}
