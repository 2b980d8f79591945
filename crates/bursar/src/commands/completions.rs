//! `bursar completions`: a script that completes commands and flags in a shell.

use std::process::ExitCode;

use clap_complete::Shell;

use crate::terminal::pour;

#[derive(clap::Args)]
#[command(after_help = "For example, in ~/.bashrc: eval \"$(bursar completions bash)\"")]
pub(crate) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, mut program: clap::Command) -> anyhow::Result<ExitCode> {
        // The generator panics if it cannot write, as to a pipe that was closed.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "bursar", &mut script);
        pour(&String::from_utf8_lossy(&script))?;
        Ok(ExitCode::SUCCESS)
    }
}
