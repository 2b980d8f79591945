//! Searching, and spend by day.

use policy::Meter;

use super::*;
use crate::database::{Access, FromRow, Value};

const DAY: Duration = Duration::from_hours(24);

fn found(desk: &Desk, choose: impl FnOnce(&mut Filter)) -> Vec<String> {
    let mut filter = Filter::newest(10);
    choose(&mut filter);
    let sessions = desk.ledger.all_sessions(&filter).unwrap();
    sessions.iter().map(|session| session.terms.amount.to_string()).collect()
}

fn indexed_sessions(desk: &Desk) -> i64 {
    let transaction = desk.ledger.database.begin(Access::Read).unwrap();
    let rows = transaction.query("SELECT count(DISTINCT session) FROM words", &[]).unwrap();
    FromRow::from_row(rows.concat()).unwrap()
}

/// Opens sessions of another agent until all are in the index.
fn fill_index(desk: &Desk) {
    let before = indexed_sessions(desk);
    let is_filled = (0..32).any(|_| {
        opened(desk.apply(desk.open_request("b", terms("0.001 SOL")).allowing_duplicate(true)));
        indexed_sessions(desk) > before
    });
    assert!(is_filled);
}

#[test]
fn a_search_finds_the_sessions_that_have_all_its_words() {
    let desk = Desk::new("limits: [{max: 9000 SOL}]");
    let long = Vec::from_iter((0..299).map(|number| format!("w{number}"))).join(" ");
    for (amount, reference, purpose) in [
        ("1250.5 SOL", "INV-7", "Hosting, Zürich."),
        ("20 SOL", "INV-8", "Hosting; 100% of it"),
        ("3 SOL", "PO-7", long.as_str()),
        ("7 SOL", "INV-9", "東京の事務所の家賃, Straße"),
        ("8 SOL", "INV-10,11", "京都の東のガス, Łódź, 12,50 EUR"),
    ] {
        let mut terms = terms(amount);
        (terms.reference, terms.purpose) = (Some(reference.into()), Some(purpose.into()));
        opened(desk.apply(desk.open_request("a", terms)));
    }
    let payee = PAYEE.to_string();
    let searches = [
        ("hosting", &["20 SOL", "1250.5 SOL"][..]),
        ("inv-7", &["1250.5 SOL"]),
        ("inv 7", &["7 SOL", "1250.5 SOL"]),
        ("zurich", &["1250.5 SOL"]),
        ("東京", &["7 SOL"]),
        ("STRASSE", &["7 SOL"]),
        ("INV-10 lodz", &["8 SOL"]),
        ("カス", &[]),
        ("1250", &[]),
        ("ZÜRICH hosting", &["1250.5 SOL"]),
        ("1,250.50", &["1250.5 SOL"]),
        ("20.00", &["20 SOL"]),
        ("w0 po", &["3 SOL"]),
        ("w298", &[]),
        (&format!("{payee} a"), &["8 SOL", "7 SOL", "3 SOL", "20 SOL", "1250.5 SOL"]),
        ("hosting po", &[]),
        ("host", &[]),
        ("%' --\0", &[]),
    ];
    let check = || {
        for (search, amounts) in searches {
            assert_eq!(found(&desk, |it| it.search = Some(search.into())), amounts, "{search}");
        }
        // The newer payment has both words, and must not use up the page.
        let first = found(&desk, |it| (it.search, it.limit) = (Some("inv-7".into()), 1));
        assert_eq!(first, ["1250.5 SOL"]);
    };

    assert_eq!(indexed_sessions(&desk), 0);
    check();
    fill_index(&desk);
    check();
}

#[test]
fn the_pages_of_a_search_cover_the_index_and_the_sessions_that_are_newer() {
    let desk = Desk::new("limits: [{max: 9 SOL}]");
    let all = Vec::from_iter((0..70).map(|at| desk.open(["1 SOL", "2 SOL"][at % 2]).id));
    assert_eq!(indexed_sessions(&desk), 64);

    for oldest_first in [true, false] {
        let mut paged: Vec<SessionId> = Vec::new();
        for _ in 0..9 {
            let (search, after) = (Some("2 sol".to_owned()), paged.last().cloned());
            let filter = Filter { search, oldest_first, after, ..Filter::newest(5) };
            paged.extend(desk.ledger.all_sessions(&filter).unwrap().into_iter().map(|it| it.id));
        }
        if !oldest_first {
            paged.reverse();
        }
        assert_eq!(paged, Vec::from_iter(all.iter().skip(1).step_by(2).cloned()));
    }
}

