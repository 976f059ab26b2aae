//! The commands that trace a program, and read what it left.

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}

/// Rewrites the arguments of AMD's launcher, which has no subcommand, as those of `run`.
pub fn with_implied_run(
    arguments: Vec<std::ffi::OsString>,
    _cli: &clap::Command,
) -> Vec<std::ffi::OsString> {
    arguments
}
