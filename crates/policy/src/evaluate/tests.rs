use std::time::Duration;

use errors_core::ToolChainError;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::{Address, Approver, Assets, History, Lamports, Subject};

const NOON: Timestamp = Timestamp::from_millis(1_798_200_000_000);
const HOUR: Duration = Duration::from_hours(1);
const POLICY: &str = "\
limits:
  - max: 1000 USDC
  - max: 5000 USDC
    window: 24h
  - {max: 1 SOL, window: 1h}
fees: {max: 0.01 SOL, window: 24h}
";

fn policy(text: &str) -> Policy {
    Policy::parse(".ai/policy.yaml", text, &Assets::with_usdc()).unwrap()
}

fn pay(amount: &str) -> Request {
    Request::new(Assets::with_usdc().parse_amount(amount).unwrap())
}

fn denial(policy: &Policy, request: &Request, past: &History, now: Timestamp) -> Option<Denial> {
    match policy.evaluate(request, &mut past.clone(), now).unwrap() {
        Decision::Allow | Decision::Approve(_) => None,
        Decision::Deny(denial) => Some(denial),
    }
}

#[test]
fn a_refusal_names_its_rule_what_remains_and_when_it_fits() {
    let mut past = History::new();
    past.spend(pay("200 USDC"), NOON.minus(HOUR * 20));
    past.spend(pay("4500 USDC"), NOON.minus(HOUR * 10));
    past.hold(pay("100 USDC"));

    let error =
        ToolChainError::from(denial(&policy(POLICY), &pay("500 USDC"), &past, NOON).unwrap());

    assert_eq!(error.message, "Paying 500 USDC would pass the limit of 5000 USDC in 24 hours");
    assert_eq!(
        json!(error.details),
        json!({
            "policy_name": "daily_limit_exceeded",
            "limit": "5000 USDC",
            "current_spend": "4800 USDC",
            "requested_amount": "500 USDC",
            "held": "100 USDC",
            "remaining": "200 USDC",
            "fits_at": NOON.plus(HOUR * 14),
        })
    );
    assert_eq!(
        error.hint,
        "Wait until fits_at (2026-12-26T02:00:00Z), or ask the operator to raise the limit. \
         Do not split the payment, or pay a part of it."
    );
    assert_eq!(error.failed_at.config_path.as_deref(), Some(".ai/policy.yaml"));
    assert_eq!(error.failed_at.line, Some(3));
}

#[test]
fn names_the_rule_that_decides() {
    let mut past = History::new();
    past.spend(pay("4500 USDC").with_fees(Lamports(9_000_000)), NOON);
    let cases = [
        (policy(POLICY), pay("500 USDC"), None),
        (policy(POLICY), pay("500.000001 USDC"), Some("daily_limit_exceeded")),
        (policy(POLICY), pay("1001 USDC"), Some("per_payment_limit_exceeded")),
        (policy(POLICY), pay("1 SOL").with_fees(Lamports(1_000_000)), None),
        (policy(POLICY), pay("1 SOL").with_fees(Lamports(1_000_001)), Some("fee_limit_exceeded")),
        (policy("limits: [{max: 5 USDC}]"), pay("1 SOL"), Some("no_limit_applies")),
        (policy("limits: [{max: 0 SOL, name: never}]"), pay("1 SOL"), Some("never")),
        (policy("limits: []"), pay("1 SOL"), Some("no_limit_applies")),
        (Policy::missing("p.yaml"), pay("1 SOL"), Some("no_policy")),
    ];
    for (policy, request, rule) in cases {
        assert_eq!(denial(&policy, &request, &past, NOON).as_ref().map(Denial::rule), rule);
    }
}

#[test]
fn a_hold_never_leaves_the_window() {
    let mut past = History::new();
    past.hold(pay("1 SOL"));

    let denial = denial(&policy(POLICY), &pay("0.1 SOL"), &past, NOON.plus(HOUR * 999)).unwrap();

    assert_eq!(denial.fits_at(), None);
}

const TEAM: &str = "
limits:
  - {max: 1000 USDC, window: total, when: {agent: [ada, 'research-*']}}
  - {max: 20 USDC, window: month, each: agent, when: {agent: 'Research-*'}, on_exceed: approve, name: research}
  - {max: 50 USDC, window: day, each: recipient, when: {tool: x402.pay}, name: per_vendor}
  - {max: 2 USDC, window: day, each: host, name: per_host}
