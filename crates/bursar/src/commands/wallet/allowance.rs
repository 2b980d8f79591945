//! `bursar wallet allowance`: what the treasury's owner must sign. Bursar never has that key.

use std::process::ExitCode;

use base64::prelude::{BASE64_STANDARD, Engine};
use errors_core::printable;
use payments::Resources;
use policy::{Amount, AmountError};
use runtime::settings::{Settings, values};
use runtime::wiring::App;
use serde_json::json;
use wallet::{Approval, Network, Pubkey, Token};

use crate::commands::Invocation;
use crate::commands::failure::misuse;
use crate::commands::on_books::on_app;
use crate::terminal::{BOLD, YELLOW, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Allowance {
    /// Such as "500 USDC". It replaces what is left of the last allowance, and zero revokes that
    #[arg(required = true)]
    amount: Vec<String>,
    /// Who signs, if the treasury is a multisig of the token program [default: its first members]
    #[arg(long, value_name = "ADDRESS", value_parser = values::address)]
    signer: Vec<Pubkey>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// An allowance as it was typed.
pub(in crate::commands) struct Asked {
    pub(in crate::commands) treasury: Pubkey,
    pub(in crate::commands) token: Token,
    pub(in crate::commands) amount: Amount,
}

impl Asked {
    /// Or else the complaint.
    pub(in crate::commands) fn read(settings: &Settings, words: &[String]) -> Result<Self, String> {
        let treasury = settings
            .treasury
            .as_ref()
            .ok_or("error: there is no treasury; set `treasury` in .ai/bursar.yaml")?;
        let amount = match settings.assets.parse_amount(&words.join(" ")) {
            Err(AmountError::Zero { least, .. }) => Amount::new(least.asset().clone(), 0),
            read => read
                .map_err(|why| format!("error: invalid AMOUNT: {}", printable(&why.to_string())))?,
        };
        let token = payments::token(amount.asset())
            .ok_or("error: only tokens have allowances; send SOL to the wallet itself")?;
        Ok(Self { treasury: treasury.value, token, amount })
    }
}

impl Allowance {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_app(invocation, self.json, async |app| match Asked::read(&app.settings, &self.amount) {
            Ok(asked) => self.print(app, &asked).await.map(|()| ExitCode::SUCCESS),
            Err(complaint) => Ok(misuse(&complaint)),
        })
        .await
    }

    async fn print(
        &self,
        app: &App,
        Asked { treasury, token, amount }: &Asked,
    ) -> anyhow::Result<()> {
        let (network, wallet) = (app.settings.network.value, app.resources.address().await?);
        let cluster = app.resources.cluster().await?;
        let approval =
            cluster.approval((*treasury, wallet), token, amount.units(), &self.signer).await?;
        let command = command(&approval, (*treasury, wallet), amount, network);
        let (base64, base58) = (
            BASE64_STANDARD.encode(&approval.transaction),
            bs58::encode(&approval.transaction).into_string(),
        );
        if self.json {
            return say_json(&json!({
                "network": network.name(), "treasury": treasury.to_string(), "delegate": wallet.to_string(),
                "token_account": approval.account.to_string(), "amount": amount.to_string(),
                "replaces_delegate": approval.replaces.map(|it| it.to_string()), "command": command,
                "transaction": base64, "transaction_base58": base58,
            }));
        }
        let aim = match amount.units() {
            0 => format!("To stop {wallet} from spending the {} of", amount.asset().symbol()),
            _ => format!("To let {wallet} spend {BOLD}{amount}{BOLD:#} of"),
        };
        say(&format!(
            "{aim} {treasury}, its owner runs:\n  {command}\n\n\
             Or the owner signs this transaction. A multisig's app imports it and gives it a new blockhash.\n  \
             base64: {base64}\n  base58: {base58}"
        ))?;
        if let Some(other) = approval.replaces {
            say(&format!(
                "\n{YELLOW}An account has one delegate, so {other} loses its allowance.{YELLOW:#}"
            ))?;
        }
        if network == Network::Sandbox {
            say(&format!(
                "\nOn the sandbox, `bursar sandbox allowance {amount}` does the owner's part."
            ))?;
        }
        Ok(())
    }
}

/// It names no configured endpoint, whose URL may hold a secret.
fn command(
    approval: &Approval,
    (treasury, wallet): (Pubkey, Pubkey),
    amount: &Amount,
    network: Network,
) -> String {
    let (account, text) = (approval.account, amount.to_string());
    let action = match (amount.units(), text.split(' ').next().unwrap_or_default()) {
        (0, _) => format!("revoke {account}"),
        (_, number) => format!("approve {account} {number} {wallet}"),
    };
    let owner = match &approval.multisig_signers[..] {
        [] => "OWNER_KEYPAIR".to_owned(),
        signers => (1..=signers.len())
            .fold(treasury.to_string(), |it, n| format!("{it} --multisig-signer KEYPAIR_{n}")),
    };
    let url = network.default_rpc_url().map(|url| format!(" --url {url}")).unwrap_or_default();
    format!("spl-token {action} --owner {owner} --program-id {}{url}", approval.program)
}
