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
    company
        .import(&wrong, &[])
        .exits(1)
        .says(&["line 5: `amount` is `1.000`, which is ambiguous", "line 6: `cy` is neither"]);
    company
        .import(&wrong, &["--skip-bad-rows", "--dry-run"])
        .exits(0)
        .says(&["would pay 1 row, for 12.5 USDC", "metadata: team"]);
    assert_eq!(company.transactions(), 0);
    company
        .import(&wrong, &["--skip-bad-rows"])
        .exits(0)
        .says(&["partly_paid", "line 5 (skipped)"]);

    let right = format!("amount,recipient,team\n3 USDC,{cy}\n1 USDC,{bo}\n12.50 usdc,{ann},ops\n");
    company.import(&right, &[]).exits(0).says(&["settled", "An earlier import has 1 row"]);
    company.import(&right, &[]).exits(0).says(&["imported before"]);
    assert_eq!([ann, bo, cy].map(|it| company.usdc(it)), [12_500_000, USDC, 3 * USDC]);
    company.import(&right, &["--key", "january"]).exits(0);
    assert_eq!(company.transactions(), 6);

    company.run(&["payments", "export"]).exits(0).says(&[r#""{""team"":""ops""}""#]);
    let found = company.json(&["payments", "list", "--search", "OPS"]);
    assert_eq!(found["payments"].each("amount"), ["12.5 USDC"; 2]);
    company
        .run(&["payments", "show", found["payments"][0]["session_id"].text()])
        .says(&[r#"{"team":"ops"}"#, "row 3"]);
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
