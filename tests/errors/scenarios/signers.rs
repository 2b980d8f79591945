//! The wallet's key is in Vault or an HSM, which does not sign.

use errors_core::ErrorCode::*;
use serde_json::{Value, json};
use solana_sdk::signer::Signer;
use tests::{ClosedPort, Reply, Request, Upstream};

use super::{PAY, Place};
use crate::scenario::Scenario;
use crate::scene::{CONFIG, Scene};

const CONFIG_FILE: Place = (PAY.0, Some(".ai/bursar.yaml"));

pub(super) fn all() -> Vec<Scenario> {
    vec![
        Scenario::new(SignatureFailed, "Vault's port is closed", CONFIG_FILE, |scene| {
            let port = ClosedPort::reserve();
            sign_with(scene, &vault(&port.url()));
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"failed_at": {"line": 5}, "details": {"signing_service": "hsm://main"}})),
        Scenario::new(SignatureFailed, "Vault never answers", CONFIG_FILE, |scene| {
            let error = fail_at_signing(scene, "300ms", |_| Reply::Never);
            assert!(error["details"]["session_id"].is_string(), "{error:#}");
            error
        })
        .has(json!({"details": {"reason": "it did not answer in time"}})),
        Scenario::new(
            SignatureFailed,
            "Vault refuses and quotes the token",
            CONFIG_FILE,
            |scene| {
                fail_at_signing(scene, "10s", |it| Reply::With("403 Forbidden", it.head.clone()))
            },
        )
        .has(json!({"retryable": false})),
        Scenario::new(SignatureFailed, "a PKCS#11 module is no library", CONFIG_FILE, |scene| {
            let module = json!(scene.project.write("vendor/hsm.so", "text"));
            let entry = format!("type: pkcs11, module: {module}, token: pay, timeout: 10s");
            sign_with(scene, &format!("{entry}, pin: '${{PLANTED_TOKEN}}'"));
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"retryable": false, "details": {"reason": "its module cannot be loaded"}})),
    ]
}

fn vault(url: &str) -> String {
    format!("type: vault, url: '{url}', token: '${{PLANTED_TOKEN}}'")
}

fn sign_with(scene: &Scene, entry: &str) {
    let config = CONFIG.replace("../keys/wallet.json", "hsm://main");
    let config = format!("{config}signers:\n  main: {{key: agent, {entry}}}\n");
    scene.project.configure("bursar.yaml", &config);
}

/// The config gives the wallet's address, so the payment gets as far as its signature.
fn fail_at_signing(scene: &mut Scene, timeout: &str, answer: fn(&Request) -> Reply) -> Value {
    let (server, address) = (Upstream::new(answer), scene.node.cluster.keypair().pubkey());
    sign_with(
        scene,
        &format!("{}, address: '{address}', timeout: {timeout}", vault(&server.url())),
    );
    scene.fail_to_pay(json!({}))
}
