use super::*;

impl Desk {
    fn pay(&self, amount: &str) {
        self.settle(&self.sign(&self.open(amount)));
    }

    fn differences(&self, draft: &str) -> Vec<String> {
        let replay = self.ledger.replay(&policy(draft), Some("")).unwrap();
        let line = |it: &Difference| format!("{}: {} > {}", it.amount, it.was, it.draft);
        replay.differences.iter().map(line).collect()
    }
}

fn hourly(sol: u32) -> String {
    format!("limits: [{{name: hourly, max: {sol} SOL, window: 1h}}]")
}

#[test]
fn what_a_draft_refuses_leaves_room_for_later_payments() {
    let desk = Desk::new(POLICY);
    for amount in ["3 SOL", "4 SOL", "2 SOL"] {
        desk.pay(amount);
    }
    desk.wait(MINUTE * 61);
    desk.pay("5 SOL");

    assert_eq!(desk.differences(&hourly(5)), ["4 SOL: allow > deny (hourly)"]);
}

#[test]
fn what_only_a_draft_allows_uses_its_budget_once_for_each_key() {
    let desk = Desk::new(&hourly(5));
    for _ in 0..2 {
        let retried = desk.open_request("a", terms("6 SOL")).with_key(key("one"));
        assert!(matches!(desk.apply(retried), Opened::Denied(_)));
    }
    desk.pay("4 SOL");
    desk.pay("1 SOL");

    assert_eq!(
        desk.differences(&hourly(10)),
        ["6 SOL: deny (hourly) > allow", "1 SOL: allow > deny (hourly)"]
    );
}

#[test]
fn a_hold_counts_under_a_draft_until_it_is_released() {
    let desk = Desk::new(POLICY);
    let held = desk.open("4 SOL");
    desk.pay("2 SOL");
    desk.end(&held, State::Cancelled);
    desk.pay("3 SOL");

    assert_eq!(desk.differences(&hourly(5)), ["2 SOL: allow > deny (hourly)"]);
}

#[test]
fn another_projects_payments_count_and_are_not_judged() {
    let desk = Desk::new(POLICY);
    opened(desk.apply(desk.open_request("a", terms("6 SOL")).with_origin("elsewhere")));
    desk.pay("1 SOL");

    let replay = desk.ledger.replay(&policy(&hourly(5)), Some("")).unwrap();
    assert_eq!((replay.judged, replay.of_other_projects), (1, 1));
    assert_eq!(desk.differences(&hourly(5)), ["1 SOL: allow > deny (hourly)"]);
}

#[test]
fn a_purchase_is_judged_by_the_rules_on_hosts() {
    let rules = |host: &str, most: u32, daily: u32| {
        format!(
            "{{hosts: {{allow: {host}}}, max_purchase: {most} SOL,
              limits: [{{name: shop, max: {daily} SOL, window: 1d, each: host}}]}}"
        )
    };
    let desk = Desk::new(&rules("shop.example", 5, 5));
    let url = "https://shop.example/a".to_owned();
    let mut purchase = Purchase::new("GET", "https://shop.example", url, b"", b"");
    purchase.host = "shop.example".to_owned();
    opened(desk.apply(
        desk.open_request("a", Terms { kind: PaymentKind::Purchase(purchase), ..terms("2 SOL") }),
    ));

    assert_eq!(desk.differences(&rules("shop.example", 5, 5)), [""; 0]);
    for (draft, rule) in [
        (rules("other.example", 5, 5), "host_not_allowed"),
        (rules("shop.example", 1, 5), "max_purchase_exceeded"),
        (rules("shop.example", 5, 1), "shop"),
    ] {
        assert_eq!(desk.differences(&draft), [format!("2 SOL: allow > deny ({rule})")]);
    }
}

/// The replay keeps its own totals, so this holds them against the ledger's.
#[test]
fn the_policy_that_was_in_force_decides_nothing_differently() {
    const RULES: &str = "
limits:
  - {max: 30 SOL, window: 2h}
  - {max: 9 SOL, window: 1h, each: agent, on_exceed: approve}
  - {max: 150 SOL, window: day}
approvals: [{above: 5 SOL, approvers: [ops], timeout: 40m}]";
    let desk = Desk::new(RULES);
    let mut seed = 7_u64;
    let mut roll = |sides: u32| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        u32::try_from(seed >> 33).unwrap() % sides
    };
    let (mut live, mut denied) = (Vec::<SessionId>::new(), 0);
    for _ in 0..400 {
        desk.wait(MINUTE * roll(12));
        let execute_at = (roll(5) == 0).then(|| desk.clock.now().plus(MINUTE * 20));
        let terms = Terms { execute_at, ..terms(&format!("{} SOL", 1 + roll(7))) };
        let agent = if roll(2) == 0 { "a" } else { "b" };
        match desk.apply(desk.open_request(agent, terms).allowing_duplicate(true)) {
            Opened::New(session) => live.push(session.id),
            _ => denied += 1,
        }
        live.retain(|id| {
            let session = desk.ledger.activate(id, &desk.policy).unwrap();
            match (&session.state, roll(3)) {
                (State::PendingApproval { .. }, 0) => {
                    desk.ledger
                        .approve(id, &Actor::new("ops", "root"), None::<&policy::Policy>)
                        .unwrap();
                }
                (State::Ready { .. }, 0 | 1) => drop(desk.try_sign(&session, None)),
                (State::Submitted { .. }, 0 | 1) => drop(desk.settle(&session)),
                _ => {}
            }
            session.state.is_live()
        });
    }

    assert!((40..360).contains(&denied), "{denied}");
    assert_eq!(desk.ledger.replay(&desk.policy, Some("")).unwrap().judged, 400);
    assert_eq!(desk.differences(RULES), [""; 0]);
}
