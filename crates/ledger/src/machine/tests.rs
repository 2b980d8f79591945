use serde_json::json;

use super::*;
use crate::{PaymentKind, Purchase, Sponsored, Status, Terms};

const OPENED: Timestamp = Timestamp::from_millis(0);

fn tx(name: &str) -> TxSignature {
    TxSignature::new(name)
}

fn session(state: State, attempts: u32) -> Session {
    let address = "11111111111111111111111111111111";
    let amount = policy::Assets::default().parse_amount("1 SOL").unwrap();
    serde_json::from_value(json!({
        "id": "sess", "agent": "a", "origin": "", "tools": [], "is_due": true, "signed_at": OPENED, "terms": Terms::new(amount, address),
        "destination": address, "payee": address, "created_at": OPENED, "expires_at": 900_000,
        "cost": Cost::default(), "state": state, "attempts": attempts,
        "reported": false, "is_ruled": false, "is_awaited": false,
    }))
    .unwrap()
}

fn submitted(attempts: u32) -> Session {
    let attempt = Attempt::new(tx("live"), 150, 1, "genesis", Cost::default());
    session(State::Submitted { attempt }, attempts)
}

fn unpayable(dead: Option<&str>) -> Event {
    let error = ToolChainError::new(ErrorCode::TransactionFailed, "no");
    Event::Unpayable { dead: dead.map(tx), error }
}

/// Every kind of event about the attempt called `name`.
fn events(name: &str) -> Vec<Event> {
    let cost = Cost::default();
    let route = Route::new("primary", "http://node");
    let evidence = [
        Evidence::Unseen,
        Evidence::Pending,
        Evidence::Undecidable("pruned".to_owned()),
        Evidence::Dead,
        Evidence::Settled { transaction: tx(name), slot: 5, cost: None, is_final: true },
        Evidence::Reverted {
            transaction: tx(name),
            slot: 5,
            cost,
            reason: "frozen".to_owned(),
            logs: Vec::new(),
        },
    ];
    let observed = evidence.map(|evidence| Event::Observed(tx(name), evidence));
    [Event::Authorize, Event::Withdraw, Event::Cancel, Event::Acknowledged(tx(name), route)]
        .into_iter()
        .chain(observed)
        .chain([unpayable(None), unpayable(Some(name))])
        .collect()
}

fn outcomes(session: &Session, name: &str) -> Vec<(Option<Status>, Action)> {
    let steps = events(name).into_iter().map(|event| step(session, &event, OPENED));
    steps.map(|step| (step.next.map(|next| next.status()), step.action)).collect()
}

#[test]
fn only_evidence_ends_a_signed_payment_and_only_proof_signs_it_again() {
    let expected = [
        (None, Action::Watch),
        (None, Action::Watch),
        (None, Action::Watch),
        (Some(Status::Submitted), Action::Watch),
        (None, Action::Send),
        (None, Action::Watch),
        (Some(Status::Submitted), Action::Watch),
        (None, Action::Sign { dead: Some(tx("live")) }),
        (Some(Status::Settled), Action::Nothing),
        (Some(Status::Failed), Action::Nothing),
        (None, Action::Watch),
        (Some(Status::Failed), Action::Nothing),
    ];
    assert_eq!(outcomes(&submitted(1), "live"), expected);
}

#[test]
fn a_payment_is_authorized_until_the_last_call_withdraws() {
    let mut session = session(State::Ready { authorization: None }, 0);
    let events = [Event::Authorize, Event::Authorize, Event::Withdraw, Event::Withdraw];

    let would_sign = events.map(|event| {
        session.state = step(&session, &event, OPENED).next.unwrap();
        step(&session, &Event::Proceed, OPENED).action != Action::Nothing
    });

    assert_eq!(would_sign, [true, true, true, false]);
}

