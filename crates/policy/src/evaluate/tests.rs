use std::time::Duration;

use errors_core::ToolChainError;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::{Assets, History};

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
        Decision::Allow => None,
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
        "Pay at most 200 USDC now, wait until fits_at (2026-12-26T02:00:00Z), or ask the operator \
         to raise the limit."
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

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(402), ..Default::default() })]

    #[test]
    fn fits_at_is_the_first_moment_that_fits(
        spends in prop::collection::vec((1..6_u32, 0..90_000_u64), 1..12),
        amount in 1..10_u32,
    ) {
        let policy = policy("limits: [{max: 10 USDC, window: 20s}, {max: 18 USDC, window: 1m}]");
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
