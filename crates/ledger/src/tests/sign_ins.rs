//! Sign-ins to the console.

use super::*;

fn issue(desk: &Desk, byte: u8, bearer: Bearer) -> (Token, TokenId) {
    let token = Token::from_random([byte; 32]);
    let issued =
        desk.ledger.credentials().issue_token(&token, bearer, &Actor::new("root", "root")).unwrap();
    (token, issued.id)
}

#[test]
fn a_sign_in_ends_with_its_time_its_token_or_a_sign_out() {
    let desk = Desk::new(POLICY);
    let (token, id) = issue(&desk, 1, Bearer::Approver("Ops".into()));
    let ops = Actor::new("ops", format!("console:{id}"));
    for (secret, minutes) in [("short", 1), ("left", 9), ("kept", 9)] {
        let signed_in =
            desk.ledger.credentials().sign_in(token.reveal(), secret, MINUTE * minutes).unwrap();
        assert_eq!(signed_in.as_ref(), Some(&ops));
    }
    let who = |secret| desk.ledger.credentials().signed_in(secret).unwrap();
    assert_eq!((who("short"), who(token.reveal())), (Some(ops.clone()), None));

    desk.wait(MINUTE);
    desk.ledger.credentials().sign_out("left").unwrap();
    assert_eq!(["short", "left", "kept"].map(who), [None, None, Some(ops.clone())]);
    desk.ledger.credentials().revoke_token(&id, &ops).unwrap();
    assert_eq!(who("kept"), None);
}

#[test]
fn an_agents_token_signs_nobody_in() {
    let desk = Desk::new(POLICY);
    let (token, _) = issue(&desk, 1, Bearer::Agent(Agent::new("ops")));
    assert_eq!(desk.ledger.credentials().sign_in(token.reveal(), "secret", MINUTE).unwrap(), None);
    assert_eq!(desk.ledger.credentials().signed_in("secret").unwrap(), None);
}
