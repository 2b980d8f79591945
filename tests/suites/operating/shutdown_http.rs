//! A payment over HTTP is interrupted just before it is signed, and must be made all the same.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use tests::Json;

use super::{Mood, ONE_SOL, Shop, eventually};
use crate::http::{Server, issue};

#[test]
fn a_stop_finishes_the_payment_whether_or_not_its_client_stays() {
    for client_stays in [true, false] {
        let shop = Shop::new();
        let token = issue(&shop.bursar(), "ana");
        let mut server = Server::start(&shop.bursar(), &[]);
        shop.node.set(Mood::Stalls);
        let call = server.call(&token, "x402_pay", shop.invoice());
        shop.node.wait_for_stall();

        let call = client_stays.then_some(call);
        kill(Pid::from_raw(server.child.id().try_into().unwrap()), Signal::SIGTERM).unwrap();
        eventually(|| server.log().contains("stopping"));
        shop.node.set(Mood::Honest);
        if let Some(call) = call {
            call.envelope().assert_has(json!({"result": {"paid": true}}));
        }
        assert!(server.child.wait().unwrap().success(), "{}", server.log());

        assert_eq!(shop.paid(), (ONE_SOL, 1));
        shop.run(&["reconcile"]).exits(0).says(&["No payment is under way"]);
    }
}
