//! A purchase, from its approval to a seller that does not deliver.

use serde_json::json;
use tests::{Json, Reply, Shop};

use super::{OPS, Office};

const POLICY: &str = "limits: [{max: 10 USDC, window: 24h}]
hosts: {allow: [127.0.0.1]}
approvals: [{above: 0.001 USDC}]
";

#[test]
fn a_purchase_is_followed_from_its_approval_to_a_missing_delivery() {
    let office = Office::open();
    office.project.configure("policy.yaml", POLICY);
    let ops = office.sign_in(OPS);
    let cluster = office.project.cluster();
    let shop = Shop::new(cluster.sandbox(), |sale| {
        sale.settle();
        Reply::HangUp
    });
    let order = shop.order("forecast");
    let asked = office.project.call("x402_fetch", order.clone()).result();
    let (token, url) = (asked["payment"]["approval_token"].text(), order["url"].text());

    let (review, request) = (format!("/approvals/{token}"), format!("RequestGET {url}"));
    ops.get(&review).says(200, &["Seller127.0.0.1", &request, "Approve 0.01 USDC"]);
    assert!(!ops.get(&review).text().contains("has a body"));
    let posted = shop.order("crates").with(json!({"method": "POST", "body": {"crates": 500}}));
    office.project.call("x402_fetch", posted).result();
    ops.get("/approvals").says(200, &["The request has a body"]);

    ops.post("/approve", &format!("id={token}"));
    ops.get(&review).says(200, &["It is paid when the agent calls again"]);
    assert_eq!(cluster.transactions(), 0);

    office.project.call("x402_fetch", order.clone()).failure();
    ops.waits_for("/", "0.01 USDC to 127.0.0.1Paid, not delivered");
    let story = ["Paid, not delivered", &request, "The seller gave no response", OPS];
    ops.get(&format!("/payments/{token}")).says(200, &story);
    assert_eq!(cluster.transactions(), 1);
}
