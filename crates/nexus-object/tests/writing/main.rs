//! Bitcode, the downgrade of debug data and the writing of bundles, against LLVM's tools.

mod bitcode;

use std::path::{Path, PathBuf};

use nexus_testkit::Llvm;

const RELEASES: [Llvm; 3] = [Llvm::V15, Llvm::V19, Llvm::V22];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/writing/fixtures").join(name)
}

fn read(path: impl AsRef<Path>) -> Vec<u8> {
    std::fs::read(path).unwrap()
}