approvals:
  - {above: 100 USDC, approvers: Ops}
  - {above: 500 USDC, approvers: [ops, cfo], quorum: 2, timeout: 1h}
recipients: {deny: [crook], new: approve}
contacts: {vendor: VENDOR, crook: CROOK}
hosts: {allow: ['*.example.com']}
";
const VENDOR: Address = Address::from_bytes([1; 32]);
const CROOK: Address = Address::from_bytes([2; 32]);
const REGULAR: Address = Address::from_bytes([3; 32]);
const STRANGER: Address = Address::from_bytes([4; 32]);

fn team() -> Policy {
    policy(&TEAM.replace("VENDOR", &VENDOR.to_string()).replace("CROOK", &CROOK.to_string()))
}

/// `amount` from `agent` to `payee`, through a tool or, if `via` has a dot, from a host.
fn by(agent: &str, amount: &str, payee: Address, via: &str) -> Request {
    let mut subject = Subject { payee: Some(payee), ..Subject::new(agent) };
    subject.tools = vec!["narrowed".to_owned(), via.to_owned()];
    subject.host = via.contains('.').then(|| via.to_owned());
    pay(amount).about(subject)
}

/// A payment into the token account `account`, which `owner` has.
fn into(account: Address, owner: Address) -> Request {
    let mut request = by("ada", "1 USDC", owner, "other");
    request.subject.account = Some(account);
    request
}

#[test]
fn deny_beats_approve_beats_allow() {
    let mut past = History::new();
    past.spend(by("research-1", "15 USDC", REGULAR, "x402_pay"), NOON);
    past.spend(by("ada", "1.5 USDC", VENDOR, "a.example.com"), NOON);
    let cases = [
        (by("ada", "100 USDC", VENDOR, "other"), "allow"),
        (by("ada", "101 USDC", VENDOR, "other"), "approve approval_threshold"),
        (by("ada", "990 USDC", VENDOR, "other"), "deny total_limit_exceeded"),
        (by("bo", "1 USDC", VENDOR, "other"), "deny no_limit_applies"),
        (by("research-1", "6 USDC", VENDOR, "other"), "approve research"),
        (by("research-2", "6 USDC", VENDOR, "other"), "allow"),
        (by("ada", "36 USDC", REGULAR, "x402_pay"), "deny per_vendor"),
        (by("ada", "36 USDC", REGULAR, "other"), "allow"),
        (by("ada", "36 USDC", VENDOR, "x402_pay"), "allow"),
        (by("ada", "1 USDC", CROOK, "other"), "deny recipient_denied"),
        (into(CROOK, VENDOR), "deny recipient_denied"),
        (into(VENDOR, STRANGER), "allow"),
        (by("ada", "1 USDC", STRANGER, "other"), "approve new_recipient"),
        (
            by("ada", "1 USDC", VENDOR, "other").asking_approval(true),
            "approve defer_until_approval",
        ),
        (by("ada", "1 USDC", VENDOR, "a.example.com"), "deny per_host"),
        (by("ada", "1 USDC", VENDOR, "b.example.com"), "allow"),
        (by("ada", "1.5 USDC", VENDOR, "b.example.com"), "deny max_purchase_exceeded"),
        (by("ada", "1 USDC", VENDOR, "example.org"), "deny host_not_allowed"),
    ];
    let team = team();
    for (request, expected) in cases {
        let decision = match team.evaluate(&request, &mut past, NOON).unwrap() {
            Decision::Allow => "allow".to_owned(),
            Decision::Approve(needs) => format!("approve {}", needs.requirements[0].rule),
            Decision::Deny(denial) => format!("deny {}", denial.rule()),
        };
        assert_eq!(decision, expected, "{request:?}");
    }
}

#[test]
fn every_rule_that_matches_must_be_met() {
    let cases: [(Request, &[&str], bool); 6] = [
        (by("ada", "101 USDC", VENDOR, "t"), &["OPS"], true),
        (by("ada", "101 USDC", VENDOR, "t"), &["cfo"], false),
        (by("ada", "501 USDC", VENDOR, "t"), &["ops", "stranger"], false),
        (by("ada", "501 USDC", VENDOR, "t"), &["ops", "cfo"], true),
        (by("ada", "1 USDC", STRANGER, "t"), &["cfo"], true),
        (by("ada", "1 USDC", STRANGER, "t"), &["stranger"], false),
    ];
    for (request, signed, expected) in cases {
        let Ok(Decision::Approve(needs)) = team().evaluate(&request, &mut History::new(), NOON)
        else {
            panic!("{request:?}")
        };
        let signed = Vec::from_iter(signed.iter().map(|name| Approver::new(name)));
        assert_eq!(needs.are_met_by(&signed), expected, "{request:?} {signed:?}");
    }
}

