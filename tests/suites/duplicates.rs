//! What catches a second payment when the model has invented a new key.

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

#[test]
fn an_equal_payment_is_refused_unless_it_is_told_apart() {
    let cases = [
        (json!({}), json!({}), false),
        (json!({"purpose": "Logo"}), json!({"purpose": "The logo design"}), false),
        (json!({}), json!({"amount": "1.00usdc"}), false),
        (json!({"reference": "A"}), json!({}), false),
        (json!({"reference": "A"}), json!({"reference": "B"}), true),
        (json!({}), json!({"allow_duplicate": true}), true),
        (json!({}), json!({"amount": "1.01 USDC"}), true),
    ];
    let project = Project::new();
    let mut client = project.serve();
    for (first, second, pays) in cases {
        let vendor = stranger();
        let earlier = client.pay(payment("1 USDC", vendor, &format!("{vendor}-1")).with(first));
        let later = client.pay(payment("1 USDC", vendor, &format!("{vendor}-2")).with(second));
        if pays {
            later.result();
        } else {
            let details = json!({"session_id": earlier.result()["session_id"]});
            later.error("DUPLICATE_PAYMENT").assert_has(json!({"details": details}));
        }
        assert_eq!(project.cluster().usdc(vendor) > 1_000_000, pays, "{later:?}");
    }
}

#[test]
fn an_open_session_counts_until_it_is_cancelled() {
    let (project, vendor) = (Project::new(), stranger());
    let mut client = project.serve();
    let id = client.open(payment("1 USDC", vendor, "a"));
    client.pay(payment("1 USDC", vendor, "b")).error("DUPLICATE_PAYMENT");
    client.call("x402_cancel_payment", id).result();
    client.pay(payment("1 USDC", vendor, "b")).result();
    assert_eq!(project.cluster().usdc(vendor), 1_000_000);
}

#[test]
fn a_contact_and_its_address_are_one_recipient() {
    let vendor = stranger();
    let project = Project::with_policy(&format!("{TEN_USDC_A_DAY}contacts: {{ana: {vendor}}}"));
    let mut client = project.serve();
    client.pay(payment("1 USDC", "ana", "a")).result();
    client.pay(payment("1 USDC", vendor, "b")).error("DUPLICATE_PAYMENT");
    assert_eq!(project.cluster().usdc(vendor), 1_000_000);
}

#[test]
fn a_window_of_zero_turns_the_rule_off() {
    let project = Project::with_policy(&format!("{TEN_USDC_A_DAY}duplicate_window: 0s"));
    let (mut client, vendor) = (project.serve(), stranger());
    for key in ["a", "b"] {
        client.pay(payment("1 USDC", vendor, key)).result();
    }
    assert_eq!((project.cluster().usdc(vendor), project.cluster().transactions()), (2_000_000, 2));
}

#[test]
fn a_reference_is_paid_to_one_address_once() {
    let project = Project::with_policy(&format!("{TEN_USDC_A_DAY}duplicate_window: 0s"));
    let vendor = stranger();
    let invoice = payment("1 USDC", vendor, "a").with(json!({"reference": "INV-7"}));
    project.call("x402_pay", invoice.clone()).result();

    let again = invoice.with(json!({"idempotency_key": "b"}));
    for changes in [json!({}), json!({"amount": "2 USDC"}), json!({"allow_duplicate": true})] {
        project.call("x402_pay", again.with(changes)).error("DUPLICATE_PAYMENT");
    }
    let colleague = project.bursar().flag("--agent", "colleague");
    colleague.call("x402_pay", again.clone()).error("DUPLICATE_PAYMENT");
    assert_eq!(project.cluster().usdc(vendor), 1_000_000);

    // Two vendors may well number their invoices alike.
    project.call("x402_pay", again.with(json!({"recipient": stranger().to_string()}))).result();
    assert_eq!(project.cluster().transactions(), 2);
}
