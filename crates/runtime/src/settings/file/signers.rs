//! The `signers` of `.ai/bursar.yaml`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use config_file::pointer;
use serde_json::{Value, json};
use wallet::{Pkcs11Key, Pubkey, RemoteKey, VaultKey};

use super::{Need, Reader};
use crate::project::resolve_path;
use crate::settings::custody::SIGNER_SCHEME;
use crate::settings::variables::is_one_variable;
use crate::settings::{ChosenSigner, Setting, WalletPlace, values};

/// A first call may wait this long twice, and has 25 s.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(10);

/// One entry, as it is being read.
struct Entry<'r, 'a> {
    file: &'r mut Reader<'a>,
    at: String,
    service: String,
    need: Need,
    secret_need: Need,
    root: &'r Path,
}

impl Reader<'_> {
    /// Checks every signer, and gives the one that `wallet` names if this run uses it.
    pub(super) fn signers(
        &mut self,
        wallet: Option<&Setting<WalletPlace>>,
        need: Need,
        secret_need: Need,
        root: &Path,
    ) -> Option<Setting<ChosenSigner>> {
        let document = self.document?;
        let declared = self.get("/signers").and_then(Value::as_object);
        let names: Vec<_> = declared.into_iter().flatten().map(|(name, _)| name).collect();
        let wanted = wallet.and_then(|wallet| match &wallet.value {
            WalletPlace::Signer(name) => Some((name, wallet.line.is_some())),
            WalletPlace::File(_) => None,
        });
        match wanted.filter(|(name, _)| !names.contains(name)) {
            Some((_, true)) => self.refuse("/wallet", "names a signer that `signers` lacks"),
            Some(_) if need == Need::Used => {
                self.refuse("/signers", "lacks the signer that --wallet names");
            }
            _ => {}
        }

        let mut chosen = None;
        for name in names {
            let at = pointer("/signers", name);
            if let Err(problem) = values::identifier(name) {
                self.mistakes.push(document.key_mistake(&at, problem));
            }
            let is_wanted = wanted.is_some_and(|(wanted, _)| wanted == name);
            let [need, secret_need] =
                if is_wanted { [need, secret_need] } else { [Need::Unused; 2] };
            let (service, line) = (format!("{SIGNER_SCHEME}{name}"), Some(document.line(&at)));
            let signer = Entry { file: self, at, service, need, secret_need, root }.read();
            if need == Need::Used {
                chosen = signer.map(|value| Setting { value, line });
            }
        }
        chosen
    }
}

impl Entry<'_, '_> {
    fn read(mut self) -> Option<ChosenSigner> {
        let address = self.value("address", |text| {
            text.trim().parse::<Pubkey>().map_err(|_| "must be a Solana address".to_owned())
        });
        let at = pointer(&self.at, "timeout");
        let timeout = self.file.timeout(&at, self.need).unwrap_or(RemoteKey::DEFAULT_TIMEOUT);
        if timeout > LONGEST_TIMEOUT {
            self.file.refuse(&at, format!("must be at most {LONGEST_TIMEOUT:?}"));
        }
        let signer = match self.written("type")?.as_str()? {
            "pkcs11" => self.pkcs11(),
            "vault" => self.vault(),
            _ => None,
        }?;
        Some(ChosenSigner {
            key: signer.key.map(|key| key.with_timeout(timeout)),
            address,
            ..signer
        })
    }

    fn pkcs11(&mut self) -> Option<ChosenSigner> {
        self.expect(
            "pkcs11",
            &["module", "pin"],
            &["url", "ca_file", "namespace", "mount", "key_version"],
        );
        let root = self.root;
        let module = self.value("module", |text| module(text, root));
        let (token, key) = (self.value("token", values::name), self.value("key", values::name));
        let pin = self.secret("pin", |text| match text {
            "" => Err("must not be empty".to_owned()),
            pin => Ok(pin.to_owned()),
        });
        let (module, token, key) = (module?, token?, key?);
        let hsm = pin.as_ref().map(|pin| Pkcs11Key::new(&module, &token, &key, pin));
        Some(ChosenSigner {
            key: hsm.map(|hsm| RemoteKey::pkcs11(&self.service, hsm)),
            service: self.service.clone(),
            address: None,
            identity: json!(["pkcs11", module.to_string_lossy(), token, key]).to_string().into(),
            conduct: format!("runs the code in {} with Bursar's own rights", module.display()),
            ca_file: None,
            secret: pin,
        })
    }

