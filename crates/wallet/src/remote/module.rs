//! A vendor's PKCS#11 library, which all signers in the process share.

use std::mem;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use cryptoki::context::{CInitializeArgs, CInitializeFlags, Pkcs11};
use cryptoki::error::{Error, RvError};

use super::SignerFailure;

/// How many threads are inside a module.
///
/// It is a global because what it guards is one: the system loads a library once for a process,
/// and PKCS#11 leaves it undefined to end a module while any thread is in it. With a count of its
/// own, one signer's failure would end the module under another's signature. A module that is never
/// ended would need no count, but would not find its token again after an outage.
static USERS: Mutex<usize> = Mutex::new(0);

pub(super) struct Module {
    path: PathBuf,
    loaded: OnceLock<Pkcs11>,
}

impl Module {
    pub(super) fn at(path: PathBuf) -> Self {
        Self { path, loaded: OnceLock::new() }
    }

    /// Blocks. `work` must close its sessions.
    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&Pkcs11) -> Result<T, SignerFailure>,
    ) -> Result<T, SignerFailure> {
        let module = self.enter()?;
        let outcome = work(module);
        let mut users = users();
        *users -= 1;
        // Many modules look for tokens, or connect to their HSM, only as they start.
        if outcome.is_err()
            && *users == 0
            && let Err(error) = module.clone().finalize()
        {
            tracing::debug!(failure = ?SignerFailure::from(error), "the PKCS#11 module did not end");
        }
        outcome
    }

    fn enter(&self) -> Result<&Pkcs11, SignerFailure> {
        let mut users = users();
        let module = match self.loaded.get() {
            Some(module) => module,
            None => {
                let module = Pkcs11::new(&self.path)?;
                // Never unloaded, for it may have threads of its own.
                mem::forget(module.clone());
                self.loaded.get_or_init(|| module)
            }
        };
        match module.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK)) {
            Ok(()) | Err(Error::Pkcs11(RvError::CryptokiAlreadyInitialized, _)) => *users += 1,
            Err(error) => return Err(error.into()),
        }
        Ok(module)
    }
}

fn users() -> MutexGuard<'static, usize> {
    USERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl From<Error> for SignerFailure {
    fn from(error: Error) -> Self {
        use RvError as Rv;

        match error {
            Error::Pkcs11(code, function) => {
                let reason = format!("its module answered C_{function:?} with {code:?}");
                match code {
                    Rv::PinExpired
                    | Rv::PinLocked
                    | Rv::UserPinNotInitialized
                    | Rv::CantLock
                    | Rv::ActionProhibited
                    | Rv::FunctionRejected
                    | Rv::FunctionNotSupported
                    | Rv::CurveNotSupported
                    | Rv::MechanismInvalid
                    | Rv::MechanismParamInvalid
                    | Rv::KeyFunctionNotPermitted
                    | Rv::KeyTypeInconsistent => Self::lasting(reason),
                    _ => Self::passing(reason),
                }
            }
            Error::LibraryLoading(cause) => {
                // It names the path, which is for the operator alone.
                tracing::warn!(%cause, "the PKCS#11 module cannot be loaded");
                Self::lasting("its module cannot be loaded")
            }
            _ => Self::lasting("its module does not follow PKCS#11"),
        }
    }
}