#[test]
fn a_word_that_is_indexed_already_stops_no_payment_and_is_found_once() {
    let desk = Desk::new("limits: [{max: 9 SOL}]");
    desk.open("2 SOL");
    let transaction = desk.ledger.database.begin(Access::Write).unwrap();
    transaction.execute("INSERT INTO words VALUES (0, '2', 1)", &[]).unwrap();
    transaction.commit().unwrap();
    assert_eq!(found(&desk, |it| it.search = Some("2".into())), ["2 SOL"]);

    fill_index(&desk);

    assert_eq!(indexed_sessions(&desk), 32);
    assert_eq!(found(&desk, |it| it.search = Some("2".into())), ["2 SOL"]);
}

#[test]
fn a_damaged_session_keeps_no_other_from_being_opened_or_found() {
    let desk = Desk::new("limits: [{max: 9 SOL}]");
    let first = desk.settle(&desk.sign(&desk.open("1 SOL")));
    desk.open("2 SOL");
    let write = |record: String| {
        let transaction = desk.ledger.database.begin(Access::Write).unwrap();
        let sql = "UPDATE sessions SET record = ?1 WHERE seq = 1";
        transaction.execute(sql, &[Value::Record(record.into())]).unwrap();
        transaction.commit().unwrap();
    };

    write("damaged".to_owned());
    assert_eq!(found(&desk, |it| it.search = Some("2".into())), ["2 SOL"]);
    fill_index(&desk);
    write(serde_json::to_string(&first).unwrap());

    assert_eq!(indexed_sessions(&desk), 31);
    assert_eq!(found(&desk, |it| it.search = Some("2".into())), ["2 SOL"]);
}

#[test]
fn times_and_pages_bound_a_list_together() {
    let desk = Desk::new(POLICY);
    let start = desk.clock.now();
    desk.open("1 SOL");
    desk.wait(MINUTE);
    let (second, third) = (desk.open("2 SOL"), desk.open("3 SOL"));
    desk.wait(MINUTE);
    desk.open("4 SOL");
    let middle = |it: &mut Filter| {
        (it.since, it.until) = (Some(start.plus(MINUTE)), Some(desk.clock.now()));
    };
    assert_eq!(found(&desk, middle), ["3 SOL", "2 SOL"]);
    for (after, oldest_first, rest) in [(third, false, "2 SOL"), (second, true, "3 SOL")] {
        let page = found(&desk, |it| {
            middle(it);
            (it.after, it.oldest_first) = (Some(after.id), oldest_first);
            it.search = Some("sol".into());
        });
        assert_eq!(page, [rest]);
    }
    assert_eq!(found(&desk, |it| it.until = Some(start)), [""; 0]);
    assert_eq!(found(&desk, |it| it.since = Some(start.plus(DAY))), [""; 0]);
}

#[test]
fn spend_is_added_up_by_when_it_was_paid() {
    let desk = Desk::new(POLICY);
    let today = crate::spend::quarter_of(desk.clock.now());
    desk.settle(&desk.sign(&desk.open("1 SOL")));
    let late = desk.sign(&desk.open("2 SOL"));
    desk.end(&desk.sign(&desk.open("5 SOL")), State::Expired);
    desk.wait(DAY);
    desk.settle(&late);
    desk.settle(&desk.sign(&desk.open("4 SOL")));

    let days = |since| {
        let spend = desk.ledger.spend(Meter::Sol, since).unwrap();
        Vec::from_iter(spend.into_iter().map(|it| (it.at, it.units / 1_000_000_000)))
    };
    assert_eq!(days(today), [(today, 1), (today.plus(DAY), 6)]);
    assert_eq!(days(today.plus(DAY)), [(today.plus(DAY), 6)]);
}

