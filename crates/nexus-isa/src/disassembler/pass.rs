//! The workers' other use: running one of LLVM's passes over bitcode.

use std::path::{Path, PathBuf};

use super::search;
use super::worker::Worker;

/// Each installed libLLVM of a major version, going by its file's name. Not all of them load.
pub fn find_llvm(major: u32) -> Vec<PathBuf> {
    search::candidates(&[])
        .into_iter()
        .filter(|path| search::llvm_major(path) == Some(major))
        .collect()
}

/// Runs the pass that `opt -passes` calls `pass` over a module, with the libLLVM at `library`,
/// in a process of its own. Gives the new module, or the cause of the failure.
pub fn run_pass(library: &Path, pass: &str, bitcode: &[u8]) -> Result<Vec<u8>, String> {
    let mut worker =
        Worker::start(library).map_err(|error| format!("cannot start a process: {error}"))?;
    worker.loaded()?;
    worker.run_pass(pass, bitcode)
}
