//! The figures that monitoring reads.

use super::*;

const HOUR: Duration = Duration::from_hours(1);

fn by_status(desk: &Desk) -> Vec<(Status, u64)> {
    let counts = desk.ledger.payment_counts().unwrap().by_status;
    counts.into_iter().filter(|(_, count)| *count > 0).collect()
}

#[test]
fn each_payment_is_counted_once_under_its_present_status() {
    let desk = Desk::new(POLICY);
    assert_eq!(desk.ledger.payment_counts().unwrap().by_status.len(), Status::ALL.len());

    desk.settle(&desk.sign(&desk.open("1 SOL")));
    desk.settle(&desk.sign(&desk.open("1 SOL")));
    desk.end(&desk.open("1 SOL"), State::Cancelled);
    let signed = desk.sign(&desk.open("1 SOL"));
    let dead = &signed.state.attempt().unwrap().signature;
    assert!(matches!(desk.try_sign(&signed, Some(dead)), SignDecision::Granted(_)));
    desk.open("1 SOL");
    let (submitted, settled, cancelled) =
        ((Status::Submitted, 1), (Status::Settled, 2), (Status::Cancelled, 1));
    assert_eq!(by_status(&desk), [(Status::Ready, 1), submitted, settled, cancelled]);

    desk.wait(HOUR * 48);
    assert_eq!(by_status(&desk), [submitted, settled, (Status::Expired, 1), cancelled]);
}

#[test]
fn a_stuck_payment_ages_through_new_attempts_until_it_ends() {
    let desk = Desk::new(POLICY);
    let stuck =
        || desk.ledger.payment_counts().map(|it| (it.longest_under_way, it.in_doubt)).unwrap();
    assert_eq!(stuck(), (None, 0));

    let first = desk.sign(&desk.open("1 SOL"));
    desk.wait(MINUTE);
    let dead = &first.state.attempt().unwrap().signature;
    let SignDecision::Granted(second) = desk.try_sign(&first, Some(dead)) else { panic!() };
    desk.open("1 SOL");
    desk.wait(MINUTE);
    assert_eq!(stuck(), (Some(MINUTE * 2), 0));

    let mut attempt = second.state.attempt().unwrap().clone();
    attempt.doubt = Some("no node has the history".to_owned());
    let doubted = desk.end(&second, State::Submitted { attempt });
    assert_eq!(stuck(), (Some(MINUTE * 2), 1));

    desk.settle(&doubted);
    assert_eq!(stuck(), (Some(MINUTE), 0));
}

#[test]
fn errors_add_up_by_the_hour_and_are_kept_for_30_days() {
    let desk = Desk::new(POLICY);
    let start = desk.clock.now();
    let since = |time| {
        let counts = desk.ledger.error_counts(time).unwrap();
        Vec::from_iter(counts.iter().map(|(code, count)| format!("{code} {count}")))
    };
    desk.ledger.count_errors(&[("TIMEOUT", 2), ("CIRCUIT_OPEN", 1)]).unwrap();
    desk.ledger.count_errors(&[("TIMEOUT", 3)]).unwrap();
    desk.wait(HOUR);
    desk.ledger.count_errors(&[("CIRCUIT_OPEN", 1)]).unwrap();

    assert_eq!(since(start.plus(MINUTE * 59)), ["TIMEOUT 5", "CIRCUIT_OPEN 2"]);
    assert_eq!(since(start.plus(HOUR)), ["CIRCUIT_OPEN 1"]);

    desk.wait(HOUR * 24 * 30);
    desk.ledger.count_errors(&[("TIMEOUT", 1)]).unwrap();
    assert_eq!(since(start), ["CIRCUIT_OPEN 1", "TIMEOUT 1"]);
}
