//! The RPC node fails, before a payment is signed or after.

use errors_core::ErrorCode::*;
use sandbox::Sandbox;
use serde_json::json;
use solana_client::rpc_request::RpcRequest::*;
use tests::{ClosedPort, Reply};

use super::PAY;
use crate::scenario::Scenario;
use crate::scene::CONFIG;

pub(super) fn all() -> Vec<Scenario> {
    vec![
        Scenario::new(NetworkError, "the node's port is closed", PAY, |scene| {
            let port = ClosedPort::reserve();
            scene.rpc_origin = port.url();
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"details": {"error_type": "connect", "rpc_name": "primary"}})),
        Scenario::new(NetworkError, "the node never answers", PAY, |scene| {
            scene.project.configure("bursar.yaml", &CONFIG.replace("}]", ", timeout: 300ms}]"));
            scene.node.inject(|_, _| Some(Reply::Never));
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"details": {"error_type": "timeout", "timeout_ms": 300}})),
        Scenario::new(NetworkError, "the node hangs up on the signed payment", PAY, |scene| {
            scene.node.inject(|call, _| (call.method == SendTransaction).then_some(Reply::HangUp));
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"effect": "unknown", "next": {"tool": "x402_verify_settlement"}})),
        Scenario::new(RateLimitExceeded, "the node answers 429", PAY, |scene| {
            let head = "429 Too Many Requests\nretry-after: 40";
            scene.node.inject(move |_, _| Some(Reply::With(head, String::new())));
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"details": {"retry_after": 40}})),
        Scenario::new(RpcError, "the node is behind", PAY, |scene| {
            scene.node.inject(|call, _| {
                (call.method == GetLatestBlockhash).then(|| call.refusal(-32005, "Node is behind"))
            });
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"retryable": true, "details": {"rpc_code": -32005}})),
        Scenario::new(RpcError, "the node refuses its key and quotes the URL", PAY, |scene| {
            scene.node.inject(|call, _| Some(call.refusal(-32052, &call.head)));
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"details": {"rpc_code": -32052}})),
        Scenario::new(
            PaymentOutcomeUnknown,
            "the node comes back with a new genesis",
            PAY,
            |scene| {
                let another = Sandbox::in_memory().unwrap();
                scene.node.inject(move |call, cluster| {
                    if call.method == GetSignatureStatuses {
                        *cluster = another.clone();
                    }
                    None
                });
                scene.fail_to_pay(json!({}))
            },
        )
        .has(json!({"effect": "unknown"}))
        .lands(1),
    ]
}
