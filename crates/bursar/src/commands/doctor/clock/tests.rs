use super::*;

#[test]
fn tells_a_database_that_fell_back_from_one_that_differs_and_one_that_is_slow() {
    for (seconds, verdict, says) in [
        ([100, 100, 100, 100], Verdict::Ok, "not behind"),
        ([100, 100, 91, 109], Verdict::Ok, "not behind"),
        ([100, 100, 40, 40], Verdict::Warning, "ahead of this machine's"),
        ([100, 100, 160, 160], Verdict::Warning, "behind this machine's"),
        ([160, 100, 100, 100], Verdict::Failure, "behind the ledger's time"),
    ] {
        let [ledger, clock, here @ ..] = seconds.map(|it| Timestamp::from_millis(it * 1000));
        let finding = judge(&Readings { ledger, clock, here }, true);

        assert!(
            finding.verdict == verdict && finding.json().to_string().contains(says),
            "{seconds:?}"
        );
    }
}
