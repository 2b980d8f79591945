//! `wallet new` and `wallet address`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::json;
use solana_sdk::signature::{Keypair, Signer, read_keypair_file};
use tests::{ClosedPort, Json, Project};

use super::{address_in, printed};

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

#[test]
fn a_new_key_is_private_is_read_by_the_sdk_and_is_never_printed() {
    let project = Project::new();
    // An agent may have written the config, so it does not choose the place.
    project.configure("bursar.yaml", "wallet: planted.json\n");
    let output = project.bursar().flag("--log-level", "trace").run(&["wallet", "new"]).exits(0);

    let files = project.files("home");
    let [file] = files.as_slice() else { panic!("expected the key alone: {files:?}") };
    assert!(file.ends_with("bursar/wallet.json") && !project.path("project/planted.json").exists());
    assert_eq!((mode(file), mode(file.parent().unwrap())), (0o400, 0o700));
    let key = read_keypair_file(file).unwrap();
    output.says(&[&key.pubkey().to_string(), &format!("wallet: {}", json!(file))]);
    for secret in [&fs::read_to_string(file).unwrap()[1..30], &key.to_base58_string()] {
        assert!(!output.stdout.contains(secret) && !output.stderr.contains(secret));
    }
}

#[test]
fn nothing_is_overwritten_or_written_through_a_link() {
    let project = Project::new();
    let kept = project.write("keys/kept.json", "precious");
    symlink(&kept, project.path("keys/link.json")).unwrap();
    symlink(project.path("keys/absent.json"), project.path("keys/broken.json")).unwrap();

    for name in ["kept.json", "link.json", "broken.json", "kept.json/below.json", "../keys"] {
        let file = project.path("keys").join(name);
        printed(&project.bursar(), &["wallet", "new", file.to_str().unwrap()], 1).assert_has(
            json!({"error": {"code": "INVALID_WALLET", "details": {"created": false}}}),
        );
        assert_eq!(project.files(""), [kept.as_path()], "{name}");
        assert_eq!(project.read("keys/kept.json"), "precious");
    }
    assert!(project.path("keys/link.json").is_symlink());
}

#[test]
fn of_several_that_race_for_one_name_only_the_kept_key_is_announced() {
    let project = Project::new();
    let bursar = project.bursar().flag("--wallet", project.path("keys/agent.json"));
    let outputs = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| bursar.run(&["wallet", "new"])))
            .map(|it| it.join().unwrap())
    });

    let made: Vec<_> = outputs.iter().filter(|it| it.status == Some(0)).collect();
    assert_eq!((made.len(), project.files("keys").len()), (1, 1), "{outputs:?}");
    let key = read_keypair_file(project.path("keys/agent.json")).unwrap();
    made[0].says(&[&key.pubkey().to_string()]);
}

#[test]
fn a_key_inside_the_project_draws_a_warning() {
    let project = Project::new();
    for (file, warns) in [("key.json", true), ("../key.json", false)] {
        let output = project.bursar().run(&["wallet", "new", file]).exits(0);
        assert_eq!(output.stderr.contains("inside the project"), warns, "{output:?}");
    }
    fs::create_dir_all(project.path("home/.ai/tools")).unwrap();
    let at_home = project.unconfigured().flag("--project", project.path("home"));
    printed(&at_home, &["wallet", "new"], 0).assert_has(json!({"inside_project": false}));
}

#[test]
fn a_secret_key_in_place_of_a_path_is_neither_printed_nor_made_a_name() {
    let (project, key) = (Project::new(), Keypair::new());
    for secret in [key.to_base58_string(), json!(key.to_bytes()[..]).to_string()] {
        let output = project.bursar().run(&["wallet", "new", &secret]).exits(1);
        output.says(&["looks like a secret key"]);
        assert!(!format!("{output:?}").contains(&secret[1..30]), "{output:?}");
        assert!(!project.path("project").join(secret).exists());
    }
}

#[test]
fn the_lines_for_a_new_key_name_the_network_that_was_asked_for() {
    let project = Project::new();
    let output = project.bursar().flag("--network", "mainnet").run(&["wallet", "new"]).exits(0);
    output.says(&["network: mainnet", "bursar trust"]);
}

#[test]
fn the_address_is_that_of_the_key_that_pays_and_needs_no_node() {
    let (project, port) = (Project::new(), ClosedPort::reserve());
    let bursar = project.bursar().flag("--wallet", project.path("keys/agent.json"));
    let local = bursar.clone().flag("--network", "localnet").flag("--rpc-url", port.url());
    local.run(&["wallet", "address"]).exits(1).says(&["agent.json", "bursar wallet new"]);

    let address = address_in(&printed(&bursar, &["wallet", "new"], 0));
    assert_eq!(local.run(&["wallet", "address"]).exits(0).stdout, format!("{address}\n"));

    let on_sandbox = bursar.run(&["wallet", "address"]).exits(0);
    assert_eq!(on_sandbox.stdout, format!("{}\n", project.cluster().wallet()));
    on_sandbox.says(&["Never send it real money"]);
}
