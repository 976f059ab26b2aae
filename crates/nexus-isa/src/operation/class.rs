//! The classes of instructions, and the widths of their memory accesses.

use serde::Serialize;

use crate::syntax::{register_range, starts_with_any};

/// The part of the GPU that an instruction keeps busy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Class {
    /// Scalar arithmetic.
    Scalar,
    /// Vector arithmetic.
    Vector,
    /// MFMA, WMMA and their sparse forms.
    Matrix,
    /// Memory accesses through the scalar cache.
    ScalarMemory,
    /// The local data share, and the lane shuffles that go through it.
    Lds,
    /// Global memory: `global_`, `buffer_` and image instructions.
    Global,
    /// Accesses whose address space is known only when they run.
    Flat,
    /// Private memory: spills, the stack and arrays.
    Scratch,
    /// Waits for counters, barriers and hazards, `s_nop` among them.
    Wait,
    /// Branches, calls, returns and the end of the program.
    Branch,
    /// Cache control, messages, hints and modes.
    Other,
    /// A word that is no instruction, or an instruction of a family that nexus does not know.
    Unknown,
}

const WAITS: &[&str] = &["wait", "nop", "barrier", "sleep", "delay_alu", "monitor_sleep"];
const SCALAR_MEMORY: &[&str] = &["load", "store", "buffer_", "atomic", "scratch_"];
#[rustfmt::skip]
const SCALAR_CONTROL: &[&str] = &[
    "alloc_vgpr", "atc_probe", "clause", "code_end", "dcache", "decperflevel", "denorm_mode",
    "gl1_inv", "icache", "incperflevel", "inst_prefetch", "memrealtime", "memtime", "prefetch",
    "rfe", "round_mode", "sendmsg", "set_", "sethalt", "setkill", "setprio", "setreg", "setvskip",
    "trap", "ttracedata", "version", "wakeup",
];
const MATRIX: &[&str] = &["mfma", "smfmac", "wmma", "swmmac"];
const VECTOR_CONTROL: &[&str] = &["illegal", "clrexcp", "pipeflush"];
const CACHE_CONTROL: &[&str] = &["inv", "wb", "gl0_", "gl1_"];

impl Class {
    /// Every class, in the order in which mixes list them.
    pub const ALL: &[Class] = {
        use Class::*;
        &[
            Scalar,
            Vector,
            Matrix,
            ScalarMemory,
            Lds,
            Global,
            Flat,
            Scratch,
            Wait,
            Branch,
            Other,
            Unknown,
        ]
    };

    /// Its name in JSON, such as `scalar_memory`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Vector => "vector",
            Self::Matrix => "matrix",
            Self::ScalarMemory => "scalar_memory",
            Self::Lds => "lds",
            Self::Global => "global",
            Self::Flat => "flat",
            Self::Scratch => "scratch",
            Self::Wait => "wait",
            Self::Branch => "branch",
            Self::Other => "other",
            Self::Unknown => "unknown",
        }
    }

    /// The class of an instruction that is no branch.
    pub(super) fn of(mnemonic: &str) -> Self {
        let (family, rest) = mnemonic.split_once('_').unwrap_or((mnemonic, ""));
        let is = |prefixes| starts_with_any(rest, prefixes);
        match family {
            "s" if is(WAITS) => Self::Wait,
            "s" if is(SCALAR_MEMORY) => Self::ScalarMemory,
            "s" if is(SCALAR_CONTROL) => Self::Other,
            "s" => Self::Scalar,
            "v" if is(MATRIX) => Self::Matrix,
            "v" if rest.starts_with("nop") => Self::Wait,
            "v" if is(VECTOR_CONTROL) => Self::Other,
            "v" => Self::Vector,
            "ds" | "lds" => Self::Lds,
            "buffer" | "global" if is(CACHE_CONTROL) => Self::Other,
            "buffer" | "global" | "tbuffer" | "image" | "cluster" | "tensor" => Self::Global,
            "flat" => Self::Flat,
            "scratch" => Self::Scratch,
            "exp" | "export" => Self::Other,
            _ => Self::Unknown,
        }
    }

    /// Whether instructions of this class reach memory.
    pub fn is_memory(self) -> bool {
        matches!(self, Self::ScalarMemory | Self::Lds | Self::Global | Self::Flat | Self::Scratch)
    }
}

/// The direction of a memory access.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AccessKind {
    /// It reads memory.
    Load,
    /// It writes memory.
    Store,
    /// It does both at once.
    Atomic,
}

impl AccessKind {
    /// Its name in JSON, such as `load`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Atomic => "atomic",
        }
    }
}

/// A memory access.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Access {
    /// Its direction.
    pub kind: AccessKind,
    /// Bytes for each lane; for a scalar access, for the wave.
    pub bytes: u16,
}

/// Memory instructions that move no data between a lane and memory.
#[rustfmt::skip]
const NO_ACCESS: &[&str] = &[
    "permute", "bpermute", "swizzle", "nop", "gws", "prefetch", "tensor", "bvh", "bvh8", "bvh64",
    "get", "append", "consume", "ordered", "param", "direct", "barrier", "block",
];

impl Access {
    pub(super) fn of(class: Class, mnemonic: &str, operands: &str) -> Option<Self> {
        if !class.is_memory() || mnemonic.split('_').any(|word| NO_ACCESS.contains(&word)) {
            return None;
        }
        let mut words = mnemonic.split('_');
        let kind = words.find_map(|word| match word {
            "load" | "read" | "read2" | "read2st64" | "sample" | "gather4" => {
                Some(AccessKind::Load)
            }
            "store" | "write" | "write2" | "write2st64" => Some(AccessKind::Store),
            _ => None,
        });
        let elements = if is_paired(mnemonic) { 2 } else { 1 };
        let bytes = mnemonic.split('_').find_map(width).unwrap_or_else(|| match kind {
            // Formatted and image accesses are as wide as their data registers.
            Some(_) => {
                let data = operands.split(',').next().and_then(|data| register_range(data, 'v'));
                data.map_or(4, |(_, count)| 4 * count.min(32))
            }
            None => 4,
        });
        let packed = if mnemonic.contains("_pk_") { 2 } else { 1 };
        Some(Self { kind: kind.unwrap_or(AccessKind::Atomic), bytes: bytes * elements * packed })
    }
}

/// Whether an LDS instruction takes two addresses.
fn is_paired(mnemonic: &str) -> bool {
    starts_with_any(mnemonic, &["ds_read2", "ds_write2", "ds_wrxchg2"])
        || mnemonic.contains("2addr")
}

/// The bytes that one word of a mnemonic stands for.
fn width(word: &str) -> Option<u16> {
    Some(match word {
        "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
        "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" | "f16" | "bf16" => 2,
        "dword" | "b32" | "u32" | "i32" | "f32" => 4,
        "dwordx2" | "x2" | "b64" | "u64" | "i64" | "f64" => 8,
        "dwordx3" | "b96" => 12,
        "dwordx4" | "b128" => 16,
        "dwordx8" | "b256" => 32,
        "dwordx16" | "b512" => 64,
        _ => return None,
    })
}
