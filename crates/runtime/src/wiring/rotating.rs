//! Changing the wallet's key: the state folder's, the trust's and the config's part in it.

use std::fs;

use config_file::Document;
use errors_core::{ErrorCode, Fix, Result, ToolChainError};
use ledger::{Actor, Filter, Lane, Ledger};
use payments::{Resources, Rotated, Rotation, RotationPlan, pubkey};
use serde_json::{Value, json};
use wallet::{Network, Pubkey};

use super::lost_ledger::Markers;
use super::{App, database, ledger_file};
use crate::project::{CONFIG_FILE, Project};
use crate::settings::{SIGNER_SCHEME, Settings, WalletPlace};
use crate::state;
use crate::trust::Store;

/// A change from the key that one [`App`] is configured with to that of another.
pub struct KeyChange<'a> {
    old: &'a App,
    new: &'a App,
    rotation: Rotation,
    /// Why the old key cannot be read, if it cannot.
    pub no_key: Option<ToolChainError>,
}

impl<'a> KeyChange<'a> {
    /// The two differ only in `wallet`. Nothing is changed yet.
    pub async fn prepare(old: &'a App, new: &'a App) -> Result<Self> {
        if old.settings.network.value == Network::Sandbox {
            let hint = "Name the wallet's network with --network.";
            return Err(refusal(
                "The sandbox has a wallet of its own, which cannot be replaced".into(),
                hint,
            ));
        }
        let (new_key, old_key) = (new.resources.key().await?, old.resources.key().await);
        let to = new_key.address();
        let ledger = match old.resources.ledger().await {
            Err(error)
                if error
                    .extension::<ledger::Rotated>()
                    .is_some_and(|it| it.to == to.to_string()) =>
            {
                new.resources.own_ledger().await?
            }
            found => found?.ok_or_else(|| {
                let hint =
                    "Name it with --wallet as it was named before, even if its file is gone.";
                refusal("There are no books of the old wallet here".into(), hint)
            })?,
        };
        let from = pubkey(ledger.owner().wallet);
        if from != to {
            old.resources.blocking(move |settings| refuse_other_books(settings, from, to)).await?;
        }
        let rotation =
            old.payments.operator().rotation(ledger, old_key.clone().ok(), new_key).await?;
        Ok(Self { old, new, rotation, no_key: old_key.err() })
    }

    pub fn plan(&self) -> &RotationPlan {
        self.rotation.plan()
    }

    /// Also says whether `.ai/bursar.yaml` names the new key now.
    pub async fn carry_out(&mut self, by: &Actor) -> Result<(Rotated, bool)> {
        let (from, to) = (pubkey(self.plan().from), pubkey(self.plan().to));
        // First, so that the new key never finds an empty ledger, or money that no trust guards.
        if !self.plan().has_moved_books {
            let share = move |it: &Settings| {
                Store(&it.state).extend_to(from, to)?;
                it.state.share_ledger(it.network.value, from, to)
            };
            self.old.resources.blocking(share).await?;
        }
        self.rotation.move_books(by).await?;
        let rotated = self.rotation.move_funds(by).await?;
        if from == to {
            return Ok((rotated, true));
        }

        // Last, so that until the money has moved the same command finds the old key.
        let place = self.new.settings.wallet.as_ref().map(|it| match &it.value {
            WalletPlace::File(file) => file.to_string_lossy().into_owned(),
            WalletPlace::Signer(name) => format!("{SIGNER_SCHEME}{name}"),
        });
        let is_same_key = self.old.resources.address().await.is_ok_and(|it| it == to);
        let place = place.filter(|_| !is_same_key);
        let facts = json!({"from": from.to_string(), "to": to.to_string(), "by": by});
        self.rotation
            .ledger()
            .run(Lane::Write, move |it: &Ledger| it.audit("trust_carried_over", facts.clone()))
            .await?;
        let carry = move |settings: &Settings| {
            Store(&settings.state).replace_wallet(from, to)?;
            place.as_deref().map_or(Ok(true), |place| rename_wallet(settings, place))
        };
        Ok((rotated, self.old.resources.blocking(carry).await?))
    }
}

/// Two ledgers cannot become one.
fn refuse_other_books(settings: &Settings, from: Pubkey, to: Pubkey) -> Result<()> {
    let file = ledger_file::default_path(settings, to)?;
    if file == ledger_file::default_path(settings, from)? {
        return Ok(());
    }
    let has_payments = || -> Result<bool> {
        Ok(!ledger_file::open_file(settings, &file, to)?
            .0
            .all_sessions(&Filter::newest(1))?
            .is_empty())
    };
    let is_started = Markers::of(&file, &settings.state).was_started()?;
    if database::has_left(&file)? || (is_started && has_payments().unwrap_or(true)) {
        return Err(refusal(
            format!("{to} has books of its own"),
            "Make a new key with `bursar wallet new`.",
        ));
    }
    Ok(())
}

/// Sets `wallet` to `place` in the trusted config and in the saved one. False if the file did not
/// name the old key, or not in a way that one line can replace.
fn rename_wallet(settings: &Settings, place: &str) -> Result<bool> {
    let (store, project) = (Store(&settings.state), &settings.project);
    if settings.wallet.as_ref().and_then(|it| it.line()).is_none() {
        return Ok(false);
    }
    let saved = project.text(CONFIG_FILE).and_then(|text| with_wallet(&text, place));
    let mut trusted = store.record(project)?;
    if let Some(record) = &mut trusted {
        record.files.config =
            record.files.config.as_deref().and_then(|text| with_wallet(text, place));
        if record.files.config.is_none() {
            return Ok(false);
        }
    }
    let is_saved = saved.map_or(Ok(false), |text| save_config(project, &text))?;
    // Last, since a rerun takes the wallet from the trusted copy, and must still find the old one.
    trusted.iter().try_for_each(|record| store.save(project, record))?;
    Ok(is_saved)
}

fn save_config(project: &Project, saved: &str) -> Result<bool> {
    let path = project.root().join(CONFIG_FILE).canonicalize().map_err(state::unusable)?;
    let rights = path.metadata().map_err(state::unusable)?.permissions();
    Ok(state::replace(&path, saved.as_bytes()).is_ok()
        && fs::set_permissions(&path, rights).is_ok())
}

fn with_wallet(text: &str, place: &str) -> Option<String> {
    let document = Document::parse(CONFIG_FILE, text).ok()?;
    let mut expected = document.value().clone();
    // A variable is the operator's to set.
    if expected["wallet"].as_str()?.contains("${") || place.contains("${") {
        return None;
    }
    expected["wallet"] = place.into();
    let mut lines = Vec::from_iter(text.split_inclusive('\n').map(str::to_owned));
    let line = lines.get_mut(usize::try_from(document.line("/wallet")).ok()?.checked_sub(1)?)?;
    let ((name, _), end) =
        (line.split_once(':')?, &line[line.trim_end_matches(['\r', '\n']).len()..]);
    *line = format!("{name}: {}{end}", Value::from(place));
    let edited = lines.concat();
    (*Document::parse(CONFIG_FILE, &edited).ok()?.value() == expected).then_some(edited)
}

fn refusal(message: String, hint: &str) -> ToolChainError {
    ToolChainError::new(ErrorCode::InvalidWallet, message).with_extension(Fix::Hint).with_hint(hint)
}
