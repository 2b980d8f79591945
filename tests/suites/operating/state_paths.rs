//! The names in the state folder. A release that looked under others would start an empty ledger.

use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest, Sha256};
use solana_sdk::signature::Signer;

use super::*;

fn id(path: &Path) -> String {
    hex::encode(&Sha256::digest(path.to_str().unwrap())[..12])
}

impl Shop {
    fn default_ledger(&self) -> String {
        format!("ledgers/localnet-{}.sqlite", self.node.sandbox().keypair().pubkey())
    }

    fn state_files(&self) -> BTreeSet<String> {
        let state = self.project.path("state");
        let name = |file: PathBuf| file.strip_prefix(&state).unwrap().display().to_string();
        let names = self.project.files("state").into_iter().map(name);
        names.filter(|it| !it.ends_with("-wal") && !it.ends_with("-shm")).collect()
    }

    fn wallet_note(&self) -> String {
        format!("wallets/{}", id(&self.project.path("project/../key.json")))
    }
}

#[test]
fn a_wallets_ledger_is_named_after_its_network_and_address() {
    let shop = Shop::new();

    shop.bursar().call("x402_pay", shop.invoice()).result();

    let ledger = shop.default_ledger();
    assert_eq!(
        shop.state_files(),
        [format!("{ledger}.started"), ledger, shop.wallet_note()].into()
    );
}

#[test]
fn a_ledger_elsewhere_is_noted_under_the_digests_of_paths() {
    let shop = Shop::new();
    let ledger = shop.project.path("books.sqlite");

    let bursar = shop.bursar().flag("--ledger", ledger.to_str().unwrap());
    bursar.call("x402_pay", shop.invoice()).result();

    let default = id(&shop.project.path(format!("state/{}", shop.default_ledger())));
    let notes = [format!("started/{}", id(&ledger)), format!("named/{default}/{}", id(&ledger))];
    assert_eq!(shop.state_files(), notes.into_iter().chain([shop.wallet_note()]).collect());
}

#[test]
fn the_marker_of_a_ledger_on_postgres_keeps_a_file_from_being_started() {
    let shop = Shop::new();
    let marker = shop.default_ledger().replace(".sqlite", ".on-postgres");
    shop.project.write(&format!("state/{marker}"), "");

    shop.bursar().call("x402_pay", shop.invoice()).error("STORAGE_ERROR");

    assert_eq!(shop.paid(), (0, 0));
}
