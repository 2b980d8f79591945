use errors_core::{ErrorCode, ToolChainError};

use super::*;

fn signature(session: &Session) -> &TxSignature {
    &session.state.attempt().unwrap().signature
}

#[test]
fn a_session_has_one_live_attempt() {
    let desk = Desk::new(POLICY);
    let first = desk.sign(&desk.open("10 SOL"));
    assert_eq!(desk.try_sign(&first, None), SignDecision::Withheld(first.clone()));

    let SignDecision::Granted(second) = desk.try_sign(&first, Some(signature(&first))) else {
        panic!("a dead attempt may be replaced")
    };
    assert_eq!(
        desk.try_sign(&first, Some(signature(&first))),
        SignDecision::Withheld(second.clone())
    );
    assert_eq!(second.attempts, 2);
    assert_eq!(desk.standings(), ["0 SOL + 10 SOL", "0 SOL + 0.000006 SOL"]);
    assert_eq!(desk.ledger.session_by_signature(signature(&first)).unwrap(), Some(second));
}

#[test]
fn nothing_is_signed_once_the_last_authorization_is_withdrawn() {
    let desk = Desk::new(POLICY);
    let session = desk.open("1 SOL");
    assert_eq!(desk.ledger.under_way().unwrap(), std::slice::from_ref(&session));

    let idle = desk.end(&session, State::Ready { authorization: None });

    assert_eq!(desk.try_sign(&session, None), SignDecision::Withheld(idle));
    assert_eq!(desk.ledger.under_way().unwrap(), []);
}

#[test]
fn the_operator_can_end_only_what_the_cluster_cannot_decide() {
    for (paid, standing) in [(true, "1 SOL + 0 SOL"), (false, "0 SOL + 0 SOL")] {
        let desk = Desk::new(POLICY);
        let signed = desk.sign(&desk.open("1 SOL"));
        let resolve = || {
            desk.ledger
                .resolve(&signed.id, &ManualResolution::new(paid, Actor::new("ops", "root"), "why"))
                .unwrap()
        };
        assert_eq!(resolve(), None);

        let mut attempt = signed.state.attempt().unwrap().clone();
        attempt.doubt = Some("pruned".to_owned());
        desk.end(&signed, State::Submitted { attempt });

        assert!(resolve().is_some() && resolve().is_none());
        assert_eq!(desk.standings()[0], standing);
    }
}

#[test]
fn the_policy_is_asked_again_at_signing() {
    let mut desk = Desk::new(POLICY);
    let session = desk.open("5 SOL");
    desk.policy = policy("limits: [{max: 4 SOL, window: 1h}]");

    let SignDecision::Withheld(failed) = desk.try_sign(&session, None) else { panic!("signed") };

    assert!(matches!(failed.state, State::Failed { error } if error.details["limit"] == "4 SOL"));
    assert!(desk.ledger.signed_bytes(&TxSignature::new("tx_1")).is_err());
    assert_eq!(desk.standings()[0], "0 SOL + 0 SOL");
}

#[test]
fn rent_that_was_not_held_must_fit_the_fee_budget() {
    let desk = Desk::new(&format!("{POLICY}\nfees: {{max: 0.002 SOL}}"));
    let session = desk.open("1 SOL");
    let cost = Cost { rent: Lamports(2_000_000), ..COST };

    let sign_decision = desk.ledger.clear_to_sign(&session.id, None, cost, &desk.policy).unwrap();

    assert!(
        matches!(sign_decision, SignDecision::Withheld(s) if s.state.status() == Status::Failed)
    );
}

#[test]
fn only_an_unsigned_session_expires_with_time() {
    let desk = Desk::new(POLICY);
    let (idle, signed) = (desk.open("1 SOL"), desk.sign(&desk.open("2 SOL")));
    desk.wait(MINUTE * 15);

    assert_eq!(desk.ledger.session(&idle.id).unwrap().unwrap().state, State::Expired);
    assert!(matches!(desk.try_sign(&idle, None), SignDecision::Withheld(_)));
    desk.wait(MINUTE * 1_000_000);
    assert_eq!(desk.ledger.session(&signed.id).unwrap(), Some(signed));
    assert_eq!(desk.standings()[0], "0 SOL + 2 SOL");
}

#[test]
fn a_reverted_payment_spends_its_fee_alone() {
    let desk = Desk::new(POLICY);
    let signed = desk.sign(&desk.open("1 SOL"));
    let attempt = signed.state.attempt().unwrap().clone();
    let error = ToolChainError::new(ErrorCode::TransactionFailed, "frozen");

    desk.end(&signed, State::Reverted { attempt, landing: desk.landing(), error });

    assert_eq!(desk.standings(), ["0 SOL + 0 SOL", "0.000005 SOL + 0 SOL"]);
}

#[test]
fn a_wrong_transition_is_refused_and_changes_nothing() {
    let desk = Desk::new(POLICY);
    let (ready, signed) = (desk.open("1 SOL"), desk.sign(&desk.open("1 SOL")));
    let paid = desk.settle(&desk.sign(&desk.open("1 SOL")));
    let cases = [
        (&ready, signed.state.clone()),
        (&signed, State::Cancelled),
        (&signed, State::Ready { authorization: None }),
        (&signed, paid.state.clone()),
        (&paid, State::Expired),
        (&paid, paid.state.clone()),
    ];
    for (session, next) in cases {
        let error = desk.try_end(session, next).unwrap_err();

        assert_eq!(ToolChainError::from(error).code, ErrorCode::InternalError);
        assert_eq!(desk.ledger.session(&session.id).unwrap().as_ref(), Some(session));
    }
}
