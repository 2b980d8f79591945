use std::fs;

use errors_core::ErrorCode;
use payments::Resources;
use tempfile::TempDir;
use wallet::{Keypair, Signer};

use super::*;
use crate::project::POLICY_FILE;
use crate::settings::Overrides;
use crate::settings::tests::read;

const LOCAL: &str = "network: localnet\nwallet: key.json\n";

/// What a process that starts in `folder` has.
fn start(folder: &TempDir, config: &str) -> LazyResources {
    LazyResources::new(Arc::new(read(folder, config, Overrides::default()).strict().unwrap()))
}

fn write_key(folder: &TempDir, key: &Keypair) {
    fs::write(folder.path().join("key.json"), format!("{:?}", key.to_bytes())).unwrap();
}

#[tokio::test]
async fn a_missing_wallet_names_its_line_and_works_once_it_is_repaired() {
    let (folder, key) = (TempDir::new().unwrap(), Keypair::new());
    let resources = start(&folder, LOCAL);

    let error = resources.signer().await.err().unwrap();
    assert_eq!(error.code, ErrorCode::InvalidWallet);
    let place = (error.failed_at.config_path.as_deref(), error.failed_at.line);
    assert_eq!(place, (Some(".ai/bursar.yaml"), Some(2)));
    assert!(resources.ledger().await.unwrap().is_none());
    assert!(!folder.path().join("state").exists());

    write_key(&folder, &key);
    assert_eq!(resources.signer().await.unwrap().address(), key.address());
    assert!(resources.ledger().await.unwrap().is_some());
}

#[tokio::test]
async fn the_ledger_is_found_without_the_key_and_never_paired_with_another() {
    let (folder, key) = (TempDir::new().unwrap(), Keypair::new());
    write_key(&folder, &key);
    let first = start(&folder, LOCAL).ledger().await.unwrap().unwrap();
    fs::remove_file(folder.path().join("key.json")).unwrap();

    let resources = start(&folder, LOCAL);
    assert_eq!(resources.ledger().await.unwrap().unwrap().owner(), first.owner());
    write_key(&folder, &Keypair::new());
    assert_eq!(resources.signer().await.err().unwrap().code, ErrorCode::InvalidWallet);
    write_key(&folder, &key);
    assert_eq!(resources.signer().await.unwrap().address(), key.address());

    // A path that was never read could have held the key of the ledger that exists.
    let moved = start(&folder, "network: localnet\nwallet: moved.json\n");
    assert_eq!(moved.ledger().await.unwrap_err().code, ErrorCode::InvalidWallet);
}

#[test]
fn the_policy_follows_its_file_and_fails_closed() {
    let folder = TempDir::new().unwrap();
    let resources = start(&folder, "");
    let in_force = || resources.policy().map(|it| it.path().to_owned()).map_err(|it| it.code);
    let file = folder.path().join(POLICY_FILE);

    assert_eq!(in_force().unwrap(), "builtin:policy.yaml");
    fs::write(&file, "limits: []").unwrap();
    assert_eq!(in_force().unwrap(), POLICY_FILE);
    assert!(Arc::ptr_eq(&resources.policy().unwrap(), &resources.policy().unwrap()));
    fs::write(&file, "limits: [[").unwrap();
    assert_eq!(in_force(), Err(ErrorCode::ConfigValidationError));
    fs::rename(&file, file.with_extension("yml")).unwrap();
    assert_eq!(in_force(), Err(ErrorCode::ConfigValidationError));
}
