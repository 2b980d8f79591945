//! `bursar wallet rotate`.

use super::*;

impl Company {
    fn path(&self, key: &str) -> String {
        self.project.path(format!("home/{key}")).display().to_string()
    }

    fn rotate(&self, to: &str) -> Output {
        self.run(&["wallet", "rotate", "--to", &self.path(to), "--yes"])
    }
}

fn invoice(vendor: Pubkey, key: &str) -> Value {
    payment("37.5 USDC", vendor, key).with(json!({"reference": "INV-1"}))
}

#[test]
fn the_money_the_books_and_the_trust_go_to_the_new_key_even_while_frozen() {
    let company = Company::under(POLICY);
    let (vendor, new) = (company.payee(), company.new_key("new.json").pubkey());
    company.run(&["trust", "--yes"]).exits(0);
    let mut old_server = company.project.serve();
    old_server.pay(invoice(vendor, "a")).result();
    let waiting = company.pay(payment("101 USDC", vendor, "b")).result();
    company.run(&["freeze"]).exits(0);

    let shown = company.run(&["wallet", "rotate", "--to", &company.path("new.json")]).exits(1);
    shown.says(&[&new.to_string(), "962.5 USDC", "in deposits", "Nothing was changed"]);
    let as_tool = company.project.bursar().env("BURSAR_CALLER", "agent");
    as_tool.run(&["wallet", "rotate", "--to", &company.path("new.json"), "--yes"]).exits(2);
    company.rotate("new.json").exits(0).says(&["Moved 962.5 USDC", "`wallet` names the new key"]);
    assert_eq!((company.usdc(new), company.usdc(company.wallet)), (962_500_000, 0));
    assert_eq!(company.sandbox.balance(&company.wallet).unwrap(), 0);
    assert!(
        company.sandbox.balance(&new).unwrap() > SOL - 2_100_000,
        "only fees and rent are spent"
    );
    let sent = company.transactions();
    company.rotate("new.json").exits(0);
    company.rotate("old.json").exits(1).says(&["signs nothing more"]);
    assert_eq!(company.transactions(), sent);

    company.pay(payment("1 USDC", vendor, "c")).error("POLICY_VIOLATION");
    company.run(&["unfreeze"]).exits(0);
    assert_eq!(company.pay(invoice(vendor, "a")).result()["replayed"], true);
    company.pay(invoice(vendor, "another key")).error("DUPLICATE_PAYMENT");
    company.run(&["approve", waiting["approval_token"].text(), "--as", "ops"]).exits(0);
    company.run(&["reconcile"]).exits(0);
    assert_eq!(company.project.serve().budget("budget")["spent"], "138.5 USDC");
    company.run(&["audit", "verify", "--cluster"]).exits(0);
    let (_, usdc, is_complete) = company.statement();
    assert_eq!(
        (usdc["money_out"].text(), usdc["closing_balance"].text(), is_complete),
        ("138.5 USDC", "861.5 USDC", true)
    );

    company.sandbox.airdrop(&company.wallet, SOL).unwrap();
    old_server.pay(payment("0.1 SOL", vendor, "d")).failure();
    company
        .project
        .bursar()
        .flag("--wallet", company.path("old.json"))
        .call("x402_pay", payment("0.1 SOL", vendor, "d"))
        .failure();
    assert_eq!(company.sandbox.balance(&company.wallet).unwrap(), SOL);
}

#[test]
fn with_a_lost_key_the_books_move_alone_and_the_money_can_follow() {
    let company = Company::under(POLICY);
    let (vendor, new) = (company.payee(), company.new_key("new.json").pubkey());
    let mut old_server = company.project.serve();
    old_server.pay(invoice(vendor, "a")).result();
    fs::rename(company.path("old.json"), company.path("found.json")).unwrap();
    company
        .rotate("new.json")
        .exits(0)
        .says(&["its money stays where it is", "Send the new wallet some SOL"]);
    assert_eq!(company.pay(invoice(vendor, "a")).result()["replayed"], true);
    let refusal = old_server.pay(payment("1 USDC", vendor, "b")).error("STORAGE_ERROR");
    assert!(refusal["message"].text().contains(&new.to_string()), "{refusal}");

    let found = company.project.bursar().flag("--wallet", company.path("found.json"));
    found.run(&["wallet", "rotate", "--to", &company.path("new.json"), "--yes"]).exits(0);
    assert_eq!((company.usdc(new), company.usdc(vendor)), (962_500_000, 37_500_000));
}

#[test]
fn a_ledger_that_is_lost_later_recovers_the_payments_of_every_former_wallet() {
    let company = Company::under(POLICY);
    let vendor = company.payee();
    company.pay(invoice(vendor, "a")).result();
    for key in ["second.json", "third.json"] {
        company.new_key(key);
        company.rotate(key).exits(0);
    }
    company.lose_state();
    company.pay(invoice(vendor, "a")).error("STORAGE_ERROR");
    company.run(&["ledger", "recover"]).exits(0).says(&["37.5 USDC"]);
    assert_eq!(company.pay(invoice(vendor, "a")).result()["replayed"], true);
    company.pay(invoice(vendor, "b")).error("DUPLICATE_PAYMENT");
    company.pay(payment("1 USDC", vendor, "c")).result();
    assert_eq!(company.usdc(vendor), 38_500_000);
    company.run(&["audit", "verify", "--cluster"]).exits(0);
}

#[test]
fn a_wallet_that_has_books_of_its_own_takes_no_others() {
    let company = Company::under(POLICY);
    let other = company.new_key("other.json").pubkey();
    company.sandbox.airdrop(&other, SOL).unwrap();
    company.pay(payment("1 USDC", stranger(), "a")).result();
    let as_other = company.project.bursar().flag("--wallet", company.path("other.json"));
    as_other.call("x402_pay", payment("0.1 SOL", stranger(), "a")).result();
    company.rotate("other.json").exits(1).says(&["books of its own"]);
    company.pay(payment("2 USDC", stranger(), "b")).result();
}
