//! The part of nexus that runs inside the traced program, and the files that it shares with the
//! part outside.
//!
//! The agent only records. The HSA runtime calls [`OnLoad`]; from then on each dispatch is
//! appended to the process's [`journal`], and each code object that might vanish is copied beside
//! it. Both lie in a capture [`folder`], where the `nexus` executable finds and analyses them.
//!
//! This crate uses only `std`, so that its build script can compile it without cargo.

pub mod folder;
pub mod journal;
pub mod variables;

mod hash;
#[allow(unsafe_code)]
mod hsa;
mod job;
mod log;
mod record;
mod settings;
#[allow(unsafe_code)]
mod sys;

pub use hash::ContentHash;
pub use hsa::hooks::{OnLoad, OnUnload};
pub use job::Job;
pub use log::{Level, log};
pub use settings::{Settings, is_result, parse_size};

/// The hidden subcommand of `nexus` that the agent starts, with a run's folder and a member's name.
pub const ANALYSER_COMMAND: &str = "watch-process";

/// Differs between any two versions of this crate's source, and is found in its `libnexus.so`.
pub const BUILD_STAMP: &str = include_str!(concat!(env!("OUT_DIR"), "/stamp"));

/// The bytes of `libnexus.so`, for an installation that has no such file.
#[cfg(not(nexus_embedded))]
pub fn library() -> &'static [u8] {
    include_bytes!(concat!(env!("OUT_DIR"), "/libnexus.so"))
}
