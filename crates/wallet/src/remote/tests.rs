use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, RwLock};
use std::{env, fs, thread};

use cryptoki::context::Function;
use cryptoki::error::{Error, RvError};
use errors_core::{Effect, ErrorCode};
use futures::FutureExt;
use futures::future::{join_all, pending};
use solana_sdk::message::VersionedMessage;
use solana_sdk::signature::Keypair;
use tokio::time::Instant;

use super::pin::Pin;
use super::threads::{AT_ONCE, Threads};
use super::*;

/// Has its troubles, last first, and then signs. `None` is a request that is never answered.
struct Troubled(Keypair, Mutex<Vec<Option<SignerFailure>>>);

#[async_trait]
impl Holder for Troubled {
    async fn address(&self) -> Result<Pubkey, SignerFailure> {
        let next = self.1.lock().unwrap().pop();
        match next {
            None => Ok(self.0.address()),
            Some(Some(failure)) => Err(failure),
            Some(None) => pending().await,
        }
    }

    async fn sign(&self, _: Pubkey, message: &[u8]) -> Result<Signature, SignerFailure> {
        self.address().await?;
        Ok(self.0.sign(message).await.unwrap())
    }
}

fn signer(troubles: Vec<Option<SignerFailure>>) -> RemoteSigner {
    let key = Keypair::new();
    let address = key.address();
    RemoteKey::new("hsm://main", Troubled(key, Mutex::new(troubles))).signer_for(address)
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_retried_and_a_refusal_is_not() {
    signer(vec![None, Some(SignerFailure::passing("down"))]).probe().await.unwrap();

    let refusing = signer(vec![Some(SignerFailure::lasting("no"))]);
    let error = refusing.probe().await.unwrap_err();
    assert_eq!(
        (error.code, error.retryable, error.effect),
        (ErrorCode::SignatureFailed, false, Effect::None)
    );
    assert_eq!(error.details["signing_service"], "hsm://main");
    assert_eq!(error.details["reason"], "no");
    refusing.probe().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn silence_ends_in_time_whatever_the_timeout() {
    for timeout in [1, 5, 10, 600].map(Duration::from_secs) {
        let RemoteSigner { key, address } = signer(vec![None; 9]);
        let (key, start) = (key.with_timeout(timeout), Instant::now());

        let error = key.signer_for(address).probe().await.unwrap_err();
        assert!(error.retryable && error.details["reason"] == failure::SILENT);
        assert!(start.elapsed() <= SIGNING_TIME);

        let start = Instant::now();
        key.address().await.unwrap_err();
        assert_eq!(start.elapsed(), timeout.min(SIGNING_TIME));
    }
}

#[tokio::test]
async fn a_signature_by_another_key_fails_the_check() {
    let stranger = signer(Vec::new()).key.signer_for(Keypair::new().address());
    let error = stranger.probe().await.unwrap_err();
    assert_eq!((error.code, error.retryable), (ErrorCode::SignatureFailed, false));
}

#[test]
fn the_probe_is_no_transaction() {
    assert_eq!(PROBE[0], 0xff);
    bincode::deserialize::<VersionedMessage>(PROBE).unwrap_err();
}

#[tokio::test]
async fn calls_that_hang_take_a_few_threads_and_give_them_back() {
    let (threads, started) = (Threads::new(), Arc::new(AtomicUsize::new(0)));
    let gate = Arc::new(RwLock::new(()));
    {
        let _shut = gate.write().unwrap();
        for _ in 0..50 {
            let (gate, started) = (Arc::clone(&gate), Arc::clone(&started));
            let call = threads.run(move || {
                started.fetch_add(1, SeqCst);
                drop(gate.read());
                Ok(())
            });
            assert_eq!(call.now_or_never(), None);
        }
    }
    assert_eq!(threads.run(|| Ok(7)).await, Ok(7));
    // The threads that started hold the only other references.
    while Arc::strong_count(&started) > 1 {
        thread::yield_now();
    }
    assert_eq!(started.load(SeqCst), AT_ONCE);
}

#[test]
fn a_wrong_pin_is_offered_once_and_an_outage_does_not_count() {
    let (pin, offers) = (Pin::new("0000"), AtomicUsize::new(0));
    let offer = |answer| {
        pin.offer(|_| {
            offers.fetch_add(1, SeqCst);
            Err(Error::Pkcs11(answer, Function::Login))
        })
    };
    assert!(offer(RvError::DeviceError).unwrap_err().at("").retryable);
    offer(RvError::UserAlreadyLoggedIn).unwrap();
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert!(!offer(RvError::PinIncorrect).unwrap_err().at("").retryable));
        }
    });
    assert_eq!(offers.load(SeqCst), 3);
}

