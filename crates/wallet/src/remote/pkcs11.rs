//! An Ed25519 key in an HSM.
//!
//! Each request has a session of its own, so that no handle outlives an outage.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use cryptoki::context::Pkcs11;
use cryptoki::mechanism::Mechanism;
use cryptoki::mechanism::eddsa::{EddsaParams, EddsaSignatureScheme};
use cryptoki::object::{Attribute, AttributeType, KeyType, ObjectClass, ObjectHandle};
use cryptoki::session::{Session, UserType};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use super::module::Module;
use super::pin::Pin;
use super::threads::Threads;
use super::{Holder, SignerFailure};

/// The start of a DER octet string of 32 bytes.
const DER_HEADER: [u8; 2] = [0x04, 0x20];

/// Where an HSM keeps a key, and the PIN that opens it.
pub struct Pkcs11Key {
    module: Module,
    token: String,
    label: String,
    pin: Pin,
}

pub(super) struct Hsm {
    key: Arc<Pkcs11Key>,
    threads: Threads,
}

impl Pkcs11Key {
    /// The key pair with the label `key`, on the token with the label `token`.
    ///
    /// `module` is a shared library, which will run with this process's rights.
    pub fn new(module: impl Into<PathBuf>, token: &str, key: &str, pin: &str) -> Self {
        let (module, pin) = (Module::at(module.into()), Pin::new(pin));
        Self { module, token: token.to_owned(), label: key.to_owned(), pin }
    }

    fn log_in(&self, module: &Pkcs11) -> Result<Session, SignerFailure> {
        let slots = module.get_slots_with_token()?.into_iter();
        let tokens = slots.filter_map(|slot| Some((slot, module.get_token_info(slot).ok()?)));
        let tokens: Vec<_> = tokens.filter(|(_, token)| token.label() == self.token).collect();
        let (slot, token) = match &tokens[..] {
            [only] => only,
            [] => {
                return Err(SignerFailure::passing(format!(
                    "no token `{}` is present",
                    self.token
                )));
            }
            _ => {
                return Err(SignerFailure::lasting(format!("several tokens are `{}`", self.token)));
            }
        };
        // Each process tries its PIN once, and enough restarts would otherwise lock the token.
        if token.user_pin_final_try() {
            let reason = "one more wrong PIN would lock the token, so none is offered";
            return Err(SignerFailure::lasting(reason));
        }
        let session = module.open_ro_session(*slot)?;
        self.pin.offer(|pin| session.login(UserType::User, Some(pin)))?;
        Ok(session)
    }

    /// The public and the private key. One of them has the label, and the other its `CKA_ID`, since
    /// tools often label only one.
    fn pair(&self, session: &Session) -> Result<[ObjectHandle; 2], SignerFailure> {
        let classes = [ObjectClass::PUBLIC_KEY, ObjectClass::PRIVATE_KEY];
        let find = |class, by: Attribute| {
            session.find_objects(&[
                Attribute::Class(class),
                Attribute::KeyType(KeyType::EC_EDWARDS),
                by,
            ])
        };
        let [public, private] =
            classes.map(|class| find(class, Attribute::Label(self.label.clone().into())));
        let mut halves = [public?, private?];
        let (known, other) = if halves[1].is_empty() { (0, 1) } else { (1, 0) };
        if let [key] = halves[known][..]
            && let Some(Attribute::Id(id)) =
                session.get_attributes(key, &[AttributeType::Id])?.pop()
            && !id.is_empty()
        {
            let mut matching = find(classes[other], Attribute::Id(id))?;
            if matching.len() > 1 {
                matching.retain(|it| halves[other].contains(it));
            }
            if !matching.is_empty() {
                halves[other] = matching;
            }
        }
        match halves.each_ref().map(Vec::as_slice) {
            [[public], [private]] => Ok([*public, *private]),
            [public, private] => Err(SignerFailure::lasting(format!(
                "the token has {} Ed25519 public keys and {} private keys for the label `{}`, and must have one of each",
                public.len(),
                private.len(),
                self.label
            ))),
        }
    }

    fn address(&self, session: &Session) -> Result<Pubkey, SignerFailure> {
        self.address_in(session, self.pair(session)?[0])
    }

    fn address_in(&self, session: &Session, public: ObjectHandle) -> Result<Pubkey, SignerFailure> {
        let address = match &session.get_attributes(public, &[AttributeType::EcPoint])?[..] {
            [Attribute::EcPoint(point)] => address_of(point),
            _ => None,
        };
        address.ok_or_else(|| SignerFailure::lasting(format!("`{}` is no Ed25519 key", self.label)))
    }

    fn sign(
        &self,
        session: &Session,
        wallet: Pubkey,
        message: &[u8],
    ) -> Result<Signature, SignerFailure> {
        let [public, private] = self.pair(session)?;
        let held = self.address_in(session, public)?;
        if held != wallet {
            return Err(SignerFailure::another_key(held, wallet));
        }
        let mechanism = Mechanism::Eddsa(EddsaParams::new(EddsaSignatureScheme::Pure));
        Signature::try_from(session.sign(&mechanism, private, message)?)
            .map_err(|_| SignerFailure::lasting("its signature is not 64 bytes long"))
    }
}

/// Modules differ in whether they wrap the point in DER.
pub(super) fn address_of(point: &[u8]) -> Option<Pubkey> {
    Pubkey::try_from(point).ok().or_else(|| point.strip_prefix(&DER_HEADER)?.try_into().ok())
}

impl Hsm {
    pub(super) fn new(key: Pkcs11Key) -> Self {
        Self { key: Arc::new(key), threads: Threads::new() }
    }

    async fn in_session<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Pkcs11Key, &Session) -> Result<T, SignerFailure> + Send + 'static,
    ) -> Result<T, SignerFailure> {
        let key = Arc::clone(&self.key);
        self.threads.run(move || key.module.with(|module| work(&key, &key.log_in(module)?))).await
    }
}

#[async_trait]
impl Holder for Hsm {
    async fn address(&self) -> Result<Pubkey, SignerFailure> {
        self.in_session(Pkcs11Key::address).await
    }

    async fn sign(&self, address: Pubkey, message: &[u8]) -> Result<Signature, SignerFailure> {
        let message = message.to_vec();
        self.in_session(move |key, session| key.sign(session, address, &message)).await
    }
}