    fn vault(&mut self) -> Option<ChosenSigner> {
        self.expect("vault", &["url"], &["module", "pin"]);
        let root = self.root;
        let url = self.value("url", values::plain_url);
        if url.as_ref().is_some_and(values::is_exposed) {
            self.warn("url", "sends the token over the network in the clear", "use https");
        }
        let key = self.value("key", values::identifier);
        let ca_file = self.value("ca_file", |text| values::file(text, root, "a PEM file"));
        let token = self.secret("token", |text| match text.trim() {
            token if !token.is_empty() && token.bytes().all(|it| it.is_ascii_graphic()) => {
                Ok(token.to_owned())
            }
            _ => Err("must be a Vault token, which is ASCII with no spaces".to_owned()),
        });
        let (namespace, mount) =
            (self.value("namespace", vault_path), self.value("mount", vault_path));
        let version = self.written("key_version").and_then(Value::as_u64);
        let (url, key) = (url?, key?);
        let mut identity = vec![json!("vault"), json!(url.as_str()), json!(key)];
        let more = json!([namespace, mount.as_ref().filter(|it| *it != "transit"), version]);
        identity.extend(Some(more).filter(|it| *it != json!([null, null, null])));
        let vault = token.as_ref().map(|token| {
            let vault = VaultKey::new(url.clone(), &key, token);
            let vault = namespace.iter().fold(vault, |vault, it| vault.in_namespace(it));
            let vault = mount.iter().fold(vault, |vault, it| vault.mounted_at(it));
            let vault = version.into_iter().fold(vault, VaultKey::with_version);
            ca_file.iter().fold(vault, |vault, file| vault.with_ca_file(file))
        });
        let written = self.written("token")?.as_str().filter(|text| is_one_variable(text));
        let origin = url.origin().ascii_serialization();
        Some(ChosenSigner {
            key: vault.map(|vault| RemoteKey::vault(&self.service, vault)),
            service: self.service.clone(),
            address: None,
            identity: json!(identity).to_string().into(),
            conduct: format!("sends {} to {origin}", written.unwrap_or("its token")),
            ca_file,
            secret: token,
        })
    }

    /// The schema knows the keys of all types together, so that its messages stay plain.
    fn expect(&mut self, kind: &str, needed: &[&str], foreign: &[&str]) {
        let Some(document) = self.file.document else { return };
        for key in needed {
            if self.written(key).is_none() {
                let problem = format!("needs `{key}`, as its type is `{kind}`");
                self.file.mistakes.push(document.key_mistake(&self.at, problem));
            }
        }
        for key in foreign {
            if self.written(key).is_some() {
                let problem = format!("has no meaning for the type `{kind}`");
                self.file.mistakes.push(document.key_mistake(&pointer(&self.at, key), problem));
            }
        }
    }

    fn secret(&mut self, key: &str, parse: fn(&str) -> Result<String, String>) -> Option<String> {
        if !is_one_variable(self.written(key)?.as_str()?) {
            self.file.warn_of_secret(&pointer(&self.at, key), "is a secret");
        }
        self.file.value(&pointer(&self.at, key), self.secret_need, parse)
    }

    fn warn(&mut self, key: &str, problem: &str, help: &str) {
        self.file.warn(&pointer(&self.at, key), problem, help);
    }

    fn value<T>(&mut self, key: &str, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        self.file.value(&pointer(&self.at, key), self.need, parse)
    }

    fn written(&self, key: &str) -> Option<&Value> {
        self.file.get(&pointer(&self.at, key))
    }
}

/// A namespace or a mount, which may lie inside another.
fn vault_path(text: &str) -> Result<String, String> {
    let path = text.trim().trim_matches('/');
    path.split('/').try_for_each(|name| values::identifier(name).map(drop))?;
    Ok(path.to_owned())
}

/// Trust keeps no copy of a module, so it must lie where the project's editors cannot swap it.
fn module(text: &str, root: &Path) -> Result<PathBuf, String> {
    let path = Path::new(text);
    if !path.is_absolute() && !path.starts_with("~") {
        return Err("must be the absolute path of a PKCS#11 library".to_owned());
    }
    let path = resolve_path(path, root)?;
    let is_inside = |step: &Path| step.canonicalize().is_ok_and(|real| real.starts_with(root));
    // Every file is under a project at the root of the file system.
    if root.parent().is_some() && path.ancestors().any(is_inside) {
        return Err("must be outside the project, as it is code that Bursar runs".to_owned());
    }
    Ok(path)
}
