//! The registers that an instruction's text names.

use smallvec::SmallVec;

use crate::syntax::register_range;

/// The numbers that instructions give these special SGPRs.
const VCC: u8 = 106;
pub(crate) const EXEC: u8 = 126;

/// The most registers in one operand: the accumulator of a 32x32 matrix.
const LONGEST_RANGE: u16 = 32;

/// The register files. A VGPR's halves are apart, since 16-bit instructions may write just one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum File {
    Vgpr,
    VgprLow,
    VgprHigh,
    Agpr,
    Sgpr,
}

/// Consecutive registers of one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Registers {
    pub file: File,
    pub first: u8,
    pub count: u8,
}

impl Registers {
    pub fn has_sgpr(self, number: u8) -> bool {
        self.file == File::Sgpr && number.wrapping_sub(self.first) < self.count
    }

    fn parse(name: &str) -> Option<Self> {
        let special = |first, count| Some(Self { file: File::Sgpr, first, count });
        let (name, file, letter, limit) = match name.as_bytes() {
            b"vcc" => return special(VCC, 2),
            b"vcc_lo" => return special(VCC, 1),
            b"vcc_hi" => return special(VCC + 1, 1),
            b"exec" => return special(EXEC, 2),
            b"exec_lo" => return special(EXEC, 1),
            b"exec_hi" => return special(EXEC + 1, 1),
            [b'v', .., b'.', b'l'] => (&name[..name.len() - 2], File::VgprLow, 'v', 256),
            [b'v', .., b'.', b'h'] => (&name[..name.len() - 2], File::VgprHigh, 'v', 256),
            [b'v', ..] => (name, File::Vgpr, 'v', 256),
            [b'a', ..] => (name, File::Agpr, 'a', 256),
            _ => (name, File::Sgpr, 's', u16::from(VCC)),
        };
        let (first, count) = register_range(name, letter).filter(|&(first, _)| first < limit)?;
        let count = count.min(LONGEST_RANGE).min(limit - first);
        Some(Self { file, first: first as u8, count: count as u8 })
    }
}

/// The operands of one instruction.
pub(super) struct Operands<'a> {
    /// The registers, each with the position of its operand. An image's address may be a list.
    pub registers: SmallVec<[(usize, Registers); 8]>,
    pub count: usize,
    /// What follows the last operand, such as `offset:16 glc`.
    pub modifiers: &'a str,
}

impl<'a> Operands<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut operands = Self { registers: SmallVec::new(), count: 0, modifiers: "" };
        let mut in_list = false;
        for piece in text.split(", ") {
            let (operand, modifiers) = piece.split_once(' ').unwrap_or((piece, ""));
            operands.modifiers = modifiers;
            in_list |= operand.starts_with('[');
            let mut name = operand.trim_start_matches('[');
            if in_list && name.matches(']').count() > name.matches('[').count() {
                name = name.strip_suffix(']').unwrap_or(name);
                in_list = false;
            }
            // As in `-|v1|` and `sext(v1)`.
            let name = name.rsplit('(').next().unwrap_or(name).trim_matches(['-', '|', ')']);
            operands.registers.extend(Registers::parse(name).map(|found| (operands.count, found)));
            operands.count += usize::from(!in_list);
        }
        operands
    }

    pub fn at(&self, position: usize) -> Option<Registers> {
        self.registers.iter().find(|&&(at, _)| at == position).map(|&(_, registers)| registers)
    }

    pub fn has_modifier(&self, modifier: &str) -> bool {
        self.modifiers.split(' ').any(|word| word == modifier)
    }
}
