//! Recognising a format by its first bytes. Suffixes lie: a `.co` file may be any of three.

use std::fmt;

use object::elf;

pub(super) const BUNDLE_MAGIC: &[u8; 24] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED_MAGIC: &[u8; 4] = b"CCOB";

/// A kind of file that is, or may hold, GPU code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// An ELF file for an AMD GPU.
    CodeObject,
    /// LLVM bitcode.
    Bitcode,
    /// A SPIR-V module.
    Spirv,
    /// A clang offload bundle.
    Bundle,
    /// A compressed clang offload bundle.
    CompressedBundle,
    /// An LLVM offload binary.
    OffloadBinary,
    /// A ROCm kpack archive.
    Kpack,
    /// An executable, shared library or object file for a CPU.
    Host,
    /// A static archive.
    Archive,
    /// A wheel, or another zip file.
    Zip,
    /// A cubin or fat binary for NVIDIA's GPUs.
    Nvidia,
}

impl Format {
    /// How many leading bytes [`Format::of`] looks at.
    pub const MAGIC_BYTES: usize = 24;

    /// The format of the data that starts with `head`.
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match *head.first_chunk::<4>()? {
            [0x7f, b'E', b'L', b'F'] => {
                match head.get(18..20).map(|b| elf::Machine(u16::from_le_bytes([b[0], b[1]]))) {
                    Some(elf::EM_AMDGPU) => Self::CodeObject,
                    Some(elf::Machine(190)) => Self::Nvidia,
                    _ => Self::Host,
                }
            }
            [b'B', b'C', 0xc0, 0xde] | [0xde, 0xc0, 0x17, 0x0b] => Self::Bitcode,
            [0x03, 0x02, 0x23, 0x07] => Self::Spirv,
            [0x10, 0xff, 0x10, 0xad] => Self::OffloadBinary,
            [0x50, 0xed, 0x55, 0xba] => Self::Nvidia,
            [b'K', b'P', b'A', b'K'] => Self::Kpack,
            [b'P', b'K', 3, 4] => Self::Zip,
            _ if head.starts_with(COMPRESSED_MAGIC) => Self::CompressedBundle,
            _ if head.starts_with(BUNDLE_MAGIC) => Self::Bundle,
            _ if head.starts_with(b"!<arch>\n") || head.starts_with(b"!<thin>\n") => Self::Archive,
            _ => return None,
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CodeObject => "code object",
            Self::Bitcode => "LLVM bitcode",
            Self::Spirv => "SPIR-V",
            Self::Bundle => "bundle",
            Self::CompressedBundle => "compressed bundle",
            Self::OffloadBinary => "offload binary",
            Self::Kpack => "kpack archive",
            Self::Host => "ELF file",
            Self::Archive => "static archive",
            Self::Zip => "zip file",
            Self::Nvidia => "NVIDIA binary",
        })
    }
}
