//! A PIN that is offered to a token only until it is refused, since a few wrong ones lock it.

use std::sync::{Mutex, PoisonError};

use cryptoki::error::{Error, RvError};
use cryptoki::types::AuthPin;

use super::SignerFailure;

const WRONG: &str = "the token refused the PIN, which is not tried again until Bursar restarts";

/// `None` once it was refused. Logins take turns, so that calls made together offer it once.
pub(super) struct Pin(Mutex<Option<AuthPin>>);

impl Pin {
    pub(super) fn new(pin: &str) -> Self {
        Self(Mutex::new(Some(pin.into())))
    }

    pub(super) fn offer(
        &self,
        log_in: impl FnOnce(&AuthPin) -> Result<(), Error>,
    ) -> Result<(), SignerFailure> {
        use RvError::{PinIncorrect, PinInvalid, PinLenRange, UserAlreadyLoggedIn};

        let mut pin = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match log_in(pin.as_ref().ok_or_else(|| SignerFailure::lasting(WRONG))?) {
            // All of a process's sessions with a token share one login.
            Ok(()) | Err(Error::Pkcs11(UserAlreadyLoggedIn, _)) => Ok(()),
            Err(Error::Pkcs11(PinIncorrect | PinInvalid | PinLenRange, _)) => {
                *pin = None;
                Err(SignerFailure::lasting(WRONG))
            }
            Err(error) => Err(error.into()),
        }
    }
}
