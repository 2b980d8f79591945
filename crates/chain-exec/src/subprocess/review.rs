//! What can be seen to be wrong with a config before any call.

use config_file::pointer;

use super::landing::chooses_code;
use super::plan::{self, is_relative_path};
use crate::{Draft, Finding};

const KEYS: [&str; 9] = [
    "args",
    "command",
    "cwd",
    "env",
    "idempotent",
    "input_data",
    "retry",
    "success_codes",
    "timeout",
];

/// Keys of other programs whose loss would change a run, with what to write here.
const FOREIGN: [(&str, &str); 5] = [
    ("environment", "did you mean `env`?"),
    ("input", "did you mean `input_data`?"),
    ("shell", "no shell is used; to have one, set `command: sh` and start `args` with `-c`"),
    ("stdin", "did you mean `input_data`?"),
    ("working_dir", "did you mean `cwd`?"),
];

pub(super) fn findings(config: Draft<'_>) -> Vec<Finding> {
    let mut findings = config.misspelt_keys("", &KEYS);
    for (key, help) in FOREIGN.into_iter().filter(|(key, _)| config.keys("").contains(key)) {
        findings.push(Finding::wrong_key(pointer("", key)).help(help));
    }
    findings.extend(findings_of_values(config));
    findings
}

pub(crate) fn findings_of_values(config: Draft<'_>) -> Vec<Finding> {
    let mut findings = Vec::from_iter(
        plan::timeout(&config.fixed()).err().map(|why| Finding::error("/timeout", why)),
    );

    let variables = config.keys("/env").into_iter().filter(|name| chooses_code(name));
    let mut decisive: Vec<_> = variables.map(|name| pointer("/env", name)).collect();
    decisive.push("/command".into());
    decisive.extend(config.is_argument("/env").then(|| "/env".into()));
    let is_found_from_cwd = config.text("/command").is_some_and(|it| is_relative_path(&it));
    decisive.extend(is_found_from_cwd.then(|| "/cwd".into()));
    findings.extend(decisive.into_iter().filter(|at| config.has_arguments(at)).map(|at| {
        Finding::error(at, "lets the caller choose what runs")
            .help("write the value here, or take it from `${NAME}`")
    }));
    findings
}
