mod signers;

use std::fs;

use tempfile::TempDir;

use super::*;

const MINT: &str = "2b1kV6DkPAnxd5ixfnxCpjxmKwqjjaYmCZfHsFu24GXo";

/// Reads `config` as a project's file, with `overrides` and the one variable `KEY`.
pub(crate) fn read(folder: &TempDir, config: &str, overrides: Overrides) -> Reading {
    fs::create_dir_all(folder.path().join(".ai")).unwrap();
    fs::write(folder.path().join(CONFIG_FILE), config).unwrap();
    let overrides = Overrides { state_dir: Some(folder.path().join("state")), ..overrides };
    let environment = [("KEY".to_owned(), "hunter2hunter2".to_owned())].into();
    Settings::read(Project::at(Some(folder.path())).unwrap(), &overrides, &environment)
}

fn endpoints(settings: &Settings) -> Vec<(&str, &str, u64)> {
    settings.rpc.iter().map(|rpc| (&*rpc.name, &*rpc.url, rpc.timeout.as_secs())).collect()
}

#[test]
fn reads_every_key() {
    let config = format!(
        "version: 1\nnetwork: mainnet\nwallet: keys/a.json\nledger: books.db\n\
         commitment: finalized\nassets: {{PYUSD: {{mint: {MINT}, decimals: 6}}}}\nrpc:\n\
         - {{name: cafe\u{301}, url: 'https://a.test/${{KEY}}', timeout: 3s}}\n\
         - url: ${{SPARE:-https://b.test}}\n"
    );
    let settings = read(&TempDir::new().unwrap(), &config, Overrides::default()).strict().unwrap();

    assert_eq!(settings.network.value, Network::Mainnet);
    assert_eq!(settings.commitment, Commitment::Finalized);
    let symbols: Vec<_> = settings.assets.iter().map(|asset| asset.symbol()).collect();
    assert_eq!(symbols, ["SOL", "USDC", "BONK", "PYUSD"]);
    assert_eq!(
        endpoints(&settings),
        [("cafe\u{301}", "https://a.test/hunter2hunter2", 3), ("rpc-2", "https://b.test", 10)]
    );
    assert_eq!(settings.redactor().scrub("hunter2hunter2"), "[redacted]");
    assert_eq!(settings.key_file().unwrap(), settings.project.root().join("keys/a.json"));
    assert_eq!(
        settings.ledger.unwrap().value,
        LedgerPlace::File(settings.project.root().join("books.db"))
    );
}

#[test]
fn a_flag_beats_the_file_even_where_its_variable_is_unset() {
    let (name, url) = ("b".to_owned(), "http://b.test".to_owned());
    let rpc = vec![Rpc { name, url, timeout: Duration::from_secs(10) }];
    let overrides = Overrides { network: Some(Network::Localnet), rpc, ..Overrides::default() };
    let config = "network: devnet\nrpc: [{url: '${UNSET}'}]";
    let settings = read(&TempDir::new().unwrap(), config, overrides).strict().unwrap();

    assert_eq!(settings.network.value, Network::Localnet);
    assert_eq!(endpoints(&settings), [("b", "http://b.test", 10)]);
}

#[test]
fn every_mistake_is_reported_at_once() {
    let mistakes = [
        ("network: moon", "network"),
        ("wallet: hsm://main", "wallet"),
        ("ledger: mysql://db.test/books", "ledger"),
        ("commitment: processed", "commitment"),
        ("signers: []", "signers"),
        ("agents: []", "agents"),
        ("webhooks: {}", "webhooks"),
        ("rpc:\n- url: ftp://a.test", "rpc[0].url"),
        ("- {url: 'http://a.test', timeout: 10}", "rpc[1].timeout"),
        ("- {url: 'http://a.test', name: rpc-1}", "rpc[2].name"),
        ("assets:\n  A: {mint: 0x1z, decimals: 6}", "assets.A.mint"),
        (&format!("  USDC: {{mint: {MINT}, decimals: 6}}"), "assets.USDC"),
        (&format!("  B: {{mint: {MINT}, decimals: 20}}"), "assets.B.decimals"),
    ];
    let config = mistakes.map(|(line, _)| line).join("\n");
    let report = read(&TempDir::new().unwrap(), &config, Overrides::default()).report.unwrap();

    let fields: Vec<_> = report.mistakes().iter().map(|mistake| mistake.field()).collect();
    assert_eq!(fields, mistakes.map(|(_, field)| field));
}

#[test]
fn a_line_is_quoted_unless_it_could_hold_a_secret() {
    let key = format!("wallet: {:?}", [7; 64]);
    for (line, is_quoted) in [
        ("netwrk: devnet", true),
        ("ledger: ${UNSET}", true),
        ("rpc: https://a.test/hunter2", false),
        ("rpc: [{url: 'https://a.test/hunter2}]", false),
        (&key, false),
    ] {
        let report = read(&TempDir::new().unwrap(), line, Overrides::default()).report.unwrap();
        assert_eq!(report.to_string().contains(&line[..line.len().min(30)]), is_quoted, "{report}");
    }
}
