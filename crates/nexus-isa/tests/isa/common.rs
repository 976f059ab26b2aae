//! What the tests share.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use nexus_isa::{Code, DisassemblerOptions, Disassemblers, Processor};
use nexus_testkit::{Build, Instruction, Llvm, source};

/// One processor of each family of encodings, and each with matrix instructions.
pub const PROCESSORS: [&str; 10] = [
    "gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201",
    "gfx1250",
];

/// For tests that do not count work.
pub static LLVM_22: LazyLock<Disassemblers> = LazyLock::new(|| using(Llvm::V22.library()));

pub fn using(library: impl Into<PathBuf>) -> Disassemblers {
    Disassemblers::new(DisassemblerOptions { library: Some(library.into()), preferred: vec![] })
}

pub fn wave_size(processor: &str) -> u32 {
    Processor::named(processor).unwrap().default_wave_size
}

pub fn variety(llvm: Llvm, processor: &str) -> Build {
    Build::device(llvm, "tests/isa/fixtures/variety.hip").targets([processor])
}

/// The bytes and the address of a listing.
pub fn text_of(listing: &[Instruction]) -> (Vec<u8>, u64) {
    (listing.iter().flat_map(|line| line.bytes.clone()).collect(), listing[0].address)
}

pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn texts(code: &Code) -> Vec<&str> {
    code.iter().map(|instruction| instruction.text()).collect()
}

/// Our disassembly of one kernel of a code object.
pub fn kernel(object: &Path, symbol: &str, processor: &str) -> Code {
    let (bytes, address) = text_of(&Llvm::V22.disassemble_kernel(object, symbol));
    LLVM_22.get(processor, wave_size(processor)).unwrap().disassemble(&bytes, address).unwrap()
}

/// Assembles some lines with LLVM, and disassembles them with nexus.
pub fn assemble(processor: &str, text: &str) -> Code {
    let build = Build::assembly(Llvm::V22, source("snippet.s", text)).targets([processor]);
    let (bytes, address) = text_of(&Llvm::V22.disassemble(&build.object()));
    LLVM_22.get(processor, wave_size(processor)).unwrap().disassemble(&bytes, address).unwrap()
}

/// The comment of each line that has one. Snippets give their expected answers that way.
pub fn comments(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| Some(line.split_once(';')?.1.trim())).collect()
}

/// A repeatable stream of random numbers (xorshift).
pub fn random_numbers(mut state: u64) -> impl FnMut() -> u32 {
    move || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        (state >> 24) as u32
    }
}