#[test]
fn a_point_is_read_bare_or_in_der() {
    let mut bytes = [9; 32];
    bytes[..2].copy_from_slice(&[4, 32]);
    let address = Some(Pubkey::new_from_array(bytes));
    assert_eq!(pkcs11::address_of(&bytes), address);
    assert_eq!(pkcs11::address_of(&[&[4, 32], &bytes[..]].concat()), address);
    // Ed448 has the same type of key.
    assert_eq!(pkcs11::address_of(&[&[4, 57][..], &[9; 57]].concat()), None);
}

#[tokio::test]
async fn a_module_that_is_missing_is_not_named() {
    let folder = tempfile::tempdir().unwrap();
    let key = Pkcs11Key::new(folder.path().join("vendor.so"), "pay", "agent", "123456");
    let key = RemoteKey::pkcs11("hsm://main", key).with_timeout(SIGNING_TIME);
    let error = key.address().await.unwrap_err();
    assert_eq!(error.message, "The signer `hsm://main` failed: its module cannot be loaded");
    assert!(!error.retryable);
}

/// SoftHSM finds its tokens by a variable, so the test runs itself again with that set.
#[tokio::test]
#[ignore = "needs softhsm2-util, and SoftHSM's module in INTEROP_SOFTHSM"]
async fn softhsm_serves_several_signers_in_one_process() {
    const OWN_TOKENS: &str = "BURSAR_TEST_OWN_TOKENS";
    if env::var_os(OWN_TOKENS).is_none() {
        let folder = tempfile::tempdir().unwrap();
        let (config, pem) = (folder.path().join("softhsm.conf"), folder.path().join("key.pem"));
        fs::create_dir(folder.path().join("tokens")).unwrap();
        fs::write(&config, format!("directories.tokendir = {}/tokens\n", folder.path().display()))
            .unwrap();
        fs::write(pem, pkcs8(&Keypair::new())).unwrap();
        let util = || "softhsm2-util".into();
        for (program, arguments) in [
            (util(), "--init-token --free --label pay --pin 123456 --so-pin 654321"),
            (util(), "--import key.pem --token pay --label agent --id 01 --pin 123456"),
            (env::current_exe().unwrap(), "--ignored softhsm_serves_several_signers"),
        ] {
            let mut command = Command::new(program);
            command.args(arguments.split(' ')).current_dir(&folder);
            let output = command.env("SOFTHSM2_CONF", &config).env(OWN_TOKENS, "1").output();
            let output = output.unwrap();
            // A name that matches no test is a success too.
            let ran_none = String::from_utf8_lossy(&output.stdout).contains("running 0 tests");
            assert!(output.status.success() && !ran_none, "{output:?}");
        }
        return;
    }

    unlabel_public_key();
    let open = |label| {
        let key = Pkcs11Key::new(env::var("INTEROP_SOFTHSM").unwrap(), "pay", label, "123456");
        RemoteKey::pkcs11("hsm://main", key).with_timeout(SIGNING_TIME)
    };
    let keys = [open("agent"), open("agent"), open("absent")];
    // The third fails each time, and so tries to end the module under the others.
    let outcomes = join_all(
        keys.iter()
            .cycle()
            .take(30)
            .map(|key| async { key.signer_for(key.address().await?).probe().await }),
    );
    for outcomes in outcomes.await.chunks(3) {
        assert!(matches!(outcomes, [Ok(()), Ok(()), Err(it)] if !it.retryable), "{outcomes:?}");
    }
    let [kept, ..] = keys;
    kept.signer_for(kept.address().await.unwrap()).probe().await.unwrap();
}

/// As tools leave it that label only the private key. Only its `CKA_ID` then pairs the two.
fn unlabel_public_key() {
    use cryptoki::context::{CInitializeArgs, CInitializeFlags, Pkcs11};
    use cryptoki::object::{Attribute, ObjectClass};

    let module = Pkcs11::new(env::var("INTEROP_SOFTHSM").unwrap()).unwrap();
    module.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK)).unwrap();
    let session =
        module.open_rw_session(module.get_slots_with_initialized_token().unwrap()[0]).unwrap();
    session.login(cryptoki::session::UserType::User, Some(&"123456".into())).unwrap();
    let public = session.find_objects(&[Attribute::Class(ObjectClass::PUBLIC_KEY)]).unwrap()[0];
    session.update_attributes(public, &[Attribute::Label(b"other".into())]).unwrap();
    drop(session);
    module.finalize().unwrap();
}

fn pkcs8(key: &Keypair) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let header = [48, 46, 2, 1, 0, 48, 5, 6, 3, 43, 101, 112, 4, 34, 4, 32];
    let body = BASE64_STANDARD.encode([&header, &key.to_bytes()[..32]].concat());
    format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n")
}
