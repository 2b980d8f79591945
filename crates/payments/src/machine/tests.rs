use ledger::Status;
use serde_json::json;

use super::*;

const OPENED: Timestamp = Timestamp::from_millis(0);

fn tx(name: &str) -> TxSignature {
    TxSignature::new(name)
}

fn session(state: State, attempts: u32) -> Session {
    let address = "11111111111111111111111111111111";
    let amount = policy::Assets::default().parse_amount("1 SOL").unwrap();
    serde_json::from_value(json!({
        "id": "sess", "agent": "a", "origin": "", "tools": [], "is_due": true, "signed_at": OPENED, "terms": ledger::Terms::new(amount, address),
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
        Evidence::Settled { transaction: tx(name), slot: 5, cost: None },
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

fn outcomes(session: &Session, name: &str) -> Vec<(Option<Status>, Todo)> {
    let steps = events(name).into_iter().map(|event| step(session, &event, OPENED));
    steps.map(|step| (step.next.map(|next| next.status()), step.todo)).collect()
}

#[test]
fn only_evidence_ends_a_signed_payment_and_only_proof_signs_it_again() {
    let expected = [
        (None, Todo::Watch),
        (None, Todo::Watch),
        (None, Todo::Watch),
        (Some(Status::Submitted), Todo::Watch),
        (None, Todo::Send),
        (None, Todo::Watch),
        (Some(Status::Submitted), Todo::Watch),
        (None, Todo::Sign { dead: Some(tx("live")) }),
        (Some(Status::Settled), Todo::Nothing),
        (Some(Status::Failed), Todo::Nothing),
        (None, Todo::Watch),
        (Some(Status::Failed), Todo::Nothing),
    ];
    assert_eq!(outcomes(&submitted(1), "live"), expected);
}

#[test]
fn a_payment_is_wished_for_until_the_last_call_withdraws() {
    let mut session = session(State::Ready { wish: None }, 0);
    let events = [Event::Authorize, Event::Authorize, Event::Withdraw, Event::Withdraw];

    let would_sign = events.map(|event| {
        session.state = step(&session, &event, OPENED).next.unwrap();
        step(&session, &Event::Proceed, OPENED).todo != Todo::Nothing
    });

    assert_eq!(would_sign, [true, true, true, false]);
}

#[test]
fn authorizing_a_payment_that_waits_only_records_the_wish() {
    let due = OPENED.plus(LATEST_RETRY);
    let cases = [
        (State::PendingApproval { wish: None }, due, Todo::Nothing),
        (State::Scheduled { wish: None }, OPENED, Todo::Nothing),
        (State::Scheduled { wish: None }, due, Todo::Ripen),
    ];
    for (state, now, todo) in cases {
        let next = Some(state.with_wish(Some(Wish::new(1, now))));
        let mut session = session(state, 0);
        session.terms.execute_at = Some(due);

        assert_eq!(step(&session, &Event::Authorize, now), Step { next, todo });
    }
}

#[test]
fn a_dead_attempt_that_nobody_may_replace_does_not_stay_held() {
    let after = |wait| step(&submitted(1), &Event::Orphaned(tx("live")), OPENED.plus(wait)).next;

    assert_eq!([after(Duration::ZERO), after(LEFT_TO_ITS_ORIGIN)], [None, Some(State::Expired)]);
}

#[test]
fn news_of_an_earlier_attempt_changes_nothing() {
    assert!(outcomes(&submitted(2), "old").into_iter().all(|step| step == (None, Todo::Watch)));
}

#[test]
fn nothing_follows_an_ending() {
    for state in [State::Expired, State::Cancelled] {
        let steps = outcomes(&session(state, 0), "live");
        assert!(steps.into_iter().all(|step| step == (None, Todo::Nothing)));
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
    session.terms.purchase =
        Some(ledger::Purchase::new("GET", "https://seller.test", url, b"", b""));
    session
}

#[test]
fn a_purchase_is_only_watched_and_is_never_sent_or_signed_again() {
    let signed = purchase(submitted(1).state);
    let dead = Event::Observed(tx("live"), Evidence::Dead);

    let steps = outcomes(&signed, "live");

    assert!(steps.into_iter().all(|(_, todo)| matches!(todo, Todo::Watch | Todo::Nothing)));
    assert_eq!(step(&signed, &dead, OPENED), Step::end(State::Expired));
}

#[test]
fn a_purchase_that_waits_for_people_records_no_wish() {
    let waiting = purchase(State::PendingApproval { wish: None });

    assert_eq!(step(&waiting, &Event::Authorize, OPENED), Step::stay(Todo::Nothing));
}

#[test]
fn a_receipt_names_a_purchase_once_and_never_settles_it() {
    let mut attempt = Attempt::new(tx("live"), 150, 1, "genesis", Cost::default());
    let account = policy::Address::from_bytes([1; 32]);
    attempt.sponsored = Some(ledger::Sponsored::new(account, "message".to_owned(), 1));
    let mut signed = purchase(State::Submitted { attempt });
    let receipt = |attempt, id| Event::Identified { attempt: tx(attempt), transaction: tx(id) };
    assert_eq!(step(&signed, &receipt("old", "id"), OPENED), Step::stay(Todo::Watch));

    signed.state = step(&signed, &receipt("live", "id"), OPENED).next.unwrap();

    assert_eq!(signed.state.status(), Status::Submitted);
    assert_eq!(signed.state.attempt().unwrap().transaction(), Some(&tx("id")));
    assert_eq!(step(&signed, &receipt("live", "other"), OPENED), Step::stay(Todo::Watch));
}
