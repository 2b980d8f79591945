//! What a request for a host name that is not allowed is told.

pub(crate) const WRONG_HOST: &str =
    "This host name is not allowed. Start Bursar with --allow-host NAME.";
