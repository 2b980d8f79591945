//! `bursar wallet new`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use directories::BaseDirs;
use errors_core::{ErrorCode, Fix, Redactor, Result, ToolChainError, printable};
use runtime::settings::{WalletPlace, values};
use serde_json::json;
use wallet::{KeyFile, Keypair, Network, Pubkey, Signer};

use crate::commands::Invocation;
use crate::commands::failure::fail;
use crate::terminal::{BOLD, GREEN, YELLOW, complain, printable_json, say, say_json};

#[derive(clap::Args)]
pub(crate) struct New {
    /// Where to write it [default: --wallet, or bursar/wallet.json in the platform's config folder]
    #[arg(value_parser = key_file)]
    file: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl New {
    pub(super) fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        // The config has no say: an agent may have written it.
        let flag = match &invocation.flags.wallet {
            Some(WalletPlace::File(file)) => Some(file.clone()),
            _ => None,
        };
        let file = self.file.or(flag).map_or_else(default_file, Ok);
        let (address, file) = match file.and_then(|file| Ok((create(&file)?, file))) {
            Ok(made) => made,
            Err(error) => return fail(error, &Redactor::new(), self.json),
        };
        let inside_project = invocation.project.contains(&file.canonicalize()?);
        let file = file.to_string_lossy();
        if self.json {
            let address = address.to_string();
            say_json(&json!({"address": address, "file": file, "inside_project": inside_project}))?;
        } else {
            let network = invocation.flags.network.filter(|it| *it != Network::Sandbox);
            say(&next_steps(&file, address, network.unwrap_or(Network::Devnet)))?;
        }
        if inside_project {
            complain(&format!(
                "{YELLOW}warning:{YELLOW:#} The key is inside the project, {}, where an agent may \
                 read it and git may publish it. Move it out before you fund it.",
                printable(&invocation.project.root().to_string_lossy())
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn key_file(text: &str) -> Result<PathBuf, String> {
    match values::wallet(text, Path::new("."))? {
        WalletPlace::File(file) => Ok(file),
        WalletPlace::Signer(_) => Err("must be a file: a signer makes its own keys".to_owned()),
    }
}

/// Apart from the state folder, which people clear out and copy.
fn default_file() -> Result<PathBuf> {
    let folders = BaseDirs::new().ok_or_else(|| {
        not_created(Path::new("wallet.json"), "there is no home folder".to_owned())
    })?;
    Ok(folders.config_dir().join("bursar").join("wallet.json"))
}

/// The address is that of the file as it reads back, so nobody funds a key that was not kept.
fn create(file: &Path) -> Result<Pubkey> {
    if KeyFile::is_key_in_place_of_path(file) {
        let reason = "that looks like a secret key, and not the path of a file".to_owned();
        return Err(not_created(Path::new("[redacted]"), reason));
    }
    KeyFile::create(file, &Keypair::new()).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => not_created(file, "it already exists, and was kept".to_owned()),
        kind => not_created(file, kind.to_string()),
    })?;
    Ok(KeyFile::read(file)?.address())
}

fn not_created(file: &Path, reason: String) -> ToolChainError {
    let message = format!("No wallet was made at `{}`: {reason}", file.display());
    ToolChainError::new(ErrorCode::InvalidWallet, message)
        .with_detail("wallet_path", file.file_name().unwrap_or_default().to_string_lossy())
        .with_detail("reason", reason)
        .with_detail("created", false)
        .with_extension(Fix::Hint)
        .with_hint("Name a new file, in a folder that you can write: bursar wallet new FILE")
}

fn next_steps(file: &str, address: Pubkey, network: Network) -> String {
    let next = if network == Network::Mainnet { "trust" } else { "wallet airdrop" };
    let network = network.name();
    format!(
        "{GREEN}Created{GREEN:#} {}\n\
         Address {BOLD}{address}{BOLD:#}\n\n\
         The file is the only copy of the key, and is not encrypted. Back it up.\n\
         To use it on {network}, put this in .ai/bursar.yaml, then run `bursar {next}`:\n\n\
         network: {network}\n\
         wallet: {}",
        printable(file),
        printable_json(&json!(file).to_string()),
    )
}
