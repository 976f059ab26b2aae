//! Turns bytes into text with comgr or libLLVM, which run in worker processes.
//!
//! Those libraries end the process on an unknown processor and crash on some invalid bytes. Here
//! the first gives an error, and the second a `.long`.

mod decoder;
mod libraries;
mod memo;
mod pass;
mod pool;
#[path = "../../worker/protocol.rs"]
mod protocol;
mod search;
mod seeds;
mod sizes;
mod wide_waves;
mod window;
mod worker;

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LockResult, Mutex, PoisonError};

pub use decoder::Disassembler;
use libraries::Libraries;
pub use libraries::{DisassemblerOptions, Library};
pub use pass::{find_llvm, run_pass};
pub(crate) use window::Window;
use worker::Mode;

use crate::error::{Error, Result};
use crate::processor::{generation, without_features};

/// The disassemblers of all processors. Nothing is searched for or started until text is needed,
/// and the workers end when this and every [`Disassembler`] from it are dropped.
pub struct Disassemblers {
    libraries: Arc<Libraries>,
    by_mode: Mutex<HashMap<Mode, Arc<Disassembler>>>,
}

/// How much work has been done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// Instructions in all the code that was disassembled.
    pub instructions_walked: u64,
    /// Encodings that a library was asked to decode.
    pub encodings_decoded: u64,
    /// Times that a worker loaded a library.
    pub libraries_loaded: u64,
}

#[derive(Default)]
struct Counters {
    instructions_walked: AtomicU64,
    encodings_decoded: AtomicU64,
    libraries_loaded: AtomicU64,
}

impl Disassemblers {
    /// Makes an empty set.
    pub fn new(options: DisassemblerOptions) -> Self {
        Self { libraries: Arc::new(Libraries::new(options)), by_mode: Mutex::default() }
    }

    /// The disassembler for a processor; features after its name, as in `gfx90a:xnack-`, are
    /// ignored. The wave size matters from gfx10 on, where 64 gives `vcc` and 32 gives `vcc_lo`.
    pub fn get(&self, processor: &str, wave_size: u32) -> Result<Arc<Disassembler>> {
        let processor = without_features(processor).to_owned();
        let generation = match generation(&processor) {
            None => return Err(Error::BadProcessorName(processor)),
            Some(..8) => return Err(Error::ProcessorTooOld(processor)),
            Some(generation) => generation,
        };
        let mode = Mode { processor, wide_waves: generation >= 10 && wave_size == 64 };
        let mut by_mode = unpoisoned(self.by_mode.lock());
        let disassembler = by_mode.entry(mode).or_insert_with_key(|mode| {
            Arc::new(Disassembler::new(mode.clone(), generation, self.libraries.clone()))
        });
        Ok(disassembler.clone())
    }

    /// The work done so far, by all of them.
    pub fn work(&self) -> Work {
        let counters = &self.libraries.counters;
        Work {
            instructions_walked: counters.instructions_walked.load(Relaxed),
            encodings_decoded: counters.encodings_decoded.load(Relaxed),
            libraries_loaded: counters.libraries_loaded.load(Relaxed),
        }
    }
}

/// What our locks guard is valid after every step, so a panic elsewhere does not spoil it.
fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

fn is_printable(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().fold(true, |all, byte| all & (b' '..=b'~').contains(byte))
}
