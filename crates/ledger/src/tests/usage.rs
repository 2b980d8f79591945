use policy::{History, Request, Subject};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn a_payment_that_meets_a_new_budget_adds_it_up_in_several_transactions() {
    let mut desk =
        Desk::new("{limits: [{max: 1 SOL}], rate_limits: unlimited, fees: {max: 9 SOL}}");
    // Each leaves a hold, its release and the spend in the journal.
    for _ in 0..400 {
        desk.settle(&desk.sign(&desk.open("1 SOL")));
    }
    let commits = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&commits);
    desk.ledger = desk.ledger.unless(move || counter.fetch_add(1, Ordering::SeqCst) == u64::MAX);
    desk.policy = policy("{limits: [{max: 401 SOL, window: 1h}], rate_limits: unlimited}");

    assert!(matches!(desk.try_open("2 SOL"), Opened::Denied(_)));

    assert!(commits.load(Ordering::SeqCst) >= 3, "{commits:?}");
    desk.open("1 SOL");
}

#[test]
fn a_long_stretch_of_spend_leaves_its_window_in_several_transactions() {
    let desk = Desk::new("{limits: [{max: 9000 SOL, window: 1h}], rate_limits: unlimited}");
    for number in 0..1100 {
        // In threes, so that a part would end inside one moment.
        desk.wait(Duration::from_millis((number % 3 == 0).into()));
        desk.settle(&desk.sign(&desk.open("1 SOL")));
    }
    desk.open("1 SOL");
    desk.wait(MINUTE * 60 - Duration::from_millis(1));

    assert!(desk.ledger.is_far_behind(&desk.policy).unwrap());
    assert_eq!(desk.standings()[0], "2 SOL + 0 SOL");
    assert!(!desk.ledger.is_far_behind(&desk.policy).unwrap());
}

#[test]
fn spend_is_dated_at_signing() {
    let desk = Desk::new(POLICY);
    let signed = desk.sign(&desk.open("10 SOL"));
    desk.wait(MINUTE * 50);
    desk.settle(&signed);

    let Opened::Denied(denial) = desk.try_open("1 SOL") else { panic!("over the limit") };
    assert_eq!(denial.fits_at(), signed.signed_at.map(|at| at.plus(MINUTE * 60)));
    desk.wait(MINUTE * 10);
    desk.open("10 SOL");
}

#[test]
fn time_stands_still_when_the_clock_goes_back() {
    let desk = Desk::new(POLICY);
    let first = desk.open("1 SOL");
    desk.clock.0.store(0, Ordering::SeqCst);

    assert_eq!(desk.open("1 SOL").created_at, first.created_at);
}

#[derive(Clone, Debug)]
enum Step {
    /// An amount, an agent and a payee.
    Open(u8, usize, u8),
    /// Signs, settles or ends the live session at this index.
    Move(usize, bool),
    Wait(u64),
    Edit(usize),
}

const POLICIES: [&str; 4] = [
    "limits: [{max: 12 SOL, window: 10s}, {max: 30 SOL, window: 1min}]\nsession_ttl: 20s",
    "limits: [{max: 20 SOL, window: 10s}]\nfees: {max: 0.00003 SOL, window: 5s}",
    "limits: [{max: 9 SOL, window: 3s, each: recipient}, {max: 60 SOL, window: total}]",
    "timezone: Europe/Berlin
limits: [{max: 11 SOL, window: day, each: agent}, {max: 17 SOL, window: week, when: {agent: b}}]",
];

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (1..6_u8, 0..2_usize, 2..4_u8).prop_map(|(sol, who, to)| Step::Open(sol, who, to)),
        7 => (0..4_usize, prop::bool::weighted(0.85)).prop_map(|(at, ok)| Step::Move(at, ok)),
        // Whole seconds, so that spend often lies exactly on a window's edge.
        3 => (1..7_u64).prop_map(Step::Wait),
        1 => (1..13_u64).prop_map(|hours| Step::Wait(hours * 3600)),
        1 => (0..POLICIES.len()).prop_map(Step::Edit),
    ]
}

const AGENTS: [&str; 2] = ["a", "b"];

fn request(amount: policy::Amount, agent: &str, payee: Address) -> Request {
    let mut subject = Subject::new(agent);
    subject.payee = Some(payee);
    Request::new(amount).about(subject)
}

/// The past, worked out afresh from the sessions alone.
fn naive(sessions: &[Session]) -> History {
    let mut history = History::new();
    for session in sessions {
        let request = request(session.terms.amount.clone(), session.agent.as_str(), session.payee);
        match &session.state {
            State::Settled { landing, .. } => {
                history.spend(request.with_fees(landing.cost.fee), session.signed_at.unwrap());
            }
            state if state.is_live() => history.hold(request.with_fees(COST.fee)),
            _ => {}
        }
    }
    history
}

proptest! {
    #![proptest_config(ProptestConfig {
        // Each case makes a new database, which takes PostgreSQL far longer.
        cases: if postgres::is_asked_for() { 8 } else { 40 },
        rng_seed: RngSeed::Fixed(402),
        ..Default::default()
    })]

    #[test]
    fn running_totals_match_a_naive_model(steps in prop::collection::vec(step(), 1..80)) {
        let policies = POLICIES.map(policy);
        let mut desk = Desk::new(POLICIES[3]);
        // Midnight in Berlin, the day before its clocks go forward.
        let start: Timestamp = "2027-03-27T00:00+01:00".parse().unwrap();
        desk.wait(start.since(desk.clock.now()));
        for step in steps {
            let sessions = desk.ledger.all_sessions(&Filter::newest(999)).unwrap();
            let (mut model, now) = (naive(&sessions), desk.clock.now());
            for agent in [None, Some("a")] {
                let Ok(expected) = desk.policy.standings(agent, &mut model, now);
                let standings = desk.ledger.standings(&desk.policy, agent.map(Agent::new).as_ref());
                prop_assert_eq!(standings.unwrap(), expected);
            }

            match step {
                Step::Open(sol, who, to) => {
                    let (terms, payee) = (terms(&format!("{sol} SOL")), Address::from_bytes([to; 32]));
                    let request = request(terms.amount.clone(), AGENTS[who], payee).with_fees(COST.fee);
                    let open_request = desk.open_request(AGENTS[who], terms).with_payee(payee);
                    let Ok(expected) = desk.policy.evaluate(&request, &mut model, now);
                    let decided = match desk.apply(open_request.allowing_duplicate(true)) {
                        Opened::Denied(denial) => policy::Decision::Deny(denial),
                        _ => policy::Decision::Allow,
                    };
                    prop_assert_eq!(decided, expected);
                }
                Step::Move(at, ok) => match sessions.iter().filter(|s| s.state.is_live()).nth(at) {
                    Some(session) if !ok => drop(desk.end(session, State::Expired)),
                    Some(ready) if ready.attempts == 0 => drop(desk.try_sign(ready, None)),
                    Some(signed) => drop(desk.settle(signed)),
                    None => {}
                },
                Step::Wait(seconds) => desk.wait(Duration::from_secs(seconds)),
                Step::Edit(index) => desk.policy = policies[index].clone(),
            }
        }
    }
}
