//! Telling a credential from another setting by its name.

use config_file::pointer;

use crate::Draft;

const ENDINGS: [&str; 8] =
    ["auth", "authorization", "cookie", "key", "password", "pin", "secret", "token"];

/// Whether a header, a query parameter or a variable of this name holds a credential.
pub(crate) fn is_named_like_one(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The environment's values in the map at `at`, under the keys that are named like credentials.
pub(crate) fn from_variables<'a>(config: Draft<'a>, at: &str) -> Vec<&'a str> {
    let names = config.keys(at).into_iter().filter(|name| is_named_like_one(name));
    names.flat_map(|name| config.variables(&pointer(at, name))).map(str::trim).collect()
}
