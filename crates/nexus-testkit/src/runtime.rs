//! The two real ROCm releases that tests run on.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Once;

use crate::installed::{SYSTEM_LIBRARIES, in_setup_cache, required};

/// A ROCm release: its HIP, ROCr and comgr.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Runtime {
    /// Debian's 5.2.3, with comgr 2.4. It knows gfx90a and gfx1030, but not gfx942 or gfx11.
    Rocm52,
    /// conda-forge's 6.3.3, with comgr 2.8.
    Rocm63,
}

impl Runtime {
    /// Every installed runtime. See [`Runtime::is_available`] for one that is not.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::Rocm52, Self::Rocm63].into_iter().filter(|runtime| runtime.is_available())
    }

    /// Whether tests can use this runtime. Only ROCm 6.3 is optional: its absence is announced on
    /// the real standard error, and is a failure when `CI` is `true`.
    pub fn is_available(self) -> bool {
        if self == Self::Rocm52 || in_setup_cache("rocm63/.installed").exists() {
            return true;
        }
        let remedy = "install micromamba and run `scripts/setup test`";
        let in_ci = std::env::var_os("CI").is_some_and(|value| value == "true");
        assert!(!in_ci, "CI must test ROCm 6.3: {remedy}");
        static ANNOUNCED: Once = Once::new();
        // The test harness captures `eprintln!`, but not this.
        ANNOUNCED.call_once(|| {
            let _ = writeln!(std::io::stderr(), "\nThe ROCm 6.3 leg is LEFT OUT: {remedy}.");
        });
        false
    }

    /// The folder of this runtime's shared libraries.
    pub fn library_folder(self) -> PathBuf {
        match self {
            Self::Rocm52 => SYSTEM_LIBRARIES.into(),
            Self::Rocm63 => in_setup_cache("rocm63/runtime/lib"),
        }
    }

    /// One of this runtime's libraries, such as `libhsa-runtime64.so`.
    pub fn library(self, name: &str) -> PathBuf {
        required(self.library_folder().join(name), "test")
    }

    /// This runtime's code object manager, which has a disassembler.
    pub fn comgr(self) -> PathBuf {
        self.library("libamd_comgr.so.2")
    }
}
