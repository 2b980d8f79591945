//! An embedder meets the guards that the program has.

use std::fs;

use errors_core::{Effect, ErrorCode};
use tempfile::TempDir;

use crate::project::{CONFIG_FILE, POLICY_FILE};
use crate::{Actor, Bursar, Fetch, Pay, Status};

const VENDOR: &str = "SandboxVendor111111111111111111111111111111";

fn start(config: &str, policy: &str) -> (Bursar, TempDir) {
    let folder = TempDir::new().unwrap();
    let project = folder.path().join("project");
    fs::create_dir_all(project.join(".ai")).unwrap();
    fs::write(project.join(CONFIG_FILE), config).unwrap();
    fs::write(project.join(POLICY_FILE), policy).unwrap();
    let builder = Bursar::builder().project(project).state_dir(folder.path().join("state"));
    (builder.start().unwrap(), folder)
}

fn invoice(bursar: &Bursar, amount: &str, key: &str) -> Pay {
    Pay::new(bursar.assets().parse_amount(amount).unwrap(), VENDOR, key)
}

#[tokio::test]
async fn a_key_pays_once_and_the_operator_can_freeze() {
    let (bursar, _folder) = start("", "limits: [{max: 10 USDC, window: 24h}]");
    let (agent, first) = (bursar.agent("buyer").unwrap(), invoice(&bursar, "4.02 USDC", "one"));

    let (paid, repeated) = (agent.pay(&first).await.unwrap(), agent.pay(&first).await.unwrap());
    bursar.operator().freeze(None, Actor::new("ops", "root")).await.unwrap();
    let frozen = agent.pay(&invoice(&bursar, "1 USDC", "two")).await.unwrap_err();

    assert_eq!(
        (paid.status, paid.amount.units(), paid.replayed),
        (Status::Settled, 4_020_000, false)
    );
    assert_eq!((repeated.tx_signature, repeated.replayed), (paid.tx_signature, true));
    assert_eq!((frozen.code, frozen.effect), (ErrorCode::PolicyViolation, Effect::None));
}

#[tokio::test]
async fn a_fetch_gives_the_content_with_its_payment() {
    let policy = "{limits: [{max: 1 USDC}], hosts: {allow: [seller.sandbox.test]}}";
    let (bursar, _folder) = start("", policy);
    let forecast =
        Fetch::new("https://seller.sandbox.test/forecast", "one").header("x-city", "Oslo");

    let fetched = bursar.agent("buyer").unwrap().fetch(&forecast).await.unwrap();

    assert_eq!((fetched.status_code, fetched.body.is_object()), (200, true));
    assert!(fetched.payment.unwrap().paid);
}

#[tokio::test]
async fn the_rate_of_calls_and_each_agents_tools_hold() {
    let policy = "{limits: [{max: 1 SOL}], rate_limits: {tool_calls: 1 per hour}}";
    let (bursar, _folder) = start("agents: {buyer: {tools: [x402_pay]}}", policy);
    let order = invoice(&bursar, "0.1 SOL", "one");
    let [buyer, other] = ["buyer", "other"].map(|name| bursar.agent(name).unwrap());

    assert!(buyer.pay(&order).await.unwrap().paid);
    let too_soon = buyer.pay(&order).await.unwrap_err();

    assert_eq!((too_soon.code, too_soon.effect), (ErrorCode::RateLimitExceeded, Effect::Applied));
    assert_eq!(other.pay(&order).await.unwrap_err().code, ErrorCode::ToolNotFound);
}

#[tokio::test]
async fn nothing_is_paid_on_mainnet_without_trust() {
    let config = "{network: mainnet, rpc: [{url: 'http://127.0.0.1:1'}]}";
    let (bursar, _folder) = start(config, "limits: [{max: 1 SOL}]");

    let refusal = bursar.agent("buyer").unwrap().pay(&invoice(&bursar, "1 SOL", "one")).await;

    assert_eq!(refusal.unwrap_err().details["policy_name"], "not_trusted");
}

#[test]
fn starting_outside_a_runtime_is_an_error() {
    assert_eq!(Bursar::builder().start().unwrap_err().code, ErrorCode::InternalError);
}