#[test]
fn a_failure_is_dated_when_it_happened_and_an_idle_session_is_none() {
    let desk = Desk::new(POLICY);
    let signed = desk.sign(&desk.open("1 SOL"));
    desk.open("2 SOL");
    desk.wait(DAY * 2);
    desk.end(&signed, State::Expired);
    let failures = desk.ledger.failures(desk.clock.now().minus(DAY), 9).unwrap();
    let failures = Vec::from_iter(failures.into_iter().map(|(it, at)| (it.id, at)));
    assert_eq!(failures, [(signed.id, desk.clock.now())]);
}

#[test]
fn a_search_goes_through_every_block_of_sessions_in_order() {
    let desk = Desk::new("limits: [{max: 9 SOL}]");
    let mut ids = Vec::new();
    for (amount, next_seq) in
        [("1 SOL", 16_382), ("1 SOL", 0), ("1 SOL", 50_000), ("2 SOL", 0), ("1 SOL", 0)]
    {
        ids.push(desk.open(amount).id);
        if next_seq > 0 {
            // A session that is numbered further on stands for all those between.
            let filler = desk.open("3 SOL");
            let transaction = desk.ledger.database.begin(Access::Write).unwrap();
            for table in ["journal", "subjects", "sessions"] {
                let column = if table == "sessions" { "seq" } else { "session" };
                let sql = format!(
                    "UPDATE {table} SET {column} = {next_seq}
                    WHERE {column} = (SELECT seq FROM sessions WHERE id = '{}')",
                    filler.id
                );
                transaction.execute(&sql, &[]).unwrap();
            }
            transaction.commit().unwrap();
        }
    }
    fill_index(&desk);
    let found = |limit, oldest_first, after: Option<&SessionId>| {
        let (search, after) = (Some("1 sol".to_owned()), after.cloned());
        let filter = Filter { search, oldest_first, after, ..Filter::newest(limit) };
        let sessions = desk.ledger.all_sessions(&filter).unwrap().into_iter();
        Vec::from_iter(sessions.map(|it| ids.iter().position(|id| *id == it.id).unwrap()))
    };

    assert_eq!(found(9, false, None), [4, 2, 1, 0]);
    assert_eq!(found(3, true, None), [0, 1, 2]);
    assert_eq!(found(9, true, Some(&ids[1])), [2, 4]);
    assert_eq!(found(1, false, Some(&ids[2])), [1]);
}

#[test]
fn a_payment_does_not_wait_for_a_slow_list() {
    let (mut desk, folder) = (Desk::new(POLICY), tempfile::tempdir().unwrap());
    if desk.ledger.database.is_in_memory() {
        let file = folder.path().join("ledger.db");
        desk.ledger = Ledger::open(&file, owner(), desk.clock.clone()).unwrap();
    }
    let list = desk.ledger.database.begin(Access::Browse).unwrap();
    list.query("SELECT record FROM sessions", &[]).unwrap();
    let paid = desk.settle(&desk.sign(&desk.open("1 SOL")));
    assert_eq!(desk.ledger.session(&paid.id).unwrap().unwrap().state.status(), Status::Settled);
}

#[test]
fn a_new_budget_that_is_added_up_in_parts_comes_to_the_same() {
    let mut desk = Desk::new("limits: [{max: 1 SOL}]");
    // Each leaves three entries on a meter, so a part ends between a hold and its release.
    for _ in 0..340 {
        desk.wait(Duration::from_secs(1));
        desk.settle(&desk.sign(&desk.open("0.01 SOL")));
    }
    desk.open("0.5 SOL");
    desk.policy = policy(POLICY);
    assert!(desk.ledger.is_far_behind(&desk.policy).unwrap());
    let standings = desk.ledger.standings(&desk.policy, None).unwrap();
    assert!(!desk.ledger.is_far_behind(&desk.policy).unwrap());
    assert_eq!(format!("{} + {}", standings[0].spent, standings[0].held), "3.4 SOL + 0.5 SOL");
    assert_eq!(standings, desk.ledger.standings(&desk.policy, None).unwrap());
}
