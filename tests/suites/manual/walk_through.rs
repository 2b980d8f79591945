//! The first lesson and each guide, followed as they are written, and the money that they move.

use super::page::names_under;
use super::reader::follow;

const VENDOR: &str = "SandboxVendor111111111111111111111111111111";
const TREASURY: &str = "7xKXtg2CW87d97TXJSDpbD5jBkheTqA83TZRuJosgAsU";
/// The millionths of USDC with which the sandbox's wallet starts.
const FUNDS: u64 = 50_000_000_000;

/// In millionths of USDC: what the vendor has, what left the wallet, and what the treasury has.
fn moved_by(page: &str) -> [u64; 3] {
    let project = follow(&format!("docs/{page}.md"));
    let cluster = project.cluster();
    let [vendor, treasury] = [VENDOR, TREASURY].map(|it| cluster.usdc(it.parse().unwrap()));
    [vendor, FUNDS - cluster.usdc(cluster.wallet()), treasury]
}

#[test]
fn the_first_lesson_pays_once_buys_once_and_pays_with_approval() {
    assert_eq!(moved_by("first-lesson"), [85_000_000, 85_010_000, 0]);
}

#[test]
fn a_host_pays_over_stdio() {
    assert_eq!(moved_by("guides/connecting"), [1_000_000, 1_000_000, 0]);
}

#[test]
fn a_task_buys_only_what_fits_its_budget() {
    assert_eq!(moved_by("guides/buying"), [0, 10_000, 0]);
}

#[test]
fn a_batch_that_is_imported_twice_is_paid_once() {
    assert_eq!(moved_by("guides/paying-a-batch"), [200_500_000, 200_500_000, 0]);
}

#[test]
fn a_treasury_pays_within_its_allowance() {
    assert_eq!(moved_by("guides/going-live"), [20_000_000, 0, 30_000_000]);
}

#[test]
fn a_team_pays_what_its_approver_allows() {
    assert_eq!(moved_by("guides/team"), [60_000_000, 60_000_000, 0]);
}

#[test]
fn a_restored_ledger_pays_no_invoice_again() {
    assert_eq!(moved_by("guides/restoring"), [12_000_000, 12_000_000, 0]);
}

#[test]
fn nothing_leaves_the_treasury_once_a_leak_is_stopped() {
    assert_eq!(moved_by("guides/leaked-key"), [5_000_000, 0, 45_000_000]);
}

#[test]
fn every_guide_has_a_test_here() {
    for name in names_under("docs/guides") {
        let page = name.trim_start_matches("docs/").trim_end_matches(".md");
        let call = format!("moved_by({page:?})");
        assert!(include_str!("walk_through.rs").contains(&call), "no test follows {name}");
    }
}
