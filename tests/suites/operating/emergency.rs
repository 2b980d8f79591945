//! Stopping payments from a shell that has none of the servers' secrets.

use serde_json::{Value, json};
use tests::{Json, Project, stranger};

fn signers() -> [Value; 2] {
    [
        json!({"type": "vault", "url": "http://127.0.0.1:1", "key": "k", "token": "${SECRET}"}),
        json!({
            "type": "pkcs11", "module": "/no/such/hsm.so", "token": "t", "key": "k",
            "pin": "${SECRET}",
        }),
    ]
}

fn project(signer: &Value) -> Project {
    let project = Project::with_policy(super::POLICY);
    let config = json!({
        "network": "localnet", "wallet": "hsm://main", "signers": {"main": signer},
        "rpc": [{"url": "${NODE}"}],
    });
    project.configure("bursar.yaml", &config.to_string());
    project
}

#[test]
fn freezing_and_revoking_need_no_secret() {
    for signer in signers() {
        let address = stranger().to_string();
        let project = project(&signer.with(json!({"address": address})));
        let server = project.bursar().env("SECRET", "hunter2").env("NODE", "http://127.0.0.1:1");
        server.run(&["token", "issue", "--agent", "buyer"]).exits(0);

        let bare = project.bursar();
        bare.run(&["freeze"]).exits(0).says(&["Frozen", &address]);
        bare.run(&["token", "revoke", "--agent", "buyer"]).exits(0).says(&["Revoked"]);
        server.run(&["freeze"]).exits(0).says(&["Already frozen"]);
        server.run(&["token", "list"]).exits(0).says(&["No token"]);
        bare.run(&["reconcile"]).exits(1).says(&["not set"]);
    }
}

#[test]
fn a_signer_that_was_never_met_is_not_asked_without_its_secret() {
    for signer in signers() {
        let output = project(&signer).bursar().run(&["freeze"]).exits(1);
        output.says(&["PIN or token is not set", "Nothing is frozen"]);
    }
}
