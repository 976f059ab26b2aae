//! Compiles a crate's own source into a file that the crate then embeds.
//!
//! `cargo install` installs only executables, so the agent, the simulated driver and the
//! disassembler's worker travel inside `nexus`. Running cargo on a sibling crate would break
//! `cargo package`; calling `rustc` on sources that need only `std` works everywhere.
//!
//! The source is compiled with `--cfg nexus_embedded`, always optimised.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// Builds `root` as the shared library `$OUT_DIR/<name>`, which `dlclose` never unloads.
pub fn shared_library(root: &str, name: &str) {
    compile(root, name, &["--crate-type=cdylib", "-Clink-arg=-Wl,-z,nodelete"]);
}

/// Builds `root` as the program `$OUT_DIR/<name>`.
pub fn executable(root: &str, name: &str) {
    compile(root, name, &["--crate-type=bin"]);
}

fn compile(root: &str, name: &str, kind: &[&str]) {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo did not set {name}"));
    let root = PathBuf::from(root);
    if let Some(folder) = root.parent() {
        println!("cargo::rerun-if-changed={}", folder.display());
    }
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&root).args(kind).arg("-o").arg(PathBuf::from(variable("OUT_DIR")).join(name));
    rustc.args(["--edition=2024", "--crate-name=embedded", "--cfg=nexus_embedded"]);
    // Cargo's own pass over the same files reports their warnings.
    rustc.args(["--cap-lints=allow", "-Copt-level=3", "-Ccodegen-units=1", "-Cstrip=debuginfo"]);
    rustc.arg("--target").arg(variable("TARGET"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let status = rustc.status().unwrap_or_else(|error| panic!("cannot start rustc: {error}"));
    assert!(status.success(), "rustc could not build {name} from {}", root.display());
}
