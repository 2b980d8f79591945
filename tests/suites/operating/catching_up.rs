//! A server adds up a new budget before any payment has to.

use rusqlite::Connection;

use super::{Shop, eventually};

const A_LONG_PAST: &str = "
    WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 2500)
    INSERT INTO journal (session, meter, kind, units, at, subject)
    SELECT session, meter, kind, '1', at, subject FROM copies, journal WHERE kind = 'spend'";

#[test]
fn a_server_catches_up_when_it_starts_and_when_the_policy_changes() {
    let shop = Shop::new();
    shop.project.call("x402_pay", shop.invoice()).result();
    let books = Connection::open(shop.ledger()).unwrap();
    books.execute_batch(A_LONG_PAST).unwrap();
    let budgets_with_all_of_it = || {
        let sql = "SELECT count(*) FROM tallies WHERE spent = '1000002500'";
        books.query_row(sql, [], |row| row.get::<_, u32>(0)).unwrap()
    };
    assert_eq!(budgets_with_all_of_it(), 0);

    let _server = shop.project.serve();
    eventually(|| budgets_with_all_of_it() == 1);
    shop.project.configure("policy.yaml", "limits: [{name: week, max: 10 SOL, window: 7d}]");
    eventually(|| budgets_with_all_of_it() == 2);
}
