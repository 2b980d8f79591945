//! What the operator reads last, so that a long difference cannot push it out of sight.

use errors_core::printable;
use runtime::project::{CONFIG_FILE, POLICY_FILE};
use runtime::settings::{ChosenSigner, LedgerPlace, Settings};
use runtime::trust::Record;
use wallet::Pubkey;

use crate::terminal::{YELLOW, count};

pub(super) struct Summary<'a> {
    /// As proposed.
    pub(super) settings: &'a Settings,
    pub(super) wallet: Pubkey,
    /// Empty if the wallet is new to this project.
    pub(super) before: &'a Record,
    pub(super) after: &'a Record,
}

/// What the operator allows by trusting a config that names `signer`.
pub(super) fn of_signer(signer: &ChosenSigner) -> String {
    format!("Signer   {} {}", signer.service, printable(&signer.conduct))
}

impl Summary<'_> {
    /// `broken` names the tool files that do not load.
    pub(super) fn lines(&self, broken: &[String]) -> Vec<String> {
        let Settings { project, network, .. } = self.settings;
        let mut lines = vec![
            format!("Project  {}", printable(&project.root().to_string_lossy())),
            format!("Network  {}", network.value),
            format!("Wallet   {}", self.wallet),
            format!("Changed  {}", self.changed()),
        ];
        lines.extend(self.settings.signer.iter().map(|signer| of_signer(&signer.value)));
        let broken = broken.iter().map(|file| format!("{file} does not load; see `bursar check`"));
        let warnings = self.warnings().into_iter().chain(broken);
        lines.extend(warnings.map(|it| format!("{YELLOW}warning:{YELLOW:#} {}", printable(&it))));
        lines
    }

    fn changed(&self) -> String {
        let (was, is) = (self.before.by_name(), self.after.by_name());
        let removed = was.keys().filter(|name| !is.contains_key(*name));
        let changed = is.keys().filter(|name| was.get(*name) != is.get(*name)).chain(removed);
        let (main, others): (Vec<&str>, Vec<&str>) =
            changed.partition(|name| [CONFIG_FILE, POLICY_FILE].contains(name));
        let mut parts: Vec<_> = main.into_iter().map(str::to_owned).collect();
        parts.extend((!others.is_empty()).then(|| count(others.len(), "tool file")));
        if parts.is_empty() { "nothing".to_owned() } else { parts.join(", ") }
    }

    fn warnings(&self) -> Vec<String> {
        let Settings { project, ledger, signer, .. } = self.settings;
        let ledger = ledger.as_ref().and_then(|ledger| match &ledger.value {
            LedgerPlace::File(file) => Some(file.as_path()),
            LedgerPlace::Postgres(_) => None,
        });
        let files = [
            ("key file", self.settings.key_file()),
            ("ledger", ledger),
            ("signer's `ca_file`", signer.as_ref().and_then(|it| it.value.ca_file.as_deref())),
        ];
        let mut warnings = Vec::new();
        for (what, file) in files {
            let real = file.and_then(|it| it.parent()?.canonicalize().ok());
            if real.is_some_and(|folder| folder.starts_with(project.root())) {
                let place = "inside the project, within reach of whoever edits it";
                warnings.push(format!("the {what} is {place}"));
            }
        }
        if self.moves_ledger() {
            let unless = self
                .settings
                .postgres()
                .map(|url| format!(", unless `bursar ledger move` has taken them to {url}"));
            warnings.push(format!(
                "`ledger` changes, and earlier payments and spend stay behind{}",
                unless.unwrap_or_default()
            ));
        }
        if self.after.files.policy.is_none() {
            warnings.push("there is no policy file, so only the sandbox pays".into());
        }
        warnings
    }

    /// One harmless-looking line can make every budget whole again.
    fn moves_ledger(&self) -> bool {
        let Settings { state, network, config, .. } = self.settings;
        let before = self.before.files.config_document().ok().flatten();
        let has_books = !self.before.wallets.is_empty()
            || state.ledger(network.value, self.wallet).is_ok_and(|file| file.exists());
        has_books && before.as_ref().and_then(|it| it.value().get("ledger")) != config.get("ledger")
    }
}
