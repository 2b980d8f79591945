//! Paying a treasury's tokens under an allowance.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

impl Company {
    /// Has `owner` sign and send the transaction that Bursar prints for `amount`.
    fn allow(&self, owner: &Keypair, amount: &str) -> Value {
        let printed = self.json(&["wallet", "allowance", amount]);
        let bytes = BASE64_STANDARD.decode(printed["transaction"].text()).unwrap();
        let mut transaction: Transaction = bincode::deserialize(&bytes).unwrap();
        transaction.sign(&[owner], transaction.message.recent_blockhash);
        futures::executor::block_on(self.sandbox.client().send_transaction(&transaction)).unwrap();
        printed
    }
}

#[test]
fn tokens_come_from_the_treasury_up_to_its_allowance() {
    let (company, owner) = (Company::under(POLICY), Keypair::new());
    let (treasury, vendor) = (owner.pubkey(), company.payee());
    company.sandbox.airdrop(&treasury, SOL).unwrap();
    let account = company.fund(treasury, 30 * USDC);
    company.configure(&format!("treasury: {treasury}"));
    let reason = |amount| {
        company.pay(payment(amount, vendor, amount)).error("INSUFFICIENT_BALANCE")["details"]["reason"].clone()
    };
    assert_eq!(reason("1 USDC"), "allowance_revoked");
    company.run(&["doctor"]).says(&["no token can be paid", "wallet allowance"]);

    let command = company.allow(&owner, "50 USDC")["command"].clone();
    assert!(
        command.text().starts_with(&format!("spl-token approve {account} 50 {}", company.wallet))
    );
    company.pay(payment("10 USDC", vendor, "a")).result();
    assert_eq!(
        [treasury, vendor, company.wallet].map(|it| company.usdc(it) / USDC),
        [20, 10, 1000]
    );
    let balance = company.project.call("x402_query_balance", json!({})).result();
    balance.assert_has(
        json!({"balances": {"USDC": "20 USDC"}, "treasury": {"allowances": {"USDC": "40 USDC"}}}),
    );
    assert_eq!([reason("41 USDC"), reason("21 USDC")], ["allowance_exceeded", "treasury_balance"]);
    let rows = ["A", "B"].map(|it| row("21 USDC", vendor, it));
    assert_eq!(
        company.batch("run", &rows, json!({})).error("INSUFFICIENT_BALANCE")["details"]["reason"],
        "allowance_exceeded"
    );
    company.pay(payment("1 USDC", treasury, "b")).error("INVALID_RECIPIENT");

    company.allow(&owner, "0 USDC");
    assert_eq!(reason("1 USDC"), "allowance_revoked");
    assert_eq!(
        company.json(&["payments", "list"])["payments"][0]["treasury"],
        treasury.to_string()
    );
    company.run(&["audit", "verify", "--cluster"]).exits(0);
}

#[test]
fn the_sandbox_shows_a_treasury_that_pays_for_purchases_too() {
    let (project, treasury) = (Project::new(), stranger());
    project.bursar().run(&["wallet", "allowance", "5 USDC"]).exits(2).says(&["set `treasury`"]);
    project.configure("bursar.yaml", &format!("treasury: {treasury}"));
    project.bursar().run(&["sandbox", "allowance", "5", "USDC"]).exits(0);
    let url = "https://seller.sandbox.test/forecast";
    let before = project.cluster().usdc(project.cluster().wallet());
    let bought = project.call("x402_fetch", json!({"url": url, "idempotency_key": "a"})).result();
    assert_eq!(bought["payment"]["paid"], true);
    assert!(project.cluster().usdc(treasury) < 5 * USDC);
    assert_eq!(project.cluster().usdc(project.cluster().wallet()), before);
}
