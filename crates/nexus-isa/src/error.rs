//! Why code could not be disassembled.

use std::path::PathBuf;

/// The result of disassembly.
pub type Result<T> = std::result::Result<T, Error>;

const ADVICE: &str = "install a recent libLLVM (Debian and Ubuntu: llvm; Fedora: llvm-libs) or \
                      ROCm's comgr, or set NEXUS_DISASSEMBLER to the path of either";

/// Why code could not be disassembled.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is not that of an AMD GPU processor.
    #[error("cannot disassemble code for an unknown processor ({0:?})")]
    BadProcessorName(String),
    /// LLVM decodes nothing older than gfx8.
    #[error("cannot disassemble {0}: LLVM has no disassembler for processors before gfx8")]
    ProcessorTooOld(String),
    /// Neither comgr nor libLLVM was found.
    #[error("no disassembler was found: {ADVICE}")]
    NoLibrary,
    /// The library that the user chose is of no use for this processor.
    #[error(
        "cannot disassemble {processor} with {}: {reason}; point NEXUS_DISASSEMBLER at another \
         comgr or libLLVM, or unset it",
        path.display()
    )]
    BadOverride {
        /// The processor that was asked for.
        processor: String,
        /// The library.
        path: PathBuf,
        /// What went wrong.
        reason: String,
    },
    /// Libraries were found, but none knows the processor.
    #[error("no disassembler here knows {processor} (tried {}): {ADVICE}", tried.join(", "))]
    UnknownProcessor {
        /// The processor that was asked for.
        processor: String,
        /// Each library that was tried.
        tried: Vec<String>,
    },
    /// The worker process could not be started, or kept failing.
    #[error("cannot run the disassembler's process: {0}")]
    Worker(String),
    /// So many words crashed the library that they cannot be code.
    #[error("these bytes are not {processor} code: they crashed the disassembler {crashes} times")]
    NotCode {
        /// The processor that was asked for.
        processor: String,
        /// How often the library crashed.
        crashes: usize,
    },
    /// A function is larger than any that can be loaded.
    #[error("cannot disassemble a function of {0} bytes: the limit is 1 GiB")]
    TooLarge(usize),
}
