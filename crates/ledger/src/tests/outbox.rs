use std::collections::BTreeMap;

use super::*;

const SECOND: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_hours(24);
const ASKS: &str = "limits: [{max: 10 SOL, window: 1h}]\napprovals: [{above: 1 SOL}]";

fn subscribed(desk: &Desk, name: &str, topics: &[Topic]) -> Subscription {
    let receiver = Subscription::new(name, Some("here"), topics.iter().copied().collect());
    desk.ledger.outbox().subscribe(std::slice::from_ref(&receiver)).unwrap();
    receiver
}

fn ops() -> Actor {
    Actor::new("ops", "ops")
}

fn freeze(desk: &Desk) {
    desk.ledger.freeze(Some(Agent::new(desk.next("agent"))), &ops()).unwrap();
}

/// Delivers what is due.
fn events(desk: &Desk, to: &Subscription) -> Vec<Event> {
    let mut events = Vec::new();
    while let Some(lease) = desk.ledger.outbox().lease(to).unwrap() {
        let taken = lease.events().len();
        events.extend_from_slice(lease.events());
        desk.ledger.outbox().release(&lease, taken, None).unwrap();
    }
    events
}

fn topics(desk: &Desk, to: &Subscription) -> Vec<&'static str> {
    events(desk, to).iter().map(|event| event.topic.as_str()).collect()
}

/// Fails the first event that is due, and gives its id.
fn fail(desk: &Desk, to: &Subscription, wait: Duration) -> Option<String> {
    let lease = desk.ledger.outbox().lease(to).unwrap()?;
    let id = lease.events()[0].id.clone();
    desk.ledger.outbox().release(&lease, 0, Some(&DeliveryFailure::new("HTTP 500", wait))).unwrap();
    Some(id)
}

#[test]
fn each_turn_in_a_payments_life_is_told_once() {
    let desk = Desk::new(ASKS);
    let all = subscribed(&desk, "all", Topic::ALL);

    let approved = desk.open("2 SOL");
    assert_eq!(topics(&desk, &all), ["approval.requested"]);
    desk.ledger.approve(&approved.id, &ops(), None::<&policy::Policy>).unwrap();
    desk.settle(&desk.sign(&approved));
    assert_eq!(topics(&desk, &all), ["approval.decided", "payment.settled"]);

    desk.ledger.reject(&desk.open("2 SOL").id, &ops(), None, None::<&policy::Policy>).unwrap();
    assert_eq!(topics(&desk, &all), ["approval.requested", "approval.decided"]);

    let dead = desk.end(&desk.sign(&desk.open("1 SOL")), State::Expired);
    desk.ledger.mark_reported(&dead.id).unwrap();
    assert_eq!(topics(&desk, &all), ["payment.failed"]);

    desk.end(&desk.open("1 SOL"), State::Cancelled);
    opened(desk.apply(desk.open_request("a", terms("0.5 SOL")).authorized(false)));
    desk.open("3 SOL");
    desk.wait(2 * DAY);
    assert_eq!(topics(&desk, &all), ["approval.requested", "approval.decided"]);

    desk.ledger.freeze(None, &ops()).unwrap();
    desk.ledger.freeze(None, &ops()).unwrap();
    assert_eq!(topics(&desk, &all), ["wallet.frozen"]);
}

#[test]
fn a_receiver_gets_its_topics_from_when_it_subscribed() {
    let desk = Desk::new(ASKS);
    let early = subscribed(&desk, "early", Topic::ALL);
    freeze(&desk);
    let late = subscribed(&desk, "late", &[Topic::WalletFrozen]);
    desk.open("2 SOL");
    freeze(&desk);

    let (all, some) = (events(&desk, &early), events(&desk, &late));
    assert_eq!((all.len(), &all[2..]), (3, &some[..]));
    assert_ne!(all[0].id, all[2].id);
}

