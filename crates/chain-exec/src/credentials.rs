//! Telling a credential from another setting by its name.

use config_file::pointer;

use crate::Draft;

const ENDINGS: [&str; 8] =
    ["auth", "authorization", "cookie", "key", "password", "pin", "secret", "token"];

const HEADERS: [&str; 7] = [
    "api-key",
    "apikey",
    "authorization",
    "proxy-authorization",
    "x-api-key",
    "x-auth-token",
    "x-goog-api-key",
];

/// Whether a header of this name holds a credential, whoever wrote its value.
pub(crate) fn is_header(name: &str) -> bool {
    HEADERS.iter().any(|header| name.eq_ignore_ascii_case(header))
}

/// Whether what the environment puts under a name like this is a credential.
pub(crate) fn is_named_like_one(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The environment's values in the map at `at`, under the keys that are named like credentials.
pub(crate) fn from_variables(config: Draft<'_>, at: &str) -> Vec<String> {
    let places = config.keys(at).into_iter().filter(|name| is_named_like_one(name));
    let places = places.map(|name| pointer(at, name)).filter(|at| config.has_variables(at));
    // A short one that is joined to other text is no word by itself.
    let values = places.flat_map(|at| {
        config.variables(&at).into_iter().map(str::to_owned).chain(config.text(&at))
    });
    values.map(|value| value.trim().to_owned()).collect()
}
