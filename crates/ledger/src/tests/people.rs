use errors_core::{ErrorCode, ToolChainError};

use super::*;

const TIERS: &str = "
limits: [{max: 20 SOL, window: 24h}, {max: 8 SOL, window: 24h, on_exceed: approve}]
approvals:
  - {above: 2 SOL, approvers: [ops], timeout: 2h}
  - {above: 5 SOL, approvers: [ops, cfo], quorum: 2, timeout: 1h}";

fn status(session: &Session) -> Status {
    session.state.status()
}

impl Desk {
    fn approve(&self, session: &Session, name: &str) -> Vote {
        self.ledger.approve(&session.id, &Actor::new(name, "root"), Some(&self.policy)).unwrap()
    }

    fn approved(&self, session: &Session, name: &str) -> Session {
        match self.approve(session, name) {
            Vote::Counted(session) => session,
            other => panic!("{other:?}"),
        }
    }

    fn refusal(&self, agent: &str) -> ToolChainError {
        match self.apply(self.open_request(agent, terms("1 SOL")).allowing_duplicate(true)) {
            Opened::Refused(error) => error,
            other => panic!("{other:?}"),
        }
    }

    fn schedule(&self, amount: &str, after: Duration) -> Session {
        let terms = Terms { execute_at: Some(self.clock.now().plus(after)), ..terms(amount) };
        opened(self.apply(self.open_request("a", terms)))
    }

    fn activate(&self, session: &Session) -> Session {
        self.ledger.activate(&session.id, &self.policy).unwrap()
    }
}

#[test]
fn only_a_quorum_of_named_people_releases_a_payment() {
    let desk = Desk::new(TIERS);
    let waiting = desk.open("6 SOL");
    assert_eq!(desk.try_sign(&waiting, None), SignDecision::Withheld(waiting.clone()));

    let half = desk.approved(&waiting, "OPS");
    assert_eq!(desk.approve(&half, "ops"), Vote::Repeated(half.clone()));
    assert_eq!(desk.approve(&half, "eve"), Vote::Stranger(half.clone()));
    assert_eq!(desk.try_sign(&half, None), SignDecision::Withheld(half.clone()));

    desk.wait(MINUTE * 59);
    let ready = desk.approved(&half, "cfo");
    assert_eq!(ready.expires_at, desk.clock.now().plus(MINUTE * 60));
    let signed = desk.sign(&ready);
    assert_eq!(desk.approve(&signed, "cfo"), Vote::NotWaiting(signed));
}

#[test]
fn a_rejection_or_a_timeout_releases_the_hold() {
    let desk = Desk::new(TIERS);
    let (first, second) = (desk.open("3 SOL"), desk.open("4 SOL"));
    let reject = |name| {
        desk.ledger
            .reject(&first.id, &Actor::new(name, "root"), None, None::<&policy::Policy>)
            .unwrap()
    };

    assert!(matches!(reject("eve"), Vote::Stranger(_)));
    assert!(matches!(reject("ops"), Vote::Counted(ended) if status(&ended) == Status::Rejected));
    desk.wait(MINUTE * 120);
    assert!(
        matches!(desk.approve(&second, "ops"), Vote::NotWaiting(late) if late.approval_timed_out())
    );
    assert_eq!(desk.standings()[0], "0 SOL + 0 SOL");
}

#[test]
fn a_hold_counts_against_a_limit_that_it_exceeds_only_once_approved() {
    let desk = Desk::new(TIERS);
    let waiting = desk.open("9 SOL");
    assert_eq!(desk.standings()[..2], ["0 SOL + 9 SOL", "0 SOL + 0 SOL"]);

    desk.approved(&desk.approved(&waiting, "ops"), "cfo");

    assert_eq!(desk.standings()[..2], ["0 SOL + 9 SOL", "0 SOL + 9 SOL"]);
    assert!(matches!(desk.try_open("12 SOL"), Opened::Denied(_)));
}

#[test]
fn a_new_rule_sends_a_payment_back_for_approval_and_it_is_still_wanted() {
    let mut desk = Desk::new(POLICY);
    let (ready, signed) = (desk.open("3 SOL"), desk.sign(&desk.open("4 SOL")));
    desk.policy = policy(TIERS);

    for (session, dead) in [(&ready, None), (&signed, signed.state.attempt())] {
        let SignDecision::Withheld(back) = desk.try_sign(session, dead.map(|it| &it.signature))
        else {
            panic!("signed without approval")
        };
        assert!(matches!(back.state, State::PendingApproval { authorization: Some(_) }));
        desk.sign(&desk.approved(&back, "ops"));
    }
}

#[test]
fn an_approver_who_was_removed_no_longer_counts() {
    let mut desk = Desk::new(TIERS);
    let waiting = desk.open("3 SOL");
    desk.policy = policy(&TIERS.replace("[ops]", "[new]"));

    assert!(matches!(desk.approve(&waiting, "ops"), Vote::Stranger(_)));
    assert_eq!(status(&desk.approved(&waiting, "new")), Status::Ready);
}