#[test]
fn a_purchase_is_undelivered_once_no_call_waits_for_it() {
    let desk = Desk::new(&format!("{POLICY}\nhosts: {{allow: [a.test]}}\nmax_purchase: [1 SOL]"));
    let to = subscribed(&desk, "a", &[Topic::PaymentUndelivered]);
    let paid = || {
        let mut terms = terms("1 SOL");
        let mut purchase =
            Purchase::new("GET", "https://a.test", "https://a.test/".into(), b"", b"");
        purchase.host = "a.test".to_owned();
        terms.kind = PaymentKind::Purchase(purchase);
        let id = opened(desk.apply(desk.open_request("a", terms).allowing_duplicate(true))).id;
        let mut attempt = Attempt::new(TxSignature::new(desk.next("tx")), 150, 1, "genesis", COST);
        let mut sponsored = Sponsored::new(PAYEE, desk.next("message"), 1);
        sponsored.awaited_until = desk.clock.now().plus(MINUTE);
        attempt.sponsored = Some(sponsored);
        desk.ledger
            .store_attempt(&id, None, &crate::SignedAttempt::new(attempt, b"bytes"), &desk.policy)
            .unwrap();
        desk.settle(&desk.ledger.session(&id).unwrap().unwrap()).id
    };
    let told = || {
        Vec::from_iter(events(&desk, &to).into_iter().map(|event| match event.data {
            EventData::Payment(session) => session.id,
            other => panic!("{other:?}"),
        }))
    };
    let (delivered, refused, abandoned) = (paid(), paid(), paid());
    assert_eq!((told(), desk.ledger.outbox().backlog(&to).unwrap().waiting), (vec![], 0));

    let content = Content::new(BTreeMap::new(), b"body".to_vec());
    desk.ledger.store_response(&delivered, 200, Extent::Whole, &content).unwrap();
    desk.ledger.store_response(&refused, 500, Extent::Whole, &content).unwrap();
    assert_eq!(told(), [refused]);
    desk.wait(MINUTE);
    assert_eq!(told(), [abandoned]);
}

#[test]
fn a_lease_is_sole_until_it_runs_out() {
    let desk = Desk::new(POLICY);
    let (to, other) = (subscribed(&desk, "a", Topic::ALL), subscribed(&desk, "b", Topic::ALL));
    freeze(&desk);
    let first = desk.ledger.outbox().lease(&to).unwrap().unwrap();
    assert!(desk.ledger.outbox().lease(&to).unwrap().is_none());
    assert_eq!(events(&desk, &other), first.events());

    desk.wait(Lease::TERM);
    let second = desk.ledger.outbox().lease(&to).unwrap().unwrap();
    assert_eq!(second.events(), first.events());
    desk.ledger.outbox().release(&first, 0, None).unwrap();
    assert!(desk.ledger.outbox().lease(&to).unwrap().is_none());
    desk.ledger.outbox().release(&second, 1, None).unwrap();
    assert_eq!(desk.ledger.outbox().backlog(&to).unwrap(), Backlog::default());
}

#[test]
fn pauses_double_from_five_seconds_until_the_event_is_given_up() {
    let desk = Desk::new(POLICY);
    let to = subscribed(&desk, "a", Topic::ALL);
    freeze(&desk);
    // Time with no server is not held against a receiver.
    desk.wait(5 * DAY);
    let id = fail(&desk, &to, Duration::ZERO);
    for seconds in [5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600] {
        desk.wait((seconds - 1) * SECOND);
        assert_eq!(fail(&desk, &to, Duration::ZERO), None, "{seconds}");
        desk.wait(SECOND);
        assert_eq!(fail(&desk, &to, Duration::ZERO), id, "{seconds}");
    }
    desk.wait(3 * DAY);
    freeze(&desk);
    assert_eq!(fail(&desk, &to, Duration::ZERO), id);
    let Backlog { waiting, status, .. } = desk.ledger.outbox().backlog(&to).unwrap();
    assert_eq!((waiting, status.given_up, status.failures), (1, 1, 14));
}

