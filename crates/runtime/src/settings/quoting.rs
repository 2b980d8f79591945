//! Whether a report may quote the config's lines.

use config_file::{Mistake, Report};

/// A secret key is longer than this, however it is written.
const LONGEST_QUOTED_LINE: usize = 86;
const SIGNS_OF_SIGNERS: [&str; 3] = ["signers", "pin:", "token:"];

/// A report quotes the lines at fault, unless one of them could hold a secret.
pub(super) fn without_secrets(report: Report, text: &str) -> Report {
    let lines: Vec<&str> = text.lines().collect();
    let mut live = lines.iter().filter(|line| !line.trim_start().starts_with('#'));
    let has_signers = live.any(|line| SIGNS_OF_SIGNERS.iter().any(|sign| line.contains(sign)));
    let is_harmless = |mistake: &Mistake| {
        let line = lines.get((mistake.line() as usize).saturating_sub(1));
        // A PIN looks like anything, and a slip of the pen can put it under any key.
        !has_signers
            && line.is_some_and(|line| {
                line.len() <= LONGEST_QUOTED_LINE
                    && !line.contains(['/', '?', '@'])
                    && !(text.contains("webhook") && may_hold_key(line))
            })
    };
    if report.mistakes().iter().all(is_harmless) { report } else { report.without_values() }
}

/// A webhook's key has at least 32 characters of base64, under whichever key it was put.
fn may_hold_key(line: &str) -> bool {
    let is_literal_secret =
        |(_, value): (&str, &str)| !value.contains("${") || value.contains(":-");
    line.contains("whsec_")
        || line.split_once("secret:").is_some_and(is_literal_secret)
        || line.split(|c: char| !c.is_ascii_alphanumeric() && c != '+').any(|it| it.len() >= 32)
}
