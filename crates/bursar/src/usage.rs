//! Clap's errors, without the secrets that they would repeat.

use std::env;

use crate::terminal::complain;

/// Ends the process as clap would, but shows no more of a misplaced URL than its scheme.
pub(crate) fn exit(error: &clap::Error) -> ! {
    let variables =
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("BURSAR_"));
    let given = env::args_os().skip(1).chain(variables.map(|(_, value)| value));
    let given: Vec<String> = given.map(|text| text.to_string_lossy().into_owned()).collect();
    let mut secrets: Vec<&str> =
        given.iter().flat_map(|text| text.split_whitespace()).filter_map(secret_part).collect();
    // One may be part of another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));

    let text = error.render().to_string();
    let scrubbed = secrets.iter().fold(text.clone(), |text, it| text.replace(it, "[redacted]"));
    if scrubbed == text || !error.use_stderr() {
        error.exit();
    }
    complain(scrubbed.trim_end());
    std::process::exit(error.exit_code())
}

/// What follows the scheme of a URL, or the host of one that was written without a scheme.
fn secret_part(word: &str) -> Option<&str> {
    let secret = match word.split_once("://") {
        Some((_, rest)) => rest,
        None => {
            let (host, rest) = word.split_once(['/', '?'])?;
            host.trim_start_matches('.').contains(['.', ':']).then_some(rest)?
        }
    };
    // Anything shorter is no key, and would be found inside the error's own words.
    (secret.len() >= 4).then_some(secret)
}
