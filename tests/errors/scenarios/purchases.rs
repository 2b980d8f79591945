//! Purchases from sellers that cannot be paid, or that do not keep their side.

use errors_core::ErrorCode::*;
use serde_json::{Value, json};
use tests::{Json, Reply, Sale, Shop};

use super::Place;
use crate::scenario::Scenario;
use crate::scene::{POLICY, Scene};

const FETCH: Place = (&["x402_fetch", "payment"], Some("builtin:x402_fetch.yaml"));
const POLICY_FILE: Place = (FETCH.0, Some(".ai/policy.yaml"));

pub(super) fn all() -> Vec<Scenario> {
    vec![
        Scenario::new(PaymentNotDelivered, "a seller settles and answers 500", FETCH, |scene| {
            let broken = |sale: &Sale<'_>| {
                sale.settle();
                Reply::of("500 Oops", "out of stock")
            };
            let error = fail_to_buy_twice(scene, broken);
            assert!(error["details"]["tx_signature"].is_string(), "{error:#}");
            error
        })
        .has(json!({"effect": "applied", "retryable": true, "details": {"status_code": 500, "body": "out of stock"}}))
        .lands(1),
        Scenario::new(PaymentNotDelivered, "a seller settles and hangs up", FETCH, |scene| {
            fail_to_buy_twice(scene, |sale| {
                sale.settle();
                Reply::HangUp
            })
        })
        .has(json!({
            "effect": "applied",
            "retryable": true,
            "details": {"status_code": null},
            "cause": {"code": "NETWORK_ERROR"},
        }))
        .lands(1),
        Scenario::new(PaymentOutcomeUnknown, "a seller keeps the payment", FETCH, |scene| {
            let shop = shop(scene, |sale| sale.refuse("facilitator_down"));
            scene.fail("x402_fetch", shop.order("k"))
        })
        .has(json!({
            "effect": "unknown",
            "details": {"status_code": 402, "seller_says": "facilitator_down"},
        })),
        Scenario::new(PaymentNotDelivered, "a seller settles and answers 405", FETCH, |scene| {
            fail_to_buy_twice(scene, |sale| {
                sale.settle();
                Reply::of("405 Method Not Allowed", "")
            })
        })
        .has(json!({"effect": "applied"}))
        .lands(1),
        Scenario::new(PaymentOutcomeUnknown, "a seller answers 431", FETCH, |scene| {
            let shop = shop(scene, |_| Reply::of("431 Too Large", ""));
            scene.fail("x402_fetch", shop.order("k"))
        })
        .has(json!({"effect": "unknown", "retryable": false, "next": {"tool": "x402_verify_settlement"}})),
        Scenario::new(UnsupportedPayment, "a seller is on another network", FETCH, |scene| {
            let shop = shop(scene, |_| Reply::HangUp);
            shop.list(vec![shop.offer(Shop::PRICE).with(json!({"network": "eip155:8453"}))]);
            let error = scene.fail("x402_fetch", shop.order("k"));
            assert_eq!(error["details"]["offered"].each("network"), ["eip155:8453"]);
            error
        })
        .has(json!({"details": {"reason": "other_network"}})),
        Scenario::new(PolicyViolation, "a seller's host is not listed", POLICY_FILE, |scene| {
            let shop = Shop::new(&scene.node.cluster, |_| Reply::HangUp);
            scene.fail("x402_fetch", shop.order("k"))
        })
        .has(json!({"details": {"policy_name": "host_not_allowed", "host": "127.0.0.1"}})),
    ]
}

fn shop(scene: &Scene, conduct: fn(&Sale<'_>) -> Reply) -> Shop {
    scene.project.configure("policy.yaml", &format!("{POLICY}hosts: {{allow: [127.0.0.1]}}\n"));
    let is_healed = scene.is_healed.clone();
    Shop::new(&scene.node.cluster, move |sale| {
        if !is_healed.load(std::sync::atomic::Ordering::SeqCst) {
            return conduct(sale);
        }
        sale.settle();
        sale.goods("text/plain", "goods")
    })
}

/// The first call may end before it has proof of the payment. The second has it.
fn fail_to_buy_twice(scene: &mut Scene, conduct: fn(&Sale<'_>) -> Reply) -> Value {
    let order = shop(scene, conduct).order("k");
    scene.fail("x402_fetch", order.clone());
    scene.bursar().run(&["reconcile"]).exits(0);
    scene.fail("x402_fetch", order)
}
