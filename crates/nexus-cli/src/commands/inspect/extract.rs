//! `nexus extract`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::args::{Scope, SourceArgs};
use crate::outcome::Outcome;
use crate::terminal::{self, escape};

/// Write code objects out as files of their own, and print their paths
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nexus extract librocblas.so -o objects --target gfx942
  nexus extract app.nexus -o ran                 The code objects that a traced program used")]
pub struct Extract {
    /// A capture, any file that holds GPU code, or a folder of such files
    input: PathBuf,
    /// The folder to write to, which is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    scope: Scope,
}

impl Extract {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let input = self.scope.open(&self.input, &SourceArgs::default())?;
        let written = input.extract(&self.scope.selection(), &self.output)?;
        let mut out = terminal::stdout();
        written
            .iter()
            .try_for_each(|file| writeln!(out, "{}", escape(&file.path.to_string_lossy())))?;
        out.flush()?;
        if written.is_empty() && input.problems().is_empty() {
            self.scope.explain_no_match(&input, None);
        }
        Ok(Outcome::default().finish(&input, !written.is_empty()))
    }
}
