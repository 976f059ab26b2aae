//! Running a command that must succeed.

use std::process::{Command, Output};

/// Runs `command` to its end. If it fails, panics with the command line and all its output.
#[track_caller]
pub fn run(command: &mut Command) -> Output {
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => panic!("cannot start {command:?}: {error}; try `scripts/setup test`"),
    };
    assert!(
        output.status.success(),
        "{command:?} ended with {}\n--- stdout\n{}\n--- stderr\n{}",
        output.status,
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    output
}

/// Like [`run`], and returns the standard output.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    String::from_utf8_lossy(&run(command).stdout).into_owned()
}
