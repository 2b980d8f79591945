//! `bursar payments import`.

use super::*;

impl Company {
    fn import(&self, text: &str, flags: &[&str]) -> Output {
        let file = self.project.write("home/run.csv", text);
        self.run(&[&["payments", "import", file.to_str().unwrap()], flags].concat())
    }
}

#[test]
fn a_corrected_file_pays_only_what_is_not_paid_yet() {
    let company = Company::under(&format!("{POLICY}duplicate_window: 0s"));
    let [ann, bo, cy] = [(); 3].map(|()| company.payee());
    let wrong = format!(
        "\u{feff}December;;\r\nRecipient;Amount;Team\r\n{ann};12,50 USDC;ops\r\n\r\n{bo};1.000 USDC;\r\ncy;3 USDC;\r\n"
    );
    company.import(&wrong, &[]).exits(1).says(&[
        "line 5 (row 2): `amount` is `1.000`, which is ambiguous",
        "line 6 (row 3): `cy` is neither",
    ]);
    company
        .import(&wrong, &["--skip-bad-rows", "--dry-run"])
        .exits(0)
        .says(&["would pay 1 row, for 12.5 USDC", "metadata: team"]);
    assert_eq!(company.transactions(), 0);
    company
        .import(&wrong, &["--skip-bad-rows"])
        .exits(0)
        .says(&["partly_paid", "line 5 (row 2, skipped)"]);

    let right = format!("amount,recipient,team\n3 USDC,{cy}\n1 USDC,{bo}\n12.50 usdc,{ann},Ops\n");
    company.import(&right, &[]).exits(0).says(&[
        "settled",
        "2 of 3 rows, for 4 USDC",
        "line 4: 12.5 USDC in sess_",
    ]);
    company.import(&right, &[]).exits(0).says(&["imported before"]);
    assert_eq!([ann, bo, cy].map(|it| company.usdc(it)), [12_500_000, USDC, 3 * USDC]);
    company.import(&right, &["--key", "january"]).exits(0);
    assert_eq!(company.transactions(), 6);

    company.run(&["payments", "export"]).exits(0).says(&[r#""{""team"":""ops""}""#]);
    let found = company.json(&["payments", "list", "--search", "OPS"]);
    assert_eq!(found["payments"].each("amount"), ["12.5 USDC"; 2]);
    company
        .run(&["payments", "show", found["payments"][0]["session_id"].text()])
        .says(&[r#"{"team":"Ops"}"#, "row 3"]);
}

#[test]
fn a_file_that_was_rejected_can_be_corrected_and_approved() {
    let company = Company::under(POLICY);
    let [ann, bo] = [company.payee(), company.payee()];
    let ask = |second| {
        let output = company.import(
            &format!("recipient,amount,reference\n{ann},90 USDC,A\n{bo},{second},B\n"),
            &["--json"],
        );
        serde_json::from_str::<Value>(&output.exits(0).stdout).unwrap()["result"].clone()
    };
    company.run(&["reject", ask("99 USDC")["approval_token"].text(), "--as", "ops"]).exits(0);
    company.run(&["approve", ask("19 USDC")["approval_token"].text(), "--as", "ops"]).exits(0);
    assert_eq!(ask("19 USDC")["status"], "settled");
    assert_eq!([ann, bo].map(|it| company.usdc(it)), [90 * USDC, 19 * USDC]);
}

#[test]
fn a_file_that_corrects_one_which_waits_pays_nothing_until_that_is_cancelled() {
    let company = Company::under(POLICY);
    let [ann, wrong, right] = [(); 3].map(|()| company.payee());
    let file = |last, amount| {
        format!("recipient,amount,reference\n{ann},60 USDC,A\n{last},{amount} USDC,B\n")
    };
    let first = company.import(&file(wrong, 190), &["--json"]).exits(0);
    let id = serde_json::from_str::<Value>(&first.stdout).unwrap()["result"]["batch_id"].clone();

    company.import(&file(right, 90), &[]).exits(1).says(&[id.text(), "payments cancel"]);
    company.run(&["payments", "cancel", id.text()]).exits(0);
    company.import(&file(right, 90), &[]).exits(0).says(&["pending_approval", "150 USDC"]);
    assert_eq!(company.transactions(), 0);
}

#[test]
fn a_skipped_row_is_paid_once_its_cause_is_gone_and_a_skipped_duplicate_is_not() {
    let company = Company::under(POLICY);
    let [ann, dee] = [company.payee(), company.payee()];
    let file = format!("recipient,amount\n{ann},6 USDC\n{ann},6 USDC\ndee,9 USDC\n");
    for _ in 0..2 {
        let said = company.import(&file, &["--skip-bad-rows"]).exits(0);
        said.says(&["`dee` is neither"]);
        assert!(!said.stdout.contains("stopped"));
    }
    let policy = format!("{POLICY}duplicate_window: 0s\ncontacts: {{dee: {dee}}}");
    company.project.configure("policy.yaml", &policy);
    company.import(&file, &["--dry-run"]).exits(0).says(&["would pay 1 row, for 9 USDC"]);
    company.import(&file, &[]).exits(0).says(&["2 of 3 rows, for 15 USDC"]);
    assert_eq!([ann, dee].map(|it| company.usdc(it)), [6 * USDC, 9 * USDC]);
}

#[test]
fn a_row_that_is_written_otherwise_or_comes_from_another_agent_is_not_paid_again() {
    let ann = stranger();
    let company =
        Company::under(&format!("{POLICY}duplicate_window: 0s\ncontacts: {{ann: {ann}}}"));
    let file = |row: &str| format!("recipient,amount,reference\n{row}\n");
    company.import(&file("ann,6 USDC"), &[]).exits(0);
    company.import(&file("ann,6 USDC"), &["--agent", "other"]).exits(1).says(&["may repeat sess_"]);
    for row in [format!("{ann},6 USDC"), "ann,6 USDC,INV-1".to_owned()] {
        company.import(&file(&row), &[]).exits(1).says(&["may repeat sess_"]);
    }
    assert_eq!(company.usdc(ann), 6 * USDC);
    company.import(&file("ann,6 USDC,INV-1"), &["--allow-duplicate"]).exits(0);
    company.import(&file("ann,6 USDC,INV-1"), &[]).exits(0).says(&["imported before"]);
    assert_eq!(company.usdc(ann), 12 * USDC);
}
