use super::*;
use crate::database::Access;

fn ops() -> Actor {
    Actor::new("ops", "ops")
}

fn agent(name: &str) -> Bearer {
    Bearer::Agent(Agent::new(name))
}

fn issue(ledger: &Ledger, seed: u8, bearer: Bearer) -> Token {
    let token = Token::from_random([seed; 32]);
    ledger.credentials().issue_token(&token, bearer, &ops()).unwrap();
    token
}

#[test]
fn a_token_speaks_for_its_bearer_until_it_is_revoked() {
    let ledger = &Desk::new(POLICY).ledger;
    let person = || Bearer::Approver("Ann".to_owned());
    let bearers = [agent("ann"), agent("ann"), agent("bob"), person()];
    let tokens = Vec::from_iter((1..).zip(bearers).map(|(seed, it)| issue(ledger, seed, it)));
    let speakers = || {
        Vec::from_iter(tokens.iter().map(|it| ledger.credentials().bearer_of(it.reveal()).unwrap()))
    };
    let ann = Some(Bearer::Approver("ann".to_owned()));

    assert_eq!(ledger.credentials().revoke_tokens_of(agent("ann"), &ops()).unwrap().len(), 2);
    assert_eq!(speakers(), [None, None, Some(agent("bob")), ann.clone()]);

    let id = TokenId::from_id_or_token(tokens[2].reveal());
    assert_eq!(ledger.credentials().bearer_of(id.as_str()).unwrap(), None);
    assert_eq!(ledger.credentials().revoke_token(&id, &ops()).unwrap().len(), 1);
    assert_eq!(ledger.credentials().revoke_token(&id, &ops()).unwrap(), []);
    assert_eq!(speakers(), [None, None, None, ann]);

    assert_eq!(
        ledger.credentials().tokens().unwrap(),
        ledger.credentials().revoke_tokens_of(person(), &ops()).unwrap()
    );
    assert_eq!(speakers(), [None, None, None, None]);
}

#[test]
fn the_secret_is_neither_kept_nor_printed() {
    let ledger = &Desk::new(POLICY).ledger;
    let token = issue(ledger, 0xab, agent("a"));
    let issued = ledger.credentials().tokens().unwrap();

    let kept = format!("{token:?} {issued:?} {:?}", ledger.audit_records(0, 9).unwrap());
    assert!(token.reveal().contains("abababab") && !kept.contains("abababab"), "{kept}");
    assert_eq!(
        ledger.credentials().bearer_of(&format!("bursar_{}", issued[0].hash)).unwrap(),
        None
    );
}

#[test]
fn verify_finds_a_token_that_the_log_does_not_explain() {
    for tampering in [
        "INSERT INTO tokens SELECT 'another', record FROM tokens",
        "INSERT INTO tokens VALUES ('another', 'no record')",
        "UPDATE tokens SET record = replace(record, 'buyer', 'admin')",
        "UPDATE tokens SET hash = 'another'",
        "DELETE FROM tokens",
    ] {
        let ledger = Desk::new(POLICY).ledger.clone();
        issue(&ledger, 1, agent("buyer"));
        ledger.verify().unwrap();

        let transaction = ledger.database.begin(Access::Write).unwrap();
        transaction.execute(tampering, &[]).unwrap();
        transaction.commit().unwrap();

        assert!(ledger.verify().unwrap_err().to_string().contains("the token "), "{tampering}");
    }
}