#[test]
fn authorizing_a_payment_that_waits_only_records_that() {
    let due = OPENED.plus(LATEST_RETRY);
    let cases = [
        (State::PendingApproval { authorization: None }, due, Action::Nothing),
        (State::Scheduled { authorization: None }, OPENED, Action::Nothing),
        (State::Scheduled { authorization: None }, due, Action::Activate),
    ];
    for (state, now, action) in cases {
        let next = Some(state.with_authorization(Some(Authorization::new(1, now))));
        let mut session = session(state, 0);
        session.terms.execute_at = Some(due);

        assert_eq!(step(&session, &Event::Authorize, now), Step { next, action });
    }
}

#[test]
fn a_dead_attempt_that_nobody_may_replace_does_not_stay_held() {
    let after = |wait| step(&submitted(1), &Event::Orphaned(tx("live")), OPENED.plus(wait)).next;

    assert_eq!([after(Duration::ZERO), after(LEFT_TO_ITS_ORIGIN)], [None, Some(State::Expired)]);
}

#[test]
fn news_of_an_earlier_attempt_changes_nothing() {
    assert!(outcomes(&submitted(2), "old").into_iter().all(|step| step == (None, Action::Watch)));
}

#[test]
fn nothing_follows_an_ending() {
    for state in [State::Expired, State::Cancelled] {
        let steps = outcomes(&session(state, 0), "live");
        assert!(steps.into_iter().all(|step| step == (None, Action::Nothing)));
    }
}

#[test]
fn signing_again_is_bounded_in_number_and_in_time() {
    let dead = Event::Observed(tx("live"), Evidence::Dead);

    assert_eq!(step(&submitted(MOST_ATTEMPTS), &dead, OPENED), Step::end(State::Expired));
    assert_eq!(
        step(&submitted(1), &dead, OPENED.plus(LATEST_RETRY * 2)),
        Step::end(State::Expired)
    );
}

fn purchase(state: State) -> Session {
    let mut session = session(state, 0);
    let url = "https://seller.test/".to_owned();
    session.terms.kind =
        PaymentKind::Purchase(Purchase::new("GET", "https://seller.test", url, b"", b""));
    session
}

#[test]
fn a_purchase_is_sent_again_only_for_a_call_and_is_never_signed_again() {
    let signed = purchase(submitted(1).state);
    let dead = Event::Observed(tx("live"), Evidence::Dead);

    let steps = outcomes(&signed, "live");

    let (for_a_call, others) = steps.split_first().unwrap();
    assert_eq!(*for_a_call, (None, Action::Redeliver));
    assert!(others.iter().all(|(_, action)| matches!(action, Action::Watch | Action::Nothing)));
    assert_eq!(step(&signed, &dead, OPENED), Step::end(State::Expired));
}

#[test]
fn a_purchase_that_waits_for_people_records_no_authorization() {
    let waiting = purchase(State::PendingApproval { authorization: None });

    assert_eq!(step(&waiting, &Event::Authorize, OPENED), Step::stay(Action::Nothing));
}

#[test]
fn a_purchase_that_is_ready_is_signed_only_for_a_call() {
    let ready = purchase(State::Ready { authorization: Some(Authorization::new(1, OPENED)) });

    let actions = [Event::Authorize, Event::Proceed].map(|it| step(&ready, &it, OPENED).action);

    assert_eq!(actions, [Action::Sign { dead: None }, Action::Nothing]);
}

#[test]
fn a_receipt_names_a_purchase_once_and_never_settles_it() {
    let mut attempt = Attempt::new(tx("live"), 150, 1, "genesis", Cost::default());
    let account = policy::Address::from_bytes([1; 32]);
    attempt.sponsored = Some(Sponsored::new(account, "message".to_owned(), 1));
    let mut signed = purchase(State::Submitted { attempt });
    let receipt = |attempt, id| Event::Identified { attempt: tx(attempt), transaction: tx(id) };
    assert_eq!(step(&signed, &receipt("old", "id"), OPENED), Step::stay(Action::Watch));

    signed.state = step(&signed, &receipt("live", "id"), OPENED).next.unwrap();

    assert_eq!(signed.state.status(), Status::Submitted);
    assert_eq!(signed.state.attempt().unwrap().transaction(), Some(&tx("id")));
    assert_eq!(step(&signed, &receipt("live", "other"), OPENED), Step::stay(Action::Watch));
}