#[test]
fn a_lowered_quorum_releases_nothing_until_an_approver_votes_again() {
    let mut desk = Desk::new(TIERS);
    let half = desk.approved(&desk.open("6 SOL"), "ops");
    desk.policy = policy(&TIERS.replace("quorum: 2", "quorum: 1"));

    let Vote::Stranger(waiting) = desk.approve(&half, "eve") else { panic!("eve counted") };
    assert_eq!(status(&waiting), Status::PendingApproval);
    let ready = desk.approved(&half, "ops");
    assert_eq!((status(&ready), ready.approval.unwrap().given.len()), (Status::Ready, 1));
}

#[test]
fn a_scheduled_payment_is_held_and_judged_when_it_is_due() {
    let desk = Desk::new(POLICY);
    desk.open("10 SOL");
    let [soon, later, forgotten] =
        [5, 30, 31].map(|minutes| desk.schedule("6 SOL", MINUTE * minutes));
    assert_eq!((desk.activate(&soon), desk.ledger.under_way().unwrap().len()), (soon.clone(), 1));

    desk.wait(MINUTE * 5);
    assert_eq!(status(&desk.activate(&soon)), Status::Failed);
    desk.wait(MINUTE * 25);
    assert_eq!(desk.ledger.under_way().unwrap(), std::slice::from_ref(&later));
    assert_eq!(status(&desk.activate(&later)), Status::Ready);
    assert_eq!(desk.standings()[0], "0 SOL + 6 SOL");
    desk.wait(MINUTE * (24 * 60 + 1));
    assert_eq!(status(&desk.activate(&forgotten)), Status::Expired);
}

#[test]
fn approving_a_schedule_lifts_only_the_limits_that_it_was_known_to_pass() {
    let desk = Desk::new(TIERS);
    let [fits, outgrows, known] = ["4 SOL", "5 SOL", "9 SOL"].map(|it| desk.schedule(it, MINUTE));
    for session in [&fits, &outgrows, &known] {
        desk.approved(session, "ops");
    }
    assert_eq!(status(&desk.approved(&known, "cfo")), Status::Scheduled);
    desk.wait(MINUTE);

    assert_eq!(status(&desk.activate(&fits)), Status::Ready);
    let waiting = desk.activate(&outgrows);
    assert_eq!(desk.try_sign(&waiting, None), SignDecision::Withheld(waiting.clone()));
    assert_eq!(status(&waiting), Status::PendingApproval);
    assert_eq!(status(&desk.activate(&known)), Status::Ready);
    desk.sign(&desk.approved(&waiting, "ops"));
}

#[test]
fn a_freeze_stops_opening_and_signing_and_changes_no_session() {
    let (desk, by) = (Desk::new(POLICY), Actor::new("ops", "root"));
    let (ready, due) = (desk.open("1 SOL"), desk.schedule("1 SOL", MINUTE));
    desk.wait(MINUTE);
    assert!(desk.ledger.freeze(Some(Agent::new("a")), &by).unwrap());

    assert_eq!(desk.refusal("a").details["policy_name"], "frozen");
    assert!(matches!(desk.try_sign(&ready, None), SignDecision::Frozen(_)));
    assert_eq!(desk.activate(&due), due);
    opened(desk.apply(desk.open_request("b", terms("1 SOL"))));

    assert!(!desk.ledger.unfreeze(None, &by).unwrap());
    assert!(desk.ledger.unfreeze(Some(&Agent::new("a")), &by).unwrap());
    desk.sign(&ready);
    desk.ledger.freeze(None, &by).unwrap();
    assert_eq!(desk.refusal("b").code, ErrorCode::PolicyViolation);
}

#[test]
fn rates_are_each_agents_and_say_truly_when_to_return() {
    let desk = Desk::new(&format!("{POLICY}\nrate_limits: {{payments: 2/min, open_sessions: 3}}"));
    let keyed = || desk.apply(desk.open_request("a", terms("2 SOL")).with_key(key("k")));
    opened(keyed());
    desk.wait(Duration::from_secs(20));
    desk.open("1 SOL");

    assert_eq!(desk.refusal("a").details["retry_after"], 40);
    assert!(matches!(keyed(), Opened::Replay(_)));
    opened(desk.apply(desk.open_request("b", terms("1 SOL"))));
    desk.wait(Duration::from_secs(40));
    desk.open("1 SOL");
    desk.wait(MINUTE);
    assert_eq!(desk.refusal("a").details["retry_after"], 13 * 60);
}

#[test]
fn the_log_has_each_policy_version_and_refusal() {
    let mut desk = Desk::new(POLICY);
    let session = desk.open("1 SOL");
    desk.try_open("11 SOL");
    desk.policy = policy(TIERS);
    desk.settle(&desk.sign(&session));
    let events = |records: Vec<AuditRecord>| Vec::from_iter(records.into_iter().map(|it| it.event));

    let all = events(desk.ledger.audit_records(0, 99).unwrap());
    assert_eq!(all, ["policy", "opened", "refused", "policy", "signed", "settled"]);
    assert_eq!(events(desk.ledger.timeline(&session.id).unwrap()), ["opened", "signed", "settled"]);
}
