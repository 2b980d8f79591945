use errors_core::{ErrorCode, ToolChainError};

use super::*;

fn keyed(desk: &Desk, amount: &str) -> Opened {
    desk.apply(desk.open_request("a", terms(amount)).with_key(key("k")))
}

fn invoice(amount: &str, reference: &str) -> Terms {
    Terms { reference: Some(reference.to_owned()), ..terms(amount) }
}

fn failed(code: ErrorCode) -> State {
    State::Failed { error: ToolChainError::new(code, "no") }
}

#[test]
fn a_key_replays_whatever_the_policy_has_become() {
    let mut desk = Desk::new(POLICY);
    let paid = desk.settle(&desk.sign(&opened(keyed(&desk, "1 SOL"))));
    desk.policy = Policy::missing("policy.yaml");
    desk.wait(MINUTE * 1_000_000);

    assert_eq!(keyed(&desk, "1.0 sol"), Opened::Replay(paid));
}

#[test]
fn a_key_with_other_terms_names_the_fields() {
    let desk = Desk::new(POLICY);
    let first = opened(keyed(&desk, "1 SOL"));
    let other = Terms { purpose: Some("more".to_owned()), ..terms("2 SOL") };
    let respelled = Terms { recipient: PAYEE.to_string(), ..terms("1 SOL") };
    let apply = |agent, terms| desk.apply(desk.open_request(agent, terms).with_key(key("k")));

    assert_eq!(apply("a", other), Opened::Conflict(first.clone(), vec!["amount", "purpose"]));
    assert_eq!(apply("a", respelled), Opened::Replay(first));
    assert!(matches!(apply("b", terms("2 SOL")), Opened::New(_)));
}

#[test]
fn a_refusal_does_not_use_the_key() {
    let desk = Desk::new(POLICY);
    let unfunded = desk.open_request("a", terms("2 SOL")).with_key(key("k")).funded(false);

    assert!(matches!(keyed(&desk, "11 SOL"), Opened::Denied(_)));
    assert_eq!(desk.apply(unfunded), Opened::Unfunded);
    assert_eq!(desk.standings()[0], "0 SOL + 0 SOL");
    assert!(matches!(keyed(&desk, "1 SOL"), Opened::New(_)));
}

#[test]
fn a_key_is_released_only_once_the_agent_knows_that_nothing_landed() {
    // The ending, then whether the key opens a session for the same terms, and for others.
    let cases = [
        (State::Expired, true, false),
        (failed(ErrorCode::TransactionFailed), true, false),
        (failed(ErrorCode::PolicyViolation), true, true),
        (State::Cancelled, false, false),
    ];
    for (ending, for_same, for_other) in cases {
        for (amount, expected) in [("1 SOL", for_same), ("2 SOL", for_other)] {
            let desk = Desk::new(POLICY);
            let ended = desk.end(&opened(keyed(&desk, "1 SOL")), ending.clone());
            assert_eq!(keyed(&desk, "1 SOL"), Opened::Replay(ended.clone()));

            desk.ledger.mark_reported(&ended.id).unwrap();
            assert_eq!(matches!(keyed(&desk, amount), Opened::New(_)), expected, "{ending:?}");
        }
    }
}

#[test]
fn an_equal_payment_is_a_duplicate_while_live_and_for_the_window_after() {
    let desk = Desk::new(POLICY);
    let again = || desk.apply(desk.open_request("a", terms("1 SOL")));
    let signed = desk.sign(&desk.open("1 SOL"));

    desk.wait(MINUTE * 30);
    assert_eq!(again(), Opened::Duplicate(signed.clone(), Duplicate::Lookalike));
    let paid = desk.settle(&signed);
    desk.wait(MINUTE * 9);
    assert_eq!(again(), Opened::Duplicate(paid, Duplicate::Lookalike));
    desk.wait(MINUTE);
    assert!(matches!(again(), Opened::New(_)));
}

#[test]
fn what_tells_two_payments_apart() {
    let stranger = Address::from_bytes([3; 32]);
    let (plain, seven) = (terms("1 SOL"), invoice("1 SOL", "INV-7"));
    let (lookalike, reference) = (Some(Duplicate::Lookalike), Some(Duplicate::Reference));
    // The first payment; the second's agent, terms, payee and `allow_duplicate`; the verdict.
    let cases = [
        (&plain, "a", &plain, PAYEE, true, None),
        (&plain, "b", &plain, PAYEE, false, None),
        (&plain, "a", &plain, stranger, false, None),
        (&plain, "a", &terms("2 SOL"), PAYEE, false, None),
        (&plain, "a", &seven, PAYEE, false, lookalike),
        (&seven, "a", &plain, PAYEE, false, lookalike),
        (&seven, "a", &invoice("1 SOL", "INV-8"), PAYEE, false, None),
        (&seven, "b", &invoice("2 SOL", " inv-7"), PAYEE, true, reference),
        (&seven, "a", &seven, stranger, false, None),
    ];
    for (first, agent, second, payee, allow, expected) in cases {
        let desk = Desk::new(POLICY);
        opened(desk.apply(desk.open_request("a", first.clone())));
        let open_request = desk.open_request(agent, second.clone()).with_payee(payee);
        let verdict = match desk.apply(open_request.allowing_duplicate(allow)) {
            Opened::Duplicate(_, why) => Some(why),
            other => Some(opened(other)).and(None),
        };
        assert_eq!(verdict, expected, "{first:?} then {second:?}");
    }
}

#[test]
fn a_reference_is_free_again_only_if_it_was_not_paid() {
    let desk = Desk::new(&format!("{POLICY}\nduplicate_window: 0s"));
    let apply = || desk.apply(desk.open_request("a", invoice("1 SOL", "INV-7")));

    desk.end(&opened(apply()), State::Cancelled);
    let paid = desk.settle(&desk.sign(&opened(apply())));
    desk.wait(MINUTE * 1_000_000);

    assert_eq!(apply(), Opened::Duplicate(paid, Duplicate::Reference));
}

#[test]
fn lists_one_agents_sessions_newest_first_in_pages() {
    let desk = Desk::new(POLICY);
    let [first, second, third] = ["1 SOL", "2 SOL", "3 SOL"].map(|amount| desk.open(amount));
    opened(desk.apply(desk.open_request("b", terms("1 SOL"))));
    let second = desk.end(&second, State::Cancelled);
    let list = |filter| desk.ledger.sessions(&Agent::new("a"), &filter).unwrap();

    assert_eq!(list(Filter::newest(2)), [third, second.clone()]);
    assert_eq!(list(Filter { after: Some(second.id.clone()), ..Filter::newest(2) }), [first]);
    assert_eq!(list(Filter { status: Some(Status::Cancelled), ..Filter::newest(9) }), [second]);
    assert_eq!(list(Filter { key: key("none"), ..Filter::newest(9) }), []);
}