#[test]
fn a_failure_rests_the_receiver_and_lets_other_events_pass() {
    let desk = Desk::new(POLICY);
    let to = subscribed(&desk, "a", Topic::ALL);
    (0..2).for_each(|_| freeze(&desk));
    let refused = fail(&desk, &to, MINUTE).unwrap();
    desk.wait(59 * SECOND);
    assert_eq!(events(&desk, &to), []);
    desk.wait(SECOND);
    assert_eq!(events(&desk, &to)[1].id, refused);
    assert_eq!(desk.ledger.outbox().backlog(&to).unwrap(), Backlog::default());
}

#[test]
fn storage_is_bounded() {
    let desk = Desk::new(POLICY);
    let (kept, gone) = (subscribed(&desk, "a", Topic::ALL), subscribed(&desk, "b", Topic::ALL));
    (0..2).for_each(|_| freeze(&desk));
    // As if all but two of the most that are queued had been delivered since.
    let queued = crate::outbox::MOST_QUEUED;
    let skip = |tx: write_tx::WriteTx| {
        let receiver = tx.tables.receivers()?.remove(0);
        tx.tables.save_receiver(&crate::outbox::Receiver { queued, ..receiver })
    };
    desk.ledger.write(skip).unwrap();
    freeze(&desk);
    let backlog = desk.ledger.outbox().backlog(&kept).unwrap();
    assert_eq!((backlog.waiting, backlog.status.given_up), (2, 1));

    desk.ledger.outbox().subscribe(&[]).unwrap();
    assert_eq!(desk.ledger.outbox().backlog(&gone).unwrap().waiting, 3);
    desk.wait(7 * DAY);
    subscribed(&desk, "a", Topic::ALL);
    assert_eq!((events(&desk, &kept).len(), events(&desk, &gone).len()), (2, 0));
}

#[test]
fn a_low_balance_is_told_once_for_each_fall() {
    let desk = Desk::new(POLICY);
    let to = subscribed(&desk, "a", Topic::ALL);
    let amount = |text| Assets::default().parse_amount(text).unwrap();
    let told = ["1 SOL", "0.9 SOL", "0.1 SOL", "1 SOL", "0.5 SOL"].map(|balance| {
        desk.ledger.outbox().note_balance(&to, &amount(balance), &amount("1 SOL")).unwrap();
        events(&desk, &to).pop().map(|event| event.id)
    });
    assert_eq!(told.each_ref().map(Option::is_some), [false, true, false, false, true]);
    assert_ne!(told[1], told[4]);
}

#[test]
fn an_idle_receiver_costs_no_write() {
    let desk = Desk::new(POLICY);
    let to = subscribed(&desk, "a", Topic::ALL);
    let last_write = || {
        let transaction = desk.ledger.database.begin(database::Access::Read).unwrap();
        transaction.query("SELECT clock FROM ledger", &[]).unwrap()
    };
    let before = last_write();
    desk.wait(MINUTE);
    subscribed(&desk, "a", Topic::ALL);
    assert_eq!((events(&desk, &to), last_write()), (vec![], before));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_fleet_delivers_what_a_moved_ledger_owes() {
    let mut desk = Desk::new(POLICY);
    desk.ledger = Ledger::in_memory(owner(), desk.clock.clone()).unwrap();
    subscribed(&desk, "a", Topic::ALL);
    freeze(&desk);
    let url = postgres::empty_database().unwrap();
    desk.ledger.move_to(&url).unwrap();
    desk.ledger = Ledger::connect(&url, owner()).unwrap();

    let topics_of_all = Topic::ALL.iter().copied().collect();
    assert_eq!(topics(&desk, &Subscription::new("a", None, topics_of_all)), ["wallet.frozen"]);
}