#[test]
fn asking_to_exceed_a_limit_uses_up_only_those_that_deny() {
    let policy = policy(
        "limits: [{max: 10 USDC, window: 1d, on_exceed: approve}, {max: 30 USDC, window: 1d}]",
    );
    let mut past = History::new();
    let Ok(Decision::Approve(needs)) = policy.evaluate(&pay("25 USDC"), &mut past, NOON) else {
        panic!("over the soft limit")
    };
    past.hold(pay("25 USDC").about(Subject { exceeding: needs.exceeding, ..Subject::default() }));

    assert_eq!(policy.evaluate(&pay("5 USDC"), &mut past, NOON), Ok(Decision::Allow));
    assert!(denial(&policy, &pay("6 USDC"), &past, NOON).is_some());
}

/// Berlin's date as a count of days, worked out by hand for the year in which clocks go forward
/// on 28 March and back on 31 October, both at 01:00 UTC.
fn berlin_day(at: Timestamp) -> i64 {
    let summer = ["2027-03-28T01:00Z", "2027-10-31T01:00Z"].map(|it| it.parse().unwrap());
    let offset = if (summer[0]..summer[1]).contains(&at) { 2 } else { 1 };
    at.plus(HOUR * offset).millis().div_euclid(86_400_000)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(402), ..Default::default() })]

    /// Half hours, so that payments often lie exactly on an edge.
    #[test]
    fn decisions_match_a_naive_model_across_daylight_saving(
        start in prop::sample::select(&["2027-03-26T20:00Z", "2027-10-29T20:00Z"]),
        steps in prop::collection::vec((0..12_u32, 1..5_u64, prop::bool::ANY), 1..40),
    ) {
        let policy = policy(
            "timezone: Europe/Berlin
limits: [{max: 9 USDC, window: day, each: agent}, {max: 14 USDC, window: 24h}, {max: 25 USDC, window: week}]",
        );
        let (mut past, mut now) = (History::new(), start.parse::<Timestamp>().unwrap());
        let mut paid: Vec<(Timestamp, bool, u64)> = Vec::new();
        for (half_hours, amount, agent) in steps {
            now = now.plus(HOUR * half_hours / 2);
            let sum = |counts: &dyn Fn(Timestamp, bool) -> bool| -> u64 {
                paid.iter().filter(|(at, who, _)| counts(*at, *who)).map(|it| it.2).sum()
            };
            // 1 January 1970 was a Thursday.
            let week = |at| (berlin_day(at) + 3).div_euclid(7);
            let fits = amount + sum(&|at, who| who == agent && berlin_day(at) == berlin_day(now)) <= 9
                && amount + sum(&|at, _| now.since(at) < HOUR * 24) <= 14
                && amount + sum(&|at, _| week(at) == week(now)) <= 25;

            let request = by(&agent.to_string(), &format!("{amount} USDC"), VENDOR, "t");
            prop_assert_eq!(denial(&policy, &request, &past, now).is_none(), fits, "at {}", now);
            if fits {
                past.spend(request, now);
                paid.push((now, agent, amount));
            }
        }
    }

    #[test]
    fn fits_at_is_the_first_moment_that_fits(
        spends in prop::collection::vec((1..6_u32, 0..90_000_u64), 1..12),
        amount in 1..10_u32,
    ) {
        let policy = policy("limits: [{max: 10 USDC, window: 20s}, {max: 18 USDC, window: 1min}]");
        let request = pay(&format!("{amount} USDC"));
        let mut past = History::new();
        for (amount, age) in spends {
            past.spend(pay(&format!("{amount} USDC")), NOON.minus(Duration::from_millis(age)));
        }

        if let Some(refusal) = denial(&policy, &request, &past, NOON) {
            let fits_at = refusal.fits_at().unwrap();
            let just_before = fits_at.minus(Duration::from_millis(1));
            prop_assert!(denial(&policy, &request, &past, just_before).is_some());
            prop_assert!(denial(&policy, &request, &past, fits_at).is_none());
        }
    }
}
